"""The last line of defence: never walk into what the lidar sees, whatever the plan says."""

import cmath

import numpy as np

from firewalker.hexapod.gait_generator import Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.route import as_points
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

CLOSING_TIME = 0.45
"""Seconds; the robot nears a thing no faster than would close the gap in this time."""
WATCHED = 0.3
"""Metres beyond the footprint. So near, even a tilted lidar does not see the ground."""


class CollisionMonitor:
    """Works in the robot's own frame, so it needs no map, no pose and no other node."""

    def __init__(self, hexapod: Hexapod) -> None:
        self._hexapod = hexapod
        self._near = np.empty(0, complex)
        self._too_close = np.empty(0, complex)

    def see(self, scan: Scan, mount: Transform) -> None:
        """Take a scan from a lidar at `mount` in `base_link`."""
        hexapod = self._hexapod
        sees_legs = mount.position[2] < hexapod.legs.femur + 2 * hexapod.robot.leg.foot_radius
        hits = as_points(scan.points(mount, scan.hits))
        nearest = hexapod.body_radius if sees_legs else abs(hexapod.legs.hips).max()
        self._near = hits[(abs(hits) > nearest) & (abs(hits) < hexapod.body_radius + WATCHED)]

        blind = as_points(scan.points(mount, scan.ranges == -np.inf))
        if sees_legs:
            offsets = (blind[:, None] - hexapod.legs.hips) / hexapod.legs.outward
            from_legs = abs(offsets - np.clip(offsets.real, 0, hexapod.robot.stance.reach))
            blind = blind[from_legs.min(axis=1) > hexapod.foot_range / 2]
        self._too_close = blind - mount.xy

    def limit(self, wanted: Velocity) -> Velocity:
        """`wanted`, less whatever would near something too fast."""
        linear = wanted.linear
        if self._too_close.size and (np.real(linear / self._too_close) > 1e-6).any():
            return Velocity(0j, wanted.angular)
        if not (self._near.size and linear):
            return wanted
        gaps = abs(self._near)
        ways = self._near / gaps
        allowed = np.maximum(gaps - self._hexapod.body_radius, 0) / CLOSING_TIME
        for _ in range(4):  # slide along the nearest thing, then along the next
            excess = np.real(linear / ways) - allowed
            worst = excess.argmax()
            if excess[worst] < 2e-3:
                return Velocity(linear, wanted.angular)
            linear -= complex(ways[worst] * excess[worst])
        return Velocity(0j, wanted.angular)

    def advance(self, velocity: Velocity, dt: float) -> None:
        """Carry what was seen along with the robot's motion, until the next scan."""
        if self._near.size:
            self._near = (self._near - velocity.linear * dt) * cmath.rect(1, -velocity.angular * dt)
