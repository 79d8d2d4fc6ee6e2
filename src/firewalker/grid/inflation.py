"""Spreads cost outward from obstacles, by the exact distance to their edges.

From a cell's centre to the square of a cell that is (i, j) away, the squared distance in half
cells is f(i) + f(j), where f(0) = 0 and f(k) = (2|k| − 1)². That is a whole number, and it splits
into one pass along each axis. A distance transform between centres cannot give it: the nearest
centre need not belong to the nearest edge.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.levels import MARGIN, OBSTACLE
from firewalker.kernels import kernel

MAX_REACH = 1000

_NAV2_MAX_COST = 252
_ROUNDING = 1e-6  # a resolution that came through ROS is a float32


def inflate(
    obstacles: NDArray[np.bool_],
    resolution: float,
    robot_radius: float,
    inflation_radius: float,
    cost_scaling_factor: float,
) -> NDArray[np.int8]:
    """The level of each cell of a mask, from 0 to 100. Lengths are in metres.

    All that lies beyond the mask counts as an obstacle. So it may be a window on a map: levels
    are right from `reach` cells inside its border, and up to a border that it shares with the map.
    """
    cells = reach(resolution, robot_radius, inflation_radius, cost_scaling_factor)
    cells = min(cells, math.ceil(math.hypot(*obstacles.shape)))
    if cells == 0:
        return obstacles * np.int8(OBSTACLE)
    if cells > MAX_REACH:
        raise BadInput(
            f"An obstacle would reach {cells:,} cells, more than the limit of {MAX_REACH:,}; "
            "lower robot_radius and inflation_radius, or raise cell_size."
        )
    table = _levels_by_gap(cells, resolution, robot_radius, inflation_radius, cost_scaling_factor)
    levels = np.empty(obstacles.shape, np.int8)
    rows_away = np.empty(obstacles.shape, np.int16)
    _count_rows_to_obstacle(np.ascontiguousarray(obstacles), cells + 1, rows_away)
    squares = np.empty(obstacles.shape[1] + 2 * cells, np.int32)
    _look_up_gaps(rows_away, cells, table, squares, np.empty(obstacles.shape[1], np.int32), levels)
    return levels


def reach(
    resolution: float, robot_radius: float, inflation_radius: float, cost_scaling_factor: float
) -> int:
    """How many cells away an obstacle can change a level."""
    fade = math.log(_NAV2_MAX_COST) / cost_scaling_factor if cost_scaling_factor else math.inf
    graded = min(inflation_radius, robot_radius + fade) * (1 - _ROUNDING)
    return math.floor(max(robot_radius * (1 + _ROUNDING), graded) / resolution + 0.5)


@lru_cache(maxsize=4)
def _levels_by_gap(
    cells: int, resolution: float, robot_radius: float, inflation_radius: float, scaling: float
) -> NDArray[np.int8]:
    """Levels by squared distance in half cells, by Nav2's decay and its scale for the topic."""
    gap = np.sqrt(np.arange((2 * cells + 1) ** 2 + 1)) * resolution / 2
    cost = np.floor(_NAV2_MAX_COST * np.exp(-scaling * np.maximum(gap - robot_radius, 0)))
    table = (1 + 97 * (cost - 1) // (_NAV2_MAX_COST - 1)).astype(np.int8)
    table[gap >= inflation_radius * (1 - _ROUNDING)] = 0
    table[gap <= robot_radius * (1 + _ROUNDING)] = MARGIN
    table[0] = OBSTACLE
    table[-1] = 0
    return table


@kernel
def _count_rows_to_obstacle(obstacles: NDArray, far: int, rows_away: NDArray) -> None:
    rows, cols = obstacles.shape
    for row in range(rows):
        for col in range(cols):
            onward = min(rows_away[row - 1, col] + 1, far) if row else 1
            rows_away[row, col] = 0 if obstacles[row, col] else onward
    for col in range(cols):
        rows_away[rows - 1, col] = min(rows_away[rows - 1, col], 1)
    for row in range(rows - 2, -1, -1):
        here = rows_away[row]
        above = rows_away[row + 1]
        for col in range(cols):
            here[col] = min(here[col], np.int16(above[col] + 1))


@kernel
def _look_up_gaps(
    rows_away: NDArray, cells: int, table: NDArray, squares: NDArray, best: NDArray, levels: NDArray
) -> None:
    rows, cols = rows_away.shape
    for col in range(len(squares)):
        squares[col] = 0
    inner = squares[cells:]
    for row in range(rows):
        for col in range(cols):
            inner[col] = best[col] = max(2 * rows_away[row, col] - 1, 0) ** 2
        for shift in range(1, cells + 1):
            left = squares[cells - shift :]
            right = inner[shift:]
            across = (2 * shift - 1) ** 2
            for col in range(cols):
                best[col] = min(best[col], np.int32(min(left[col], right[col]) + across))
        for col in range(cols):
            levels[row, col] = table[np.uint32(best[col])]
