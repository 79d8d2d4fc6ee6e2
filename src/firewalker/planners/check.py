"""The check that every path passes before a robot sees it. It shares no code with any search."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numba import boolean, int8, int64
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import PlannerFailed
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import COST_OF_LEVEL, MARGIN, MAX_GRADED
from firewalker.kernels import kernel, specialise
from firewalker.planners.margin import cell_clearance, longest_way_out
from firewalker.planners.path import Path

_FAULTS = (
    "",
    "misses the start",
    "misses the goal",
    "leaves the map",
    "jumps",
    "enters a blocked cell",
    "cuts a corner",
)
_NONE, _NO_START, _NO_GOAL, _LEAVES, _JUMPS, _BLOCKED, _CUTS = range(len(_FAULTS))
_INT64 = np.dtype(np.int64)


def check_path(
    costmap: Costmap,
    cells: ArrayLike,
    start: Cell | None = None,
    goal: Cell | None = None,
    connectivity: int = 8,
) -> Path:
    """The path through `cells`, with its cost; raises `PlannerFailed` with its first fault.

    Only a path that starts in an obstacle's margin may use it, and only to leave: it must never
    lose clearance there. Such cells cost as much as the costliest passable one.
    """
    cells = np.ascontiguousarray(cells)
    if cells.ndim != 2 or not cells.size == 2 * len(cells) > 0:
        raise PlannerFailed("The path is not a list of (row, col) cells.")
    if cells.dtype is not _INT64:
        if cells.dtype.kind not in "iu":
            raise PlannerFailed("The path is not a list of (row, col) cells in whole numbers.")
        cells = cells.astype(_INT64)
    first_row, first_col = cells[0] if start is None else start
    last_row, last_col = cells[-1] if goal is None else goal
    fault, index, cost = _compiled_walk()(
        costmap.levels, cells, first_row, first_col, last_row, last_col, connectivity == 8
    )
    if fault:
        raise PlannerFailed(f"The path {_FAULTS[fault]} at cell {tuple(cells[index].tolist())}.")
    if index > 1:
        _check_way_out(costmap, cells, in_margin=index)
    return Path(cells, cost)


def _check_way_out(costmap: Costmap, cells: NDArray[np.int64], in_margin: int) -> None:
    if in_margin == len(cells) or in_margin > longest_way_out(costmap):
        raise PlannerFailed("The path stays inside an obstacle's margin.")
    clearances = [cell_clearance(costmap, cell) for cell in cells[:in_margin]]
    if clearances != sorted(clearances):
        raise PlannerFailed("The path starts inside an obstacle's margin and goes deeper.")


@cache
def _compiled_walk() -> Callable[..., tuple[int, int, float]]:
    """`_walk` without numba's look at each argument's type, which `check_path` has settled."""
    return specialise(_walk, (int8[:, ::1], int64[:, ::1], int64, int64, int64, int64, boolean))


@kernel
def _walk(
    levels: NDArray,
    cells: NDArray,
    last_row: int,
    last_col: int,
    goal_row: int,
    goal_col: int,
    diagonals: bool,
) -> tuple[int, int, float]:
    """The first fault and its index; or none, how many cells lie in the margin, and the cost."""
    if cells[0, 0] != last_row or cells[0, 1] != last_col:
        return _NO_START, 0, 0.0
    in_margin = 0
    straight = 0.0
    diagonal = 0.0
    for index in range(len(cells)):
        row = cells[index, 0]
        col = cells[index, 1]
        if not (0 <= row < levels.shape[0] and 0 <= col < levels.shape[1]):
            return _LEAVES, index, 0.0
        level = levels[row, col]
        if level == MARGIN and in_margin == index:
            in_margin = in_margin + 1
            level = MAX_GRADED
        if not 0 <= level < MARGIN:
            return _BLOCKED, index, 0.0
        squared_length = (row - last_row) ** 2 + (col - last_col) ** 2
        if squared_length == 1:
            straight += COST_OF_LEVEL[level]
        elif squared_length == 2 and diagonals:
            if not (0 <= levels[last_row, col] < MARGIN and 0 <= levels[row, last_col] < MARGIN):
                return _CUTS, index, 0.0
            diagonal += COST_OF_LEVEL[level]
        elif index:
            return _JUMPS, index, 0.0
        last_row = row
        last_col = col
    if last_row != goal_row or last_col != goal_col:
        return _NO_GOAL, len(cells) - 1, 0.0
    return _NONE, in_margin, straight + math.sqrt(2) * diagonal
