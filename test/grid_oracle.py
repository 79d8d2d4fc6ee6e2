"""Cheapest paths by SciPy's Dijkstra, and random costmaps to try them on."""

import math

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from firewalker import Costmap

STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)]


def cost_to_go(costmap, goal, connectivity, move_costs=None):
    """The cheapest cost from every cell to `goal`."""
    cost = np.pad(costmap.cost.astype(float), 1, constant_values=np.inf)
    index = np.arange(cost.size, dtype=np.int32).reshape(cost.shape)
    rows, cols = np.nonzero(np.isfinite(cost))
    edges = []
    for move, (up, right) in enumerate(STEPS[:connectivity]):
        weight = math.hypot(up, right) * cost[rows + up, cols + right]
        beside = cost[rows + up, cols] + cost[rows, cols + right]
        legal = np.isfinite(weight + beside)
        if move_costs is not None:
            weight = move_costs[rows - 1, cols - 1, move].astype(float)
            legal &= np.isfinite(weight)
        edges.append(
            (weight[legal], index[rows + up, cols + right][legal], index[rows, cols][legal])
        )
    weights, heads, tails = map(np.concatenate, zip(*edges, strict=True))
    backwards = coo_array((weights, (heads, tails)), shape=(cost.size, cost.size)).tocsr()
    costs = dijkstra(backwards, indices=index[goal[0] + 1, goal[1] + 1])
    return costs.reshape(cost.shape)[1:-1, 1:-1]


def random_costmap(rng, shape, blocked, graded, patch=1):
    """Square patches of level 0, a random grade, or each kind of blocked level."""
    coarse = [-(-size // patch) for size in shape]
    levels = np.where(rng.random(coarse) < graded, rng.integers(1, 99, coarse), 0)
    levels = np.where(rng.random(coarse) < blocked, rng.choice([-1, 99, 100], coarse), levels)
    levels = np.kron(levels, np.ones((patch, patch), int))[: shape[0], : shape[1]]
    levels[0, 0] = 0
    return Costmap(levels)


def passable_cells(costmap, rng, count):
    free = np.argwhere(np.isfinite(costmap.cost))
    return [tuple(cell) for cell in rng.choice(free, count).tolist()]


rngs = st.integers(0, 2**32).map(np.random.default_rng)
costmaps = st.builds(
    random_costmap,
    rngs,
    st.tuples(st.integers(1, 70), st.integers(1, 70)),
    st.sampled_from([0.2, 0.0, 0.35]),
    st.sampled_from([0.3, 0.0, 1.0]),
    st.sampled_from([1, 3, 7]),
)
