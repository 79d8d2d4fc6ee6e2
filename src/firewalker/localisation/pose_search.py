"""Global localisation: finds the poses at which a scan fits the map, with no first guess."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import allocating
from firewalker.localisation.correlative_search import STEP, YAW_STEP, Window, rough_poses
from firewalker.localisation.ground_matching import MAX_BODY_OFFSET, tolerance
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.scan_fit import ScanFit, fit_scan
from firewalker.transform import Transform

MAX_POINTS = 40
"""Of the scan's, which are tried at each pose."""
EXAMINED = 40
"""The best poses, which are then matched in full."""
MIN_HILLSIDE_SHARE = 0.08
"""The share of the rays that must meet wide surfaces, for the ground to rule out poses."""
HILLSIDE_POINTS = 10
LOG_HEIGHT = 0.1
"""Metres above the ground at which such a ray may meet a log instead."""


class Candidate(NamedTuple):
    """A pose of the robot, and how the scan fits there."""

    pose: Transform
    fit: ScanFit


def search(seen: ScanFeatures, known: MapFeatures, window: Window | None = None) -> list[Candidate]:
    """Distinct poses on the whole map, or in `window`, with the best fit first."""
    points = _search_points(seen, known)
    if known.is_empty or not len(points):
        return []
    field, distances = known.distance_field
    places, yaws = _poses_to_try(known, window)
    allowed = _on_the_hillside(seen, known, places, yaws)
    poses = rough_poses(field, distances, points, places, yaws, EXAMINED, allowed)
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
