"""Follows a path by pure pursuit: it turns a route and the robot's pose into a velocity."""

import cmath
import math

import numpy as np

from firewalker.hexapod.locomotion import STILL, Velocity
from firewalker.hexapod.model import RAMP_TIME
from firewalker.navigation.route import Route
from firewalker.transform import Transform, wrapped

LOOKAHEAD_TIME = 0.22
"""The robot heads for the point of the route that is so many seconds ahead at top speed."""
LOOKAHEAD = 0.07
"""The most metres to that point; the least is half of it. A corner is cut by a quarter."""
BRAKING_SHARE = 0.7
"""The share of the gait's deceleration that is planned for."""
CLOSING_RATE = 3.5
"""The share of the last error, in position or heading, that is closed in a second."""
TURNING_SHARE = 0.25
"""The share of the feet's speed that may go to turning while under way."""
REACH_WITHOUT_STEP = 0.025
"""Metres that a planted foot can move."""
PROGRESS_TIMEOUT = 5.0
"""Seconds without progress after which the robot is stuck."""
MIN_PROGRESS_SHARE = 0.05
"""The share of the top speed that counts as progress."""
FACING_DISTANCE = 0.4
"""Metres along the route to the point that a robot faces, if it faces the way ahead."""
FACING_UNTIL = 0.12
"""Metres from the goal at which it turns to the goal's heading."""
FACING_ANGLES = (0.3, 0.6)
"""Radians off that way from which it slows, and at which it only turns."""


class PurePursuit:
    """Walks sideways and backwards as readily as forwards, so no move needs a turn.

    It slows only for corners, so a run of equal moves is one unbroken walk.
    """

    def __init__(
        self,
        route: Route,
        pose: Transform,
        xy_tolerance: float,
        yaw_tolerance: float,
        faces_travel: bool = False,
    ) -> None:
        """The goal counts as reached within the tolerances, in metres and radians."""
        self.route = route
        self.along = route.locate(pose.xy)
        """Metres of the route that are done."""
        self.at_goal = False
        self.is_near = False
        """Whether what is left is within the legs' reach without a step."""
        self._xy_tolerance = xy_tolerance
        self._yaw_tolerance = yaw_tolerance
        self._faces_travel = faces_travel
        self._least_left = math.inf
        self._seconds_without_progress = 0.0
        self._corner_distances: list[float] = route.marks.tolist()[1:]
        self._bearings: list[float] = np.angle(route.directions).tolist()
        # The change of direction at each corner: 2 for turning back.
        self._bends: list[float] = np.abs(np.diff(route.directions)).tolist()

    @property
    def is_stuck(self) -> bool:
        """Whether it has made no progress for `PROGRESS_TIMEOUT`."""
        return self._seconds_without_progress > PROGRESS_TIMEOUT

    def move(self, grid_yaw: float) -> int:
        """The paper's move nearest to the current leg: 0 left, 1 up, 2 right, 3 down, or −1."""
        if not self.route.length:
            return -1
        bearing = self._bearings[self.route.leg_at(self.along)]
        quarter_turns = round((bearing - grid_yaw) / (math.pi / 2))
        return (2 - quarter_turns) % 4

    def cross_track_error(self, pose: Transform) -> float:
        """Metres between the robot and its place on the route."""
        return abs(pose.xy - self.route.point_at(self.along))

    def step(self, pose: Transform, top_speed: float, foot_radius: float, dt: float) -> Velocity:
        """The velocity for the next `dt` seconds; `foot_radius` is the furthest foot's distance."""
        route = self.route
        here = pose.xy
        yaw = pose.yaw
        lookahead = min(max(LOOKAHEAD_TIME * top_speed, LOOKAHEAD / 2), LOOKAHEAD)
        self.along = route.locate(here, self.along, self.along + 2 * LOOKAHEAD)
        to_target = route.point_at(self.along + lookahead) - here
        distance = abs(to_target) + max(route.length - self.along - lookahead, 0.0)
        if self._faces_travel and distance < FACING_UNTIL:
            self._faces_travel = False
            self._least_left = math.inf
        heading = route.heading
        if self._faces_travel:
            heading = cmath.phase(route.point_at(self.along + FACING_DISTANCE) - here)
        turn = wrapped(heading - yaw)

        foot_travel_left = distance + foot_radius * abs(turn)
        self._check_goal(distance, turn, foot_travel_left)
        self._check_progress(foot_travel_left, top_speed, dt)
        if self.at_goal:
            return STILL

        speed = min(self._speed_limit(top_speed, lookahead), CLOSING_RATE * distance)
        if self._faces_travel:
            speed *= float(np.interp(abs(turn), FACING_ANGLES, (1, 0)))
        max_angular = max(top_speed - speed, TURNING_SHARE * top_speed) / foot_radius
        angular = min(max(CLOSING_RATE / 2 * turn, -max_angular), max_angular)
        speed = min(speed, top_speed - abs(angular) * foot_radius)
        return Velocity(cmath.rect(speed, cmath.phase(to_target) - yaw), angular)

    def _check_goal(self, distance: float, turn: float, foot_travel_left: float) -> None:
        """Both tests have hysteresis.

        Stopping well inside the tolerances leaves room for the last steps to shift the body.
        """
        reach = 3 * REACH_WITHOUT_STEP if self.is_near else REACH_WITHOUT_STEP
        self.is_near = foot_travel_left < reach
        share = 2 / 3 if self.at_goal else 1 / 3
        is_there = distance <= share * self._xy_tolerance
        self.at_goal = is_there and abs(turn) <= share * self._yaw_tolerance

    def _check_progress(self, left: float, top_speed: float, dt: float) -> None:
        self._seconds_without_progress += dt
        least_gain = MIN_PROGRESS_SHARE * top_speed * PROGRESS_TIMEOUT
        if left < self._least_left - least_gain or self.at_goal:
            self._least_left = left
            self._seconds_without_progress = 0.0

    def _speed_limit(self, top_speed: float, lookahead: float) -> float:
        """The m/s from which the robot can still brake for the goal, and for each corner."""
        deceleration = BRAKING_SHARE * top_speed / RAMP_TIME
        to_goal = self.route.length - self.along + lookahead
        speed_squared = min(top_speed**2, 2 * deceleration * to_goal)
        just_behind = max(self.along - lookahead / 2, 0.0)
        first = max(self.route.leg_at(just_behind), 0)
        for corner in range(first, len(self._bends)):
            ahead = self._corner_distances[corner] - self.along - lookahead
            if 2 * deceleration * ahead > speed_squared:
                break
            # Slow enough to change direction within the lookahead.
            at_corner = deceleration * lookahead / max(self._bends[corner], 1e-9)
            speed_squared = min(speed_squared, at_corner + 2 * deceleration * max(ahead, 0.0))
        return math.sqrt(speed_squared)
