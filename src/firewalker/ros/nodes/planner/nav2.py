"""Nav2's actions and status services, for RViz's Nav2 panel and Nav2's Python commander."""

import time
from threading import Event
from typing import TYPE_CHECKING, Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import ComputePathToPose, NavigateToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future

from firewalker.errors import BadInput, Cancelled, FirewalkerError
from firewalker.navigation.status import GoalState, NavStatus, Plan
from firewalker.ros.messages.encoding import header, plan_message, pose_message

if TYPE_CHECKING:
    from firewalker.ros.nodes.planner.node import PlannerNode

UNKNOWN, INVALID_PLANNER = 200, 201
ERROR_CODES = {
    # FollowPath's
    "Stopped": 100,
    "Stuck": 105,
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


class Nav2Adapter:
    """A goal given here is the navigator's one goal: any later goal aborts it."""

    def __init__(self, node: "PlannerNode") -> None:
        self._node = node
        self._updates: list[Future] = []
        self._searches: dict[bytes, Event] = {}
        node.watchers.append(self._on_update)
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
        updates, self._updates = self._updates, []
        for update in updates:
            update.set_result(True)

    def _cancel(self, handle: Any) -> Any:
        self._searches.get(bytes(handle.goal_id.uuid), Event()).set()
        self._node.wake()
        return CancelResponse.ACCEPT

    async def _navigate(self, handle: Any) -> Any:
        node, result = self._node, NavigateToPose.Result()
        node.set_goal(handle.request.pose)
        ours, began, start = node.navigator.status.goal_id, node.pose_source.stamp, 0.0
        while (status := node.navigator.status).goal_id == ours and status.state.is_active:
            if handle.is_cancel_requested:
                node.cancel()
                handle.canceled()
                return result
            start = max(start, status.remaining)
            handle.publish_feedback(self._feedback(status, node.pose_source.stamp - began, start))
            self._updates.append(Future(executor=node.executor))
            await self._updates[-1]
        if status.goal_id != ours:
            return _abort(handle, result, 0, "Another goal took its place.")
        if status.state is not GoalState.ARRIVED:
            code = ERROR_CODES.get(status.error, UNKNOWN) if status.error else 0
            return _abort(handle, result, code, status.reason)
        handle.succeed()
        return result

    def _feedback(self, status: NavStatus, nanoseconds: int, length: float) -> Any:
        node, walked = self._node, length - status.remaining
        feedback = NavigateToPose.Feedback(
            navigation_time=Duration(nanoseconds=max(nanoseconds, 0)).to_msg(),
            number_of_recoveries=status.recoveries,
            distance_remaining=float(status.remaining),
        )
        if walked > 0.2 and nanoseconds > 0:
            left = round(nanoseconds * status.remaining / walked)
            feedback.estimated_time_remaining = Duration(nanoseconds=left).to_msg()
        if pose := node.navigator.pose:
            head = header(node.settings.global_frame, node.pose_source.stamp)
            feedback.current_pose = pose_message(pose, head)
        return feedback

    async def _compute_path(self, handle: Any) -> Any:
        node, request, result = self._node, handle.request, ComputePathToPose.Result()
        options, began = node.settings, time.monotonic()
        try:
            if request.planner_id not in DEFAULT_PLANNER_IDS:
                options = options.replace(planner=request.planner_id)
        except BadInput as error:
            return _abort(handle, result, INVALID_PLANNER, str(error))
        key, start = bytes(handle.goal_id.uuid), request.start if request.use_start else None
        self._searches[key] = cancel = Event()
        try:
            route = await node.find_route(start, request.goal, options, cancel)
        except FirewalkerError as error:
            if isinstance(error, Cancelled) and handle.is_cancel_requested:
                handle.canceled()
                return result
            return _abort(
                handle, result, ERROR_CODES.get(type(error).__name__, UNKNOWN), str(error)
            )
        finally:
            del self._searches[key]
        result.path = plan_message(Plan(node.pose_source.stamp, route), options.global_frame)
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
