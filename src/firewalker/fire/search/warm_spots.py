"""Finds small warm patches in a thermal image, and places them on the ground."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.grid import CELL, FireGrid
from firewalker.sensors.thermal import ZERO_CELSIUS, Camera, Image
from firewalker.transform import Transform
from firewalker.world.fire_cells import BED

MIN_CONTRAST = 8.0
"""Kelvin above its surroundings from which a patch is worth a closer look.

From afar a small spot fills only part of a pixel, and so looks much cooler than it is.
"""
MIN_PIXELS = 2
"""The lens spreads even a point of heat over more than one pixel, so one alone is a fault."""
MAX_PATCHES = 40
"""The most that are taken from one image, largest first."""
AVERAGING_TIME = 900.0
"""Seconds over which the ground's temperature is averaged."""
MAX_DRIFT = 4.0
"""Kelvin. A greater change of the ground is taken to be real, as between sun and shade."""
_SURROUNDINGS = np.ones((41, 41), np.uint8)


class WarmSpot(NamedTuple):
    """A warm patch in one image."""

    point: complex
    """Its middle on the map."""
    eye: complex
    """Where the camera was."""
    celsius: float
    """Of its hottest pixel."""
    width: float
    """Metres across the line of sight."""
    pixels: tuple[slice, slice]
    is_cut_off: bool
    """Whether it reaches the image's edge, so that its middle and width are not known."""

    @property
    def distance(self) -> float:
        """Metres from the camera, seen from above."""
        return abs(self.point - self.eye)


def ground_level(image: Image) -> int:
    """The usual count of the ground before the robot; 0 if there is no reading."""
    sample = image[len(image) // 3 :: 8, ::8]
    readings = np.sort(sample[sample > 0])
    return int(readings[len(readings) // 2]) if len(readings) else 0


class DriftEstimator:
    """An uncooled camera's readings wander together by a few kelvin, which decides between a
    sunlit rock and the coolest hot spot. The ground's mean over a long time wanders far less.
    """

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._mean = 0.0
        self._since = math.inf
        self._time = 0.0

    def update(self, image: Image, now: float) -> float:
        """The kelvin by which an image reads too high."""
        ground = ground_level(image) * self._camera.kelvin_per_count
        if not ground:
            return 0.0
        self._since = min(self._since, now)
        span = min(now - self._since, AVERAGING_TIME)
        weight = min(max(now - self._time, 0) / span, 1) if span else 1
        self._mean += weight * (ground - self._mean)
        self._time = now
        return min(max(ground - self._mean, -MAX_DRIFT), MAX_DRIFT)


def find_warm_spots(
    image: Image, camera: Camera, grid: FireGrid, base: Transform, hot_celsius: float
) -> list[WarmSpot]:
    """The patches that stand out, or are over `hot_celsius`, with `base_link` at `base`."""
    ground = ground_level(image)
    contrast = camera.counts(MIN_CONTRAST)
    hot = camera.counts(hot_celsius + ZERO_CELSIUS)
    if not ground or image.max() < min(ground + contrast, hot):
        return []
    above_surroundings = cv2.morphologyEx(
        np.maximum(image, ground), cv2.MORPH_TOPHAT, _SURROUNDINGS
    )
    is_warm = (above_surroundings >= contrast) | (image >= hot)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(is_warm.view(np.uint8))
    eye, axes = camera.pose_on(grid, base)
    spots = []
    for label in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA])[:MAX_PATCHES]:
        left, top, width, height, area = boxes[label].tolist()
        if area < MIN_PIXELS:
            break
        pixels = np.s_[top : top + height, left : left + width]
        counts = np.where(labels[pixels] == label, image[pixels], 0)
        peak = int(counts.max())
        rows, cols = np.nonzero(counts >= min((peak + ground) / 2, peak))
        right = (left + cols.mean() + 0.5 - camera.width / 2) / camera.focal_length
        down = (top + rows.mean() + 0.5 - camera.height / 2) / camera.focal_length
        ray = axes[0] - right * axes[1] - down * axes[2]
        depth = _depth_of_ground(grid, eye, ray, 2 * camera.max_range)
        if depth is None:
            continue
        is_inside = 0 < left < camera.width - width and 0 < top < camera.height - height
        spots.append(
            WarmSpot(
                point=_on_the_map(grid, eye + depth * ray),
                eye=_on_the_map(grid, eye),
                celsius=peak * camera.kelvin_per_count - ZERO_CELSIUS,
                width=float(np.ptp(cols)) * depth / camera.focal_length,
                pixels=pixels,
                is_cut_off=not is_inside,
            )
        )
    return spots


def _depth_of_ground(grid: FireGrid, eye: NDArray, ray: NDArray, most: float) -> float | None:
    """How many times `ray` from the eye the glowing bed is met; None if not within `most`."""
    depths = np.arange(0, most, CELL / 4)
    x, y, z = (eye + depths[:, None] * ray).T
    rows = (y / CELL).clip(0, grid.shape[0] - 1).astype(np.intp)
    cols = (x / CELL).clip(0, grid.shape[1] - 1).astype(np.intp)
    is_below = z <= grid.elevation[rows, cols] + BED / 2
    return float(depths[is_below.argmax()]) if is_below.any() and not is_below[0] else None


def _on_the_map(grid: FireGrid, place: NDArray) -> complex:
    """A place in metres along the grid's own axes."""
    return complex(*grid.centres((place[1] / CELL - 0.5, place[0] / CELL - 0.5)))
