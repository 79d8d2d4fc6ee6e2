"""From two points in metres to a route, through the chosen planner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import field_validator

from firewalker.errors import (
    GoalBlocked,
    PlannerFailed,
    StartBlocked,
    UnknownName,
)
from firewalker.grid.costmap import Costmap
from firewalker.grid.levels import MARGIN
from firewalker.hexapod.robot import Robot
from firewalker.job import Job
from firewalker.navigation.route import Route, as_points
from firewalker.navigation.status import Goal
from firewalker.planners.options import PlannerOptions
from firewalker.planners.path import Path
from firewalker.planners.registry import DEFAULT_PLANNER, make_planner, planner_names
from firewalker.transform import Transform

if TYPE_CHECKING:
    from firewalker.planners.base import Planner

ON_LINE_TOLERANCE = 0.005
"""Metres beside a leg within which a point needs no side step to reach it."""
GOAL_CLEARANCE_TOLERANCE = 0.02
"""Metres by which a goal may lie inside the robot's radius; the footprint allows for more."""
MAX_SHORTCUT_EFFORT_RATIO = 1.01
"""A corner stays where the straight line takes more than this times the effort."""


class RouterOptions(PlannerOptions):
    """Which planner answers, and what becomes of its path."""

    planner: str = DEFAULT_PLANNER
    """q_sweep, terrain_q, astar, q_learning, dqn, paper_dqn, onnx, or one from another package."""
    motion: Literal["moves", "smooth"] = "moves"
    """`moves` walks the planner's cells; `smooth` plans 8-connected and cuts clear corners."""

    @field_validator("planner")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in planner_names():
            raise ValueError(str(UnknownName("planner", name, planner_names())).rstrip("."))
        return name


@dataclass(frozen=True)
class PlanningContext:
    """What a route is planned on."""

    costmap: Costmap
    robot_radius: float = 0.0
    static: Costmap | None = None
    """The costmap without what the lidar has seen; a saved policy belongs to this one."""
    robot: Robot | None = None
    """Who walks it; `terrain_q` refuses a network that was trained for another."""
    grows: bool = False
    """Whether the map is being built, so that the costmap will come to hold any goal."""

    def blocks(self, route: Route, first: float = 0.0) -> bool:
        """Whether the route is blocked from `first` metres along it."""
        return route.is_blocked(self.costmap, first, radius=self.robot_radius or np.inf)


class Router:
    """Keeps its planner between routes, with all that it has learned. Use it from one thread."""

    def __init__(self) -> None:
        self.made: tuple[RouterOptions, Planner] | None = None
        """The planner in use, and what it was made with."""

    def planner(self, options: RouterOptions) -> "Planner":
        """The planner for these options: the last one, if they are the same."""
        if self.made is None or self.made[0] != options:
            settings = options.model_dump(include=set(PlannerOptions.model_fields))
            if options.motion == "smooth":
                settings["connectivity"] = 8
            self.made = options, make_planner(options.planner, **settings)
        return self.made[1]

    def route(
        self,
        options: RouterOptions,
        context: PlanningContext,
        start: Transform,
        goal: Goal,
        job: Job,
    ) -> Route:
        """A route that is clear on the costmap; raises a `FirewalkerError` otherwise."""
        costmap = context.costmap
        planner = self.planner(options)
        from_file = options.policy_file and planner.policy_per_map
        effort = partial(planner.effort, costmap) if planner.uses_terrain else None
        if context.robot is not None:
            planner.check_robot(context.robot.model_dump(mode="json"))
        planned_on = (context.static or costmap) if from_file else costmap
        first, last = costmap.end_cells(start.position, (goal.point.real, goal.point.imag))
        if 0 <= costmap.levels[last] < MARGIN and not _fits(context, goal.point):
            raise GoalBlocked(
                f"The goal is within {context.robot_radius:g} m of an obstacle, unknown ground or "
                "the map's border, so the robot does not fit there; move it further away."
            )
        path = planner.plan(planned_on, first, last, job.cancel, job.progress)

        heading = start.yaw if goal.heading is None else goal.heading

        def through(cells: NDArray[np.int64], side_step: bool) -> Route:
            part = replace(path, cells=cells)
            corners = (
                _shortcut(costmap, part, effort) if options.motion == "smooth" else part.corners
            )
            points = as_points(costmap.centres(corners)).tolist()
            if len(points) == 1:
                return Route([start.xy, goal.point], heading)
            points = _joined(context, start.xy, points) if side_step else [start.xy, *points]
            return Route(_joined(context, goal.point, points[::-1])[::-1], heading)

        route = through(path.cells, side_step=True)
        known = replace(context, costmap=planned_on)
        if costmap.levels[first] == MARGIN and known.blocks(route):
            # The robot is further from the obstacle than its cell's centre is, so it cuts across.
            others = (through(path.cells[skip:], False) for skip in range(1, len(path.cells))[:4])
            clear = next((each for each in others if not known.blocks(each)), None)
            if clear is None:
                raise StartBlocked("The start is too close to an obstacle; move it further away.")
            route = clear
        if planned_on is not costmap and context.blocks(route):
            raise PlannerFailed(
                "The saved policy leads through an obstacle that is not on its map; "
                "clear the way, or unset policy_file."
            )
        return route


def warm_up() -> None:
    """Load the compiled kernels, so that the first real route is as quick as any other."""
    floor = PlanningContext(Costmap(np.zeros((3, 3), np.int8)))
    Router().route(RouterOptions(), floor, Transform(), Goal(2 + 2j), Job())


def _fits(context: PlanningContext, point: complex) -> bool:
    needed = max(context.robot_radius - GOAL_CLEARANCE_TOLERANCE, 0.0)
    return context.costmap.room(point.real, point.imag, needed) >= needed


def _joined(context: PlanningContext, end: complex, points: list[complex]) -> list[complex]:
    """`points` from `end`, which lies in their first cell, by a side step onto the first leg."""
    direction = (points[1] - points[0]) / abs(points[1] - points[0])
    abreast = points[0] + direction * ((end - points[0]) / direction).real
    if abs(end - abreast) < ON_LINE_TOLERANCE:
        return [end, *points[1:]]
    keeps_clear = _fits(context, abreast) and not Route([end, abreast], 0).is_blocked(
        context.costmap
    )
    return [end, abreast if keeps_clear else points[0], *points[1:]]


def _shortcut(
    costmap: Costmap, path: Path, effort: Callable[[NDArray], float] | None = None
) -> NDArray[np.int64]:
    """The corners that remain when each is cut that can be, without nearing an obstacle or, by
    the `effort` of a line of cells, crossing harder ground.
    """
    cells = path.cells
    levels = costmap.levels.view(np.uint8)
    turns = np.flatnonzero(np.r_[True, np.diff(cells, n=2, axis=0).any(axis=1), True])
    turns = turns[turns < len(cells)]
    on_path = levels[*cells.T]
    kept = [0]
    for turn, onward in pairwise(turns[1:]):
        steps = 4 * int(np.abs(cells[onward] - cells[kept[-1]]).max()) + 1
        line = np.linspace(cells[kept[-1]], cells[onward], steps)
        # Between four cell centres, the clearance is at least the least of theirs.
        low = np.floor(line + 1e-9).astype(int).T
        high = np.ceil(line - 1e-9).astype(int).T
        beside = max(levels[rows[0], cols[1]].max() for rows in (low, high) for cols in (low, high))
        under = levels[*np.rint(line).astype(int).T]
        stretch = slice(kept[-1], onward + 1)
        replaced = on_path[stretch]
        if (
            beside >= MARGIN
            or under.mean() > replaced.mean() + 2
            or under.max() > replaced.max()
            or (effort and effort(line) > MAX_SHORTCUT_EFFORT_RATIO * effort(cells[stretch]))
        ):
            kept.append(turn)
    return cells[np.unique([*kept, len(cells) - 1])]
