"""The task of exploring: look at every frontier that can be reached, and then come home."""

import cmath
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import FREE, GridMap
from firewalker.navigation.frontiers import Frontier, area_mask, is_unseen, next_frontier
from firewalker.navigation.status import Goal, GoalState, NavStatus
from firewalker.navigation.task import GoalTracker, TaskStatus
from firewalker.transform import Transform

DEFAULT_REACH = 50.0
"""Metres each way from the start, where no area is given."""
MAX_SIDE = 300.0
"""Metres."""
MAPS_TO_WAIT = 2
"""New maps that must come at a viewpoint, before its frontier counts as one that cannot be seen."""
MAX_RECOVERIES = 1
"""Of the navigator's, after which another frontier is worth more than another try."""
HOME_TRIES = 3


class ExplorationState(StrEnum):
    """How far the exploration has come."""

    EXPLORING = "exploring"
    RETURNING = "returning"
    RETURNED = "returned"
    STRANDED = "stranded"
    """It has found no way home."""
    INTERRUPTED = "interrupted"
    """A stop, a cancel or another goal has taken the robot."""

    @property
    def is_active(self) -> bool:
        """Whether it has yet to end."""
        return self in (ExplorationState.EXPLORING, ExplorationState.RETURNING)


def polygon(corners: Sequence[Sequence[float]]) -> NDArray[np.complex128]:
    """An area as x + iy, from its (x, y) corners in order, or two opposite ones of a rectangle."""
    points = np.array([complex(*corner[:2]) for corner in corners])
    if len(points) == 2:
        first, last = points.tolist()
        points = np.array(
            [first, complex(last.real, first.imag), last, complex(first.real, last.imag)]
        )
    if len(points) < 3 or not (points.conj() * np.roll(points, 1)).imag.sum():
        raise BadInput(
            "The area encloses nothing; give two opposite corners, or all of them in order."
        )
    if max(np.ptp(points.real), np.ptp(points.imag)) > MAX_SIDE:
        raise BadInput(f"The area is over {MAX_SIDE:g} m across; explore it in parts.")
    return points


def _is_inside(point: complex, area: NDArray[np.complex128]) -> bool:
    """By the winding number."""
    offsets = area - point
    return bool(abs(np.angle(np.roll(offsets, 1) * offsets.conj()).sum()) > 1)


class Explorer:
    """Call `update` with the latest of each input, and hand the navigator each new `goals.goal`."""

    def __init__(self, home: Transform, area: NDArray[np.complex128] | None = None) -> None:
        """`area` is a polygon on the map."""
        self.home = home
        self.area = (
            area if area is not None else home.xy + DEFAULT_REACH * polygon([(-1, -1), (1, 1)])
        )
        self.goals = GoalTracker()
        self.state = ExplorationState.EXPLORING
        self.reason = "Exploring."
        self.known_m2 = 0.0
        """The free ground in the area so far."""
        self.recall_reason = ""
        """Why it was called home before it had seen everything; empty if it was not."""
        self._frontier: Frontier | None = None
        self._passed_over: list[complex] = []
        self._has_tried_again = False
        self._has_entered = False
        self._home_tries = 0
        self._grid: GridMap | None = None
        self._maps_at_viewpoint = 0

    @property
    def status(self) -> TaskStatus:
        """For `task_status`."""
        home = self.home.xy
        return TaskStatus(
            "The exploration",
            self.state.is_active,
            self.reason,
            home.real,
            home.imag,
            has_succeeded=self.state is ExplorationState.RETURNED,
        )

    @property
    def frontiers_passed_over(self) -> int:
        """How many it could not reach, or could not see from beside them."""
        return len(self._passed_over)

    def update(self, grid: GridMap, costmap: Costmap, pose: Transform, status: NavStatus) -> None:
        """Decide where to go."""
        if not self.state.is_active:
            return
        self.goals.update(status)
        is_new_map = grid is not self._grid
        if is_new_map:
            self._grid = grid
            known = np.count_nonzero(grid.occupancy[area_mask(grid, self.area)] == FREE)
            self.known_m2 = known * grid.resolution**2
        if self.goals.interruption:
            self._end(ExplorationState.INTERRUPTED, self.goals.interruption)
        elif self.state is ExplorationState.RETURNING:
            self._follow_way_home(status)
        elif self._is_done_with_frontier(grid, status, is_new_map):
            self._choose_frontier(grid, costmap, pose)

    def recall(self, reason: str) -> None:
        """Break off and come home, unless it is on its way or has lost the robot already."""
        if self.state is ExplorationState.EXPLORING and not self.goals.interruption:
            self.recall_reason = reason
            self.go_home(f"{reason} Going home.")

    def go_home(self, reason: str) -> None:
        """Explore no further."""
        self.state = ExplorationState.RETURNING
        self.reason = reason
        self._home_tries += 1
        self.goals.send(Goal(self.home.xy, self.home.yaw))

    def _is_done_with_frontier(self, grid: GridMap, status: NavStatus, is_new_map: bool) -> bool:
        frontier = self._frontier
        if frontier is None or not is_unseen(grid, frontier.unseen):
            return True
        state = self.goals.state
        if state is GoalState.ARRIVED:
            self._maps_at_viewpoint += is_new_map
        has_looked = self._maps_at_viewpoint >= MAPS_TO_WAIT
        is_blocked = state is GoalState.RECOVERING and status.recoveries >= MAX_RECOVERIES
        if has_looked or is_blocked or state is GoalState.FAILED:
            self._passed_over.append(frontier.unseen)
            return True
        return False

    def _choose_frontier(self, grid: GridMap, costmap: Costmap, pose: Transform) -> None:
        frontier = next_frontier(grid, costmap, pose, self.area, self._passed_over)
        if (
            frontier is None and self._passed_over and not self._has_tried_again
        ):  # a way may have opened since
            self._has_tried_again = True
            self._passed_over.clear()
            frontier = next_frontier(grid, costmap, pose, self.area, self._passed_over)
        self._frontier = frontier
        self._has_entered |= frontier is not None or _is_inside(pose.xy, self.area)
        self._maps_at_viewpoint = 0
        if frontier is None and not self._has_entered:
            self._approach_area(pose)
            return
        if frontier is None:
            self.go_home("No frontier is left that can be reached and seen; going home.")
            return
        is_beside = abs(frontier.viewpoint - pose.xy) < 0.3
        heading = cmath.phase(frontier.unseen - pose.xy) if is_beside else frontier.heading
        self.goals.send(Goal(frontier.viewpoint, heading, is_from_map=True))

    def _approach_area(self, pose: Transform) -> None:
        """Head for the area's middle. Its first frontier takes over as soon as one is in sight."""
        middle = complex(self.area.mean())
        if self.goals.goal is None or self.goals.goal.point != middle:
            self.goals.send(Goal(middle, cmath.phase(middle - pose.xy), is_from_map=True))
        elif not self.goals.state.is_active:
            self.recall("The robot has found no way into the area.")

    def _follow_way_home(self, status: NavStatus) -> None:
        if self.goals.state is GoalState.ARRIVED:
            self._end(ExplorationState.RETURNED, "The robot is home.")
        elif self.goals.state is GoalState.FAILED and self._home_tries < HOME_TRIES:
            self.go_home(self.reason)
        elif self.goals.state is GoalState.FAILED:
            self._end(ExplorationState.STRANDED, f"The robot could not get home. {status.reason}")

    def _end(self, state: ExplorationState, reason: str) -> None:
        self.state = state
        self.reason = reason
