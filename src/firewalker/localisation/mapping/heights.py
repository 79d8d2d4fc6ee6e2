"""The heights of the ground, from the feet and from a depth sensor."""

import cmath
import math
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.growing import GrowingGrid
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.posture import resting_posture
from firewalker.localisation.scan_features import Points
from firewalker.transform import Transform

RESOLUTION = 0.2
"""Metres. Finer bumps would be lost in the error of the tilt."""
PLANTED = 0.01
"""Metres above the plane of the feet within which a foot is on the ground."""
MAX_WEIGHT = 30.0
"""Measurements that a cell remembers, so that a nearer look replaces an old one."""
MIN_OVERLAP = 20
"""Samples on known ground from which they correct the robot's own height."""
HEIGHT_GAIN = 0.2
SMOOTHING = 1.25
"""Cells: the standard deviation of the window that a plane is fitted in."""
SMOOTHING_CELLS = 9


class Footing(NamedTuple):
    """Where the robot stands, in its level frame."""

    feet: Points
    """The planted ones."""
    heights: Floats
    """Of the ground under them, in metres above `base_link`."""
    gradient: complex
    """The ground's rise for each metre along x, and along y."""

    @classmethod
    def of(cls, hexapod: Hexapod, angles: Floats, base: Transform) -> Self:
        """From the 18 joint angles, and the pose of `base_link` in any level frame."""
        xy, z = hexapod.legs.forward(angles)
        attitude = Transform(rotation=(base.flattened().inverse() @ base).rotation)
        level = attitude.apply(np.column_stack([xy.real, xy.imag, z]))
        feet = level[:, 0] + 1j * level[:, 1]
        posture = resting_posture(feet, level[:, 2])
        is_planted = posture.to_plane(feet, level[:, 2])[1] < PLANTED
        gradient = cmath.rect(math.tan(abs(posture.tilt)), cmath.phase(posture.tilt))
        heights = level[is_planted, 2] - hexapod.robot.leg.foot_radius
        return cls(feet[is_planted], heights, gradient)


class HeightMap:
    """Height 0 is the ground under the start."""

    def __init__(self, start: complex, base_height: float) -> None:
        self.base_height = base_height
        """Metres, of `base_link`."""
        self.grid = GrowingGrid(RESOLUTION, start, height=np.float32, weight=np.float32)

    def climb(self, step: Transform, gradient: complex) -> None:
        """Follow a `step` over ground that has this gradient in the robot's frame."""
        self.base_height += (step.xy * gradient.conjugate()).real

    def add(self, points: Points, heights: Floats, weights: Floats, corrects: bool) -> None:
        """Take points on the map, with their metres above `base_link`.

        If they are spread widely enough that it `corrects`, the ground that is known already sets
        the robot's own height, which would otherwise drift.
        """
        cells, index = np.unique(self.grid.flat_cells(points), return_inverse=True)
        known = self.grid.layers["height"].ravel()
        remembered = self.grid.layers["weight"].ravel()
        counts = np.bincount(index)
        measured = np.bincount(index, heights) / counts
        weight = np.bincount(index, weights) / counts
        overlap = remembered[cells] > weight
        if corrects and overlap.sum() >= MIN_OVERLAP:
            implied = float(np.median(known[cells[overlap]] - measured[overlap]))
            self.base_height += HEIGHT_GAIN * (implied - self.base_height)
        share = weight / (remembered[cells] + weight)
        known[cells] += share * (measured + self.base_height - known[cells])
        remembered[cells] = np.minimum(remembered[cells] + weight, MAX_WEIGHT)

    def smoothed(self, shape: tuple[int, int]) -> NDArray[np.float32]:
        """Metres, on a finer grid of `shape` with the same edges; NaN far from any measurement.

        Each is from a plane through the measurements around it, so a slope carries on at an edge.
        """
        weights = (self.grid.layers["weight"] > 0).astype(float)
        weighted = weights * self.grid.layers["height"]
        offsets = np.arange(SMOOTHING_CELLS) - SMOOTHING_CELLS // 2
        window = np.exp(-((offsets / SMOOTHING) ** 2) / 2)
        near = cv2.dilate(weights, np.ones((SMOOTHING_CELLS, SMOOTHING_CELLS))) > 0

        def moment(values: Floats, x: int, y: int) -> Floats:
            kernels = (window * offsets**x, window * offsets**y)
            return cv2.sepFilter2D(values, -1, *kernels, borderType=cv2.BORDER_CONSTANT)[near]

        powers = ((0, 0), (1, 0), (0, 1))
        normal = np.array([[moment(weights, x + a, y + b) for x, y in powers] for a, b in powers])
        # Where the measurements lie along one line, the plane is level across it.
        normal[[1, 2], [1, 2]] += 0.05 * normal[0, 0]
        right = np.array([[moment(weighted, x, y) for x, y in powers]])
        heights = np.full(weights.shape, np.nan, np.float32)
        heights[near] = np.linalg.solve(normal.T, right.T)[:, 0, 0]
        return cv2.resize(heights, shape[::-1], interpolation=cv2.INTER_LINEAR)
