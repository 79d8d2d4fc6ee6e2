"""The recurrent layer of `dqn`: V(s) ← max over the moves of r(s, a) + V(s + a), to convergence.

As tensor operations, each step would carry a value one cell, and a maze needs thousands of steps.
This kernel reaches the same fixed point sooner. It updates V in place, scans from each corner in
turn, and skips a cell whose neighbours have not changed. It sees the network's rewards, and never
the map.
"""

import numpy as np
from numpy.typing import NDArray

from firewalker.job import Job
from firewalker.kernels import kernel
from firewalker.learning.world import STEPS


def propagate(
    rewards: NDArray[np.float32],
    goals: NDArray[np.bool_],
    goal_value: float,
    lowest: float,
    job: Job,
) -> NDArray[np.float64]:
    """V[map, 1 + row, 1 + col], with a border, starting from `lowest` everywhere but at the goals.

    `rewards[map, row, col, move]` are below 0, and `goals[map, row, col]` is a mask.
    """
    maps, rows, cols = goals.shape
    values = np.full((maps, rows + 2, cols + 2), lowest)
    values[:, 1:-1, 1:-1][goals] = goal_value
    is_stale = np.ones(values.shape, bool)
    corner = 0
    while _scan(rewards, values, is_stale, corner % 4):
        corner += 1
        job.check()
    return values


@kernel
def _scan(rewards: NDArray, values: NDArray, is_stale: NDArray, corner: int) -> bool:
    """One pass over every map; returns whether any value rose."""
    maps, rows, cols, moves = rewards.shape
    has_risen = False
    for index in range(maps):
        for i in range(1, rows + 1):
            row = i if corner % 2 else rows + 1 - i
            for j in range(1, cols + 1):
                col = j if corner // 2 else cols + 1 - j
                if not is_stale[index, row, col]:
                    continue
                is_stale[index, row, col] = False
                best = values[index, row, col]
                for move in range(moves):
                    onward = values[index, row + STEPS[move, 0], col + STEPS[move, 1]]
                    best = max(best, rewards[index, row - 1, col - 1, move] + onward)
                if best > values[index, row, col]:
                    values[index, row, col] = best
                    has_risen = True
                    for move in range(moves):
                        is_stale[index, row + STEPS[move, 0], col + STEPS[move, 1]] = True
    return has_risen
