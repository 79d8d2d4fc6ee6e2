"""Fits a scan to the map's walls, by point-to-line distances along each ray."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import allocating
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.scan_features import ScanFeatures
from firewalker.transform import Transform

ITERATIONS = 5
MATCH_DISTANCE = 0.1
"""Metres from a wall within which a return lies on it."""
SEARCH_DISTANCE = 0.4
"""Metres along a ray, before and after its return, in which its wall is sought."""
MIN_RESIDUAL = 0.012
"""Metres: the least standard deviation of a return about its wall."""
INDEPENDENT_RETURNS = 100.0
"""Neighbouring returns share an error of deskewing, so a scan counts as this many at most."""
MIN_CONSTRAINT = 2.5
"""Returns that must face a direction for it to be measured; along a corridor, none do."""
LEVER = 2.0
"""Metres at which a turn is weighed against a shift."""


class WallFit(NamedTuple):
    """The pose at which a scan best fits the walls, and the count of its returns in each class."""

    pose: Transform
    information: NDArray[np.float64]
    """The inverse covariance of (x, y, yaw) in that pose's own frame; 0 where nothing is known."""
    on_walls: int
    through_walls: int
    """Returns from behind a wall, which should have stopped their rays."""
    map_error: float = 0.0
    """Metres by which the walls seem misdrawn: what the lidar's noise leaves of the residuals."""


def match_walls(seen: ScanFeatures, known: MapFeatures, pose: Transform, std_dev: float) -> WallFit:
    """Gauss–Newton from `pose`, which is uncertain by `std_dev` metres."""
    if not (known.has_walls and len(seen.wall_points)):
        return WallFit(pose, np.zeros((3, 3)), 0, 0)
    points = seen.wall_points
    normals = seen.wall_normals
    rays = points - seen.origin
    facing = (rays * normals.conj()).real / abs(rays)
    turning = (points.conj() * normals).imag / LEVER
    jacobian = np.column_stack([normals.real, normals.imag, turning])

    for iteration in range(ITERATIONS):
        residuals = _overshoots(seen, known, pose, SEARCH_DISTANCE) * facing
        scale = 2 * MIN_RESIDUAL + 2 * std_dev / 2**iteration
        is_paired = np.isfinite(residuals) & (facing != 0)
        residuals = np.where(is_paired, residuals, 0)
        weights = is_paired / (1 + (residuals / scale) ** 2) ** 2
        strengths, directions = np.linalg.eigh(jacobian.T @ (weights[:, None] * jacobian))
        strengths[strengths < MIN_CONSTRAINT] = 0
        gradient = directions.T @ (jacobian.T @ (weights * residuals))
        x, y, turn = -directions @ (gradient / np.where(strengths, strengths, np.inf))
        pose = pose @ Transform.planar(x, y, turn / LEVER)
        if math.hypot(x, y, turn) < 1e-3:
            break

    paired = max(weights.sum(), 1e-9)
    variance = max(weights @ residuals**2 / paired, MIN_RESIDUAL**2)
    in_metres = directions * [[1], [1], [LEVER]]
    information = (in_metres * strengths) @ in_metres.T / variance
    information *= min(INDEPENDENT_RETURNS / paired, 1)

    overshoots = _overshoots(seen, known, pose, math.inf)
    cosines = np.where(facing != 0, abs(facing), 0.5)
    on_walls = abs(overshoots) * cosines < MATCH_DISTANCE
    through = (overshoots > SEARCH_DISTANCE) & ~on_walls & seen.wall_is_low
    matched = is_paired & on_walls
    residual_variance = np.sum(residuals[matched] ** 2) / max(matched.sum(), 1)
    map_error = math.sqrt(max(residual_variance - seen.wall_noise**2, 0))
    return WallFit(pose, information, int(on_walls.sum()), int(through.sum()), map_error)


def _overshoots(seen: ScanFeatures, known: MapFeatures, pose: Transform, before: float) -> NDArray:
    """Metres by which each return lies beyond the first wall on its ray; NaN if there is none.

    Walls count from `before` metres short of the return.
    """
    grid = known.grid
    in_map = pose.xy + np.append(seen.wall_points, seen.origin) * cmath.rect(1, pose.yaw)
    cells = grid.in_cells(in_map)
    limits = (before / grid.resolution, SEARCH_DISTANCE / grid.resolution)
    return _cast_rays(known.walls, cells[-1], cells[:-1], *limits) * grid.resolution


@allocating
def _cast_rays(
    walls: NDArray, origin: NDArray, ends: NDArray, before: float, after: float
) -> NDArray:
    overshoots = np.empty(len(ends))
    for ray in range(len(ends)):
        up = ends[ray, 0] - origin[0]
        right = ends[ray, 1] - origin[1]
        length = math.hypot(up, right)
        start = max(length - before, 0.0)
        wall = _first_wall(walls, origin, up / length, right / length, start, length + after)
        overshoots[ray] = length - wall
    return overshoots


@allocating
def _first_wall(
    walls: NDArray, origin: NDArray, up: float, right: float, start: float, stop: float
) -> float:
    """The distance in cells at which a ray enters a wall, by the walk of Amanatides and Woo."""
    row = math.floor(origin[0] + start * up)
    col = math.floor(origin[1] + start * right)
    next_row = (row + (up > 0) - origin[0]) / up if up else np.inf
    next_col = (col + (right > 0) - origin[1]) / right if right else np.inf
    distance = start
    while distance < stop:
        if 0 <= row < walls.shape[0] and 0 <= col < walls.shape[1] and walls[row, col]:
            return distance
        if next_row < next_col:
            distance = next_row
            row += 1 if up > 0 else -1
            next_row += 1 / abs(up)
        else:
            distance = next_col
            col += 1 if right > 0 else -1
            next_col += 1 / abs(right)
    return np.nan
