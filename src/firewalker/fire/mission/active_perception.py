"""Walks and turns for the mission, so that the thermal camera sees the ground before it is used."""

import cmath
import math
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.mission.status import MissionInputs
from firewalker.fire.model.forecast import standoff
from firewalker.fire.model.grid import NO_CELLS, Indices, subsample
from firewalker.fire.model.thermal import detect
from firewalker.fire.safety.risk import MAX_DEADLINE_AGE, RiskAssessor
from firewalker.fire.search.area_search import AreaSearch
from firewalker.navigation.escape_times import EscapeTimes
from firewalker.navigation.route import Route
from firewalker.navigation.status import Goal, GoalState
from firewalker.navigation.task import GoalTracker
from firewalker.sensors.thermal import ZERO_CELSIUS, Image
from firewalker.transform import Transform, wrapped

MIN_SLACK = 4.0
"""Seconds in hand at which the robot leaves where it stands."""
COMFORTABLE_SLACK = 30.0
"""Seconds in hand with which there is no hurry."""
FACING_DISTANCE = 3.0
"""Metres along the route to the point that the robot faces."""
LOOKAHEAD_DISTANCE = 1.0
"""Metres of the route whose surroundings must have been seen."""
MAX_UNSEEN_CELLS = 12
"""More unseen cells there make the robot stop and look."""

Steps = Generator[None, None, None]
"""A part of the mission, which yields whenever it waits for the next update."""


class ActivePerception:
    """Holds the latest inputs, and in `goals` the goal that the navigator is to have."""

    inputs: MissionInputs

    def __init__(self, risk: RiskAssessor, search: AreaSearch | None = None) -> None:
        self.goals = GoalTracker()
        self.now = 0.0
        self.position = risk.config.home
        self.slack = 0.0
        """Seconds for which the robot could still stay where it is."""
        self.image_time = -math.inf
        """When the latest image was taken."""
        self.hot_in_view = NO_CELLS
        """The burning cells in it."""
        self.is_turning = False
        self.reach = risk.config.sprayer.reach
        """The jet's, in metres."""
        self._risk = risk
        self._search = search
        self._grid = risk.grid
        self.field_of_view = math.radians(risk.config.camera.field_of_view)
        self._looked_from = complex(math.inf)

    def on_image(self, image: Image, pose: Transform, time: float) -> None:
        """Take a thermal image, with the pose of `base_link` at the `time` when it was taken."""
        camera = self._risk.config.camera
        flames = image
        if self._search:
            camera.check(image)
            pose = self._search.ground.on_the_ground(pose)
            flames = self._search.take_hot_spots(image, pose, time)
        sighting = detect(flames, camera, self._grid, pose)
        self._risk.on_sighting(sighting, pose.xy, time)
        if self._search:
            self._search.on_sighting(sighting, pose)
        if len(sighting.hot):
            celsius = int(flames.max()) * camera.kelvin_per_count - ZERO_CELSIUS
            self._risk.belief.note_peak(sighting.hot, celsius)
        if image.max():  # a blank image is none
            self.image_time = time
            self.hot_in_view = sighting.hot

    def update(self, inputs: MissionInputs) -> None:
        """Take the inputs, and work out the slack."""
        self.inputs = inputs
        self.now = inputs.time
        self.position = inputs.pose.xy
        self.goals.update(inputs.navigation)
        if self._search:
            self._search.ground.update(inputs.costmap, inputs.map, self.now)
        self.slack = self.escape_times().slack(self.position, self.now)
        if self.slack < MIN_SLACK:  # the camera may have cleared the way since
            self.slack = self.escape_times(max_age=3.0).slack(self.position, self.now)

    def escape_times(self, max_age: float = MAX_DEADLINE_AGE) -> EscapeTimes:
        """On the latest costmap, by deadlines that are at most `max_age` seconds old."""
        return self._risk.deadlines(self.now, max_age).escape_times(self.inputs.costmap)

    def walk(self, goal: Goal, hurry: bool = False) -> Generator[None, None, GoalState]:
        """Gives how the walk ended; CANCELLED if new deadlines call for a new plan.

        In a `hurry`, or short of time, the robot does not stop to look.
        """
        offset = goal.point - self.position
        is_far = abs(offset) > FACING_DISTANCE
        self._send(goal._replace(heading=cmath.phase(offset)) if is_far else goal)
        checked = self.escape_times()
        while self.goals.state.is_active:
            route = self.inputs.route
            if self.goals.state is GoalState.FOLLOWING and route is not None:
                along = route.locate(self.position)
                latest = self.escape_times()
                if latest is not checked and self._is_too_late(latest, route, along):
                    return GoalState.CANCELLED
                checked = latest
                if not hurry and self.slack > 0:
                    yield from self._keep_route_in_view(goal, route, along)
            yield
        return self.goals.state

    def look_at(self, cells: Indices) -> Steps:
        """Turn until each cell has been faced, for as long as there is time."""
        cells = self._out_of_view(cells, self.inputs.pose.yaw)
        while len(cells) and self.slack >= 2 * MIN_SLACK:
            heading = yield from self.face(cells)
            cells = self._out_of_view(cells, heading)
            cells = self._out_of_view(cells, self.inputs.pose.yaw)

    def face(self, cells: Indices) -> Generator[None, None, float]:
        """Turn to where most of `cells` are in view, take an image, and give that heading."""
        heading = _best_heading(self.position, self._grid.points(cells), self.field_of_view)
        yield from self.turn_to(heading)
        return heading

    def turn_to(self, heading: float, within: float = 0.0) -> Steps:
        """Turn on the spot and take an image; or only until the heading is `within` radians."""
        self._send(Goal(self.position, heading))
        self.is_turning = True
        while self.goals.state.is_active and abs(wrapped(heading - self.inputs.pose.yaw)) >= within:
            yield
        yield from self.wait_for_image()
        self.is_turning = False

    def wait_for_image(self) -> Steps:
        """Until an image has come that was taken no sooner than now."""
        asked_at = self.now
        while self.image_time < asked_at:
            yield

    def _send(self, goal: Goal) -> None:
        self.goals.send(goal)
        self.is_turning = False

    def _is_too_late(self, escape_times: EscapeTimes, route: Route, along: float) -> bool:
        return escape_times.route_slack(route, self.now, along) < min(0, self.slack - MIN_SLACK)

    def _keep_route_in_view(self, goal: Goal, route: Route, along: float) -> Steps:
        """Face along the route, and stop to look where that is not enough."""
        heading = goal.heading or 0.0
        if route.length - along > FACING_DISTANCE:
            heading = cmath.phase(route.point_at(along + FACING_DISTANCE) - self.position)
        unseen = self._unseen_around(route.point_at(along + LOOKAHEAD_DISTANCE))
        if len(unseen):
            self._looked_from = self.position
            yield from self.look_at(unseen)
        elif abs(wrapped(heading - route.heading)) < self.field_of_view / 3:
            return
        self._send(Goal(goal.point, heading))

    def _unseen_around(self, point: complex) -> Indices:
        """The cells around a point that could be burning unseen, if they are worth a stop."""
        has_just_looked = abs(self.position - self._looked_from) < LOOKAHEAD_DISTANCE / 2
        if self.slack < COMFORTABLE_SLACK or has_just_looked:
            return NO_CELLS
        grid = self._grid
        belief = self._risk.belief
        cell = grid.flat_cells(point)
        radius = float(standoff(belief.spread.flame_height.flat[cell])) + LOOKAHEAD_DISTANCE / 3
        cells = grid.disc(point, radius)
        # Long enough ago for a fire to have come from beyond what was seen with them.
        stale_before = self.now - radius / max(float(belief.spread.head_rate.flat[cell]), 1e-6)
        cells = cells[belief.cold_at.ravel()[cells] < stale_before]
        if len(cells) <= MAX_UNSEEN_CELLS:
            return NO_CELLS
        cells = self._out_of_view(cells[~grid.solid.flat[cells]], self.inputs.pose.yaw)
        cells = cells[np.abs(grid.points(cells) - self.position) > LOOKAHEAD_DISTANCE / 2]
        cells = cells[grid.in_sight(self.position, grid.points(cells))]
        return cells if len(cells) > MAX_UNSEEN_CELLS else NO_CELLS

    def _out_of_view(self, cells: Indices, heading: float) -> Indices:
        offsets = (self._grid.points(cells) - self.position) * cmath.rect(1, -heading)
        return cells[np.abs(np.angle(offsets)) > 0.47 * self.field_of_view]


def _best_heading(position: complex, points: NDArray[np.complex128], field_of_view: float) -> float:
    """The heading that has the most of `points` well inside the field of view, in radians."""
    bearings = np.angle(subsample(points, 200) - position)
    offsets = (bearings - bearings[:, None] + math.pi) % math.tau - math.pi
    inside = (offsets >= 0) & (offsets <= 0.85 * field_of_view)
    rightmost = inside.sum(axis=1).argmax()
    width = offsets[rightmost, inside[rightmost]].max()
    return cmath.phase(cmath.rect(1, bearings[rightmost] + width / 2))
