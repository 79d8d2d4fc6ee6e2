"""The check that every path passes before a robot sees it. It shares no code with any search."""

import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import PlannerFailed
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import COST_OF_LEVEL, MARGIN, MAX_GRADED
from firewalker.planners.margin import cell_clearance, longest_way_out
from firewalker.planners.path import Path

_FAULTS = ("", "leaves the map", "jumps", "enters a blocked cell", "cuts a corner")
_NONE, _LEAVES, _JUMPS, _BLOCKED, _CUTS = range(len(_FAULTS))


def check_path(
    costmap: Costmap,
    cells: ArrayLike,
    start: Cell | None = None,
    goal: Cell | None = None,
    connectivity: int = 8,
) -> Path:
    """The path through `cells`, with its cost; raises `PlannerFailed` with its first fault.

    Only a path that starts in an obstacle's margin may use it, and only to leave: it must never
    lose clearance there. Such cells cost as much as the dearest passable one.
    """
    cells = np.asarray(cells)
    if cells.ndim != 2 or cells.shape[1] != 2 or not len(cells) or cells.dtype.kind not in "iu":
        raise PlannerFailed("The path is not a list of (row, col) cells.")
    cells = np.ascontiguousarray(cells, np.int64)
    for index, end, name in ((0, start, "start"), (-1, goal, "goal")):
        if end is not None and (cells.item(index, 0), cells.item(index, 1)) != tuple(end):
            raise PlannerFailed(f"The path does not reach the {name}.")

    fault, index, in_margin, cost = _walk(costmap.levels, COST_OF_LEVEL, cells, connectivity == 8)
    if fault:
        raise PlannerFailed(f"The path {_FAULTS[fault]} at cell {tuple(cells[index].tolist())}.")
    if in_margin > 1:
        if in_margin == len(cells) or in_margin > longest_way_out(costmap):
            raise PlannerFailed("The path stays inside an obstacle's margin.")
        clearances = [cell_clearance(costmap, cell) for cell in cells[:in_margin]]
        if clearances != sorted(clearances):
            raise PlannerFailed("The path starts inside an obstacle's margin and goes deeper.")
    return Path(cells, cost)


@njit(cache=True, nogil=True)
def _walk(
    levels: NDArray, cost_of_level: NDArray, cells: NDArray, diagonals: bool
) -> tuple[int, int, int, float]:
    """The first fault and its index, how many leading cells lie in the margin, and the cost."""
    in_margin, straight, diagonal = 0, 0.0, 0.0
    for index in range(len(cells)):
        row, col = cells[index, 0], cells[index, 1]
        if not (0 <= row < levels.shape[0] and 0 <= col < levels.shape[1]):
            return _LEAVES, index, 0, 0.0
        level = levels[row, col]
        if level == MARGIN and in_margin == index:
            in_margin, level = in_margin + 1, MAX_GRADED
        if not 0 <= level < MARGIN:
            return _BLOCKED, index, 0, 0.0
        if index == 0:
            continue
        last_row, last_col = cells[index - 1, 0], cells[index - 1, 1]
        squared_length = (row - last_row) ** 2 + (col - last_col) ** 2
        if squared_length == 1:
            straight += cost_of_level[level]
        elif squared_length != 2 or not diagonals:
            return _JUMPS, index, 0, 0.0
        elif 0 <= levels[last_row, col] < MARGIN and 0 <= levels[row, last_col] < MARGIN:
            diagonal += cost_of_level[level]
        else:
            return _CUTS, index, 0, 0.0
    return _NONE, 0, in_margin, straight + math.sqrt(2) * diagonal
