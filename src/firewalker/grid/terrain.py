"""Slope and roughness as the robot feels them: from the plane that best fits the ground."""

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap

WINDOW_M = 0.6
"""The side of the square that each plane is fitted to: about the span of the robot's feet."""
_BAND = 96  # rows at a time, which stay in the cache


def slope_and_roughness(
    elevation: NDArray[np.floating], resolution: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each cell, the tilt in degrees of the least-squares plane around it, and the root mean
    square height in metres of the ground above that plane. Both are NaN near a missing height.
    """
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
    slope, roughness = (
        np.pad(np.vstack(parts), reach, "edge")[:rows, :cols] for parts in zip(*bands, strict=True)
    )
    return slope, roughness


def _fit_planes(heights: NDArray, reach: int, resolution: float) -> tuple[NDArray, NDArray]:
    """Slope and roughness of the cells that lie `reach` inside the border."""
    offsets = np.arange(-reach, reach + 1) * resolution
    mean = np.full(len(offsets), 1 / len(offsets))
    spread = np.mean(offsets**2)

    def filtered(values: NDArray, along_x: NDArray, along_y: NDArray) -> NDArray[np.float64]:
        return cv2.sepFilter2D(values, -1, along_x, along_y)[reach:-reach, reach:-reach]

    gradient = mean * offsets / spread
    steepness = filtered(heights, gradient, mean) ** 2 + filtered(heights, mean, gradient) ** 2
    variance = filtered(heights**2, mean, mean) - filtered(heights, mean, mean) ** 2
    residual = np.maximum(variance - steepness * spread, 0)
    slope = np.degrees(np.arctan(np.sqrt(steepness, dtype=np.float32)))
    return slope, np.sqrt(residual, dtype=np.float32)


def untraversable(grid: GridMap, max_slope: float, max_roughness: float) -> NDArray[np.bool_]:
    """The cells of the `elevation` layer that are steeper than `max_slope` degrees, rougher than
    `max_roughness` metres, or near a height that is not a number.
    """
    slope, roughness = slope_and_roughness(grid.layers["elevation"], grid.resolution)
    return ~((slope <= max_slope) & (roughness <= max_roughness))
