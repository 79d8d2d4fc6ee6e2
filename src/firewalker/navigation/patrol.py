"""A task that takes the robot to one waypoint after another, for some laps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firewalker.errors import BadInput
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.status import Goal, GoalState, NavStatus
from firewalker.navigation.task import GoalTracker, TaskStatus

MAX_LAPS = 100_000


class Waypoint(NamedTuple):
    """A goal, and what its owner calls it."""

    goal: Goal
    name: str = ""


@dataclass(frozen=True)
class Visit:
    """One try at one waypoint."""

    number: int
    """The waypoint's place in the list, from 0."""
    lap: int
    """From 0."""
    status: NavStatus
    """The navigator's, when the try ended."""

    @property
    def has_arrived(self) -> bool:
        """Whether the robot believes that it got there."""
        return self.status.state is GoalState.ARRIVED


class Patrol:
    """Give it each status of the navigator, and give the navigator each goal of `take_goal`.

    A waypoint that cannot be reached is passed over, unless `needs_all`. A stop, a cancel or
    someone else's goal ends the patrol, and so does a lap in which no waypoint was reached.
    The first lap begins at the waypoint `first`.
    """

    def __init__(
        self, waypoints: Sequence[Waypoint], laps: int = 1, first: int = 0, needs_all: bool = False
    ) -> None:
        if not 0 <= first < len(waypoints):
            raise BadInput(f"There is no waypoint {first + 1}; the list has {len(waypoints)}.")
        if not 1 <= laps <= MAX_LAPS:
            raise BadInput(f"A patrol takes 1 to {MAX_LAPS} laps, not {laps}.")
        self.waypoints = tuple(waypoints)
        self.laps = laps
        self.visits: list[Visit] = []
        self.interruption = ""
        """Why the patrol ended early; empty if it did not."""
        self._first = first
        self._needs_all = needs_all
        self._tracker = GoalTracker()
        self._is_walking = False

    @property
    def number(self) -> int:
        """The index of the waypoint that is next, or being walked to."""
        return (self._first + len(self.visits)) % len(self.waypoints)

    @property
    def lap(self) -> int:
        """The laps that are complete."""
        return (self._first + len(self.visits)) // len(self.waypoints)

    @property
    def is_done(self) -> bool:
        """Whether it has ended, one way or the other."""
        return bool(self.interruption) or self.lap == self.laps

    @property
    def status(self) -> TaskStatus:
        """For `task_status`."""
        reached = sum(visit.has_arrived for visit in self.visits)
        missed = len(self.visits) - reached
        total = self.laps * len(self.waypoints) - self._first
        if self.is_done:
            reason = f"Reached {reached} of {total} waypoints. {self.interruption}"
        else:
            lap = f", lap {self.lap + 1} of {self.laps}" if self.laps > 1 else ""
            passed_over = f"; {missed} passed over" if missed else ""
            reason = f"Waypoint {self.number + 1} of {len(self.waypoints)}{lap}{passed_over}."
        return TaskStatus(
            "The patrol", not self.is_done, reason.strip(), has_succeeded=reached == total
        )

    def on_status(self, status: NavStatus) -> None:
        """Take the navigator's latest status."""
        if self.is_done:
            return
        self._tracker.update(status)
        interruption = self._tracker.interruption
        if interruption:
            self.end(interruption, status)
        elif self._is_walking and not self._tracker.state.is_active:
            self._on_goal_ended(status)

    def take_goal(self) -> Goal | None:
        """The next goal, once; None while the robot walks, and after the end."""
        if self._is_walking or self.is_done:
            return None
        goal = self.waypoints[self.number].goal
        self._tracker.send(goal)
        self._is_walking = True
        return goal

    def run(
        self, walk: Callable[[tuple[float, ...]], Outcome], on_visit: Callable[[Outcome], object]
    ) -> None:
        """The whole patrol, for a caller whose `walk` returns when the goal has ended."""
        goal = self.take_goal()
        while goal:
            outcome = walk(goal.position)
            if self._is_walking:  # the navigator has refused the goal, or moved it into its frame
                self._on_goal_ended(outcome.status)
            on_visit(outcome)
            goal = self.take_goal()

    def end(self, reason: str, status: NavStatus | None = None) -> None:
        """End early, unless it has ended. A walk under way counts as cancelled, or by a stop."""
        if self.is_done:
            return
        if self._is_walking:
            cancelled = NavStatus(GoalState.CANCELLED, reason)
            self._note_visit(status if status and status.was_stopped else cancelled)
        self.interruption = reason

    def resumed(self) -> "Patrol":
        """The rest of a patrol that was ended early, from the waypoint that it was walking to."""
        was_on_the_way = self.visits and not self.visits[-1].has_arrived
        lap, number = divmod(
            self._first + len(self.visits) - bool(was_on_the_way), len(self.waypoints)
        )
        return Patrol(self.waypoints, self.laps - lap, number, self._needs_all)

    def _note_visit(self, status: NavStatus) -> None:
        self.visits.append(Visit(self.number, self.lap, status))
        self._is_walking = False

    def _on_goal_ended(self, status: NavStatus) -> None:
        if status.was_stopped or status.state is GoalState.CANCELLED:
            self.end(status.reason, status)
            return
        self._note_visit(status)
        count = len(self.waypoints)
        last_lap = self.visits[-count:]
        if self._needs_all and status.state is not GoalState.ARRIVED:
            self.interruption = status.reason
        elif len(last_lap) == count and not any(visit.has_arrived for visit in last_lap):
            self.end("No waypoint could be reached in a whole lap.")
