"""A planar lidar's scan, with its ranges coded as in REP 117."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firewalker.transform import Transform


@dataclass(frozen=True, eq=False)
class Scan:
    """+inf is no return, −inf is too close to measure, and NaN says nothing."""

    time: float
    """Seconds, at the first ray."""
    ranges: NDArray[np.float32]
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    time_increment: float = 0.0
    """Seconds from one ray to the next."""

    def __post_init__(self) -> None:
        standard = _standard_ranges(self.ranges, self.range_min, self.range_max)
        object.__setattr__(self, "ranges", standard)

    @property
    def end_time(self) -> float:
        """Seconds, at the last ray."""
        return self.time + self.time_increment * max(len(self.ranges) - 1, 0)

    @property
    def angles(self) -> NDArray[np.float64]:
        """Each ray's radians from the lidar's x axis."""
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))

    @property
    def hits(self) -> NDArray[np.bool_]:
        """The rays that measured something."""
        return np.isfinite(self.ranges)

    @property
    def too_close(self) -> NDArray[np.bool_]:
        """The rays that met something nearer than the lidar can measure."""
        return self.ranges == -np.inf

    def points(self, lidar: Transform, rays: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The (x, y, z) where the chosen rays end, held within the limits, in `lidar`'s parent."""
        angles = self.angles[rays]
        ranges = np.clip(self.ranges[rays], max(self.range_min, 0.01), self.range_max)
        in_lidar = np.zeros((len(angles), 3))
        in_lidar[:, 0] = ranges * np.cos(angles)
        in_lidar[:, 1] = ranges * np.sin(angles)
        return lidar.apply(in_lidar)


def _standard_ranges(ranges: NDArray, range_min: float, range_max: float) -> NDArray[np.float32]:
    """A driver's ranges in metres, with its own code for "no return" replaced by REP 117's.

    Drivers give +inf (RPLIDAR), 0 (YDLIDAR), NaN (LD19), or `range_max` or more. One that uses
    +inf follows the standard, so its zeros and NaNs are failed measurements.
    """
    standard = np.array(ranges, np.float32)
    no_code = np.isnan(standard) | (standard == 0)
    follows_standard = (standard == np.inf).any()
    standard[np.isfinite(standard) & (standard < range_min)] = np.nan
    standard[no_code] = np.nan if follows_standard else np.inf
    standard[standard >= np.float32(range_max)] = np.inf
    return standard
