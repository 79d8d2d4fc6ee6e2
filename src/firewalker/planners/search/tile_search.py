"""The point-to-point search: A* over tiles, whose values `tiles` backs up 64 cells at a time.

A tile waits in the queue once a neighbour has raised a value on its edge. Its key is the least
detour that a path through such a cell can make: the cost so far, plus the distance to the target on
open ground, less that of the source. The search ends when no key is below the target's detour.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba import boolean, int8, int32, int64, intp, typeof, uintp
from numpy.typing import NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import OBSTACLE, UNIT
from firewalker.job import Job, Progress
from firewalker.kernels import inlined, kernel, specialise
from firewalker.planners.search.buckets import FIRST_NODE, NEXT, empty_buckets, put, take
from firewalker.planners.search.simd import (
    WIDTH,
    any_lane,
    highest,
    lane_numbers,
    load,
    maximum,
    store,
)
from firewalker.planners.search.tiles import (
    AREA,
    DIAGONAL,
    LAST_ROW,
    LEFT_COLUMN,
    LEVELS_PER_TILE,
    RIGHT_COLUMN,
    SOURCE,
    VALUES_PER_TILE,
    carry,
    cut_into_tiles,
    settle,
    step_length,
    value_index,
)
from firewalker.planners.search.trace import can_move_diagonally, trace

_TILES_PER_SLICE = 100_000  # 10 to 30 ms between looks at the job
_UNFINISHED = -1
_NO_ROOM = -2

# A tile's row of `links` also holds its key, the move that entered it, and a link in the list of
# tiles to wipe. Row 0 holds the head of that list, and the bucket at which a slice ended.
_KEY = 2
_ENTERED_BY = 3
_TOUCHED = 4
_END_OF_LIST = -1

# For each of the paper's moves out of a tile, where the edge that it leaves by keeps its values and
# its levels. The neighbour's edge is that of the opposite move.
_EDGE_VALUES = np.array([LEFT_COLUMN, LAST_ROW, RIGHT_COLUMN, 0])
_EDGE_LEVELS = np.array([AREA, LAST_ROW, AREA + LAST_ROW, 0])


class TileSearch:
    """The memory for one search at a time, about 8 bytes a cell, which it keeps for the next."""

    def __init__(self, connectivity: int, backward: bool) -> None:
        """A `backward` search begins at the goal, unless the start lies on costlier ground."""
        self._diagonals = True if connectivity == 8 else None
        self._backward = backward
        self._costmap: Costmap | None = None
        self._make_room(1024)

    def path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> NDArray[np.int64]:
        """The cells of a cheapest path, or none if no path costs less than the values can hold.

        That is 67 million, or 28,000 with diagonals. If `job` raises, drop this object.
        """
        if costmap is not self._costmap:
            self._load(costmap)
        settled = 0
        while (count := self._search(start, goal)) < 0:
            if count == _NO_ROOM:
                self._make_room(8 * len(self._cells))
                self._bind()
            else:
                settled += _TILES_PER_SLICE
                job.report(Progress(min(1.0, settled * AREA / costmap.levels.size)))
        return self._cells[:count].copy()

    def _make_room(self, length: int) -> None:
        self._cells = np.empty((length, 2), np.int64)
        self._corners = np.empty(length, np.int64)

    def _bind(self) -> None:
        fixed = (*self._memory, self._cells, self._corners, self._diagonals, self._backward)
        self._search = partial(_compiled_search(self._diagonals), *fixed)

    def _load(self, costmap: Costmap) -> None:
        if self._costmap is None or self._costmap.levels.shape != costmap.levels.shape:
            rows, cols = costmap.shape
            up = -(-rows // WIDTH) + 2
            across = -(-cols // WIDTH) + 2
            bordered = np.full((up * WIDTH, across * WIDTH), OBSTACLE, np.int8)
            self._inside = bordered[WIDTH : WIDTH + rows, WIDTH : WIDTH + cols]
            self._memory = (
                bordered.ravel(),
                np.empty(up * across * LEVELS_PER_TILE, np.int8),
                across,
                np.zeros(up * across * VALUES_PER_TILE, np.int32),
                np.zeros((FIRST_NODE + up * across, 5), np.int32),
            )
            self._bind()
        self._inside[:] = costmap.levels
        cut_into_tiles(*self._memory[:3])
        self._costmap = costmap


@cache
def _compiled_search(diagonals: bool | None) -> Callable[..., int]:
    """`_search` without numba's look at each argument's type, a tenth of a small map's query."""
    memory = (int8[::1], int8[::1], intp, int32[::1], int32[:, ::1], int64[:, ::1], int64[::1])
    cell = typeof((0, 0))
    return specialise(_search, (*memory, typeof(diagonals), boolean, cell, cell))


@kernel
def _search(
    bordered: NDArray,
    levels: NDArray,
    tiles_across: int,
    values: NDArray,
    links: NDArray,
    cells: NDArray,
    corners: NDArray,
    diagonals: bool | None,
    backward: bool,
    start: Cell,
    goal: Cell,
) -> int:
    """Begin or go on with a search; returns the length of the path in `cells`.

    That is 0 if there is no path. After `_UNFINISHED` or `_NO_ROOM`, call again.
    """
    cols = tiles_across * WIDTH
    start = (start[0] + WIDTH, start[1] + WIDTH)
    goal = (goal[0] + WIDTH, goal[1] + WIDTH)
    # The bound cannot see costly ground around the target, and would try every way to avoid it.
    costlier_start = bordered[start[0] * cols + start[1]] > bordered[goal[0] * cols + goal[1]]
    from_goal = backward and not costlier_start
    (row, col), target = (goal, start) if from_goal else (start, goal)
    if not links[0, _TOUCHED]:
        empty_buckets(links)
        links[0, _KEY] = 0
        links[0, _TOUCHED] = _END_OF_LIST
        values[value_index(row, col, tiles_across)] = SOURCE
        zero = intp(0)  # a literal would have numba compile `_enqueue` a second time
        _enqueue(links, row // WIDTH * tiles_across + col // WIDTH, zero, zero, zero, diagonals)
    ideal = SOURCE - _distance(row - target[0], col - target[1], diagonals)
    end = value_index(target[0], target[1], tiles_across)
    bucket = intp(links[0, _KEY])
    for _ in range(_TILES_PER_SLICE):
        tile, bucket = take(links, bucket)
        detour = ideal - values[end]
        if tile < 0 or bucket * _bucket_width(diagonals) >= detour:
            break
        if links[uintp(FIRST_NODE + tile), _KEY] < detour:
            settle(values, levels, tile, diagonals, from_goal)
            context = tile, tiles_across, target, ideal, bucket
            _raise_edges(levels, values, links, context, diagonals, from_goal)
            if diagonals is not None:
                _raise_corners(bordered, values, links, context, from_goal)
    else:
        links[0, _KEY] = bucket
        return _UNFINISHED

    length = (SOURCE - values[end]) // _distance(1, 0, diagonals) + 1 if values[end] else 0
    if length > len(cells):
        return _NO_ROOM
    if length:
        length = trace(bordered, values, tiles_across, target, diagonals, from_goal, corners, cells)
    _wipe(values, links)
    return length


@inlined
def _distance(up: int, right: int, diagonals: bool | None) -> int:
    """The cost over open ground."""
    longer, shorter = (abs(up), abs(right)) if abs(up) > abs(right) else (abs(right), abs(up))
    straight = step_length(False, diagonals)
    diagonal = step_length(True, diagonals)
    return UNIT * (straight * (longer - shorter) + diagonal * shorter)


@inlined
def _bucket_width(diagonals: bool | None) -> int:
    return UNIT // 2 * step_length(False, diagonals)


@inlined
def _raise_edges(
    levels: NDArray,
    values: NDArray,
    links: NDArray,
    context: tuple,
    diagonals: bool | None,
    from_goal: bool,
) -> None:
    """Carry a settled tile's values over its four sides, and queue the tiles where they rise."""
    tile, tiles_across, target, ideal, bucket = context
    up = tile // tiles_across * WIDTH - target[0]
    right = tile % tiles_across * WIDTH - target[1]
    straight = UNIT * step_length(False, diagonals)
    diagonal = UNIT * step_length(True, diagonals)
    # Among equal keys the last in is the first out, so the search tends to go straight on.
    entered_by = links[uintp(FIRST_NODE + tile), _ENTERED_BY]
    for turn in range(1, 5):
        move = (entered_by + turn) & 3
        stride, ahead, aside = (tiles_across, up, right) if move & 1 else (1, right, up)
        other, ahead = (
            (tile + stride, ahead + WIDTH) if 0 < move < 3 else (tile - stride, ahead - 1)
        )
        edge = load(values, tile * VALUES_PER_TILE + _EDGE_VALUES[move])
        here = load(levels, tile * LEVELS_PER_TILE + _EDGE_LEVELS[move])
        there = load(levels, other * LEVELS_PER_TILE + _EDGE_LEVELS[move ^ 2])
        offered = carry(edge, here, there, diagonals, from_goal)
        facing = other * VALUES_PER_TILE + _EDGE_VALUES[move ^ 2]
        known = load(values, facing)
        if any_lane(offered > known):
            store(values, facing, maximum(offered, known))
            across = maximum(lane_numbers() + aside, lane_numbers() * -1 - aside)
            longer = maximum(across, abs(ahead))
            shorter = across + abs(ahead) - longer
            onward = (longer - shorter) * straight + shorter * diagonal
            best = highest((offered - onward) & (offered > known))
            _enqueue(links, other, ideal - best, move, bucket, diagonals)


@inlined
def _raise_corners(
    bordered: NDArray, values: NDArray, links: NDArray, context: tuple, from_goal: bool
) -> None:
    """The same for the four diagonal steps that leave a tile at its corners."""
    tile, tiles_across, target, ideal, bucket = context
    cols = tiles_across * WIDTH
    for corner in range(4):
        top = corner >> 1
        far = corner & 1
        row = tile // tiles_across * WIDTH + top * (WIDTH - 1)
        col = tile % tiles_across * WIDTH + far * (WIDTH - 1)
        up = 2 * top - 1
        right = 2 * far - 1
        cell = row * cols + col
        entered = cell if from_goal else cell + up * cols + right
        offered = values[value_index(row, col, tiles_across)]
        offered -= DIAGONAL * (UNIT + bordered[uintp(entered)])
        facing = value_index(row + up, col + right, tiles_across)
        if offered > values[facing] and can_move_diagonally(bordered, cell, up * cols, right):
            values[facing] = offered
            key = ideal - offered + _distance(row + up - target[0], col + right - target[1], True)
            _enqueue(links, tile + up * tiles_across + right, key, 2 * far, bucket, True)


@inlined
def _enqueue(
    links: NDArray, tile: int, key: int, move: int, bucket: int, diagonals: bool | None
) -> None:
    row = uintp(FIRST_NODE + tile)
    if not links[row, _TOUCHED]:
        links[row, _TOUCHED] = links[0, _TOUCHED]
        links[0, _TOUCHED] = tile
    if not links[row, NEXT] or key < links[row, _KEY]:
        links[row, _KEY] = key
        links[row, _ENTERED_BY] = move
        put(links, tile, key // _bucket_width(diagonals), bucket, True)


@inlined
def _wipe(values: NDArray, links: NDArray) -> None:
    """Leave the memory as new, in time that follows the search's size and not the map's."""
    tile = links[0, _TOUCHED]
    links[0, _TOUCHED] = 0
    while tile != _END_OF_LIST:
        for index in range(0, VALUES_PER_TILE, WIDTH):
            store(values, tile * VALUES_PER_TILE + index, lane_numbers() & 0)
        row = uintp(FIRST_NODE + tile)
        tile = links[row, _TOUCHED]
        links[row, _TOUCHED] = 0
        links[row, NEXT] = 0
