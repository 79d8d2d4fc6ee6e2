"""The cells that an obstacle covers, seen from above."""

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import Grid
from firewalker.world.shapes import Cylinder, Sphere


def rasterise(grid: Grid, shape: Cylinder | Sphere) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns of every cell that any part of `shape` reaches, however thin it is."""
    ends = (shape.centre,) * 2 if isinstance(shape, Sphere) else (shape.start, shape.end)
    start, end = grid.in_cells(np.array(ends)[:, :2])
    radius = shape.radius / grid.resolution
    low = np.maximum(np.floor(np.minimum(start, end) - radius), 0).astype(int)
    high = np.minimum(np.floor(np.maximum(start, end) + radius) + 1, grid.shape).astype(int)
    cells = np.indices(tuple(np.maximum(high - low, 0))).reshape(2, -1).T + low

    span = end - start
    offsets = cells + 0.5 - start
    along = np.clip(offsets @ span / max(span @ span, 1e-12), 0, 1)
    away = offsets - along[:, None] * span
    distance = np.hypot(*away.T)
    # A cell is clear only if a gap separates it from the shape along `away`, in which direction
    # its corners reach |away|₁ / (2 · distance) from its centre.
    rows, cols = cells[distance * (distance - radius) <= np.abs(away).sum(axis=1) / 2].T
    return rows, cols
