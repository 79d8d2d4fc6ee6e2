"""The baseline for `terrain_q`: A* on a costmap whose weights are searched on experience."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from firewalker.grid.terrain import slope_and_roughness
from firewalker.learning.terrain.experience import charged_seconds
from firewalker.learning.world import STEPS
from firewalker.planners.terrain_q import TerrainQ

NAMES = ("slope", "slope_power", "roughness", "roughness_power", "both", "litter", "moss")
BOUNDS = ((0, 200), (0.25, 8), (0, 200), (0.25, 8), (0, 200), (0, 20), (0, 20))
RESTARTS = 6


def features(grid):
    """Slope and roughness as shares of their limits, and the cover's class."""
    slope, roughness = slope_and_roughness(grid.layers["elevation"], grid.resolution)
    return np.stack([slope / 25, roughness / 0.02, grid.layers["cover"]])


@dataclass
class Weights:
    """cost = (1 + a·slope^p + b·roughness^q + c·slope·roughness) × (1 + the cover's weight)"""

    values: np.ndarray

    def cost(self, slope, roughness, cover):
        a, p, b, q, c, *by_cover = self.values
        cost = 1 + a * slope**p + b * roughness**q + c * slope * roughness
        return cost * (1 + np.array([0, *by_cover])[cover.astype(int)]) if by_cover else cost

    def named(self):
        return dict(zip(NAMES, self.values.round(3).tolist(), strict=False))


def search_weights(rollouts, ahead=0.0):
    """The weights that best explain the moves' times: without the cover, and with it.

    Each move is put down to the cell `ahead` metres beyond its place.
    """
    seen = []
    for grid, moves in rollouts:
        places = moves["x"] + 1j * moves["y"] + ahead * np.exp(1j * moves["direction"])
        cells = grid.in_cells(np.column_stack([places.real, places.imag])).astype(int)
        seen.append(features(grid)[:, *cells.clip(0, np.array(grid.shape) - 1).T])
    seen = np.hstack(seen).astype(float)
    moves = np.concatenate([rollout.moves for rollout in rollouts])
    seconds, lengths = charged_seconds(moves).astype(float), moves["length"].astype(float)

    def deviance(values):
        """Poisson's, which is least where each cost is in proportion to the mean time."""
        cost = Weights(values).cost(*seen)
        return np.log(cost @ lengths) - seconds @ np.log(cost) / seconds.sum()

    rng = np.random.default_rng(0)
    found = []
    for count in (5, 7):
        starts = rng.uniform(0.5, 3, (RESTARTS, count))
        fits = [minimize(deviance, start, bounds=BOUNDS[:count]) for start in starts]
        found.append(Weights(min(fits, key=lambda fit: fit.fun).x))
    return found


class CostmapPlanner(TerrainQ):
    """The same search, obstacle costs and corner cutting as `terrain_q`, on the costmap's costs."""

    name = "costmap"

    def __init__(self, weights, **options):
        super().__init__(**options)
        self.weights = weights

    def assess(self, costmap, job):
        cost = np.pad(self.weights.cost(*features(costmap)), 1, "edge").astype(np.float32)
        (rows, cols), steps = costmap.shape, STEPS[: self.options.connectivity] + 1
        effort = np.dstack([cost[r : r + rows, c : c + cols] for r, c in steps])
        return effort, np.zeros_like(effort)
