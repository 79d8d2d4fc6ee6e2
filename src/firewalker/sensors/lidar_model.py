"""A simulated spinning lidar: its rays, its sweep and its errors."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from firewalker.options import Options
from firewalker.sensors.scan import Scan
from firewalker.transform import ZERO, Transform

SCAN_RATE = 10
"""Sweeps a second."""
RAYS = 360
LAST_RAY = math.pi - math.pi / RAYS
"""Radians. Gazebo renders a cube, and a ray exactly on one of its seams gives a wrong range."""
MIN_RANGE = 0.1
"""Metres."""
BEARINGS = np.linspace(-LAST_RAY, LAST_RAY, RAYS)
DIRECTIONS = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS), np.zeros(RAYS)])
"""The unit vector of each ray, in the lidar's frame."""

RayCaster = Callable[[Transform, NDArray[np.float64]], NDArray[np.float64]]
"""From the lidar's pose and (n, 3) directions in the world, the true ranges; +inf for a miss."""


class LidarNoise(Options):
    """A lidar's errors in simulation. The defaults are of the class of an LD19."""

    range_noise: float = Field(0.01, ge=0, le=0.5)
    """The standard deviation of a short range, in metres."""
    range_noise_share: float = Field(0.003, ge=0, le=0.2)
    """The standard deviation of a long range, as a share of it."""
    dropouts: float = Field(0.02, ge=0, le=1)
    """The share of rays that fail, and give NaN."""
    spurious_returns: float = Field(0.001, ge=0, le=1)
    """The share of rays that return from a random shorter range, as from dust or rain."""


def make_scan(time: float, ranges: ArrayLike, max_range: float, sweep_time: float = 0.0) -> Scan:
    """The scan of `RAYS` ranges in metres, with those that are too short coded as in REP 117."""
    coded = np.array(ranges, np.float32)
    coded[coded < MIN_RANGE] = -np.inf
    return Scan(time, coded, -LAST_RAY, math.tau / RAYS, MIN_RANGE, max_range, sweep_time / RAYS)


class SpinningLidar:
    """Casts each period's share of the rays from where the lidar was in that period."""

    def __init__(
        self,
        period: float,
        noise: LidarNoise,
        max_range: float,
        cast_rays: RayCaster,
        random: np.random.Generator,
    ) -> None:
        """`period` is the seconds between calls of `measure`, and `max_range` is in metres."""
        self._noise = noise
        self._max_range = max_range
        self._cast_rays = cast_rays
        self._random = random
        periods_per_sweep = round(1 / (SCAN_RATE * period))
        self._sectors = np.split(DIRECTIONS, periods_per_sweep)
        self._progress = np.linspace(0, 1, RAYS // periods_per_sweep, endpoint=False)[:, None]
        self._swept: list[NDArray[np.float64]] = []
        self._last_pose: Transform | None = None

    def measure(self, time: float, pose: Transform) -> Scan | None:
        """Sweep on up to `time`, when the lidar is at `pose`; a scan comes as its sweep ends."""
        last_pose = self._last_pose
        self._last_pose = pose
        if last_pose is None:
            return None
        self._swept.append(self._sweep(self._sectors[len(self._swept)], last_pose, pose))
        if len(self._swept) < len(self._sectors):
            return None
        ranges = self._add_errors(np.concatenate(self._swept))
        self._swept.clear()
        return make_scan(time - 1 / SCAN_RATE, ranges, self._max_range, 1 / SCAN_RATE)

    def _sweep(
        self, sector: NDArray[np.float64], start: Transform, end: Transform
    ) -> NDArray[np.float64]:
        """Each ray has its own direction, but they share an origin, which moves by millimetres."""
        at_start = Transform(ZERO, start.rotation).apply(sector)
        at_end = Transform(ZERO, end.rotation).apply(sector)
        directions = at_start + self._progress * (at_end - at_start)
        x, y, z = ((a + b) / 2 for a, b in zip(start.position, end.position, strict=True))
        return self._cast_rays(Transform((x, y, z), end.rotation), directions)

    def _add_errors(self, true_ranges: NDArray[np.float64]) -> NDArray[np.float64]:
        noise = self._noise
        free_length = np.minimum(true_ranges, self._max_range)
        std_dev = np.maximum(noise.range_noise, noise.range_noise_share * free_length)
        ranges = true_ranges + std_dev * self._random.standard_normal(RAYS)
        spurious_draw, dropout_draw, place = self._random.random((3, RAYS))
        shorter = MIN_RANGE + place * (free_length - MIN_RANGE)
        ranges = np.where(spurious_draw < noise.spurious_returns, shorter, ranges)
        ranges[dropout_draw < noise.dropouts] = np.nan
        return ranges
