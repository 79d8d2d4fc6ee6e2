"""A* over tiles: the 4-connected search, on values that `tiles` backs up 64 cells at a time.

A tile waits in the queue while a neighbour's edge could raise one of its values. Its key is the
least detour that a path through such a cell can make: the cost so far, plus the Manhattan distance
to the target, less that of the source. The search ends when no key is below the target's detour.
"""

import numpy as np
from numba import uintp
from numpy.typing import NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import OBSTACLE, UNIT
from firewalker.job import Job, Progress
from firewalker.kernels import inlined, kernel
from firewalker.planners.buckets import FIRST_NODE, NEXT, empty_buckets, put, take
from firewalker.planners.lanes import WIDTH, any_lane, highest, lane_numbers, load, maximum, store
from firewalker.planners.straighten import straighten
from firewalker.planners.tiles import (
    AREA,
    LAST_ROW,
    LEFT_COLUMN,
    LEVELS_PER_TILE,
    RIGHT_COLUMN,
    SOURCE,
    VALUES_PER_TILE,
    cut_into_tiles,
    entry_costs,
    settle,
    value_index,
)

_TILES_PER_SLICE = 100_000  # about 10 ms between looks at the job
_UNFINISHED = -1
_BUCKET_WIDTH = UNIT // 2

# A tile's row of `links` also holds its key, the move that entered it, and a link in the list of
# tiles to wipe. Row 0 holds the head of that list, and the bucket at which a slice ended.
_KEY, _ENTERED_BY, _TOUCHED = 2, 3, 4
_END_OF_LIST = -1

# For each of the paper's moves out of a tile: the values along the edge that it leaves by, and the
# values and the levels along the neighbour's edge.
_EDGES = np.array(
    [
        (LEFT_COLUMN, RIGHT_COLUMN, AREA + LAST_ROW),
        (LAST_ROW, 0, 0),
        (RIGHT_COLUMN, LEFT_COLUMN, AREA),
        (0, LAST_ROW, LAST_ROW),
    ]
)


class TileSearch:
    """The memory for one search at a time, about 8 bytes a cell, which it keeps for the next."""

    def __init__(self) -> None:
        self._costmap: Costmap | None = None
        self._make_room(1024)

    def path(
        self, costmap: Costmap, start: Cell, goal: Cell, from_goal: bool, job: Job
    ) -> NDArray[np.int64]:
        """The cells of a cheapest path, or none if there is no path.

        Without diagonals, a path and its reverse differ in cost by their end cells alone, so one
        search serves from either end. If `job` raises, drop this object: its memory is half used.
        """
        if costmap is not self._costmap:
            self._load(costmap)
        (row, col), (to_row, to_col) = (goal, start) if from_goal else (start, goal)
        bordered, levels, across, values, links = self._memory
        settled = 0
        while True:
            count = _search(
                bordered, levels, across, values, links, row, col, to_row, to_col,
                from_goal, _TILES_PER_SLICE, self._corners, self._cells,
            )  # fmt: skip
            if count > len(self._cells):
                self._make_room(2 * count)
            elif count != _UNFINISHED:
                return self._cells[:count].copy()
            else:
                settled += _TILES_PER_SLICE
                job.report(Progress(min(1.0, settled * AREA / costmap.levels.size)))

    def _make_room(self, length: int) -> None:
        self._corners, self._cells = np.empty(length, np.int64), np.empty((length, 2), np.int64)

    def _load(self, costmap: Costmap) -> None:
        if self._costmap is None or self._costmap.levels.shape != costmap.levels.shape:
            rows, cols = costmap.shape
            up, across = -(-rows // WIDTH) + 2, -(-cols // WIDTH) + 2
            bordered = np.full((up * WIDTH, across * WIDTH), OBSTACLE, np.int8)
            self._inside = bordered[WIDTH : WIDTH + rows, WIDTH : WIDTH + cols]
            self._memory = (
                bordered.ravel(),
                np.empty(up * across * LEVELS_PER_TILE, np.int8),
                across,
                np.zeros(up * across * VALUES_PER_TILE, np.int32),
                np.zeros((FIRST_NODE + up * across, 5), np.int32),
            )
        self._inside[:] = costmap.levels
        cut_into_tiles(*self._memory[:3])
        self._costmap = costmap


@kernel
def _search(
    bordered: NDArray,
    levels: NDArray,
    tiles_across: int,
    values: NDArray,
    links: NDArray,
    source_row: int,
    source_col: int,
    target_row: int,
    target_col: int,
    from_goal: bool,
    budget: int,
    corners: NDArray,
    cells: NDArray,
) -> int:
    """Begin or go on with a search, for `budget` tiles; returns the path's length in `cells`.

    That is 0 if there is no path. If it is `_UNFINISHED`, or more than `cells` holds, call again.
    """
    source_row, source_col = source_row + WIDTH, source_col + WIDTH
    target_row, target_col = target_row + WIDTH, target_col + WIDTH
    if not links[0, _TOUCHED]:
        empty_buckets(links)
        links[0, _KEY], links[0, _TOUCHED] = 0, _END_OF_LIST
        values[value_index(source_row, source_col, tiles_across)] = SOURCE
        _enqueue(links, source_row // WIDTH * tiles_across + source_col // WIDTH, 0, 0, 0)
    ideal = SOURCE - UNIT * (abs(source_row - target_row) + abs(source_col - target_col))
    if not _settle_tiles(
        levels, values, links, tiles_across, target_row, target_col, ideal, budget
    ):
        return _UNFINISHED

    value = values[value_index(target_row, target_col, tiles_across)]
    length = (SOURCE - value) // UNIT + 1 if value else 0
    if length > len(cells):
        return length
    if length:
        count = _trace(bordered, values, tiles_across, target_row, target_col, corners)
        count = straighten(bordered, tiles_across * WIDTH, corners, count)
        length = _join(corners, count, tiles_across * WIDTH, from_goal, cells)
    _wipe(values, links)
    return length


@inlined
def _settle_tiles(
    levels: NDArray,
    values: NDArray,
    links: NDArray,
    tiles_across: int,
    target_row: int,
    target_col: int,
    ideal: int,
    budget: int,
) -> bool:
    """Whether the search ended. `ideal` is the target's value if the path makes no detour."""
    bucket, target = links[0, _KEY] + 0, value_index(target_row, target_col, tiles_across)
    for _ in range(budget):
        tile, bucket = take(links, bucket)
        detour = ideal - values[target]
        if tile < 0 or bucket * _BUCKET_WIDTH >= detour:
            return True
        if links[uintp(FIRST_NODE + tile), _KEY] >= detour:
            continue
        settle(values, levels, tile, tiles_across)

        tile_row = tile // tiles_across
        up = tile_row * WIDTH - target_row
        right = (tile - tile_row * tiles_across) * WIDTH - target_col
        # Among equal keys the last in is the first out, so the search tends to go straight on.
        entered_by = links[uintp(FIRST_NODE + tile), _ENTERED_BY]
        for turn in range(1, 5):
            move = (entered_by + turn) & 3
            stride, ahead, aside = (tiles_across, up, right) if move & 1 else (1, right, up)
            stride, ahead = (stride, ahead + WIDTH) if 0 < move < 3 else (-stride, ahead - 1)
            neighbour = tile + stride
            offered = load(values, tile * VALUES_PER_TILE + _EDGES[move, 0])
            offered = offered - entry_costs(levels, neighbour * LEVELS_PER_TILE + _EDGES[move, 2])
            raises = offered > load(values, neighbour * VALUES_PER_TILE + _EDGES[move, 1])
            if any_lane(raises):
                offsets = (lane_numbers() + aside) * UNIT
                best = highest((offered - maximum(offsets, offsets * -1)) & raises)
                _enqueue(links, neighbour, ideal - best + UNIT * abs(ahead), move, bucket)
    links[0, _KEY] = bucket
    return False


@inlined
def _enqueue(links: NDArray, tile: int, key: int, move: int, bucket: int) -> None:
    row = uintp(FIRST_NODE + tile)
    if not links[row, _TOUCHED]:
        links[row, _TOUCHED], links[0, _TOUCHED] = links[0, _TOUCHED], tile
    if not links[row, NEXT] or key < links[row, _KEY]:
        links[row, _KEY], links[row, _ENTERED_BY] = key, move
        put(links, tile, key // _BUCKET_WIDTH, bucket, True)


@inlined
def _trace(
    bordered: NDArray, values: NDArray, tiles_across: int, row: int, col: int, corners: NDArray
) -> int:
    """Climb the values to the source, turning only where it must; returns the corners' count."""
    cols, value = tiles_across * WIDTH, values[value_index(row, col, tiles_across)] + 0
    corners[0], count, up, right = row * cols + col, 1, 0, 1
    while value != SOURCE:
        cell = row * cols + col
        value += UNIT + bordered[uintp(cell)]
        while values[value_index(row + up, col + right, tiles_across)] != value:
            up, right = right, -up
            if corners[count - 1] != cell:
                corners[count], count = cell, count + 1
        row, col = row + up, col + right
    corners[count] = row * cols + col
    return count + 1


@inlined
def _join(corners: NDArray, count: int, cols: int, in_order: bool, cells: NDArray) -> int:
    """Write out each (row, col) along the corners, without the border; returns how many."""
    row, col, length = 0, 0, 0
    for index in range(count):
        corner = corners[index if in_order else count - 1 - index]
        to_row, to_col = corner // cols - WIDTH, corner % cols - WIDTH
        if index == 0:
            row, col = to_row, to_col
        up, right = (to_row > row) - (to_row < row), (to_col > col) - (to_col < col)
        while row != to_row or col != to_col:
            cells[uintp(length), 0], cells[uintp(length), 1] = row, col
            row, col, length = row + up, col + right, length + 1
    cells[length, 0], cells[length, 1] = row, col
    return length + 1


@inlined
def _wipe(values: NDArray, links: NDArray) -> None:
    """Leave the memory as new, in time that follows the search's size and not the map's."""
    tile, links[0, _TOUCHED] = links[0, _TOUCHED], 0
    while tile != _END_OF_LIST:
        for index in range(0, VALUES_PER_TILE, WIDTH):
            store(values, tile * VALUES_PER_TILE + index, lane_numbers() & 0)
        row = uintp(FIRST_NODE + tile)
        tile, links[row, _TOUCHED], links[row, NEXT] = links[row, _TOUCHED], 0, 0
