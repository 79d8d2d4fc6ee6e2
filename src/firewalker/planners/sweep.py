"""The whole-table sweep: backups outward from the goal in order of value, a cell at a time.

On a known map without chance that order is Dijkstra's, and A*'s when it is steered at one cell.
Unlike the search over tiles, it takes any cost for each move.
"""

import math
from numbers import Integral

import numpy as np
from numba import intp, uintp
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import COST_OF_LEVEL, MARGIN
from firewalker.job import Job, Progress
from firewalker.kernels import inlined, kernel
from firewalker.learning.world import STEPS
from firewalker.planners.search.buckets import FIRST_NODE, NEXT, empty_buckets, put, take

_CELLS_PER_SLICE = 500_000  # about 20 ms between looks at the job
_BUCKETS_PER_STEP = 16
_TIE = 1e-8  # of a bucket; costs closer than this differ only by rounding
_NOWHERE = (-1, -1)
_LENGTHS = np.hypot(*STEPS.T)
_DIAGONAL_EXTRA = math.sqrt(2) - 1


class Sweep:
    """Cheapest costs on one costmap, whose blocked cells and corners no move may touch.

    `move_costs[row, col, move]` replaces the costmap's costs with that of each move out of a cell:
    a float32 above 0, or inf to forbid it. Moves are numbered as in `STEPS`.
    """

    def __init__(
        self, costmap: Costmap, connectivity: int = 4, move_costs: ArrayLike | None = None
    ) -> None:
        self._levels = costmap.levels
        self._cheapest = 1.0
        typical = 1.0
        self._move_costs = np.empty((0, 0, connectivity), np.float32)
        if move_costs is not None:
            self._move_costs = costs = np.require(move_costs, np.float32, ["C", "W"])
            shape = (*costmap.shape, connectivity)
            if costs.shape != shape or not costs.min() > 0:
                raise BadInput(f"Move costs must be above 0, in an array of the shape {shape}.")
            lowest = float(costs.min()) / _LENGTHS[connectivity - 1]
            self._cheapest = lowest if lowest < math.inf else 1.0
            sample = costs.ravel()[:: costs.size // 1000 | 1]
            typical = float(np.median(np.append(sample[sample < np.inf], self._cheapest)))
        self._width = typical / _BUCKETS_PER_STEP

    def cost_to_go(self, goal: Cell, job: Job | None = None) -> NDArray[np.float64]:
        """The cost of a cheapest path from every cell to `goal`; inf where there is none."""
        to_go = self._spread(goal, _NOWHERE, job or Job())
        to_go[to_go == 0] = np.inf
        return np.subtract(to_go, self._width, out=to_go)

    def action_costs(self, cost_to_go: NDArray[np.float64]) -> NDArray[np.float64]:
        """[row, col, move]: the cost of a move and of the best way on; inf if it is not allowed."""
        costs = np.empty((*self._levels.shape, self._move_costs.shape[2]))
        _add_move_costs(self._levels, self._move_costs, cost_to_go, costs)
        return costs

    def path(self, start: Cell, goal: Cell, job: Job | None = None) -> NDArray[np.int64]:
        """The cells of a cheapest path, or none if there is no path. It fills only what it must."""
        to_go = self._spread(goal, start, job or Job())
        cells = np.empty((min(to_go.size, int(to_go[start] / self._cheapest) + 2), 2), np.int64)
        return cells[: _descend(self._levels, self._move_costs, to_go, *map(int, start), cells)]

    def _spread(self, goal: Cell, start: Cell, job: Job) -> NDArray[np.float64]:
        """Costs to the goal, plus one bucket's width, so that 0 can mean not reached."""
        rows, cols = self._levels.shape
        for row, col in (goal,) if start is _NOWHERE else (goal, start):
            is_cell = isinstance(row + col, Integral) and 0 <= row < rows and 0 <= col < cols
            if not (is_cell and 0 <= self._levels[row, col] < MARGIN):
                raise BadInput(f"({row}, {col}) is not a passable cell; give one as (row, col).")
        to_go = np.zeros((rows, cols))
        links = np.zeros((FIRST_NODE + to_go.size, 2), np.int32)
        heuristic = 0.0 if start is _NOWHERE else self._cheapest
        ends = (*map(int, goal), *map(int, start), heuristic, self._width)
        done = 0
        while not _back_up(self._levels, self._move_costs, to_go, links, *ends, _CELLS_PER_SLICE):
            done += _CELLS_PER_SLICE
            job.report(Progress(min(1.0, done / to_go.size)))
        return to_go


@inlined
def _move_cost(levels: NDArray, move_costs: NDArray, row: int, col: int, move: int) -> float:
    """Inf where the move, or its cell, is not allowed."""
    rows, cols = levels.shape
    to_row = row + STEPS[move, 0]
    to_col = col + STEPS[move, 1]
    if not (0 <= row < rows and 0 <= col < cols and 0 <= to_row < rows and 0 <= to_col < cols):
        return math.inf
    here = levels[uintp(row)]
    there = levels[uintp(to_row)]
    entered = there[uintp(to_col)]
    for level in (entered, here[uintp(col)], here[uintp(to_col)], there[uintp(col)]):
        if not 0 <= level < MARGIN:
            return math.inf
    if len(move_costs):
        return move_costs[uintp(row), uintp(col), move]
    return _LENGTHS[move] * COST_OF_LEVEL[uintp(entered)]


@inlined
def _distance(up: int, right: int, diagonals: bool) -> float:
    up = abs(up)
    right = abs(right)
    longer, shorter = (up, right) if up > right else (right, up)
    return longer + shorter * (_DIAGONAL_EXTRA if diagonals else 1.0)


@kernel
def _back_up(
    levels: NDArray,
    move_costs: NDArray,
    to_go: NDArray,
    links: NDArray,
    goal_row: int,
    goal_col: int,
    start_row: int,
    start_col: int,
    heuristic: float,
    width: float,
    budget: int,
) -> bool:
    """Begin or go on for `budget` cells; returns whether it is done.

    A cell's key is its cost plus `heuristic` times its distance to the start, less the goal's.
    """
    rows, cols = levels.shape
    moves = move_costs.shape[2]
    tie = _TIE * width
    least = width + heuristic * _distance(goal_row - start_row, goal_col - start_col, moves > 4)
    if not to_go[goal_row, goal_col]:
        to_go[goal_row, goal_col] = width
        empty_buckets(links)
        put(links, goal_row * cols + goal_col, intp(0), intp(0), True)
    bucket = intp(links[0, NEXT])  # row 0 is spare, and keeps the bucket between slices
    for _ in range(budget):
        cell, bucket = take(links, bucket)
        best = to_go[start_row, start_col] if heuristic else 0.0
        best = best - least - tie if best else math.inf
        if cell < 0 or bucket * width >= best:
            return True
        row = cell // cols
        col = cell % cols
        here = to_go[uintp(row), uintp(col)]
        key = here + heuristic * _distance(row - start_row, col - start_col, moves > 4) - least
        if key >= best:
            continue
        for move in range(len(STEPS)):
            next_row = row - STEPS[move, 0]
            next_col = col - STEPS[move, 1]
            if move >= moves or not (0 <= next_row < rows and 0 <= next_col < cols):
                continue
            known = to_go[uintp(next_row), uintp(next_col)]
            if 0 < known <= here:
                continue
            total = here + _move_cost(levels, move_costs, next_row, next_col, move)
            if total < (known - tie if known else math.inf):
                to_go[uintp(next_row), uintp(next_col)] = total
                total += heuristic * _distance(
                    next_row - start_row, next_col - start_col, moves > 4
                )
                # A cell that is as promising goes first, so open ground is crossed, not flooded.
                place = int(min((total - least) / width, bucket + FIRST_NODE))
                put(links, next_row * cols + next_col, place, bucket, total - least <= key + tie)
    links[0, NEXT] = bucket
    return False


@kernel
def _descend(
    levels: NDArray, move_costs: NDArray, to_go: NDArray, row: int, col: int, cells: NDArray
) -> int:
    """Follow the costs down to the goal, straight on where it is no costlier; returns the count."""
    moves = move_costs.shape[2]
    heading = 0
    count = 0
    while to_go[row, col] and count < len(cells):
        cells[count, 0] = row
        cells[count, 1] = col
        count += 1
        best = math.inf
        choice = -1
        for turn in range(moves):
            move = (heading + turn) % moves
            cost = _move_cost(levels, move_costs, row, col, move)
            onward = to_go[row + STEPS[move, 0], col + STEPS[move, 1]] if cost < math.inf else 0.0
            if 0 < onward < to_go[row, col] and cost + onward < best * (1 - 1e-12):
                best = cost + onward
                choice = move
        if choice < 0:
            break
        heading = choice
        row = row + STEPS[choice, 0]
        col = col + STEPS[choice, 1]
    return count


@kernel
def _add_move_costs(levels: NDArray, move_costs: NDArray, onward: NDArray, costs: NDArray) -> None:
    for row in range(costs.shape[0]):
        for col in range(costs.shape[1]):
            for move in range(costs.shape[2]):
                cost = _move_cost(levels, move_costs, row, col, move)
                if cost < math.inf:
                    cost += onward[row + STEPS[move, 0], col + STEPS[move, 1]]
                costs[row, col, move] = cost
