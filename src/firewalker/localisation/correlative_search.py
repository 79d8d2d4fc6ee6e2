"""Tries a scan's points at many poses, against a field of the distances to obstacles."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import Grid
from firewalker.kernels import allocating
from firewalker.localisation.scan_features import Points
from firewalker.transform import Transform, wrapped

STEP = 0.2
"""Metres between the positions that are tried."""
YAW_STEP = math.radians(4)
MAX_MISS = 0.3
"""Metres from an obstacle beyond which a point counts as no worse, since the map may lack it."""
REFINED_PER_POSE = 10
"""The best poses of the first pass that are refined, for each one that is wanted."""
SAME_POSITION = 0.35
"""Metres within which two poses are the same one."""
SAME_YAW = 0.15
"""Radians, likewise."""


class Window(NamedTuple):
    """The poses within so many metres and radians of one."""

    centre: Transform
    reach: float
    turn: float

    def holds(self, pose: Transform) -> bool:
        """Whether the pose is among them."""
        is_near = abs(pose.xy - self.centre.xy) <= self.reach
        return is_near and abs(wrapped(pose.yaw - self.centre.yaw)) <= self.turn


def is_same(one: Transform, other: Transform) -> bool:
    """Whether two poses are near enough to be one hypothesis."""
    return Window(one, SAME_POSITION, SAME_YAW).holds(other)


def rough_poses(
    field: Grid,
    distances: NDArray[np.float32],
    points: Points,
    places: Points,
    yaws: NDArray[np.float64],
    wanted: int,
    allowed: NDArray[np.bool_] | None = None,
) -> list[Transform]:
    """Up to `wanted` distinct poses at which the points lie nearest to obstacles, the best first.

    `places` are col + i·row in the field, and `yaws` count from its x axis. `allowed` tells for
    each [place, yaw] whether to try it. `points` and `distances` are in metres.
    """
    if allowed is None:
        allowed = np.ones((len(places), len(yaws)), bool)
    slack = (STEP / 2 + abs(points) * YAW_STEP / 3) / field.resolution
    points = points / field.resolution
    in_cells = distances / np.float32(field.resolution)
    max_miss = MAX_MISS / field.resolution
    costs, best_yaws = _best_yaws(in_cells, places, yaws, allowed, points, slack, max_miss)

    chosen = np.argsort(costs)[: min(REFINED_PER_POSE * wanted, np.isfinite(costs).sum())]
    places = places[chosen]
    best_yaws = best_yaws[chosen]
    costs = _refine(in_cells, places, best_yaws, points, STEP / field.resolution, max_miss)
    positions = field.centres(np.column_stack([places.imag, places.real]) - 0.5)

    poses: list[Transform] = []
    for index in np.argsort(costs):
        x, y = positions[index].tolist()
        pose = Transform.planar(x, y, best_yaws[index] + field.origin[2])
        if len(poses) < wanted and not any(is_same(pose, other) for other in poses):
            poses.append(pose)
    return poses


@allocating
def _best_yaws(
    distances: NDArray,
    places: NDArray,
    yaws: NDArray,
    allowed: NDArray,
    points: NDArray,
    slack: NDArray,
    most: float,
) -> tuple[NDArray, NDArray]:
    """Each place's least sum of distances beyond `slack`, and the yaw that gives it.

    A pose is dropped as soon as it is clearly worse than the best so far, which most are at once.
    """
    rows, cols = distances.shape
    turned = np.outer(np.exp(1j * yaws), points)
    costs = np.full(len(places), np.inf)
    best_yaws = np.zeros(len(places))
    least = most * len(points)
    allowance = most * max(1.5, len(points) / 8)
    for index in range(len(places)):
        for yaw in range(len(yaws)):
            if not allowed[index, yaw]:
                continue
            bound = min(costs[index], least + allowance)
            cost = 0.0
            for point in range(len(points)):
                end = places[index] + turned[yaw, point]
                miss = most
                if 0 <= end.imag < rows and 0 <= end.real < cols:
                    miss = min(distances[int(end.imag), int(end.real)] - slack[point], most)
                cost += max(miss, 0.0)
                if cost >= bound:
                    break
            if cost < bound:
                costs[index] = cost
                best_yaws[index] = yaws[yaw]
                least = min(least, cost)
    return costs, best_yaws


@allocating
def _refine(
    distances: NDArray, places: NDArray, yaws: NDArray, points: NDArray, step: float, most: float
) -> NDArray:
    """Move each place and yaw downhill by pattern search with halving steps; gives the costs."""
    costs = np.empty(len(places))
    for index in range(len(places)):
        costs[index] = _cost(distances, places[index], yaws[index], points, most)
        for share in (0.5, 0.5, 0.25, 0.25, 0.125):
            place = places[index]
            yaw = yaws[index]
            for move in range(27):
                moved = place + share * step * complex(move % 3 - 1, move // 3 % 3 - 1)
                turned = yaw + share * YAW_STEP * (move // 9 - 1)
                cost = _cost(distances, moved, turned, points, most)
                if cost < costs[index]:
                    costs[index] = cost
                    places[index] = moved
                    yaws[index] = turned
    return costs


@allocating
def _cost(distances: NDArray, place: complex, yaw: float, points: NDArray, most: float) -> float:
    """The sum of the points' distances, each interpolated and held below `most`."""
    rows, cols = distances.shape
    turn = cmath.rect(1.0, yaw)
    cost = 0.0
    for point in points:
        end = place + turn * point - (0.5 + 0.5j)
        if not (-1 <= end.imag < rows and -1 <= end.real < cols) or rows < 2 or cols < 2:
            cost += most
            continue
        row = min(max(int(end.imag), 0), rows - 2)
        col = min(max(int(end.real), 0), cols - 2)
        up = min(max(end.imag - row, 0.0), 1.0)
        right = min(max(end.real - col, 0.0), 1.0)
        lower = (1 - right) * distances[row, col] + right * distances[row, col + 1]
        upper = (1 - right) * distances[row + 1, col] + right * distances[row + 1, col + 1]
        cost += min((1 - up) * lower + up * upper, most)
    return cost
