"""Wires the navigator to goals, the costmap and the plan, and answers requests for paths."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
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
from firewalker.planners.registry import planner_class
from firewalker.ros import topics
from firewalker.ros.messages.encoding import ERROR, OK, WARN, plan_message
from firewalker.ros.node import Node
from firewalker.ros.nodes.planner.q_values import QPublisher
from firewalker.ros.nodes.planner.tasks import TaskInputs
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
        self.update_callbacks: list[Callable[[], None]] = []
        """Called after each update of the navigator."""
        self.wake: Callable[[], None] = self.create_guard_condition(self.update).trigger
        """Has `update` called soon, from any thread."""
        self._worker = ThreadPoolExecutor(1)
        self._query_worker = ThreadPoolExecutor(1)
        self._query_router = DeadlineRouter(self._robot_time)
        self._query_cancels: set[Event] = set()
        self._clear_costmap = self.create_client(Trigger, "clear_costmap")
        router = DeadlineRouter(self._robot_time)
        self.navigator = Navigator(self.settings, self._worker, self.wake, self.clear_obstacles)
        self.navigator.router = router
        self._context_fields: dict[str, Any] = {"robot": self.settings.hexapod.robot}
        self._context_fields["grows"] = self.settings.mapping
        self._layers: dict[str, Any] = {}
        self._published_plan: Plan | None = None
        self._published_state: tuple[object, ...] = ()

        self._plan = self.advertise(topics.PLAN)
        self._curve = self.advertise(topics.LEARNING_CURVE)
        self._published_curve = self.navigator.curve
        self._q_values = QPublisher(self, self.navigator, self.settings.global_frame)
        self.subscribe(topics.COSTMAP, self._on_costmap)
        self.subscribe(topics.STATIC_COSTMAP, self._on_static_costmap)
        for name, topic in topics.COSTMAP_LAYERS.items():
            self.subscribe(topic, partial(self._on_layer, name))
        self._tasks = TaskInputs(self, self.navigator, (router, self._query_router), self.set_goal)
        self.subscribe(topics.FOOTPRINT, self._on_footprint)
        self.subscribe(topics.GAIT_STATUS, self._on_gait_status)
        self.subscribe(topics.GOAL, self.on_goal)
        self.add_trigger("cancel", self.cancel)
        self.create_service(
            GetPlan, "get_plan", self._get_plan, callback_group=ReentrantCallbackGroup()
        )
        self._closers = ExitStack()
        if find_spec("nav2_msgs"):
            from firewalker.ros.nodes.planner.nav2.adapter import serve_nav2

            self._closers.enter_context(serve_nav2(self, self))
        self._worker.submit(warm_up)
        self._worker.submit(router.planner, self.settings)  # torch loads while the robot starts
        self.update()

    def status(self) -> tuple[bytes, Any]:
        """The navigator's, or the input that it is waiting for."""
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
        """Plan again with the new settings."""
        self.navigator.set_options(settings)
        self.wake()

    def run(self, executor: Executor) -> None:
        """Work until `closing`, then withdraw the plan and end the workers."""
        super().run(executor)
        self.navigator.cancel("The planner was shut down.")
        for cancel in self._query_cancels:
            cancel.set()
        self.update()
        self._closers.close()
        self._q_values.close()
        self._worker.shutdown(cancel_futures=True)
        self._query_worker.shutdown(cancel_futures=True)

    def publish_status(self) -> None:
        """Update, and publish the status even if it has not changed."""
        self._published_state = ()
        self.update()

    def update(self) -> None:
        """Let the navigator act, and publish whatever has changed."""
        navigator = self.navigator
        self.safely(self.pose_source.update)
        navigator.pose = self.pose_source.pose_to_plan_from
        navigator.stamp = self.pose_source.stamp
        navigator.update(time.monotonic())
        if navigator.plan is not self._published_plan:
            self._published_plan = navigator.plan
            self._plan.publish(plan_message(navigator.plan, self.settings.global_frame))
        if navigator.curve is not self._published_curve:
            self._published_curve = navigator.curve
            values = np.ravel(self._published_curve).astype(float).tolist()
            self._curve.publish(topics.LEARNING_CURVE.type(data=values))
        status = navigator.status
        state = (status.goal_id, status.state, status.plan, status.last_cancelled)
        if state != self._published_state:
            self._published_state = state
            super().publish_status()
        for callback in self.update_callbacks:
            callback()

    def on_goal(self, message: Any) -> None:
        """Take a PoseStamped as the new goal."""
        try:
            goal = self.pose_source.read_goal(message)
        except FirewalkerError as error:
            self.navigator.refuse(error, time.monotonic())
            self.update()
        else:
            self.set_goal(goal)

    def set_goal(self, goal: Goal) -> None:
        """Drop the current goal for this one."""
        self.navigator.set_goal(goal, time.monotonic())
        self.update()

    def clear_obstacles(self) -> None:
        """Have `grid_state` drop what the sensors have marked."""
        self._clear_costmap.call_async(Trigger.Request())

    def cancel(self) -> str:
        """Drop the goal, which also ends any task, and say what was done."""
        had_goal = self.navigator.cancel()
        self.update()
        if had_goal:
            return "The goal is dropped."
        task = self._tasks.watchdog.task
        return f"{task.name} is told to stop." if task else "There was no goal."

    async def find_route(
        self, start: Any, goal: Any, options: RouterOptions, cancel: Event | None = None
    ) -> Route:
        """A route between two PoseStamped, from the robot if `start` is None; nothing moves."""
        wanted = self.pose_source.read_goal(goal)
        begin: Transform | None = self.pose_source.pose_to_plan_from
        if start is not None:
            begin = self.pose_source.read_pose(start.header.frame_id, start.pose)
        if begin is None:
            raise BadInput(self.pose_source.problem)
        if self.navigator.context is None:
            raise BadInput("There is no costmap yet.")
        cancel = cancel or Event()
        done = Future(executor=self.executor)
        search = self._query_worker.submit(
            self._query_router.route, options, self.navigator.context, begin, wanted, Job(cancel)
        )
        search.add_done_callback(lambda _: (done.set_result(True), self.wake()))
        self._query_cancels.add(cancel)
        await done
        self._query_cancels.discard(cancel)
        error = search.exception()
        if error and not isinstance(error, FirewalkerError):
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

    def _robot_time(self) -> float:
        return self.pose_source.stamp / 1e9

    def _update_context(self, **changes: Any) -> None:
        """Give the navigator a new `PlanningContext`, once there is a costmap."""
        self._context_fields |= changes
        costmap = self._context_fields.get("costmap")
        if costmap is None:
            return
        # The same mapping goes on each costmap, so a planner keeps the costs that it made of it.
        if self._layers and all(each.shape == costmap.shape for each in self._layers.values()):
            costmap = replace(costmap, layers=self._layers)
        before = self.navigator.context
        self.navigator.context = PlanningContext(**self._context_fields | {"costmap": costmap})
        has_new_layer = before and len(costmap.layers) > len(before.costmap.layers)
        has_goal = self.navigator.status.state.is_active
        if has_new_layer and has_goal and planner_class(self.settings.planner).uses_terrain:
            self.navigator.plan_again("The terrain has come.")
        self.update()

    def _on_costmap(self, message: Any) -> None:
        self._update_context(costmap=read_costmap(message))

    def _on_static_costmap(self, message: Any) -> None:
        self._update_context(static=read_costmap(message))

    def _on_layer(self, name: str, message: Any) -> None:
        layer = read_layer(message)
        last = self._layers.get(name, np.empty((0, 0)))
        if not np.array_equal(layer, last, equal_nan=True):
            layers = self._layers | {name: layer}
            self._layers = {key: values for key, values in layers.items() if values.size}
            self._update_context()

    def _on_footprint(self, message: Any) -> None:
        radii = (math.hypot(point.x, point.y) for point in message.polygon.points)
        self._update_context(robot_radius=round(max(radii, default=0.0), 6))

    def _on_gait_status(self, message: Any) -> None:
        self.navigator.on_gait_status(read_status(GaitStatus, message), time.monotonic())
        self.update()
