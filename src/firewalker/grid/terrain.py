"""Slope and roughness as the robot feels them, and the ground that is beyond it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap
from firewalker.grid.ground_limits import GroundLimits

WINDOW_M = 0.6
"""The side of the square that each plane is fitted to: about the span of the robot's feet."""
STRETCH_M = 1.2
"""The side of the square over which those planes are averaged, before the limits are applied."""
STEP_RUN_M = 0.1
"""The distance over which a change of height counts as a step."""

# Even ground at the limits has single places that are worse. These multiples of a limit are not.
PEAK_SLOPE = 1.25
PEAK_ROUGHNESS = 1.7
PEAK_STEP = 3.3
"""Of `max_roughness`."""

_BAND = 96  # rows at a time, which stay in the cache

Layer = NDArray[np.float32]


def slope_and_roughness(elevation: NDArray[np.floating], resolution: float) -> tuple[Layer, Layer]:
    """For each cell, the tilt in degrees of the least-squares plane around it, and the root mean
    square height in metres of the ground above that plane. Both are NaN near a missing height.
    """
    rise_x, rise_y, roughness = _planes(elevation, resolution)
    return _degrees(rise_x, rise_y), roughness


def untraversable(grid: GridMap, limits: GroundLimits) -> NDArray[np.bool_]:
    """The cells of the `elevation` layer that are beyond `limits`, or near a missing height."""
    elevation = grid.layers["elevation"]
    resolution = grid.resolution
    rise_x, rise_y, roughness = _planes(elevation, resolution)
    is_within = _degrees(rise_x, rise_y) <= PEAK_SLOPE * limits.max_slope
    is_within &= roughness <= PEAK_ROUGHNESS * limits.max_roughness

    mean_x, mean_y, variance = (
        _mean_over(STRETCH_M, layer, resolution) for layer in (rise_x, rise_y, roughness**2)
    )
    demand = (_degrees(mean_x, mean_y) / limits.max_slope) ** 2 + variance / limits.max_roughness**2
    is_within &= demand <= _grip(grid, limits) ** 2
    if resolution <= 2 * STEP_RUN_M:
        highest = PEAK_STEP * limits.max_roughness
        is_within &= ~(_step_heights(elevation, mean_x, resolution) > highest)
        is_within &= ~(_step_heights(elevation.T, mean_y.T, resolution) > highest).T
    return ~is_within


def _grip(grid: GridMap, limits: GroundLimits) -> Layer | float:
    """The share of the limits that the cover under the feet leaves."""
    cover = grid.layers.get("cover")
    if cover is None or not cover.any():
        return 1.0
    shares = np.ones(cover.shape, np.float32)
    shares[cover == 1] = limits.litter_share
    shares[cover == 2] = limits.moss_share
    return _mean_over(WINDOW_M, shares, grid.resolution)


def _step_heights(elevation: Layer, rise: Layer, resolution: float) -> Layer:
    """Metres by which the height changes along each row, beyond what the `rise` accounts for."""
    cells = max(1, round(STEP_RUN_M / resolution))
    change = elevation[:, cells:] - elevation[:, :-cells]
    middles = np.s_[:, cells // 2 : cells // 2 + change.shape[1]]
    steps = np.zeros_like(rise)
    steps[middles] = abs(change - rise[middles] * (cells * resolution))
    return steps


def _mean_over(side: float, layer: Layer, resolution: float) -> Layer:
    """Over a square of `side` metres. A missing value counts as 0."""
    cells = 2 * int(side / 2 / resolution + 1e-3) + 1
    known = np.where(np.isfinite(layer), layer, np.float32(0))
    return np.asarray(cv2.blur(known, (cells, cells)), np.float32)


def _degrees(rise_x: Layer, rise_y: Layer) -> Layer:
    return np.degrees(np.arctan(np.sqrt(rise_x**2 + rise_y**2)))


def _planes(elevation: NDArray[np.floating], resolution: float) -> list[Layer]:
    """Each cell's rise for a metre along the columns and along the rows, and its roughness."""
    reach = max(1, round(WINDOW_M / 2 / resolution))
    # A map narrower than the window is carried on by an odd reflection, which keeps its slope.
    rows, cols = elevation.shape
    lacking = [(0, max(2 * reach + 1 - cells, 0)) for cells in (rows, cols)]
    heights = np.pad(elevation, lacking, "reflect", reflect_type="odd")
    bands = [
        _fit_planes(heights[first : first + _BAND + 2 * reach].astype(float), reach, resolution)
        for first in range(0, len(heights) - 2 * reach, _BAND)
    ]
    # Cells near the edge take the nearest plane that has real ground all over its window.
    return [
        np.pad(np.vstack(parts, dtype=np.float32), reach, "edge")[:rows, :cols]
        for parts in zip(*bands, strict=True)
    ]


def _fit_planes(heights: NDArray, reach: int, resolution: float) -> tuple[NDArray, ...]:
    """As `_planes`, for the cells that lie `reach` inside the border."""
    offsets = np.arange(-reach, reach + 1) * resolution
    mean = np.full(len(offsets), 1 / len(offsets))
    spread = np.mean(offsets**2)

    def filtered(values: NDArray, along_x: NDArray, along_y: NDArray) -> NDArray[np.float64]:
        return cv2.sepFilter2D(values, -1, along_x, along_y)[reach:-reach, reach:-reach]

    gradient = mean * offsets / spread
    rise_x = filtered(heights, gradient, mean)
    rise_y = filtered(heights, mean, gradient)
    variance = filtered(heights**2, mean, mean) - filtered(heights, mean, mean) ** 2
    residual = np.maximum(variance - (rise_x**2 + rise_y**2) * spread, 0)
    return rise_x, rise_y, np.sqrt(residual, dtype=np.float32)
