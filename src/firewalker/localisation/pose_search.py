"""Global localisation: finds the poses at which a scan fits the map, with no first guess."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import allocating
from firewalker.localisation.ground_matching import MAX_BODY_OFFSET, tolerance
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.scan_fit import ScanFit, fit_scan
from firewalker.transform import Transform, wrapped

STEP = 0.2
"""Metres between the positions that are tried."""
YAW_STEP = math.radians(4)
MAX_POINTS = 40
"""Of the scan's, which are tried at each pose."""
MAX_MISS = 0.3
"""Metres from an obstacle beyond which a point counts as no worse, since the map may lack it."""
REFINED = 400
"""The best poses of the first pass, which are then refined."""
EXAMINED = 40
"""The best of those, which are then matched in full."""
MIN_HILLSIDE_SHARE = 0.08
"""The share of the rays that must meet wide surfaces, for the ground to rule out poses."""
HILLSIDE_POINTS = 10
LOG_HEIGHT = 0.1
"""Metres above the ground at which such a ray may meet a log instead."""
SAME_POSITION = 0.35
"""Metres within which two poses are the same one."""
SAME_YAW = 0.15
"""Radians, likewise."""


class Candidate(NamedTuple):
    """A pose of the robot, and how the scan fits there."""

    pose: Transform
    fit: ScanFit


class Window(NamedTuple):
    """The poses within so many metres and radians of one."""

    centre: Transform
    reach: float
    turn: float

    def holds(self, pose: Transform) -> bool:
        """Whether the pose is among them."""
        is_near = abs(pose.xy - self.centre.xy) <= self.reach
        return is_near and abs(wrapped(pose.yaw - self.centre.yaw)) <= self.turn


def search(seen: ScanFeatures, known: MapFeatures, window: Window | None = None) -> list[Candidate]:
    """Distinct poses on the whole map, or in `window`, with the best fit first."""
    points = _search_points(seen, known)
    if known.is_empty or not len(points):
        return []
    field, distances = known.distance_field
    # The kernels work in the field's cells, where a point is col + i·row.
    points = points / field.resolution
    in_cells = distances / np.float32(field.resolution)
    places, yaws = _poses_to_try(known, window)
    slack = (STEP / 2 + abs(points) * field.resolution * YAW_STEP / 3) / field.resolution
    max_miss = MAX_MISS / field.resolution
    allowed = _on_the_hillside(seen, known, places, yaws)
    costs, best_yaws = _best_yaws(in_cells, places, yaws, allowed, points, slack, max_miss)

    chosen = np.argsort(costs)[: min(REFINED, np.isfinite(costs).sum())]
    places = places[chosen]
    best_yaws = best_yaws[chosen]
    costs = _refine(in_cells, places, best_yaws, points, STEP / field.resolution, max_miss)
    positions = field.centres(np.column_stack([places.imag, places.real]) - 0.5)

    poses: list[Transform] = []
    for index in np.argsort(costs):
        x, y = positions[index].tolist()
        pose = Transform.planar(x, y, best_yaws[index] + field.origin[2])
        if len(poses) < EXAMINED and not any(is_same(pose, other) for other in poses):
            poses.append(pose)
    candidates = [examine(seen, known, pose) for pose in poses]
    return sorted(candidates, key=lambda each: -each.fit.score)


def examine(seen: ScanFeatures, known: MapFeatures, rough: Transform) -> Candidate:
    """The best pose within about a decimetre of `rough`, judged with narrow gates."""
    pose = rough
    for std_dev in (0.08, 0.035):
        fit = fit_scan(seen, known, pose, std_dev, std_dev / 4)
        trunks = fit.trunks
        pose = fit.walls.pose
        if len(trunks.landmarks) >= 2 and fit.support < 2 * len(trunks.landmarks):
            weights = 1 / (trunks.range_std_devs**2 + trunks.cross_std_devs**2)
            pose = _align(trunks.centres, known.trunks[trunks.landmarks], weights)
    return Candidate(pose, fit_scan(seen, known, pose, 0.015, 0.004, with_ground=True))


def is_same(one: Transform, other: Transform) -> bool:
    """Whether two poses are near enough to be one hypothesis."""
    return Window(one, SAME_POSITION, SAME_YAW).holds(other)


def _align(seen: Points, mapped: Points, weights: NDArray) -> Transform:
    """The pose that brings points onto their pairs, by weighted least squares."""
    seen_mean = np.average(seen, weights=weights)
    mapped_mean = np.average(mapped, weights=weights)
    yaw = cmath.phase(np.sum(weights * (mapped - mapped_mean) * (seen - seen_mean).conj()))
    position = complex(mapped_mean - seen_mean * cmath.rect(1, yaw))
    return Transform.planar(position.real, position.imag, yaw)


def _search_points(seen: ScanFeatures, known: MapFeatures) -> Points:
    """One point for each trunk and, in a building, the walls' returns spread evenly along them."""
    surest_first = np.argsort(-seen.trunk_rays, kind="stable")
    trunks = seen.trunk_faces[surest_first][: MAX_POINTS // 2]
    if known.is_wood or not len(seen.wall_points):
        return trunks
    points = seen.wall_points
    along = np.cumsum(np.minimum(abs(np.diff(points, prepend=points[0])), 0.3))
    even = np.searchsorted(along, np.linspace(0, along[-1], MAX_POINTS - len(trunks)))
    # Shuffled, a few points already tell a wrong pose.
    return np.random.default_rng(0).permutation(np.append(trunks, points[np.unique(even)]))


def _poses_to_try(known: MapFeatures, window: Window | None) -> tuple[Points, NDArray]:
    """Free positions, as col + i·row in the distance field, and yaws from its x axis."""
    field, _ = known.distance_field
    stride = max(round(STEP / field.resolution), 1)
    cells = np.argwhere(field.occupancy[::stride, ::stride]) * stride + 0.5
    places = cells[:, 1] + 1j * cells[:, 0]
    if window is None:
        return places, np.arange(-math.pi, math.pi, YAW_STEP)
    row, col = field.in_cells(window.centre.xy)
    places = places[abs(places - complex(col, row)) * field.resolution <= window.reach]
    turns = np.arange(-window.turn, window.turn + YAW_STEP, YAW_STEP)
    return places, window.centre.yaw - field.origin[2] + turns


def _on_the_hillside(
    seen: ScanFeatures, known: MapFeatures, places: Points, yaws: NDArray
) -> NDArray[np.bool_]:
    """[place, yaw]: whether the scan's wide surfaces could be the map's ground there."""
    wide = np.flatnonzero(seen.is_wide)
    has_heights = known.is_wood and "elevation" in known.grid.layers
    if not has_heights or len(wide) < len(seen.rays) * MIN_HILLSIDE_SHARE:
        return np.ones((len(places), len(yaws)), bool)
    field, _ = known.distance_field
    rays = wide[np.linspace(0, len(wide) - 1, HILLSIDE_POINTS).astype(int)]
    points = seen.rays[rays]
    slack = MAX_BODY_OFFSET + tolerance(points)
    turned = np.outer(np.exp(1j * yaws), points / field.resolution)
    return _fit_heights(field.layers["elevation"], places, turned, seen.heights[rays], slack)


@allocating
def _fit_heights(
    elevation: NDArray, places: NDArray, turned: NDArray, heights: NDArray, slack: NDArray
) -> NDArray:
    """A return may lie above the ground, on a log, but hardly below it."""
    rows, cols = elevation.shape
    fits = np.zeros((len(places), len(turned)), np.bool_)
    for index in range(len(places)):
        here = elevation[int(places[index].imag), int(places[index].real)]
        for yaw in range(len(turned)):
            misses = 0
            for point in range(len(heights)):
                end = places[index] + turned[yaw, point]
                if 0 <= end.imag < rows and 0 <= end.real < cols:
                    clearance = here + heights[point] - elevation[int(end.imag), int(end.real)]
                    misses += not -slack[point] < clearance < slack[point] + LOG_HEIGHT
            fits[index, yaw] = misses <= 1
    return fits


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
