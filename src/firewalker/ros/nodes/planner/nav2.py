"""Nav2's actions and status services, for RViz's Nav2 panel and Nav2's Python commander."""

import time
from collections.abc import Callable
from threading import Event
from typing import Any, Protocol

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import ComputePathToPose, NavigateToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future

from firewalker.errors import BadInput, Cancelled, FirewalkerError
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.route import Route
from firewalker.navigation.router import RouterOptions
from firewalker.navigation.status import GoalError, GoalState, NavStatus, Plan
from firewalker.ros.messages.encoding import header, plan_message, pose_message
from firewalker.ros.node import Node
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import PlannerSettings

UNKNOWN = 200
INVALID_PLANNER = 201
ERROR_CODES: dict[str, int] = {
    # FollowPath's
    GoalError.STOPPED: 100,
    GoalError.STUCK: 105,
    # ComputePathToPose's
    "FrameError": 202,
    "StartOutsideMap": 203,
    "GoalOutsideMap": 204,
    "StartBlocked": 205,
    "GoalBlocked": 206,
    "NoPath": 208,
    "PlannerFailed": 208,
}
DEFAULT_PLANNER_IDS = ("", "GridBased")


class Navigation(Protocol):
    """What the actions need of the planner node."""

    navigator: Navigator
    pose_source: PoseSource
    update_callbacks: list[Callable[[], None]]
    wake: Callable[[], None]

    def on_goal(self, message: Any) -> None:
        """Take a PoseStamped as the new goal."""

    def cancel(self) -> str:
        """Drop the goal."""

    async def find_route(
        self, start: Any, goal: Any, options: RouterOptions, cancel: Event | None = None
    ) -> Route:
        """A route between two PoseStamped, from the robot if `start` is None."""


class Nav2Adapter:
    """A goal given here is the navigator's one goal: any later goal aborts it."""

    def __init__(self, node: Node[PlannerSettings], navigation: Navigation) -> None:
        self._node = node
        self._navigation = navigation
        self._updates: list[Future] = []
        self._searches: dict[bytes, Event] = {}
        navigation.update_callbacks.append(self._on_update)
        for kind, name, execute in (
            (NavigateToPose, "navigate_to_pose", self._navigate),
            (ComputePathToPose, "compute_path_to_pose", self._compute_path),
        ):
            group = ReentrantCallbackGroup()
            ActionServer(
                node, kind, name, execute, callback_group=group, cancel_callback=self._cancel
            )
        node.add_trigger("lifecycle_manager_navigation/is_active", lambda: "active")
        node.create_service(GetState, "bt_navigator/get_state", _answer_active)

    def _on_update(self) -> None:
        updates = self._updates
        self._updates = []
        for update in updates:
            update.set_result(True)

    async def _next_status(self) -> NavStatus:
        update = Future(executor=self._node.executor)
        self._updates.append(update)
        await update
        return self._navigation.navigator.status

    def _cancel(self, handle: Any) -> Any:
        self._searches.get(bytes(handle.goal_id.uuid), Event()).set()
        self._navigation.wake()
        return CancelResponse.ACCEPT

    async def _navigate(self, handle: Any) -> Any:
        navigation = self._navigation
        result = NavigateToPose.Result()
        navigation.on_goal(handle.request.pose)
        status = navigation.navigator.status
        goal_id = status.goal_id
        began = navigation.pose_source.stamp
        length = 0.0
        while status.goal_id == goal_id and status.state.is_active:
            if handle.is_cancel_requested:
                navigation.cancel()
                handle.canceled()
                return result
            length = max(length, status.remaining)
            elapsed = navigation.pose_source.stamp - began
            handle.publish_feedback(self._feedback(status, elapsed, length))
            status = await self._next_status()
        if status.goal_id != goal_id:
            return _abort(handle, result, 0, "Another goal took its place.")
        if status.state is not GoalState.ARRIVED:
            code = ERROR_CODES.get(status.error, UNKNOWN) if status.error else 0
            return _abort(handle, result, code, status.reason)
        handle.succeed()
        return result

    def _feedback(self, status: NavStatus, nanoseconds: int, length: float) -> Any:
        feedback = NavigateToPose.Feedback(
            navigation_time=Duration(nanoseconds=max(nanoseconds, 0)).to_msg(),
            number_of_recoveries=status.recoveries,
            distance_remaining=float(status.remaining),
        )
        walked = length - status.remaining
        if walked > 0.2 and nanoseconds > 0:
            left = round(nanoseconds * status.remaining / walked)
            feedback.estimated_time_remaining = Duration(nanoseconds=left).to_msg()
        pose = self._navigation.navigator.pose
        if pose:
            head = header(self._node.settings.global_frame, self._navigation.pose_source.stamp)
            feedback.current_pose = pose_message(pose, head)
        return feedback

    async def _compute_path(self, handle: Any) -> Any:
        began = time.monotonic()
        request = handle.request
        result = ComputePathToPose.Result()
        options = self._node.settings
        try:
            if request.planner_id not in DEFAULT_PLANNER_IDS:
                options = options.replace(planner=request.planner_id)
        except BadInput as error:
            return _abort(handle, result, INVALID_PLANNER, str(error))
        key = bytes(handle.goal_id.uuid)
        start = request.start if request.use_start else None
        self._searches[key] = cancel = Event()
        try:
            route = await self._navigation.find_route(start, request.goal, options, cancel)
        except FirewalkerError as error:
            if isinstance(error, Cancelled) and handle.is_cancel_requested:
                handle.canceled()
                return result
            code = ERROR_CODES.get(type(error).__name__, UNKNOWN)
            return _abort(handle, result, code, str(error))
        finally:
            del self._searches[key]
        plan = Plan(self._navigation.pose_source.stamp, route)
        result.path = plan_message(plan, options.global_frame)
        result.planning_time = Duration(seconds=time.monotonic() - began).to_msg()
        handle.succeed()
        return result


def _abort(handle: Any, result: Any, code: int, reason: str) -> Any:
    result.error_code = code
    if hasattr(result, "error_msg"):  # early Jazzy releases have only the code
        result.error_msg = reason
    handle.abort()
    return result


def _answer_active(_: Any, response: Any) -> Any:
    response.current_state = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
    return response
