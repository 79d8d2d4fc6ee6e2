"""What Nav2's actions need of the planner node, and how they fail."""

from collections.abc import Callable
from threading import Event
from typing import Any, Protocol

from firewalker.navigation.navigator import Navigator
from firewalker.navigation.route import Route
from firewalker.navigation.router import RouterOptions
from firewalker.navigation.status import Goal, GoalError
from firewalker.ros.pose_source import PoseSource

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


class Navigation(Protocol):
    """The planner node."""

    navigator: Navigator
    pose_source: PoseSource
    update_callbacks: list[Callable[[], None]]
    wake: Callable[[], None]

    def set_goal(self, goal: Goal) -> None:
        """Drop the current goal for this one."""

    def cancel(self) -> str:
        """Drop the goal."""

    def clear_obstacles(self) -> None:
        """Drop what the sensors have marked."""

    async def find_route(
        self, start: Any, goal: Any, options: RouterOptions, cancel: Event | None = None
    ) -> Route:
        """A route between two PoseStamped, from the robot if `start` is None."""


def error_code(error: str) -> int:
    """Nav2's code for an error's class name or a `GoalError`; 0 for none."""
    return ERROR_CODES.get(error, UNKNOWN) if error else 0


def abort(handle: Any, result: Any, code: int, reason: str) -> Any:
    """End an action as failed, and return its `result`."""
    if hasattr(result, "error_code"):
        result.error_code = code
    if hasattr(result, "error_msg"):  # early Jazzy releases have only the code
        result.error_msg = reason
    handle.abort()
    return result
