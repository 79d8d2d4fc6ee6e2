"""Finds the frontiers of a map: unseen ground beside ground that the robot can reach."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import UNKNOWN, GridMap
from firewalker.grid.levels import MARGIN, OBSTACLE
from firewalker.transform import Transform

RESOLUTION = 0.15
"""Metres between the places that are examined."""
CLEAR_OF_OBSTACLES = 0.2
"""Metres. Unseen ground that is nearer to an obstacle is mostly its inside or its shadow."""
MAX_VIEW_DISTANCE = 0.7
"""Metres from which a frontier must be reachable, to count."""
PASSED_OVER = 0.5
"""Metres around a frontier that could not be seen, within which none is tried again."""
MAX_LEVEL = 85
"""The highest cost of a place to stand, which leaves room for the map to change."""
TURN_COST = 0.9
"""Metres of walking that are as bad as a radian of turning."""
OPEN_COST = 4.0
"""Metres added for a frontier of wide unknown ground. Small gaps come first, to save a way back."""
OPEN_WINDOW = 2.7
"""Metres: the side of the square in which that is judged."""
FIRST_REACH = 6.0
"""Metres around the robot that are searched first, so that a large map costs no more."""


class Frontier(NamedTuple):
    """Points are x + iy on the map."""

    unseen: complex
    viewpoint: complex
    """The nearest place that the robot can stand."""
    heading: float
    """The way to face there, in radians."""


def next_frontier(
    grid: GridMap,
    costmap: Costmap,
    pose: Transform,
    area: NDArray[np.complex128],
    passed_over: Sequence[complex],
) -> Frontier | None:
    """The one to go to next within `area`, a polygon; None if there is none left."""
    reach = FIRST_REACH
    while True:
        window = _window(area, pose.xy, reach)
        frontier = _best_in(window, grid, costmap, pose, area, passed_over)
        if frontier or reach > abs(area - pose.xy).max():
            return frontier
        reach *= 3


def is_unseen(grid: GridMap, point: complex) -> bool:
    """Whether the map has nothing at a point."""
    return bool(_sample(grid, grid.occupancy, np.array([point]))[0] == UNKNOWN)


def area_mask(grid: GridMap, area: NDArray[np.complex128]) -> NDArray[np.bool_]:
    """The cells whose centres lie in a polygon."""
    corners = np.rint(16 * (grid.in_cells(area) - 0.5)[:, ::-1]).astype(np.int32)
    return cv2.fillPoly(np.zeros(grid.shape, np.uint8), [corners], 1, shift=4).view(bool)


def _window(area: NDArray[np.complex128], centre: complex, reach: float) -> GridMap:
    """An empty grid over the robot and the area within `reach`, on a lattice that never moves."""
    corners = np.column_stack([area.real, area.imag])
    here = np.array([centre.real, centre.imag])
    low = np.minimum(np.maximum(corners.min(axis=0), here - reach), here)
    high = np.maximum(np.minimum(corners.max(axis=0), here + reach), here)
    x, y = (RESOLUTION * (low // RESOLUTION - 2)).tolist()
    cols, rows = ((high - (x, y)) // RESOLUTION + 3).astype(int).tolist()
    return GridMap(np.zeros((rows, cols), np.int8), RESOLUTION, (x, y, 0.0))


def _best_in(
    window: GridMap,
    grid: GridMap,
    costmap: Costmap,
    pose: Transform,
    area: NDArray[np.complex128],
    passed_over: Sequence[complex],
) -> Frontier | None:
    points = window.centres(np.moveaxis(np.indices(window.shape), 0, -1)) @ (1, 1j)
    in_area = area_mask(window, area)
    is_unknown = _sample(grid, grid.occupancy, points) == UNKNOWN
    levels = _sample(costmap, costmap.levels, points)
    # A gap that the robot just fits through may lie between two of the points.
    beside = [
        _sample(costmap, costmap.levels, points + RESOLUTION / 3 * 1j**turn) for turn in range(4)
    ]
    lowest = np.min(np.array([levels, *beside]).view(np.uint8), axis=0)
    is_passable = ~is_unknown & (lowest < MARGIN)
    metres = _walking_distances(is_passable, abs(points - pose.xy))
    can_stand = np.isfinite(metres) & (levels.view(np.uint8) <= MAX_LEVEL) & in_area
    if not can_stand.any():
        return None

    is_free = ~is_unknown & (levels < OBSTACLE)
    borders_free = cv2.dilate(is_free.view(np.uint8), None).view(bool)
    gaps, nearest = distance_transform_edt(~can_stand, RESOLUTION, return_indices=True)
    cells = np.nonzero(is_unknown & in_area & borders_free & (gaps < MAX_VIEW_DISTANCE))
    unseen = points[cells]
    stands = tuple(nearest[:, *cells])
    viewpoints = points[stands]

    size = round(OPEN_WINDOW / RESOLUTION)
    openness = cv2.blur((is_unknown & in_area).astype(np.float32), (size, size), borderType=0)
    turns = abs(np.angle((unseen - pose.xy) * cmath.rect(1, -pose.yaw)))
    costs = metres[stands] + TURN_COST * turns + OPEN_COST * openness[cells]
    for index in np.argsort(costs).tolist():
        point = complex(unseen[index])
        is_new = all(abs(point - each) > PASSED_OVER for each in passed_over)
        if is_new and costmap.clearance(point.real, point.imag, 1.0) > CLEAR_OF_OBSTACLES:
            viewpoint = complex(viewpoints[index])
            return Frontier(point, viewpoint, cmath.phase(point - viewpoint))
    return None


def _sample(grid: GridMap | Costmap, values: NDArray[np.int8], points: NDArray) -> NDArray[np.int8]:
    inside = grid.holds(grid.cells_under(points))
    return np.where(inside, values.flat[grid.flat_cells(points)], np.int8(UNKNOWN))


def _walking_distances(is_passable: NDArray[np.bool_], from_robot: NDArray) -> NDArray[np.float64]:
    """Metres from the robot to each cell; inf where there is no way."""
    numbers = np.arange(is_passable.size).reshape(is_passable.shape)
    rows, cols = is_passable.shape
    sources = []
    targets = []
    lengths = []
    for up, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        here = np.s_[: rows - 1, 1 : cols - 1]
        there = np.s_[up : rows - 1 + up, 1 + right : cols - 1 + right]
        is_joined = is_passable[here] & is_passable[there]
        sources.append(numbers[here][is_joined])
        targets.append(numbers[there][is_joined])
        lengths.append(np.full(is_joined.sum(), RESOLUTION * math.hypot(up, right)))
    edges = (np.concatenate(sources), np.concatenate(targets))
    graph = csr_array((np.concatenate(lengths), edges), (numbers.size, numbers.size))
    # The robot may stand within an obstacle's margin.
    start = np.where(is_passable, from_robot, np.inf).argmin()
    metres = dijkstra(graph, directed=False, indices=start).reshape(is_passable.shape)
    return np.where(is_passable, metres, np.inf)
