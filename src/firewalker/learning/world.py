"""The world that every learner and the Gymnasium environment act in. Its rules are here alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import MOVE_STEPS, Cell
from firewalker.grid.state_matrix import GOAL, OBSTACLE, ROBOT, state_matrix
from firewalker.kernels import callable_part
from firewalker.learning.settings import Rewards

NO_DOOR = -1
STEPS = np.vstack([MOVE_STEPS, MOVE_STEPS + np.roll(MOVE_STEPS, -1, axis=0)])
"""The change of (row, col) under the paper's four moves, then under the four diagonals."""


class Rules(NamedTuple):
    """A world without chance, as tables over [state, action]."""

    successor: NDArray[np.int32]
    """Where an action leads, or `NO_DOOR` if it cannot be chosen."""
    reward: NDArray[np.float64]
    ends: NDArray[np.bool_]
    """The states that end an episode."""
    visited_reward: float = math.nan
    """NaN where a second visit pays as the first."""
    lost_below: float = -math.inf


@callable_part
def step(
    rules: tuple, visits: NDArray, episode: int, state: int, action: int, total: float
) -> tuple[int, float, bool, bool]:
    """Take an action: (next state, reward, arrived, lost).

    `rules` is `tuple(Rules)`, which numba takes many times faster than a named tuple. `visits`
    holds the latest episode in which each state was left, and `total` is the return so far.
    """
    successor, rewards, ends, visited_reward, lost_below = rules
    visits[state] = episode
    after = successor[state, action]
    reward = rewards[state, action]
    if not math.isnan(visited_reward) and after != state and visits[after] == episode:
        reward = visited_reward
    return after, reward, ends[after], not ends[after] and total + reward < lost_below


def connected(cost: NDArray[np.floating], goal: Cell) -> NDArray[np.bool_]:
    """The cells from which the goal can be reached. Diagonals add none, as they cut no corner."""
    labels = cv2.connectedComponents(np.isfinite(cost).view(np.uint8), connectivity=4)[1]
    return labels == labels[goal]


def paint(matrix: NDArray[np.float32]) -> NDArray[np.uint8]:
    """A state matrix in the paper's colours: robot green, obstacles red and goal blue, on grey."""
    picture = np.full((*matrix.shape, 3), 200, np.uint8)
    for value, rgb in ((ROBOT, (44, 160, 44)), (OBSTACLE, (214, 39, 40)), (GOAL, (31, 90, 200))):
        picture[matrix == value] = rgb
    return picture


def largest_region(costmap: Costmap) -> NDArray[np.intp]:
    """The (row, col) of each cell in the largest set that paths connect; it has at least two."""
    sizes = np.bincount(costmap.regions.ravel(), minlength=2)[1:]
    if sizes.max() < 2:
        raise BadInput("The map has no two free cells side by side; lower robot_radius.")
    return np.argwhere(costmap.regions == 1 + sizes.argmax())


def random_ends(costmap: Costmap, rng: np.random.Generator) -> tuple[Cell, Cell]:
    """A start and a goal: two different cells of the largest open region."""
    start, goal = rng.choice(largest_region(costmap), 2, replace=False).tolist()
    return (start[0], start[1]), (goal[0], goal[1])


def far_corners(costmap: Costmap) -> tuple[Cell, Cell]:
    """The paper's start and goal: the top left and bottom right of the largest open region."""
    cells = largest_region(costmap)
    start, goal = cells[np.argsort(cells[:, 1] - cells[:, 0], kind="stable")[[0, -1]]].tolist()
    return (start[0], start[1]), (goal[0], goal[1])


@dataclass(frozen=True, eq=False)
class GridWorld:
    """A map as states and rules. The states are the cells connected to the goal."""

    cost: NDArray[np.floating]
    goal: Cell
    cells: NDArray[np.intp]
    """(row, col) of each state."""
    states: NDArray[np.int32]
    """The state of each cell, or −1."""
    rules: Rules

    @classmethod
    def build(
        cls, cost: NDArray[np.floating], goal: Cell, rewards: Rewards, connectivity: int = 4
    ) -> "GridWorld":
        """The world of a costmap's `cost`; the goal must be passable."""
        inside = connected(cost, goal)
        cells = np.argwhere(inside)
        own = np.arange(len(cells), dtype=np.int32)
        padded = np.full((cost.shape[0] + 2, cost.shape[1] + 2), -1, np.int32)
        states = padded[1:-1, 1:-1]
        states[inside] = own

        steps = STEPS[:connectivity]
        rows = cells[:, :1] + 1
        cols = cells[:, 1:] + 1
        to_rows = rows + steps[:, 0]
        to_cols = cols + steps[:, 1]
        after = padded[to_rows, to_cols]
        moved = (after >= 0) & (padded[to_rows, cols] >= 0) & (padded[rows, to_cols] >= 0)
        successor = np.where(moved, after, own[:, None])

        ends = own == states[goal]
        reward = rewards.move_reward * np.hypot(*steps.T) * cost[inside][successor]
        # The last move still pays for any cost above 1, or a diagonal into the goal would be free.
        reward[ends[successor]] += rewards.goal_reward - rewards.move_reward
        reward[~moved] = rewards.bump_reward
        visited = math.nan if rewards.visited_reward is None else float(rewards.visited_reward)
        rules = Rules(successor, reward, ends, visited, float(rewards.lost_below * cost.size))
        return cls(cost, goal, cells, states, rules)

    @property
    def cell_numbers(self) -> NDArray[np.intp]:
        """The number of each state's cell, row × columns + column."""
        return np.ravel_multi_index(tuple(self.cells.T), self.cost.shape)

    def matrix(self, state: int, visited: NDArray[np.bool_] | None = None) -> NDArray[np.float32]:
        """The state matrix with the robot at `state`; `visited` is a mask over the states."""
        marks = None if visited is None else visited[self.states] & (self.states >= 0)
        return state_matrix(np.isinf(self.cost), self.cells[state], self.goal, marks)
