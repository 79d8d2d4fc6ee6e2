"""The occupied cells of a plain map as a few boxes."""

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.world.shapes import Box

WALL_HEIGHT_M = 0.5


def walls(grid: GridMap) -> tuple[Box, ...]:
    """Boxes that cover exactly the occupied cells, from the ground to a wall's height above it."""
    occupied = grid.occupancy == OCCUPIED
    blocks = min(_rectangles(occupied), _rectangles(occupied.T)[:, :, ::-1], key=len)
    bottom = np.zeros(len(blocks))
    top = np.full(len(blocks), WALL_HEIGHT_M)
    if "elevation" in grid.layers:
        elevation = np.nan_to_num(grid.layers["elevation"])
        for index, (first, beyond) in enumerate(blocks):
            under = elevation[first[0] : beyond[0], first[1] : beyond[1]]
            bottom[index] = under.min()
            top[index] = under.max() + WALL_HEIGHT_M

    centres = np.column_stack([grid.centres(blocks.mean(axis=1) - 0.5), (bottom + top) / 2])
    sides = (blocks[:, 1] - blocks[:, 0])[:, ::-1] * grid.resolution
    sizes = np.column_stack([sides, top - bottom])
    return tuple(
        Box(tuple(centre), tuple(size), grid.origin[2])
        for centre, size in zip(centres.tolist(), sizes.tolist(), strict=True)
    )


def _rectangles(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """(n, 2, 2): the first cell of each rectangle and the cell diagonally beyond its last.

    A rectangle is a run of cells along a row, joined with the equal runs in the rows after it.
    """
    rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    runs = np.column_stack([edges[::2], edges[1::2], rows[::2]])
    runs = runs[np.lexsort(runs.T[::-1])]
    opens = np.ones(len(runs), bool)
    opens[1:] = (np.diff(runs, axis=0) != (0, 0, 1)).any(axis=1)
    first = runs[opens]
    last = runs[np.roll(opens, -1)]
    return np.stack([first[:, [2, 0]], last[:, [2, 1]] + (1, 0)], axis=1)
