"""How a task, such as a fire mission, works through the navigator.

A task is a plain object. It hands the navigator one `Goal` after another, each with its
constraints, and follows them with a `GoalTracker`. While it runs it repeats a `TaskStatus`, by
which a `TaskWatchdog` beside the navigator brings the robot home if the task dies.
"""

import math
from dataclasses import dataclass

from firewalker.navigation.status import Goal, GoalState, NavStatus

CHECK_PERIOD = 0.5
"""Seconds between calls of `TaskWatchdog.check`."""
SILENT_CHECKS = 20
"""Silence is counted in checks, so that a watchdog that has itself been held up blames no task."""
SAME_GOAL_DISTANCE = 1e-3
"""Metres within which the navigator's goal is the task's."""


@dataclass(frozen=True)
class TaskStatus:
    """A task's heartbeat, on `task_status`."""

    name: str = ""
    is_active: bool = False
    reason: str = ""
    home_x: float = math.nan
    """Where on the map to send the robot if the task falls silent; NaN leaves it as it is."""
    home_y: float = math.nan
    has_succeeded: bool = False
    """Whether it has ended with all of its job done."""

    @property
    def has_home(self) -> bool:
        """Whether the robot is to be sent anywhere."""
        return math.isfinite(self.home_x + self.home_y)


class GoalTracker:
    """Follows a task's goals in the navigator's status, which may lag behind them."""

    def __init__(self) -> None:
        self.goal: Goal | None = None
        """The latest goal. Each new object is to be handed to the navigator once."""
        self._status = NavStatus()
        self._goals_before = 0
        self._first_number = math.inf
        self._is_acknowledged = False

    def send(self, goal: Goal) -> None:
        """Make this the goal."""
        self.goal = goal
        self._is_acknowledged = False
        self._goals_before = self._status.goal
        self._first_number = min(self._first_number, self._status.goal + 1)

    def update(self, status: NavStatus) -> None:
        """Take the navigator's latest status."""
        self._status = status
        self._is_acknowledged |= self._is_ours(status)

    @property
    def state(self) -> GoalState:
        """The state of the latest goal."""
        return self._status.state if self._is_acknowledged else GoalState.PLANNING

    @property
    def interruption(self) -> str:
        """The stop, cancel or other goal that has taken the robot from the task; empty if none."""
        status = self._status
        if self._is_ours(status):
            if status.was_stopped or status.state is GoalState.CANCELLED:
                return status.reason or "The goal was dropped."
        elif self._is_acknowledged and status.goal > self._goals_before:
            return "The robot was given another goal."
        return "The goal was cancelled." if status.last_cancelled >= self._first_number else ""

    def _is_ours(self, status: NavStatus) -> bool:
        if self.goal is None or status.goal <= self._goals_before:
            return False
        return abs(status.goal_point - self.goal.point) <= SAME_GOAL_DISTANCE


class TaskWatchdog:
    """A robot that stays where a dead task left it may be in danger, as in a fire's way."""

    def __init__(self) -> None:
        self.task: TaskStatus | None = None
        """The task that is running, if one is."""
        self._silent_checks = 0

    def on_task_status(self, status: TaskStatus) -> None:
        """Take a heartbeat."""
        if not status.is_active and self.task and self.task.name != status.name:
            return  # a task that has ended may go on saying so
        self.task = status if status.is_active else None
        self._silent_checks = 0

    def reset(self) -> None:
        """Forget the task, as when the body has been stopped."""
        self.task = None

    def check(self, navigation: NavStatus) -> tuple[str, Goal] | None:
        """The name of a task that has just been found silent, and the goal to give the navigator.

        There is none after a stop or a cancel, from which only a person may start the robot.
        """
        self._silent_checks += 1
        task = self.task
        if task is None or self._silent_checks < SILENT_CHECKS:
            return None
        self.task = None
        home = complex(task.home_x, task.home_y)
        was_cancelled = navigation.last_cancelled == navigation.goal
        if navigation.was_stopped or was_cancelled or not task.has_home:
            return None
        return task.name, Goal(home)
