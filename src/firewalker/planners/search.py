"""The point-to-point search that the exact planners share."""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import NoPath
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.planners.base import NO_PATH


def cheapest_path(
    costmap: Costmap, start: Cell, goal: Cell, connectivity: int, job: Job
) -> NDArray[np.int64]:
    """Every cell of a cheapest path."""
    cost = np.pad(costmap.cost.astype(float), (0, 1), constant_values=np.inf)
    steps = [(0, -1), (1, 0), (0, 1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)][:connectivity]
    queue, parents = [(0.0, 0, 0.0, start, start)], {}
    while queue:
        _, turns, spent, cell, parent = heapq.heappop(queue)
        if cell in parents:
            continue
        parents[cell] = parent
        if cell == goal:
            cells = [goal]
            while cells[-1] != start:
                cells.append(parents[cells[-1]])
            return np.array(cells[::-1])
        job.check()
        for up, right in steps:
            row, col = cell[0] + up, cell[1] + right
            if max(cost[row, col], cost[cell[0], col], cost[row, cell[1]]) < math.inf:
                total = spent + math.hypot(up, right) * cost[row, col]
                turn = (cell[0] - parent[0], cell[1] - parent[1]) != (up, right)
                bound = total + math.dist((row, col), goal)
                heapq.heappush(queue, (bound, turns + turn, total, (row, col), cell))
    raise NoPath(NO_PATH)
