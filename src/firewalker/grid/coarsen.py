"""Makes a map's cells larger without losing an obstacle."""

import math

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import UNKNOWN, GridMap

_ROUNDING = 1e-3  # of a fine cell; a resolution that came through ROS is a float32


def coarsen(grid: GridMap, cell_size: float, occupied_from: int) -> GridMap:
    """Each cell takes the worst of those it overlaps: an obstacle, then unknown, then occupancy.

    Layers take the mean. A `cell_size` in metres that is no larger than the map's changes nothing.
    """
    ratio = cell_size / grid.resolution
    if ratio < 1 + _ROUNDING:
        return grid
    highest = _pool(grid.occupancy, ratio, np.maximum)
    unknown = _pool(grid.occupancy, ratio, np.minimum) < 0
    # The robot walks between centres, so a cell whose centre overhangs the map is unknown too.
    rows, cols = (math.floor(size / ratio + 0.5 + _ROUNDING) for size in grid.shape)
    unknown[rows:] = unknown[:, cols:] = True
    highest[unknown & (highest < occupied_from)] = UNKNOWN
    layers = {
        name: _pool(layer, ratio, np.add) / _pool(np.ones_like(layer), ratio, np.add)
        for name, layer in grid.layers.items()
    }
    return GridMap(highest, cell_size, grid.origin, layers)


def _pool(values: NDArray, ratio: float, combine: np.ufunc) -> NDArray:
    """Combine the fine cells under each coarse one, along the rows and then along the columns."""
    for _ in range(2):
        edges = np.arange(math.ceil((len(values) - _ROUNDING) / ratio) + 1) * ratio
        first = np.floor(edges[:-1] + _ROUNDING).astype(int)
        end = np.minimum(np.ceil(edges[1:] - _ROUNDING).astype(int), len(values))
        pooled = values[first]
        for offset in range(1, (end - first).max()):
            wide = first + offset < end
            pooled[wide] = combine(pooled[wide], values[first[wide] + offset])
        values = np.ascontiguousarray(pooled.T)
    return values
