"""The goals, replans and stops in the nodes' status messages."""

from collections.abc import Iterator
from enum import StrEnum

from firewalker.bodies.guard import BodyStatus
from firewalker.navigation.status import GaitStatus, GoalState, NavStatus, WalkState

_HALTS = (WalkState.STOPPED, WalkState.BLOCKED, WalkState.LOST, WalkState.STUCK, WalkState.EDGE)
_ERRORS_OF_HALTS = ("", "Stopped", "Stuck")
"""The values of `NavStatus.error` for a goal that a halt has ended, rather than the planner."""


class EventKind(StrEnum):
    """What happened; the values are the report's words."""

    GOAL = "goal"
    REPLAN = "replan"
    STOP = "stop"
    E_STOP = "e-stop"


Found = tuple[EventKind, str]
"""An event's kind and its reason."""


class EventDetector:
    """Several nodes report one stop. It counts once, with the reason that came first."""

    def __init__(self, is_mission: bool = False) -> None:
        """In a mission, an arrival or a change of goal is one of its steps, and no stop."""
        self._is_mission = is_mission
        self._navigation = NavStatus()
        self._walk_state = WalkState.IDLE
        self._is_standing = True
        self._is_pressed = False
        self._halt_is_reported = False
        """Whether the last stop is the gait controller's latest halt."""

    def update(self, status: NavStatus | GaitStatus | BodyStatus) -> list[Found]:
        """The events that a status shows. Give the statuses in order of arrival."""
        if isinstance(status, BodyStatus):
            return list(self._on_body(status))
        if isinstance(status, GaitStatus):
            return list(self._on_gait(status))
        return list(self._on_navigation(status))

    def _on_body(self, status: BodyStatus) -> Iterator[Found]:
        if status.is_pressed and not self._is_pressed:
            yield EventKind.E_STOP, status.reason
        self._is_pressed = status.is_pressed

    def _on_gait(self, status: GaitStatus) -> Iterator[Found]:
        if status.state is self._walk_state:
            return
        self._walk_state = status.state
        if status.state is WalkState.BY_HAND:
            self._is_standing = False
        elif status.state in _HALTS and not self._is_standing:
            yield self._stop(status.reason)
            self._halt_is_reported = True
        elif status.state is WalkState.STOPPED:
            self._halt_is_reported = False

    def _on_navigation(self, status: NavStatus) -> Iterator[Found]:
        last = self._navigation
        self._navigation = status
        is_new_goal = status.goal_id != last.goal_id
        if is_new_goal:
            self._halt_is_reported = False
            place = f"({status.goal_x:.2f}, {status.goal_y:.2f})"
            if not self._is_mission:
                yield EventKind.GOAL, f"Goal {status.goal} at {place}, for {status.planner}."
        elif status.replans > last.replans:
            self._halt_is_reported = False
            kept_walking = status.state is last.state
            yield EventKind.REPLAN, "A better route was found." if kept_walking else last.reason

        if not is_new_goal and status.state is last.state:
            return
        is_step = status.state is GoalState.ARRIVED or (is_new_goal and status.state.is_active)
        if status.state is GoalState.FOLLOWING:
            self._is_standing = False
        elif self._is_mission and is_step:
            self._is_standing = True
        elif status.state.is_active:
            if not self._is_standing:
                yield self._stop("A new goal came." if is_new_goal else status.reason)
        elif status.state is not GoalState.IDLE and not self._repeats_a_halt(status):
            yield self._stop(status.reason)

    def _repeats_a_halt(self, status: NavStatus) -> bool:
        is_from_a_halt = status.state is GoalState.FAILED and status.error in _ERRORS_OF_HALTS
        return is_from_a_halt and self._is_standing and self._halt_is_reported

    def _stop(self, reason: str) -> Found:
        self._is_standing = True
        self._halt_is_reported = False
        return EventKind.STOP, reason
