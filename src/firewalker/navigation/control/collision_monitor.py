"""Stops the robot for an obstacle that the lidar sees close by, whatever the plan says."""

import cmath

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.locomotion import Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.route import as_points
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

TIME_TO_COLLISION = 0.45
"""Seconds; the robot nears a thing no faster than would close the gap in this time."""
MONITORED_DISTANCE = 0.3
"""Metres beyond the footprint. So near, even a tilted lidar does not see the ground."""
SAME_OBJECT = 0.05
"""Metres within which two returns confirm each other."""
MAX_SLIDES = 4
"""Obstacles in turn that the velocity may be turned along."""


class CollisionMonitor:
    """Works in the robot's own frame, so it needs no map, no pose and no other node."""

    def __init__(self, hexapod: Hexapod) -> None:
        self._hexapod = hexapod
        self._returns = np.empty(0, complex)
        """Those of the latest scan that are near."""
        self._obstacles = np.empty(0, complex)
        """Those of them that are confirmed."""
        self._too_close = np.empty(0, complex)
        """The directions in which something is too close to measure."""

    def on_scan(self, scan: Scan, mount: Transform) -> None:
        """Take a scan from a lidar at `mount` in `base_link`."""
        hexapod = self._hexapod
        knee_height = hexapod.legs.femur + 2 * hexapod.robot.leg.foot_radius
        sees_legs = mount.position[2] < knee_height
        inner = hexapod.body_radius if sees_legs else abs(hexapod.legs.hips).max()
        outer = hexapod.body_radius + MONITORED_DISTANCE
        hits = as_points(scan.points(mount, scan.hits))
        near = hits[(abs(hits) > inner) & (abs(hits) < outer)]
        self._obstacles = near[self._are_confirmed(near)]
        self._returns = near

        too_close = as_points(scan.points(mount, scan.too_close))
        if sees_legs:
            too_close = too_close[~self._are_on_legs(too_close)]
        self._too_close = too_close - mount.xy

    def limit(self, wanted: Velocity) -> Velocity:
        """`wanted`, less whatever would near something too fast."""
        linear = wanted.linear
        if self._too_close.size and (np.real(linear / self._too_close) > 1e-6).any():
            return Velocity(0j, wanted.angular)
        if not (self._obstacles.size and linear):
            return wanted
        distances = abs(self._obstacles)
        directions = self._obstacles / distances
        gaps = np.maximum(distances - self._hexapod.body_radius, 0)
        allowed = gaps / TIME_TO_COLLISION
        for _ in range(MAX_SLIDES):
            excess = np.real(linear / directions) - allowed
            worst = excess.argmax()
            if excess[worst] < 2e-3:
                return Velocity(linear, wanted.angular)
            linear -= complex(directions[worst] * excess[worst])
        return Velocity(0j, wanted.angular)

    def advance(self, velocity: Velocity, dt: float) -> None:
        """Carry the returns along with `dt` seconds of the robot's motion, until the next scan."""
        if self._returns.size:
            shift = velocity.linear * dt
            turn = cmath.rect(1, -velocity.angular * dt)
            self._returns = (self._returns - shift) * turn
            self._obstacles = (self._obstacles - shift) * turn

    def _are_confirmed(self, near: NDArray[np.complex128]) -> NDArray[np.bool_]:
        """A raindrop gives one return; a thing gives its neighbour one too, or the last scan."""
        confirmed = np.zeros(len(near), bool)
        beside_next = abs(np.diff(near)) < SAME_OBJECT
        confirmed[1:] |= beside_next
        confirmed[:-1] |= beside_next
        to_earlier = abs(near[~confirmed, None] - self._returns)
        confirmed[~confirmed] = (to_earlier < SAME_OBJECT).any(axis=1)
        return confirmed

    def _are_on_legs(self, points: NDArray[np.complex128]) -> NDArray[np.bool_]:
        hexapod = self._hexapod
        in_leg_frames = (points[:, None] - hexapod.legs.hips) / hexapod.legs.outward
        along_legs = np.clip(in_leg_frames.real, 0, hexapod.robot.stance.reach)
        return abs(in_leg_frames - along_legs).min(axis=1) <= hexapod.foot_range / 2
