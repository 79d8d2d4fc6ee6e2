"""Finds the ground under a point cloud, by a progressive morphological filter."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.resampling import nearest_known
from firewalker.world.geodata.point_cloud import Points

MIN_CELL = 0.4
"""Metres."""
POINTS_A_CELL = 4
"""That a cell holds on average, at least; a sparse cloud gets larger cells."""
WIDEST_CROWN = 12.0
"""Metres. Anything narrower that stands above its surroundings is not ground."""
MAX_RISE = 0.15
"""Metres by which ground may stand above the opened surface, and as much again for each metre."""
MAX_PIT = 0.5
"""Metres below its neighbours from which a lone low point is a stray return."""
GROUND_BAND = 0.1
"""Metres from the first surface within which points refine it."""
MAX_GAP = 4.0
"""Metres from the nearest ground point beyond which the ground is not known."""


def ground_heights(points: Points, x: NDArray, y: NDArray) -> NDArray[np.float64]:
    """The ground at (x, y) in the points' frame; NaN where the cloud shows none nearby."""
    is_classified = bool(points.is_ground.any())
    if is_classified:
        points = Points._make(values[points.is_ground] for values in points)
    area = max(float(np.ptp(points.x) * np.ptp(points.y)), 1.0)
    cell = max(MIN_CELL, math.sqrt(POINTS_A_CELL * area / len(points.z)))
    rows = (points.y / cell).astype(np.intp)
    cols = (points.x / cell).astype(np.intp)
    shape = (int(rows.max()) + 1, int(cols.max()) + 1)
    cells = rows * shape[1] + cols

    lowest = np.full(shape, np.inf, np.float32)
    np.minimum.at(lowest.ravel(), cells, points.z)
    is_ground = np.isfinite(lowest) if is_classified else _bare_cells(lowest, cell)
    surface = _bridged(lowest, is_ground)
    # On a slope the lowest point lies below the middle of its cell, so the points near the
    # surface then lift it.
    for band in (GROUND_BAND + cell / 2, GROUND_BAND):
        above = points.z - _sample(surface, cell, points.x, points.y)
        is_near = (np.abs(above) < band) & is_ground.flat[cells]
        sums, counts = (
            cv2.blur(np.bincount(cells[is_near], weights, surface.size).reshape(shape), (3, 3))
            for weights in (above[is_near], np.ones(is_near.sum()))
        )
        surface = surface + _bridged(sums / np.maximum(counts, 1e-6), counts > 1e-6)
    surface = cv2.GaussianBlur(_extended(surface), (3, 3), 0)[1:-1, 1:-1]

    gaps = cv2.distanceTransform((~is_ground).view(np.uint8), cv2.DIST_L2, 5) * cell
    beyond = np.maximum(x - shape[1] * cell, y - shape[0] * cell).clip(0)
    is_known = _sample(gaps, cell, x, y) + beyond <= max(MAX_GAP, 2 * cell)
    return np.where(is_known, _sample(surface, cell, x, y), np.nan)


def _bare_cells(lowest: NDArray[np.float32], cell: float) -> NDArray[np.bool_]:
    """The cells whose lowest point is on the ground."""
    has_points = np.isfinite(lowest)
    surface = nearest_known(lowest, has_points)
    around = np.ones((3, 3), np.uint8)
    around[1, 1] = 0
    is_ground = has_points & (surface > cv2.erode(surface, around) - MAX_PIT)
    surface = nearest_known(lowest, is_ground)
    # Without its tilt, the uphill edge of a slope would look like something that stands on it.
    rows, cols = np.indices(surface.shape)
    tilt = [
        np.median(np.diff(surface, axis=axis)) if surface.shape[axis] > 1 else 0 for axis in (0, 1)
    ]
    surface = (surface - tilt[0] * rows - tilt[1] * cols).astype(np.float32)
    reach = 1
    while reach * cell <= WIDEST_CROWN:
        opened = cv2.morphologyEx(surface, cv2.MORPH_OPEN, np.ones((2 * reach + 1,) * 2, np.uint8))
        is_ground &= surface - opened <= MAX_RISE * (1 + reach * cell)
        surface = opened
        reach *= 2
    return is_ground


def _bridged(values: NDArray, is_known: NDArray[np.bool_]) -> NDArray[np.float64]:
    """With smooth ground across the cells that are not known."""
    filled = nearest_known(values, is_known).astype(np.float64)
    for _ in range(30):
        filled = np.where(
            is_known, filled, cv2.blur(filled, (3, 3), borderType=cv2.BORDER_REPLICATE)
        )
    return filled


def _extended(surface: NDArray) -> NDArray:
    """With one more cell all round, which carries the slope on."""
    return np.pad(surface, 1, "reflect", reflect_type="odd")


def _sample(surface: NDArray, cell: float, x: NDArray, y: NDArray) -> NDArray:
    from scipy.ndimage import map_coordinates

    return map_coordinates(
        _extended(surface), [y / cell + 0.5, x / cell + 0.5], order=1, mode="nearest"
    )
