"""Judges a walk by the simulator's own state."""

import math
import time
from collections import deque
from typing import Any

import numpy as np

from firewalker.bodies.base import Readings
from firewalker.bodies.simulator import Simulator
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.navigation.route import Route, as_pairs
from firewalker.transform import Transform

FALLEN_BEYOND = math.radians(60)
"""The tilt at which the robot has fallen. It is up again at half of this."""
SEPARATE_TOUCHES = 0.5
"""Seconds without contact after which the next counts as another collision."""
TRAIL_STEP = 0.05
"""Metres between the points of the trail, which leaves the body's sway out of the distance."""
TRAIL_POINTS = 20_000
CROSS_TRACK_BATCH = 100
"""Positions that are measured against the route in one go, which is faster than one by one."""
TRUTH_HISTORY = 500
"""Control periods for which the true position is kept, for a believed pose that comes late."""


class Score:
    """Call `record` in each control period, and `follow` with each plan."""

    def __init__(self, simulator: Simulator) -> None:
        self.collisions = 0
        self.falls = 0
        self._simulator = simulator
        self._truth = simulator.read()
        self._touched_at = simulator.touched_at
        self._is_fallen = False

        self._trail = deque([self._truth.pose.xy], maxlen=TRAIL_POINTS)
        self._distance = 0.0
        self._route: Route | None = None
        self._unmeasured: list[complex] = []
        self._max_cross_track = 0.0
        self._first_move: tuple[float, float] | None = None
        self._sim_seconds = 0.0
        self._wall_seconds = 0.0

        self._history = deque([self._truth.pose.xy], maxlen=TRUTH_HISTORY)
        self._pose_errors = 0
        self._squared_pose_errors = 0.0
        self._max_pose_error = 0.0
        self._odom: Transform | None = None
        self._odom_origin: Transform | None = None

    def follow(self, route: Route | None) -> None:
        """Measure against this route from now on, and have the simulator's window show it."""
        self._measure_cross_track()
        self._route = route
        self._simulator.show_route(route)

    def record(self, truth: Readings, moving: bool, odom: Transform | None = None) -> None:
        """`moving` tells whether a move of the plan is under way; `odom` is the pose in `odom`."""
        self._truth = truth
        position = truth.pose.xy
        self._history.append(position)
        self._count_accidents()

        self._odom = odom
        if odom and not self._odom_origin:
            self._odom_origin = truth.pose.flattened() @ odom.flattened().inverse()

        step = abs(position - self._trail[-1])
        if step >= TRAIL_STEP:
            self._distance += step
            self._trail.append(position)
        if moving:
            self._time_the_walk()
            self._unmeasured.append(position)
            if len(self._unmeasured) == CROSS_TRACK_BATCH:
                self._measure_cross_track()

    def on_believed_pose(self, time: float, pose: Transform) -> None:
        """Compare where the robot thought it was on the map with the truth at the same `time`.

        That is in seconds on the simulator's clock. A time whose truth is not kept is passed over.
        """
        age = round((self._truth.time - time) / CONTROL_PERIOD)
        if 0 <= age < len(self._history):
            error = abs(pose.xy - self._history[-1 - age])
            self._pose_errors += 1
            self._squared_pose_errors += error * error
            self._max_pose_error = max(self._max_pose_error, error)

    def summary(self) -> dict[str, Any]:
        """The figures so far, the true pose as (x, y, yaw), and the trail as (x, y) points.

        An error of which nothing has been heard is None.
        """
        self._measure_cross_track()
        pose = self._truth.pose
        pose_rms = None
        if self._pose_errors:
            pose_rms = math.sqrt(self._squared_pose_errors / self._pose_errors)
        odometry_error = None
        if self._odom and self._odom_origin:
            odometry_error = abs((self._odom_origin @ self._odom).xy - pose.xy)
        return {
            "simulator": self._simulator.name,
            "sensors": self._simulator.scene.sensors,
            "collisions": self.collisions,
            "falls": self.falls,
            "distance_m": self._distance + abs(pose.xy - self._trail[-1]),
            "max_cross_track_m": self._max_cross_track,
            "pose_rms_m": pose_rms,
            "pose_max_error_m": self._max_pose_error if self._pose_errors else None,
            "odometry_error_m": odometry_error,
            "sim_seconds": self._sim_seconds,
            "wall_seconds": self._wall_seconds,
            "pose": [*pose.position[:2], pose.yaw],
            "trail": as_pairs([*self._trail, pose.xy]).round(4).tolist(),
        }

    def _count_accidents(self) -> None:
        touched_at = self._simulator.touched_at
        if touched_at > self._touched_at + SEPARATE_TOUCHES:
            self.collisions += 1
        self._touched_at = touched_at

        was_fallen = self._is_fallen
        limit = FALLEN_BEYOND / 2 if was_fallen else FALLEN_BEYOND
        self._is_fallen = self._truth.pose.tilt > limit
        if self._is_fallen and not was_fallen:
            self.falls += 1

    def _time_the_walk(self) -> None:
        wall_time = time.monotonic()
        if self._first_move is None:
            self._first_move = (self._truth.time, wall_time)
        self._sim_seconds = self._truth.time - self._first_move[0]
        self._wall_seconds = wall_time - self._first_move[1]

    def _measure_cross_track(self) -> None:
        if self._route is not None and self._unmeasured:
            worst = float(self._route.distances(np.array(self._unmeasured)).max())
            self._max_cross_track = max(self._max_cross_track, worst)
        self._unmeasured.clear()
