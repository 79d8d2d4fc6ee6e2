"""Deskewing: each ray of a scan is placed by the robot's pose at that ray's own time."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from firewalker.sensors.clock_offset import ClockOffset
from firewalker.sensors.pose_history import MAX_EXTRAPOLATION, PoseHistory
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

POSES_PER_SWEEP = 6
"""The lidar's pose is looked up so often, and interpolated for the rays between."""
MAX_WAITING = 8
"""Scans that may wait for their poses."""


@dataclass(frozen=True, eq=False)
class PlacedScan:
    """A scan's rays in a level frame, such as `odom` or the map."""

    scan: Scan
    base: Transform
    """The pose of `base_link` at the last ray."""
    origin: NDArray[np.float64]
    """The lidar's (x, y, z), half-way through the sweep."""
    ends: NDArray[np.float64]
    """Each ray's (x, y, z): at its return, or at the lidar's range where it has none."""

    def moved(self, frame: Transform) -> "PlacedScan":
        """The same rays seen from a parent, in which their own frame lies at `frame`."""
        points = frame.apply(np.vstack([self.origin, self.ends]))
        return PlacedScan(self.scan, frame @ self.base, points[0], points[1:])


def place(scan: Scan, mount: Transform, poses: PoseHistory) -> PlacedScan:
    """Deskew a scan from a lidar at `mount` in `base_link`, in the frame of `poses`."""
    rays = len(scan.ranges)
    knots = np.linspace(0, max(rays - 1, 0), POSES_PER_SWEEP if scan.time_increment else 1)
    bases = [poses.at(scan.time + ray * scan.time_increment) for ray in knots.tolist()]
    lidars = [base @ mount for base in bases]
    frames = np.array([(*each.position, *_x_and_y_axes(each)) for each in lidars])
    numbers = np.arange(rays)
    per_ray = np.column_stack([np.interp(numbers, knots, column) for column in frames.T])
    origins, x_axes, y_axes = np.hsplit(per_ray, 3)

    lengths = np.where(scan.hits, scan.ranges, scan.range_max)
    angles = scan.angles
    forward = (lengths * np.cos(angles))[:, None]
    left = (lengths * np.sin(angles))[:, None]
    ends = origins + forward * x_axes + left * y_axes
    return PlacedScan(scan, bases[-1], frames[:, :3].mean(axis=0), ends)


def _x_and_y_axes(pose: Transform) -> tuple[float, ...]:
    return *pose.rotate((1, 0, 0)), *pose.rotate((0, 1, 0))


class ScanQueue:
    """Holds each scan until the poses of its whole sweep have come, since odometry may be late."""

    def __init__(self, poses: PoseHistory) -> None:
        self._poses = poses
        self._clock = ClockOffset()
        self._waiting: deque[tuple[Scan, Transform]] = deque(maxlen=MAX_WAITING)

    def add(self, scan: Scan, mount: Transform) -> None:
        """Take a scan as it arrives, from a lidar at `mount` in `base_link`."""
        if not self._poses:
            return
        offset = self._clock.offset(scan.end_time, self._poses.latest_time)
        if offset:
            scan = replace(scan, time=scan.time + offset)
        self._waiting.append((scan, mount))

    def take(self) -> Iterator[PlacedScan]:
        """The scans that can be placed now. One that is older than every pose is dropped."""
        while self._waiting:
            scan, mount = self._waiting[0]
            lead = scan.end_time - self._poses.latest_time
            if (
                MAX_EXTRAPOLATION < lead < 1
            ):  # a greater lead is left from before the clock went back
                return
            self._waiting.popleft()
            if lead < 1 and scan.end_time >= self._poses.earliest_time - MAX_EXTRAPOLATION:
                yield place(scan, mount, self._poses)
