"""A low-resolution depth sensor that looks at the ground ahead: its mount, rays and errors."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from firewalker.options import Options
from firewalker.transform import Transform

DEPTH_RATE = 5
"""Frames a second, in simulation."""
MIN_DEPTH = 0.1
"""Metres."""


class DepthCloud(NamedTuple):
    """One frame."""

    time: float
    """Seconds."""
    points: NDArray[np.float64]
    """The (x, y, z) of each return, in metres in the sensor's frame."""


class DepthSensor(Options):
    """A depth sensor, placed relative to `base_link`. It faces forward."""

    position: tuple[float, float, float]
    """Metres."""
    pitch: float = Field(0.45, ge=-0.5, le=1.2)
    """Radians by which it looks down."""
    frame: str = Field("depth", pattern=r"^[\w/]+$")
    """The `frame_id` of its points, with x along its axis and z up."""
    width: float = Field(1.5, gt=0.2, le=2.5)
    """Radians that it sees from side to side."""
    height: float = Field(1.0, gt=0.2, le=2.0)
    """Radians that it sees from top to bottom."""
    columns: int = Field(36, ge=8, le=160)
    """Rays from side to side, in simulation."""
    rows: int = Field(40, ge=8, le=120)
    """Rays from top to bottom."""
    max_range: float = Field(2.5, ge=1, le=20)
    """Metres, in simulation."""
    range_noise_share: float = Field(0.01, ge=0, le=0.2)
    """The standard deviation of a range as a share of it, in simulation."""
    dropouts: float = Field(0.02, ge=0, le=1)
    """The share of rays that fail, in simulation."""

    @property
    def mount(self) -> Transform:
        """Its pose in `base_link`."""
        return Transform.from_rpy(self.position, 0.0, self.pitch, 0.0)

    @cached_property
    def directions(self) -> NDArray[np.float64]:
        """The unit vector of each ray in its own frame, row by row from the bottom right."""
        elevations = np.linspace(-self.height / 2, self.height / 2, self.rows)[:, None]
        azimuths = np.linspace(-self.width / 2, self.width / 2, self.columns)
        forward = np.cos(elevations) * np.cos(azimuths)
        left = np.cos(elevations) * np.sin(azimuths)
        return np.stack(np.broadcast_arrays(forward, left, np.sin(elevations)), -1).reshape(-1, 3)

    def cloud(
        self, time: float, ranges: NDArray[np.float64], random: np.random.Generator | None
    ) -> DepthCloud:
        """From each ray's true metres, or +inf. With `random`, the sensor's errors are added."""
        if random:
            ranges = ranges * (1 + self.range_noise_share * random.standard_normal(len(ranges)))
            ranges[random.random(len(ranges)) < self.dropouts] = math.inf
        returns = (ranges > MIN_DEPTH) & (ranges < self.max_range)
        return DepthCloud(time, self.directions[returns] * ranges[returns, None])
