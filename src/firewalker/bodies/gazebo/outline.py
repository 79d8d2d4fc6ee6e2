"""Casts rays between Gazebo's renderings, which cost too much to make in every control period."""

import math

import numpy as np

from firewalker.hexapod.kinematics import Floats
from firewalker.sensors.lidar_model import DIRECTIONS
from firewalker.sensors.scan import Scan
from firewalker.transform import ZERO, Transform

SAME_SURFACE = 0.05
"""Metres by which interpolation may change a range; beyond that, its neighbour is past an edge."""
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
        points = to_lidar.apply(self._points)
        bearings = np.arctan2(points[:, 1], points[:, 0])
        ranges = np.linalg.norm(points, axis=1)
        rays = Transform(ZERO, to_lidar.rotation).apply(directions)
        wanted = np.arctan2(rays[:, 1], rays[:, 0])

        between = np.interp(wanted, bearings, ranges, period=math.tau)
        nearest = ranges[(rays[:, :2] @ [np.cos(bearings), np.sin(bearings)]).argmax(axis=1)]
        found = np.where(np.abs(between - nearest) < SAME_SURFACE, between, nearest)
        found[found > FAR / 2] = np.inf
        return found
