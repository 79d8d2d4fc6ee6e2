"""Grids that grow to hold whatever is put on them, as a map does while it is built."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from firewalker.grid.geometry import UNKNOWN, Grid, GridMap
from firewalker.grid.limits import check_size

CHUNK = 4.0
"""Metres by which it grows at a time. Grids that hold the same points have the same edges."""
GOAL_ROOM = 1.5
"""Metres that a goal needs around it, for the way to come from any side."""
MAX_GOAL_CELLS = 40_000_000
"""The largest that a map is made for a goal's sake."""


class GrowingGrid(Grid):
    """Named arrays of one shape, in `layers`. New cells are 0."""

    def __init__(self, resolution: float, around: complex, **kinds: DTypeLike) -> None:
        self.resolution = resolution
        self.origin = (CHUNK * (around.real // CHUNK), CHUNK * (around.imag // CHUNK), 0.0)
        self._cells_per_chunk = round(CHUNK / resolution)
        shape = (self._cells_per_chunk, self._cells_per_chunk)
        self.layers: dict[str, NDArray] = {
            name: np.zeros(shape, kind) for name, kind in kinds.items()
        }

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, cols)"""
        rows, cols = next(iter(self.layers.values())).shape
        return rows, cols

    def grow_to(self, points: ArrayLike, margin: float = 0.0) -> None:
        """Hold these points, given as x + iy, and `margin` metres around them."""
        padding = _padding(self, points, margin, self._cells_per_chunk).astype(int)
        if not padding.any():
            return
        rows, cols = (padding.sum(axis=1) + self.shape).tolist()
        check_size(rows, cols, "The map")
        self.layers = {name: np.pad(layer, padding) for name, layer in self.layers.items()}
        below, left = (CHUNK * (padding[:, 0] // self._cells_per_chunk)).tolist()
        self.origin = (self.origin[0] - left, self.origin[1] - below, 0.0)

    def grow_like(self, other: Grid) -> None:
        """Hold all of another such grid."""
        corners = other.centres(np.array([(1, 1), other.shape]) - 1) @ (1, 1j)
        self.grow_to(corners)

    def move(self, known: str, moved: Callable[[NDArray], NDArray], names: Iterable[str]) -> None:
        """Carry the named layers along a function of x + iy, where the layer `known` is not 0."""
        cells = np.argwhere(self.layers[known])
        if not len(cells):
            return
        values = {name: self.layers[name][*cells.T] for name in names}
        places = moved(self.centres(cells) @ (1, 1j))
        self.grow_to(places)
        for name, carried in values.items():
            self.layers[name].fill(0)
            self.layers[name].flat[self.flat_cells(places)] = carried


def has_room_for(grid: Grid, goal: complex) -> bool:
    """Whether a goal lies well inside a grid."""
    margin = GOAL_ROOM / grid.resolution
    cell = grid.in_cells(goal)
    return bool(((cell >= margin) & (cell <= np.subtract(grid.shape, margin))).all())


def extended_to(grid: GridMap, goal: complex) -> GridMap:
    """With unknown cells added until it has room for a goal. One that is too far adds none."""
    if has_room_for(grid, goal):
        return grid
    chunk = round(CHUNK / grid.resolution)
    wanted = _padding(grid, goal, CHUNK, chunk)
    if (wanted.sum(axis=1) + grid.shape).prod() > MAX_GOAL_CELLS:
        return grid
    padding = wanted.astype(int)
    x, y = grid.centres(-padding[:, 0] - 0.5).tolist()
    occupancy = np.pad(grid.occupancy, padding, constant_values=UNKNOWN)
    layers = {
        name: np.pad(each, padding, constant_values=np.nan) for name, each in grid.layers.items()
    }
    return GridMap(occupancy, grid.resolution, (x, y, grid.origin[2]), layers)


def _padding(grid: Grid, points: ArrayLike, margin: float, chunk: int) -> NDArray[np.float64]:
    """[axis, side]: the cells to add, in whole chunks, to hold points and a margin in metres."""
    cells = grid.in_cells(np.atleast_1d(points))
    spare = margin / grid.resolution
    lacking = np.array([spare - cells.min(axis=0), cells.max(axis=0) + spare - grid.shape])
    return chunk * np.ceil(np.maximum(lacking.T, 0) / chunk)


def cropped(grid: GridMap) -> GridMap:
    """Without the unknown cells that lie over a metre beyond all the others."""
    known = np.argwhere(grid.occupancy != UNKNOWN)
    spare = round(1 / grid.resolution)
    low = np.maximum(known.min(axis=0) - spare, 0)
    high = known.max(axis=0) + spare + 1
    kept = np.s_[low[0] : high[0], low[1] : high[1]]
    x, y = grid.centres(low - 0.5).round(6).tolist()
    layers = {name: layer[kept] for name, layer in grid.layers.items()}
    return GridMap(grid.occupancy[kept], grid.resolution, (x, y, grid.origin[2]), layers)
