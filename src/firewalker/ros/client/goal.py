"""Sends goals to a running stack, and follows each to its end."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_costmap, read_plan, read_status
from firewalker.errors import FirewalkerError
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.patrol import Patrol
from firewalker.navigation.status import GaitStatus, GoalState, NavStatus, Plan
from firewalker.ros import topics
from firewalker.ros.client.connection import RESPONSE_TIMEOUT, Client
from firewalker.ros.messages.encoding import OK, header, pose_message, status_message
from firewalker.ros.node import HEARTBEAT_PERIOD
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack import node_lock
from firewalker.transform import Transform

SEND_ATTEMPTS = 5
"""The planner may not have found our publisher at first."""


class GoalClient:
    """`on_status` is called with each status from the goal on."""

    def __init__(self, client: Client, on_status: Callable[[NavStatus], None]) -> None:
        self.outcome = Outcome()
        self._client = client
        self._on_status = on_status
        self._status: NavStatus | None = None
        self._status_at = 0.0
        self._gait_status: GaitStatus | None = None
        self._unsorted_plans: list[Plan] = []
        self._last_goal_id = ""
        self._first_plan_stamp: int | None = None
        self._body_status: BodyStatus | None = None
        self._score_is_ours = False
        self._patrol: Patrol | None = None
        self._goals = client.advertise(topics.GOAL)
        self._costmap = PollingSubscriber(client, topics.COSTMAP)
        client.subscribe(topics.NAV_STATUS, self._on_nav_status)
        client.subscribe(topics.GAIT_STATUS, self._on_gait_status)
        client.subscribe(topics.BODY_STATUS, self._on_body_status)
        client.subscribe(topics.PLAN, self._on_plan)

    def await_robot(self, seconds: float) -> None:
        """Wait until a stack that is starting could walk."""
        if not self._client.wait(lambda: self._gait_status and self._gait_status.is_ready, seconds):
            gait = self._gait_status
            reason = gait.not_ready_reason if gait else "The gait controller is silent."
            raise FirewalkerError(f"The robot is not ready after {seconds:g} s. {reason}")

    def find_planner(self, rescore: bool = False) -> None:
        """Return once a goal can be sent. `rescore` starts a simulator's figures anew."""
        client = self._client
        if not client.wait(self._has_found_planner, RESPONSE_TIMEOUT):
            raise FirewalkerError(
                "No planner is running; start the stack, or check ROS_DOMAIN_ID and --namespace."
            )
        self._score_is_ours = self._body_is_scored()
        if rescore and self._score_is_ours:
            client.trigger("restart_score")

    def send(self, goal: tuple[float, ...], frame: str = "map", rescore: bool = False) -> None:
        """Return once the planner has the goal. `rescore` is as in `find_planner`."""
        client = self._client
        self.find_planner(rescore)
        message = pose_message(Transform.planar(*goal), header(frame, 0))
        if len(goal) == 2:
            message.pose.orientation.w = 0.0
        self._last_goal_id = self.outcome.status.goal_id
        self._first_plan_stamp = None
        self.outcome = Outcome(goal, self.outcome.status)
        for _ in range(SEND_ATTEMPTS):
            self._goals.publish(message)
            timeout = RESPONSE_TIMEOUT / SEND_ATTEMPTS
            if client.wait(lambda: self._first_plan_stamp is not None, timeout):
                return
        raise FirewalkerError("The planner does not take the goal; see 'firewalker doctor'.")

    def follow(self) -> Outcome:
        """Wait for the goal to end, and ask a simulator for its verdict."""
        client = self._client
        outcome = self.outcome
        goal_id = outcome.status.goal_id
        while outcome.status.state.is_active and outcome.status.goal_id == goal_id:
            client.wait(lambda: not outcome.status.state.is_active, 0.5)
            if time.monotonic() - self._status_at > RESPONSE_TIMEOUT:
                raise FirewalkerError("The planner has fallen silent; see 'firewalker doctor'.")
        if outcome.status.goal_id != goal_id:
            outcome.status = NavStatus(GoalState.CANCELLED, "Another goal took its place.")

        if self._gait_status:
            outcome.tolerance = self._gait_status.tolerance
            outcome.pose_error = self._gait_status.pose_error
        for message in self._costmap.take():
            outcome.costmap = read_costmap(message)
        if self._score_is_ours:
            outcome.score = json.loads(client.trigger("score"))
        return outcome

    def patrol(self, patrol: Patrol, frame: str, on_visit: Callable[[Outcome], object]) -> None:
        """Run a patrol to its end. `on_visit` gets the outcome of each walk."""

        def walk(goal: tuple[float, ...]) -> Outcome:
            self.send(goal, frame)
            return self.follow()

        self.find_planner()
        self._patrol = patrol
        patrol.on_status(self.outcome.status)
        with self._announcing(patrol) if len(patrol.waypoints) > 1 else nullcontext():
            patrol.run(walk, on_visit)

    @contextmanager
    def _announcing(self, patrol: Patrol) -> Iterator[None]:
        """Repeat the patrol's status, so that the live page can show it."""
        client = self._client
        publisher = client.advertise(topics.TASK_STATUS)

        def announce() -> None:
            publisher.publish(status_message(client.get_name(), OK, patrol.status))

        timer = client.create_timer(HEARTBEAT_PERIOD, announce)
        try:
            yield
        finally:
            client.destroy_timer(timer)
            patrol.end("It was interrupted.")
            announce()

    def _has_found_planner(self) -> bool:
        return self._status is not None and self._goals.get_subscription_count() > 0

    def _body_is_scored(self) -> bool:
        """By the body's own status: that its services have not been found yet proves nothing."""
        client = self._client
        is_local = "body" in node_lock.present(client.get_namespace())
        if is_local or client.count_publishers(client.resolve_topic_name(topics.BODY_STATUS.name)):
            client.wait(lambda: self._body_status, RESPONSE_TIMEOUT)
        return self._body_status is not None and self._body_status.is_scored

    def _on_nav_status(self, message: Any) -> None:
        status = read_status(NavStatus, message)
        self._status = self.outcome.status = status
        self._status_at = time.monotonic()
        if self._patrol:
            self._patrol.on_status(status)
        if not self.outcome.goal:
            return
        if self._first_plan_stamp is None and status.goal_id != self._last_goal_id:
            self._first_plan_stamp = status.plan
            self._keep_our_plans()
        self._on_status(status)

    def _on_plan(self, message: Any) -> None:
        self._unsorted_plans.append(read_plan(message))
        self._keep_our_plans()

    def _keep_our_plans(self) -> None:
        """`plan` is latched, so the first to come may be the last goal's."""
        if self._first_plan_stamp is None:
            return
        for plan in self._unsorted_plans:
            if plan.stamp >= self._first_plan_stamp:
                self.outcome.note(plan)
        self._unsorted_plans.clear()

    def _on_gait_status(self, message: Any) -> None:
        self._gait_status = read_status(GaitStatus, message)

    def _on_body_status(self, message: Any) -> None:
        self._body_status = read_status(BodyStatus, message)
