"""Q-values where moves slip sideways, which the shared sweep alone does not allow for."""

import math

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.kernels import kernel
from firewalker.learning.world import STEPS
from firewalker.planners.sweep import Sweep

MAX_SLIP = 0.5
"""The highest chance of a slip; below 1, every route still ends at the goal."""
_SETTLED = 1e-3  # of the cheapest move


def action_costs(
    costmap: Costmap,
    move_costs: NDArray[np.float32],
    slip: NDArray[np.float32],
    goal: Cell,
    job: Job | None = None,
) -> NDArray[np.float64]:
    """[row, col, move]: the expected cost of a move and of the best way on; inf if not allowed.

    With the chance `abs(slip[row, col, move])` a move ends one step to the left of where it was
    meant to, or to the right where `slip` is negative, unless an obstacle is in the way.
    The sweep gives the costs without slip, and Bellman backups in their order correct them.
    """
    job = job or Job()
    sweep = Sweep(costmap, move_costs.shape[2], move_costs)
    to_go = sweep.cost_to_go(goal, job)
    allowed = sweep.action_costs(np.where(np.isfinite(to_go), 0.0, np.inf))
    order = np.argsort(to_go, axis=None)[1 : np.isfinite(to_go).sum()]
    costs = np.full_like(allowed, np.inf)
    slip = slip.clip(-MAX_SLIP, MAX_SLIP)
    settled = _SETTLED * float(move_costs.min())
    while _back_up(allowed, slip, order, to_go, costs) > settled:
        job.check()
    costs[goal[0], goal[1]] = 0.0
    return costs


@kernel
def _back_up(
    move_costs: NDArray, slip: NDArray, order: NDArray, to_go: NDArray, costs: NDArray
) -> float:
    """Back up each cell in `order` once; returns the largest change."""
    change = 0.0
    for cell in order:
        row = cell // to_go.shape[1]
        col = cell % to_go.shape[1]
        best = math.inf
        for move in range(costs.shape[2]):
            cost = move_costs[row, col, move]
            chance = slip[row, col, move]
            if cost == math.inf:
                continue
            to_row = row + STEPS[move, 0]
            to_col = col + STEPS[move, 1]
            onward = to_go[to_row, to_col]
            aside = move // 4 * 4 + (move + (3 if chance > 0 else 1)) % 4
            if move_costs[to_row, to_col, aside] < math.inf and onward > 0:
                slipped = to_go[to_row + STEPS[aside, 0], to_col + STEPS[aside, 1]]
                onward += abs(chance) * (slipped - onward)
            costs[row, col, move] = cost + onward
            best = min(best, cost + onward)
        change = max(change, abs(best - to_go[row, col]))
        to_go[row, col] = best
    return change
