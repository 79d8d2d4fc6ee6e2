"""Casts rays between Gazebo's renderings, which cost too much to make in every control period."""

import math

import numpy as np

from firewalker.hexapod.kinematics import Floats
from firewalker.sensors.lidar_model import DIRECTIONS
from firewalker.sensors.scan import Scan
from firewalker.transform import ZERO, Transform

SAME_SURFACE = 0.2
"""Metres between neighbouring ranges up to which they lie on one surface, and not past an edge."""
FAR = 1000.0
"""Metres at which a ray that met nothing is taken to end."""


class Outline:
    """The surfaces that one rendered scan met, as points in the world."""

    def __init__(self, scan: Scan, lidar: Transform) -> None:
        """`lidar` is where the scan was rendered from."""
        ranges = np.nan_to_num(scan.ranges, posinf=FAR, neginf=scan.range_min / 2)
        self._points = lidar.apply(DIRECTIONS * ranges[:, None])

    def cast_rays(self, lidar: Transform, directions: Floats) -> Floats:
        """Metres to the outline from a nearby pose, along (n, 3) `directions` in the world."""
        to_lidar = lidar.inverse()
        x, y, z = to_lidar.apply(self._points).T
        bearings = np.arctan2(y, x)
        order = np.argsort(bearings, kind="stable")
        bearings = bearings[order]
        ranges = np.sqrt(x * x + y * y + z * z)[order]

        ray_x, ray_y, _ = Transform(ZERO, to_lidar.rotation).apply(directions).T
        wanted = np.arctan2(ray_y, ray_x)
        after = np.searchsorted(bearings, wanted) % len(bearings)
        gap = (bearings[after] - bearings[after - 1]) % math.tau
        share = (wanted - bearings[after - 1]) % math.tau / np.maximum(gap, 1e-9)
        jump = ranges[after] - ranges[after - 1]
        share = np.where(np.abs(jump) < SAME_SURFACE, share, np.rint(share))
        found = ranges[after - 1] + share * jump
        found[found > FAR / 2] = np.inf
        return found
