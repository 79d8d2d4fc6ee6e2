"""A planar lidar's scan, read by the rules of REP 117."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firewalker.transform import Transform


@dataclass(frozen=True, eq=False)
class Scan:
    """+inf is no return and −inf too close to measure; NaN, or any other value outside the
    limits, says nothing."""

    time: float
    ranges: NDArray[np.float32]
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    time_increment: float = 0.0
    """Seconds from one ray to the next; `time` is that of the first."""

    @property
    def hits(self) -> NDArray[np.bool_]:
        """The rays that measured something."""
        return (self.ranges >= max(self.range_min, 1e-6)) & (self.ranges < self.range_max)

    @property
    def misses(self) -> NDArray[np.bool_]:
        """The rays that met nothing. Some drivers give the limit itself for that."""
        return (self.ranges == np.inf) | (self.ranges == np.float32(self.range_max))

    def points(self, lidar: Transform, rays: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The (x, y, z) where the chosen rays end, held within the limits, in `lidar`'s parent."""
        angles = self.angle_min + self.angle_increment * np.flatnonzero(rays)
        ranges = np.clip(self.ranges[rays], max(self.range_min, 0.01), self.range_max)
        flat = np.zeros(len(angles))
        return lidar.apply(
            np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles), flat])
        )
