"""The paper's picture of the world: one float a cell, for five states.

The paper gives no values. Empty is 0 here, so that the matrix is sparse and an empty cell adds
nothing to a network's first layer.
"""

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import Cell

OBSTACLE = -1.0
VISITED = -0.25
EMPTY = 0.0
GOAL = 0.5
ROBOT = 1.0


def state_matrix(
    blocked: NDArray[np.bool_],
    robot: Cell | None = None,
    goal: Cell | None = None,
    visited: NDArray[np.bool_] | None = None,
) -> NDArray[np.float32]:
    """`blocked` and `visited` are masks. The robot hides the goal, and the goal hides the rest."""
    matrix = np.full(blocked.shape, EMPTY, np.float32)
    if visited is not None:
        matrix[visited] = VISITED
    matrix[blocked] = OBSTACLE
    if goal is not None:
        matrix[goal[0], goal[1]] = GOAL
    if robot is not None:
        matrix[robot[0], robot[1]] = ROBOT
    return matrix
