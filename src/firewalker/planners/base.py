"""The interface that every planner has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from operator import index
from threading import Event
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import (
    BadInput,
    GoalBlocked,
    GoalOutsideMap,
    NoPath,
    PlannerFailed,
    StartBlocked,
    StartOutsideMap,
)
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import MARGIN
from firewalker.job import Job, Progress
from firewalker.planners.check import check_path
from firewalker.planners.margin import ways_out
from firewalker.planners.options import PlannerOptions
from firewalker.planners.path import Path

NO_PATH = "No path connects the start to the goal; move either, or lower robot_radius."
_NO_JOB = Job()


class Planner(ABC):
    """A subclass sets `name`, writes `find_path` and, if it has more options, `options_class`."""

    name: ClassVar[str]
    options_class: ClassVar[type[PlannerOptions]] = PlannerOptions
    policy_per_map: ClassVar[bool] = False
    """Whether its `policy_file` belongs to one map, and so to the costmap without lidar marks."""
    detects_no_path: ClassVar[bool] = False
    """Whether `find_path` raises `NoPath` itself. If not, it only gets goals that it can reach."""
    uses_terrain: ClassVar[bool] = False
    """Whether it has costs of its own for the ground, so that `effort` is more than length."""

    @classmethod
    def select(cls, options: Mapping[str, Any]) -> "type[Planner]":
        """The planner that serves these options under this one's name; by default, itself."""
        return cls

    def __init__(self, **options: Any) -> None:
        self.options = self.options_class.parse(options, f"The planner {self.name}")

    @abstractmethod
    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> ArrayLike:
        """Every (row, col) from `start` to `goal`, which are different, passable cells."""

    def check_robot(self, description: Mapping[str, Any]) -> None:  # noqa: B027 (optional)
        """Raise `BadInput` if its plans do not hold for this robot, given as its file's fields.

        By default they hold for every robot.
        """

    def effort(self, costmap: Costmap, points: NDArray) -> float:
        """What the ground costs along fractional (row, col) `points`, at most a cell apart.

        The unit is one cell of level floor, so by default this is their length in cells.
        """
        steps = np.diff(points, axis=0)
        return float(np.hypot(*steps.T).sum())

    def q_table(self, costmap: Costmap, goal: Cell, *, job: Job | None = None) -> NDArray[Any]:
        """Q[row, col, move] toward `goal`: 0 there, and NaN in cells that have no value.

        Another thread may call it during `plan`, to show the values. It raises `BadInput` where
        the planner has none, which is the default.
        """
        raise BadInput(f"{self.name} has no Q-values for this goal.")

    def plan(
        self,
        costmap: Costmap,
        start: Cell,
        goal: Cell,
        cancel: Event | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Path:
        """A checked path between two (row, col) cells; raises a `FirewalkerError` otherwise.

        Setting `cancel` ends the work with `Cancelled`. A start inside an obstacle's margin is left
        by the shortest way that loses no clearance.
        """
        # On a small map these lines are much of a query's time, so the reasons are found elsewhere.
        try:
            row, col = start
            goal_row, goal_col = goal
            row = index(row)
            col = index(col)
            goal_row = index(goal_row)
            goal_col = index(goal_col)
            start = (row, col)
            goal = (goal_row, goal_col)
            level = costmap.levels.item
            start_level = level(start)
            goal_level = level(goal)
        except (TypeError, ValueError, IndexError, OverflowError):
            raise _refusal(costmap, start, goal) from None
        if (
            row | col | goal_row | goal_col | start_level | goal_level < 0
            or start_level > MARGIN
            or (goal_level >= MARGIN and start != goal)
        ):
            raise _refusal(costmap, start, goal)
        job = _NO_JOB
        if cancel is not None or progress is not None:
            job = Job(cancel, progress)
            job.check()

        cells: ArrayLike
        if start == goal:
            cells = [start]
        elif start_level == MARGIN:
            cells = way = _way_out(costmap, start, goal)
            if way[-1] != goal:
                onward = self.find_path(costmap, way[-1], goal, job)
                cells = np.concatenate((way[:-1], np.reshape(onward, (-1, 2))))
        elif self.detects_no_path or costmap.connects(start, goal):
            cells = self.find_path(costmap, start, goal, job)
        else:
            raise NoPath(NO_PATH)
        try:
            return check_path(costmap, cells, start, goal, self.options.connectivity)
        except PlannerFailed as fault:
            reason = str(fault).removeprefix("The path ").removesuffix(".")
            raise PlannerFailed(
                f"The path from {self.name} {reason}; try another planner."
            ) from None


def _refusal(costmap: Costmap, start: Cell, goal: Cell) -> BadInput:
    """What is wrong with a request that `plan` has found fault with."""
    rows, cols = costmap.shape
    for name, cell, error in (("start", start, StartOutsideMap), ("goal", goal, GoalOutsideMap)):
        try:
            row, col = map(index, cell)
        except (TypeError, ValueError):
            return error(f"The {name} {cell} is not a cell; give two integers, (row, col).")
        if not (0 <= row < rows and 0 <= col < cols):
            return error(
                f"The {name} ({row}, {col}) is not on the map; "
                f"choose a cell within its {rows} rows and {cols} columns."
            )
    if not 0 <= costmap.levels[start] <= MARGIN:
        return StartBlocked(_why_blocked("start", costmap.levels[start]))
    return GoalBlocked(_why_blocked("goal", costmap.levels[goal]))


def _why_blocked(name: str, level: int) -> str:
    if level < 0:
        return f"The {name} lies on unknown ground; move it, or set allow_unknown."
    if level == MARGIN:
        return (
            f"The {name} is too close to an obstacle, unknown ground or the map's border for the "
            "robot; move it further away."
        )
    return f"The {name} lies in an obstacle; move it to free ground."


def _way_out(costmap: Costmap, start: Cell, goal: Cell) -> list[Cell]:
    is_enclosed = True
    for way in ways_out(costmap, start):
        if costmap.connects(way[-1], goal):
            return way
        is_enclosed = False
    if is_enclosed:
        raise StartBlocked(
            "The start is too close to obstacles, with no way out that keeps clear of them; "
            "move the robot, or lower robot_radius."
        )
    raise NoPath(NO_PATH)
