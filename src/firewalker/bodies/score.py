"""Judges a walk by the simulator's own state."""

import math
import time
from collections import deque
from typing import Any

import numpy as np

from firewalker.bodies.base import Readings
from firewalker.bodies.simulator import Simulator
from firewalker.navigation.route import Route, as_pairs

FALLEN_BEYOND = math.radians(60)
SEPARATE_TOUCHES = 0.5
"""Seconds without contact after which the next counts as another collision."""
TRAIL_STEP = 0.05
"""Metres between the points of the trail, which leaves the body's sway out of the distance."""
TRAIL_POINTS = 20_000


class Score:
    """Call `record` with each of the simulator's readings, and `follow` with each plan."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._latest = simulator.read()
        self._trail = deque([self._latest.pose.xy], maxlen=TRAIL_POINTS)
        self._route: Route | None = None
        self._unjudged: list[complex] = []
        self._touched_at = simulator.touched_at
        self._fallen = False
        self._first_move: tuple[float, float] | None = None
        self._walking = (0.0, 0.0)
        self._distance = self._max_cross_track = 0.0
        self.collisions = self.falls = 0

    def follow(self, route: Route | None) -> None:
        """Measure against this route from now on."""
        self._judge()
        self._route = route

    def record(self, readings: Readings, moving: bool) -> None:
        """`moving` tells whether a move of the plan is under way."""
        self._latest, here = readings, readings.pose.xy
        touched_at = self._simulator.touched_at
        self.collisions += touched_at > self._touched_at + SEPARATE_TOUCHES
        self._touched_at = touched_at
        fallen = readings.pose.tilt > (FALLEN_BEYOND / 2 if self._fallen else FALLEN_BEYOND)
        self.falls += fallen and not self._fallen
        self._fallen = fallen

        if abs(here - self._trail[-1]) >= TRAIL_STEP:
            self._distance += abs(here - self._trail[-1])
            self._trail.append(here)
        if moving:
            now = readings.time, time.monotonic()
            first = self._first_move = self._first_move or now
            self._walking = now[0] - first[0], now[1] - first[1]
            self._unjudged.append(here)
            if len(self._unjudged) == 100:
                self._judge()

    def summary(self) -> dict[str, Any]:
        """The figures so far, the true pose as (x, y, yaw), and the trail as (x, y) points."""
        self._judge()
        pose = self._latest.pose
        return {
            "simulator": self._simulator.name,
            "collisions": self.collisions,
            "falls": self.falls,
            "distance_m": self._distance + abs(pose.xy - self._trail[-1]),
            "max_cross_track_m": self._max_cross_track,
            "sim_seconds": self._walking[0],
            "wall_seconds": self._walking[1],
            "pose": [*pose.position[:2], pose.yaw],
            "trail": as_pairs([*self._trail, pose.xy]).round(4).tolist(),
        }

    def _judge(self) -> None:
        if self._route is not None and self._unjudged:
            worst = float(self._route.distances(np.array(self._unjudged)).max())
            self._max_cross_track = max(self._max_cross_track, worst)
        self._unjudged.clear()
