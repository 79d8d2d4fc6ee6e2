"""Walks and turns for the mission, and looks before it steps."""

import cmath
import math
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.mission.status import MissionInputs
from firewalker.fire.model.forecast import standoff
from firewalker.fire.model.grid import Indices, some
from firewalker.fire.model.thermal import detect
from firewalker.fire.safety.risk import FRESH_FOR, RiskAssessor
from firewalker.navigation.escape_times import EscapeTimes
from firewalker.navigation.route import Route
from firewalker.navigation.status import Goal, GoalState
from firewalker.sensors.thermal import Image
from firewalker.transform import Transform, wrapped

MIN_SLACK = 4.0
"""Seconds in hand at which the robot leaves where it stands."""
COMFORTABLE_SLACK = 30.0
"""Seconds in hand with which there is no hurry."""
FACE_AHEAD = 3.0
"""Metres along the route to the point that the robot faces."""
LOOK_AHEAD = 1.0
"""Metres of the route whose surroundings must have been seen."""
BLIND_SPOT = 12
"""Unseen cells there that make the robot stop and look."""

Steps = Generator[None, None, None]
"""A part of the mission, which yields whenever it waits for the next update."""


class ActivePerception:
    """Holds the latest readings and the goal that the navigator is to have."""

    readings: MissionInputs

    def __init__(self, risk: RiskAssessor) -> None:
        self.goal: Goal | None = None
        self.now, self.here = 0.0, risk.config.home
        self.slack = 0.0
        """Seconds for which the robot could still stay where it is."""
        self.seen_at = -math.inf
        self.in_view: Indices = np.empty(0, np.intp)
        """The burning cells in the latest image."""
        self.is_turning = False
        self._risk, self._plot = risk, risk.plot
        self._view = math.radians(risk.config.camera.field_of_view)
        self._goals_before, self._is_heard = 0, False
        self._looked_from = complex(math.inf)

    def see(self, image: Image, pose: Transform, time: float) -> None:
        sighting = detect(image, self._risk.config.camera, self._plot, pose)
        self._risk.see(sighting, pose.xy, time)
        if image.any():  # a blank image is none
            self.seen_at, self.in_view = time, sighting.hot

    def hear(self, readings: MissionInputs) -> None:
        self.readings, self.now, self.here = readings, readings.time, readings.pose.xy
        self.slack = self.escape_times().slack(self.here, self.now)
        if self.slack < MIN_SLACK:  # the camera may have cleared the way since
            self.slack = self.escape_times(max_age=3.0).slack(self.here, self.now)

    def escape_times(self, max_age: float = FRESH_FOR) -> EscapeTimes:
        return self._risk.deadlines(self.now, max_age).escape_times(self.readings.costmap)

    def interference(self) -> str:
        """What stop or foreign order has taken the robot out of the mission's hands, if any."""
        status = self.readings.navigation
        if self.goal is None or status.goal <= self._goals_before:
            return ""
        if abs(complex(status.goal_x, status.goal_y) - self.goal.point) > 1e-3:
            return "The robot was given another goal." if self._is_heard else ""
        self._is_heard = True
        stopped = status.state is GoalState.CANCELLED or status.error == "Stopped"
        return (status.reason or "The goal was dropped.") if stopped else ""

    @property
    def state(self) -> GoalState:
        """Of the latest goal."""
        return self.readings.navigation.state if self._is_heard else GoalState.PLANNING

    def walk(self, goal: Goal, hurry: bool = False) -> Generator[None, None, GoalState]:
        """Gives how the walk ended; CANCELLED if news of the fire calls for a new plan.

        In a `hurry`, or short of time, the robot does not stop to look.
        """
        far = abs(goal.point - self.here) > FACE_AHEAD
        self._order(goal._replace(heading=cmath.phase(goal.point - self.here)) if far else goal)
        checked = self.escape_times()
        while (state := self.state).is_active:
            route = self.readings.route
            if state is GoalState.FOLLOWING and route is not None:
                along = route.locate(self.here)
                if checked is not (checked := self.escape_times()) and (
                    checked.route_slack(route, self.now, along) < min(0, self.slack - MIN_SLACK)
                ):
                    return GoalState.CANCELLED
                if not hurry and self.slack > 0:
                    yield from self._mind_the_way(goal, route, along)
            yield
        return state

    def _mind_the_way(self, goal: Goal, route: Route, along: float) -> Steps:
        """Keep the camera on the route, and stop to look where that is not enough."""
        heading = goal.heading or 0.0
        if route.length - along > FACE_AHEAD:
            heading = cmath.phase(route.point_at(along + FACE_AHEAD) - self.here)
        if len(unseen := self._blind_spot(route.point_at(along + LOOK_AHEAD))):
            self._looked_from = self.here
            yield from self.look_at(unseen)
        elif abs(wrapped(heading - route.heading)) < self._view / 3:
            return
        self._order(Goal(goal.point, heading))

    def look_at(self, cells: Indices) -> Steps:
        """Turn until each cell has been faced, for as long as there is time."""
        while len(cells := self._out_of_view(cells, self.readings.pose.yaw)):
            if self.slack < 2 * MIN_SLACK:
                return
            heading = yield from self.face(cells)
            cells = self._out_of_view(cells, heading)

    def face(self, cells: Indices) -> Generator[None, None, float]:
        """Turn to where most of `cells` are in view, take an image, and give that heading."""
        heading = _best_heading(self.here, self._plot.points(cells), self._view)
        self._order(Goal(self.here, heading))
        self.is_turning = True
        while self.state.is_active:
            yield
        yield from self.next_image()
        self.is_turning = False
        return heading

    def next_image(self) -> Steps:
        asked = self.now
        while self.seen_at < asked:
            yield

    def _order(self, goal: Goal) -> None:
        self.goal, self._is_heard, self.is_turning = goal, False, False
        self._goals_before = self.readings.navigation.goal

    def _blind_spot(self, ahead: complex) -> Indices:
        """The cells around a point in which a fire could lurk, if they are worth a stop."""
        plot, belief, nothing = self._plot, self._risk.belief, np.empty(0, np.intp)
        if self.slack < COMFORTABLE_SLACK or abs(self.here - self._looked_from) < LOOK_AHEAD / 2:
            return nothing
        cell = plot.flat_cells(ahead)
        radius = float(standoff(belief.spread.flame_height.flat[cell])) + LOOK_AHEAD / 3
        cells = plot.disc(ahead, radius)
        # Long enough ago for a fire to have come from beyond what was seen with them.
        stale = self.now - radius / max(float(belief.spread.head_rate.flat[cell]), 1e-6)
        cells = cells[belief.cold_at.ravel()[cells] < stale]
        if len(cells) <= BLIND_SPOT:
            return nothing
        cells = self._out_of_view(cells[~plot.solid.flat[cells]], self.readings.pose.yaw)
        cells = cells[np.abs(plot.points(cells) - self.here) > LOOK_AHEAD / 2]
        cells = cells[plot.clear_lines(np.array([self.here]), plot.points(cells), math.inf)[0]]
        return cells if len(cells) > BLIND_SPOT else nothing

    def _out_of_view(self, cells: Indices, heading: float) -> Indices:
        offsets = (self._plot.points(cells) - self.here) * cmath.rect(1, -heading)
        return cells[np.abs(np.angle(offsets)) > 0.47 * self._view]


def _best_heading(here: complex, points: NDArray[np.complex128], view: float) -> float:
    """The heading that has the most of `points` well inside a view of `view` radians."""
    bearings = np.angle(some(points, 200) - here)
    offsets = (bearings - bearings[:, None] + math.pi) % math.tau - math.pi
    inside = (offsets >= 0) & (offsets <= 0.85 * view)
    first = inside.sum(axis=1).argmax()
    return cmath.phase(cmath.rect(1, bearings[first] + offsets[first, inside[first]].max() / 2))
