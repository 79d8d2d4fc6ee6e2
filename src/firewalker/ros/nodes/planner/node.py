"""Wires the navigator to goals, the costmap and the plan, and answers requests for paths."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from threading import Event
from typing import Any

import numpy as np
from nav_msgs.srv import GetPlan
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import Executor
from rclpy.task import Future
from std_srvs.srv import Trigger

from firewalker.decoding import read_costmap, read_layer, read_status
from firewalker.errors import BadInput, FirewalkerError, PlannerFailed
from firewalker.job import Job
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, RouterOptions, warm_up
from firewalker.navigation.status import GaitStatus, Goal, GoalState, Plan
from firewalker.ros import topics
from firewalker.ros.messages.encoding import ERROR, OK, WARN, plan_message
from firewalker.ros.node import Node
from firewalker.ros.nodes.planner.mission_watchdog import MissionWatchdog
from firewalker.ros.nodes.planner.q_values import QPublisher
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import PlannerSettings
from firewalker.transform import Transform


class PlannerNode(Node[PlannerSettings]):
    """Goals and path requests each have a worker thread, so neither waits for the other."""

    name = "planner"
    status_topic = topics.NAV_STATUS

    def __init__(self) -> None:
        super().__init__()
        self.pose_source = PoseSource(self, self.settings)
        self.watchers: list[Callable[[], None]] = []
        """Called after each update of the navigator."""
        self._worker, self._query_worker = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._router, self._query_router = (
            DeadlineRouter(lambda: self.pose_source.stamp / 1e9) for _ in range(2)
        )
        self._requests: set[Event] = set()
        self.wake = self.create_guard_condition(self.update).trigger
        clearing = self.create_client(Trigger, "clear_costmap")
        self.navigator = Navigator(
            self.settings, self._worker, self.wake, lambda: clearing.call_async(Trigger.Request())
        )
        self.navigator.router = self._router
        self._inputs: dict[str, Any] = {"robot": self.settings.hexapod.robot}
        self._layers: dict[str, Any] = {}
        self._sent: Plan | None = None
        self._news: tuple[object, ...] = ()

        self._plan = self.advertise(topics.PLAN)
        self._q_values = QPublisher(self, self.navigator, self.settings.global_frame)
        self.subscribe(topics.COSTMAP, lambda message: self._learn(costmap=read_costmap(message)))
        self.subscribe(
            topics.STATIC_COSTMAP, lambda message: self._learn(static=read_costmap(message))
        )
        for name, topic in topics.COSTMAP_LAYERS.items():
            self.subscribe(topic, partial(self._on_layer, name))
        self._fire = MissionWatchdog(self, self.navigator, (self._router, self._query_router))
        self.subscribe(topics.FOOTPRINT, self._on_footprint)
        self.subscribe(topics.GAIT_STATUS, self._on_report)
        self.subscribe(topics.GOAL, self.set_goal)
        self.add_trigger("cancel", self.cancel)
        self.create_service(
            GetPlan, "get_plan", self._get_plan, callback_group=ReentrantCallbackGroup()
        )
        if find_spec("nav2_msgs"):
            from firewalker.ros.nodes.planner.nav2 import Nav2Adapter

            self._nav2 = Nav2Adapter(self)
        self._worker.submit(warm_up)
        self.update()

    def status(self) -> tuple[bytes, Any]:
        status = self.navigator.status
        levels = {GoalState.FAILED: ERROR, GoalState.RECOVERING: WARN}
        if status.state not in (GoalState.IDLE, GoalState.PLANNING):
            return levels.get(status.state, OK), status
        if self.navigator.context is None:
            return WARN, replace(status, reason="Waiting for the costmap.")
        if self.navigator.pose is None:
            return WARN, replace(status, reason=self.pose_source.problem)
        return OK, status

    def reconfigure(self, settings: PlannerSettings) -> None:
        self.navigator.set_options(settings)
        self.wake()

    def run(self, executor: Executor) -> None:
        super().run(executor)
        self.navigator.cancel("The planner was shut down.")
        for request in self._requests:
            request.set()
        self.update()
        self._q_values.close()
        self._worker.shutdown(cancel_futures=True)
        self._query_worker.shutdown(cancel_futures=True)

    def publish_status(self) -> None:
        self._news = ()
        self.update()

    def update(self) -> None:
        """Let the navigator act, and publish whatever has changed."""
        navigator, pose_source = self.navigator, self.pose_source
        self.safely(pose_source.update)
        navigator.pose, navigator.stamp = pose_source.pose_to_plan_from, pose_source.stamp
        navigator.update(time.monotonic())
        if navigator.plan is not self._sent:
            self._sent = navigator.plan
            self._plan.publish(plan_message(navigator.plan, self.settings.global_frame))
        status = navigator.status
        if (news := (status.goal_id, status.state, status.plan)) != self._news:
            self._news = news
            super().publish_status()
        for watcher in self.watchers:
            watcher()

    def set_goal(self, message: Any) -> None:
        """Take a PoseStamped as the new goal."""
        try:
            self.navigator.set_goal(self.pose_source.read_goal(message), time.monotonic())
        except FirewalkerError as error:
            self.navigator.refuse(error, time.monotonic())
        self.update()

    def cancel(self) -> str:
        dropped = self.navigator.cancel(between_goals=self._fire.under_way)
        self.update()
        return "The goal is dropped." if dropped else "There was no goal."

    async def find_route(
        self, start: Any, goal: Any, options: RouterOptions, cancel: Event | None = None
    ) -> Route:
        """A route between two PoseStamped, from the robot if `start` is None; nothing moves."""
        wanted: Goal = self.pose_source.read_goal(goal)
        begin: Transform | None = self.pose_source.pose_to_plan_from
        if start is not None:
            begin = self.pose_source.read_pose(start.header.frame_id, start.pose)
        if self.navigator.context is None or begin is None:
            raise BadInput(
                self.pose_source.problem if begin is None else "There is no costmap yet."
            )
        cancel = cancel or Event()
        job, done = Job(cancel), Future(executor=self.executor)
        search = self._query_worker.submit(
            self._query_router.route, options, self.navigator.context, begin, wanted, job
        )
        search.add_done_callback(lambda _: (done.set_result(True), self.wake()))
        self._requests.add(cancel)
        await done
        self._requests.discard(cancel)
        if (error := search.exception()) and not isinstance(error, FirewalkerError):
            raise PlannerFailed(f"The planner {options.planner} crashed: {error!r}.")
        return search.result()

    async def _get_plan(self, request: Any, response: Any) -> Any:
        route = None
        try:
            route = await self.find_route(request.start, request.goal, self.settings)
        except FirewalkerError as error:
            self.report_error(f"get_plan: {error}")
        response.plan = plan_message(
            Plan(self.pose_source.stamp, route), self.settings.global_frame
        )
        return response

    def _learn(self, **news: Any) -> None:
        self._inputs |= news
        if not (costmap := self._inputs.get("costmap")):
            return
        # The same mapping goes on each costmap, so `terrain_q` keeps the costs that it has made.
        if self._layers and all(each.shape == costmap.shape for each in self._layers.values()):
            costmap = replace(costmap, layers=self._layers)
        before = self.navigator.context
        self.navigator.context = PlanningContext(**self._inputs | {"costmap": costmap})
        came_late = before and len(costmap.layers) > len(before.costmap.layers)
        if came_late and self.settings.planner == "terrain_q":
            self.navigator.plan_again("The terrain has come.")
        self.update()

    def _on_layer(self, name: str, message: Any) -> None:
        layer, last = read_layer(message), self._layers.get(name, np.empty((0, 0)))
        if not np.array_equal(layer, last, equal_nan=True):
            self._layers = {k: v for k, v in (self._layers | {name: layer}).items() if v.size}
            self._learn()

    def _on_footprint(self, message: Any) -> None:
        radii = (math.hypot(point.x, point.y) for point in message.polygon.points)
        self._learn(robot_radius=round(max(radii, default=0.0), 6))

    def _on_report(self, message: Any) -> None:
        self.navigator.hear(read_status(GaitStatus, message), time.monotonic())
        self.update()
