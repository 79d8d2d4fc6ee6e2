"""A grid world whose costs are hidden from the learners, and an oracle that knows them.

The maps are the generated forests, on cells of 0.25 m. A move takes a noisy time, may end in a
fall, and may go one cell downhill in place of ahead.
"""

import numpy as np
from numba import njit

from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import MOVE_STEPS
from firewalker.grid.terrain import slope_and_roughness
from firewalker.learning.terrain.experience import FALL_SECONDS, MOVE, Rollout

CELL = 0.25
GRIP = np.array([1.0, 0.6, 0.3])
TIME_NOISE = 0.2


class HiddenWorld:
    """Tables over [cell, move], with cells counted along the rows."""

    def __init__(self, side, seed):
        self.grid = grid = random_plot(seed, size=(side * CELL,) * 2, resolution=CELL).grid
        self.costmap = Costmap(grid.occupancy, CELL, layers=grid.layers)
        here, free = np.arange(side * side)[:, None], ~self.costmap.blocked
        index = np.pad(np.where(free, here.reshape(side, side), -1), 1, constant_values=-1)
        ahead = np.dstack([index[r : r + side, c : c + side] for r, c in MOVE_STEPS + 1])
        self.ahead = np.where(free[..., None], ahead, -1).reshape(-1, 4)

        height = grid.layers["elevation"].astype(float)
        slope, roughness = (each.ravel()[self.ahead] for each in slope_and_roughness(height, CELL))
        grip = GRIP[grid.layers["cover"].astype(int)].ravel()[self.ahead]
        grade = (height.ravel()[self.ahead] - height.ravel()[here]) / CELL
        rise_to_left = (
            np.dstack(np.gradient(height, CELL)).reshape(-1, 2) @ MOVE_STEPS[[3, 0, 1, 2]].T
        )

        climb = 2 * np.maximum(grade, 0) / grip + 0.5 * np.maximum(-grade, 0)
        self.seconds = 0.8 * (1 + climb + 0.6 * (roughness / 0.01) ** 2)
        self.fall = 0.1 / (1 + np.exp((0.9 - np.tan(np.radians(slope)) / grip) / 0.12))
        self.slip = np.minimum(0.5 * np.abs(rise_to_left) / grip, 0.3)
        self.to_left = np.where(rise_to_left < 0, 1, -1)
        aside = np.take_along_axis(self.ahead, (np.arange(4) - self.to_left) % 4, axis=1)
        self.aside = np.where(aside < 0, here, aside)

    def experience(self, count, rng):
        """The outcomes of random moves."""
        cell, move = pairs = tuple(rng.choice(np.argwhere(self.ahead >= 0), count).T)
        moves, slipped = np.zeros(count, MOVE), rng.random(count) < self.slip[pairs]
        places = np.column_stack(np.divmod(cell, self.grid.shape[1]))
        moves["x"], moves["y"] = self.grid.centres(places).T
        moves["direction"] = np.arctan2(*MOVE_STEPS[move].T)
        moves["length"] = CELL * ~slipped
        moves["slip"] = CELL * slipped * self.to_left[pairs] * (self.aside[pairs] != cell)
        noise = rng.lognormal(-(TIME_NOISE**2) / 2, TIME_NOISE, count)
        moves["seconds"] = self.seconds[pairs] * noise
        moves["fell"] = rng.random(count) < self.fall[pairs]
        return Rollout(self.grid, moves)

    def expected_seconds(self, order, policy=None):
        """The mean over the cells in `order`, of which the first is the goal, for the move
        `policy[cell]` or else for the best.
        """
        ahead = self.ahead
        if policy is not None:
            ahead = np.where(np.arange(4) == policy.reshape(-1, 1), ahead, -1)
        place = np.full(len(ahead) + 1, -1)
        place[order] = np.arange(len(order))
        tables = (
            self.seconds + FALL_SECONDS * self.fall,
            self.slip,
            place[ahead],
            place[self.aside],
        )
        return _iterate_values(*(table[order] for table in tables)).mean()


@njit(cache=True)
def _iterate_values(costs, slip, ahead, aside):
    """Starts high, from which values settle in far fewer passes than from 0."""
    values = np.full(len(costs), 1e6)
    values[0] = 0
    for _ in range(5000):
        change = 0.0
        for cell in range(1, len(values)):
            best = np.inf
            for move in range(4):
                if ahead[cell, move] >= 0:
                    chance = slip[cell, move]
                    onward = values[ahead[cell, move]] * (1 - chance)
                    best = min(
                        best, costs[cell, move] + onward + chance * values[aside[cell, move]]
                    )
            change = max(change, abs(best - values[cell]))
            values[cell] = best
        if change < 1e-3:
            return values
    return values + np.inf  # the policy goes round in circles
