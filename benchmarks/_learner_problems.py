"""The maps and queries of the learners' benchmark, each with its cheapest cost by SciPy."""

import sys
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

import firewalker as fw
from firewalker.learning.world import largest_region

FIRST_SEED = 1000
"""Of the maps. Those below it are for tuning."""
MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)]
BARE = {"robot_radius": 0, "inflation_radius": 0}
INFLATED = {"robot_radius": 0.25, "inflation_radius": 0.55}
WINDOW = 256


class Problem(NamedTuple):
    costmap: fw.Costmap
    start: tuple[int, int]
    goal: tuple[int, int]
    cheapest: dict[int, float]
    """By connectivity."""


def cost_to_go(costmap, goal, connectivity):
    """[row, col], by Dijkstra's algorithm. A diagonal needs both cells beside it to be free."""
    cost = np.pad(costmap.cost.astype(float), 1, constant_values=np.inf)
    cols = cost.shape[1]
    is_free = np.isfinite(cost).ravel()
    free = np.flatnonzero(is_free)
    edges = []
    for up, right in MOVES[:connectivity]:
        step = up * cols + right
        here = free[is_free[free + up * cols] & is_free[free + right] & is_free[free + step]]
        edges.append((np.hypot(up, right) * cost.flat[here + step], here + step, here))
    weights, *ends = map(np.concatenate, zip(*edges, strict=True))
    backwards = scipy.sparse.csr_matrix((weights, ends), (cost.size, cost.size))
    costs = dijkstra(backwards, indices=(goal[0] + 1) * cols + goal[1] + 1)
    return costs.reshape(cost.shape)[1:-1, 1:-1]


def queries(costmap, rng, goals, starts):
    """Random `goals` in the largest open region, with so many random `starts` for each."""
    region = largest_region(costmap)
    for _ in range(goals):
        goal, *others = map(tuple, rng.choice(region, 1 + starts, replace=False).tolist())
        costs = {moves: cost_to_go(costmap, goal, moves) for moves in (4, 8)}
        for start in others:
            yield Problem(costmap, start, goal, {moves: costs[moves][start] for moves in costs})


@cache
def scattered(size, maps=500, first_seed=FIRST_SEED):
    """One query on each of many maps with 25% obstacles."""
    rng = np.random.default_rng(first_seed)
    problems = []
    for seed in range(first_seed, first_seed + maps):
        costmap = fw.Costmap.from_map(fw.load_map(f"random:{size}:0.25:{seed}"), **BARE)
        problems += queries(costmap, rng, goals=1, starts=1)
    return problems


def maze(rooms, shortcuts, rng):
    """Corridors one cell wide: a random spanning tree, less the share `shortcuts` of its walls."""
    line = scipy.sparse.eye(rooms, k=1)
    doors = scipy.sparse.kronsum(line, line, format="csr")
    doors.eliminate_zeros()
    doors.data = 1 + rng.random(doors.nnz)
    opened = minimum_spanning_tree(doors) + (doors > 2 - shortcuts)
    here, there = opened.nonzero()
    levels = np.full((2 * rooms - 1, 2 * rooms - 1), 100)
    levels[::2, ::2] = 0
    levels[here // rooms + there // rooms, here % rooms + there % rooms] = 0
    return fw.Costmap(levels)


def mazes():
    """Of 63, 127 and 255 cells a side, each with one route and with many."""
    rng = np.random.default_rng(FIRST_SEED)
    costmaps = [maze(rooms, shortcuts, rng) for rooms in (32, 64, 128) for shortcuts in (0, 0.3)]
    return [each for costmap in costmaps for each in queries(costmap, rng, goals=4, starts=5)]


def movingai(folder):
    """Each map whole and bare."""
    rng = np.random.default_rng(FIRST_SEED)
    costmaps = _costmaps(folder.rglob("*.map"), BARE)
    return [each for costmap in costmaps for each in queries(costmap, rng, goals=4, starts=5)]


def inflated(folder):
    """Windows of each ROS map at its own resolution, as coarser cells would lose the grades."""
    rng = np.random.default_rng(FIRST_SEED)
    problems = []
    for costmap in _costmaps(folder.rglob("*.yaml"), INFLATED):
        with suppress(fw.FirewalkerError):  # a map on which the robot fits nowhere
            centres = rng.choice(largest_region(costmap), 4)
            for row, col in np.maximum(centres - WINDOW // 2, 0):
                window = fw.Costmap(costmap.levels[row : row + WINDOW, col : col + WINDOW])
                problems += queries(window, rng, goals=1, starts=5)
    return problems


def _costmaps(files, options):
    for file in sorted(files):
        try:
            yield fw.Costmap.from_map(fw.load_map(file), **options)
        except fw.FirewalkerError as error:
            print(f"Left out: {error}", file=sys.stderr)
