"""Deskewing, against the geometry of a lidar that turns inside a ring."""

import cmath
import math

import numpy as np
import pytest

from firewalker.sensors.placed_scan import ScanQueue
from firewalker.sensors.pose_history import PoseHistory
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

TURNING = 0.8
"""Rad/s."""


def pose_at(time):
    return Transform.planar(0.3 * time, 0, TURNING * time)


@pytest.mark.parametrize(
    ("clock_offset", "odometry_delay"), [(0, 0), (0, 0.1), (-1.8e9, 0), (5000, 0)]
)
def test_each_ray_is_placed_at_its_own_time_on_any_clock(clock_offset, odometry_delay):
    epoch = 1.8e9 + 100
    poses = PoseHistory(50)
    queue = ScanQueue(poses)
    placed = []
    for tick in range(10, 40):
        now = tick / 50
        poses.add(epoch + now - odometry_delay, pose_at(now - odometry_delay))
        if tick == 25:
            began = epoch + clock_offset + now - 0.1
            ranges = np.full(360, 3.0)
            queue.add(Scan(began, ranges, 0, math.tau / 360, 0.1, 8, 0.1 / 360), Transform())
        placed += queue.take()

    (scan,) = placed
    for ray in (0, 100, 359):
        lidar = pose_at(0.4 + 0.1 * ray / 360)
        expected = lidar.xy + cmath.rect(3, lidar.yaw + math.radians(ray))
        assert complex(*scan.ends[ray, :2]) == pytest.approx(expected, abs=0.002)
