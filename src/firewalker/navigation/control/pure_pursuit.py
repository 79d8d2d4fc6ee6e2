"""Turns a route into velocities, with the loop closed on the robot's pose."""

import cmath
import math

import numpy as np

from firewalker.hexapod.gait_generator import STILL, Velocity
from firewalker.hexapod.model import RAMP_TIME
from firewalker.navigation.route import Route
from firewalker.transform import Transform, wrapped

LOOKAHEAD, LOOKAHEAD_TIME = 0.07, 0.22
"""The robot heads for the point of the route that is so many seconds ahead at top speed, but no
more metres than this and no fewer than half. It cuts a corner by a quarter of that distance."""
BRAKING_SHARE = 0.7
"""The share of the walker's deceleration that is planned for."""
CLOSING_RATE = 3.5
"""The share of the last error, in position or heading, that is closed in a second."""
TURNING_SHARE = 0.25
"""The share of the feet's speed that may go to turning while under way."""
NEAR = 0.025
"""Metres that a foot would have to move."""
STUCK_AFTER = 5.0
"""Seconds without progress."""


class PurePursuit:
    """Walks sideways and backwards as readily as forwards, so no move needs a turn.

    It slows only for corners, so a run of equal moves is one unbroken walk.
    """

    def __init__(self, route: Route, pose: Transform, tolerances: tuple[float, float]) -> None:
        """`tolerances` are the metres and radians within which the goal counts as reached."""
        self.route = route
        self.along = route.locate(pose.xy)
        """Metres of the route that are done."""
        self.at_goal = False
        self.is_near = False
        """Whether what is left is within the legs' reach without a step."""
        self._tolerances = tolerances
        self._least_left = math.inf
        self._idle_for = 0.0
        self._marks: list[float] = route.marks.tolist()
        self._bearings: list[float] = np.angle(route.directions).tolist()
        # The change of direction at each corner: 2 for turning back.
        self._bends: list[float] = np.abs(np.diff(route.directions)).tolist()

    @property
    def is_stuck(self) -> bool:
        return self._idle_for > STUCK_AFTER

    def move(self, grid_yaw: float) -> int:
        """The paper's move nearest to the current leg: 0 left, 1 up, 2 right, 3 down, or −1."""
        if not self.route.length:
            return -1
        bearing = self._bearings[self.route.leg_at(self.along)]
        return (2 - round((bearing - grid_yaw) / (math.pi / 2))) % 4

    def stray(self, pose: Transform) -> float:
        """Metres between the robot and its place on the route."""
        return abs(pose.xy - self.route.point_at(self.along))

    def step(self, pose: Transform, top_speed: float, foot_radius: float, dt: float) -> Velocity:
        """The velocity for the next `dt` seconds; `foot_radius` is the furthest foot's distance."""
        route, here, yaw = self.route, pose.xy, pose.yaw
        lookahead = min(max(LOOKAHEAD_TIME * top_speed, LOOKAHEAD / 2), LOOKAHEAD)
        self.along = route.locate(here, self.along, self.along + 2 * LOOKAHEAD)
        to_target = route.point_at(self.along + lookahead) - here
        distance = abs(to_target) + max(route.length - self.along - lookahead, 0.0)
        turn = wrapped(route.heading - yaw)

        # Stopping well inside the tolerances leaves room for the last steps to shift the body.
        share = 2 / 3 if self.at_goal else 1 / 3
        left = distance + foot_radius * abs(turn)
        self.is_near = left < (3 if self.is_near else 1) * NEAR
        self.at_goal = (
            distance <= share * self._tolerances[0] and abs(turn) <= share * self._tolerances[1]
        )
        self._watch_progress(left, top_speed, dt)
        if self.at_goal:
            return STILL

        speed = min(self._speed_limit(top_speed, lookahead), CLOSING_RATE * distance)
        turning = max(top_speed - speed, TURNING_SHARE * top_speed) / foot_radius
        angular = min(max(CLOSING_RATE / 2 * turn, -turning), turning)
        speed = min(speed, top_speed - abs(angular) * foot_radius)
        return Velocity(cmath.rect(speed, cmath.phase(to_target) - yaw), angular)

    def _speed_limit(self, top_speed: float, lookahead: float) -> float:
        braking = BRAKING_SHARE * top_speed / RAMP_TIME
        squared = min(top_speed**2, 2 * braking * (self.route.length - self.along + lookahead))
        first = max(self.route.leg_at(max(self.along - lookahead / 2, 0.0)), 0)
        for corner in range(first, len(self._bends)):
            ahead = self._marks[corner + 1] - self.along - lookahead
            if 2 * braking * ahead > squared:
                break
            # Slow enough to change direction within the lookahead.
            through = braking * lookahead / max(self._bends[corner], 1e-9)
            squared = min(squared, through + 2 * braking * max(ahead, 0.0))
        return math.sqrt(squared)

    def _watch_progress(self, left: float, top_speed: float, dt: float) -> None:
        self._idle_for += dt
        if left < self._least_left - 0.05 * top_speed * STUCK_AFTER or self.at_goal:
            self._least_left, self._idle_for = left, 0.0
