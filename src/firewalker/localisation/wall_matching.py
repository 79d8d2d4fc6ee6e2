"""Fits a scan to the map's walls, by point-to-line distances along each ray."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from firewalker.kernels import allocating
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.scan_features import Points, ScanFeatures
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
MIN_RETURNS = 4
"""Fewer on the walls measure nothing."""
MIN_FACING_SHARE = 0.018
"""A motion is measured if this share of it goes across the walls, and not along them.

Along a corridor, only the noise in the walls' directions gives any.
"""
LEVER = 2.0
"""Metres at which a turn is weighed against a shift."""


class WallFit(NamedTuple):
    """The pose at which a scan best fits the walls, and the count of its returns in each class."""

    pose: Transform
    information: NDArray[np.float64]
    """The inverse covariance of (x, y, yaw) in that pose's own frame; 0 where nothing is known."""
    on_walls: int = 0
    through_walls: int = 0
    """Returns from behind a wall, which should have stopped their rays."""
    map_error: float = 0.0
    """Metres by which the walls seem misdrawn: what the lidar's noise leaves of the residuals."""


class Alignment(NamedTuple):
    """The result of `align`, with an entry for each point in the last two arrays."""

    pose: Transform
    information: NDArray[np.float64]
    residuals: NDArray[np.float64]
    is_paired: NDArray[np.bool_]


def match_walls(seen: ScanFeatures, known: MapFeatures, pose: Transform, std_dev: float) -> WallFit:
    """The fit near `pose`, which is uncertain by `std_dev` metres."""
    if not (known.has_walls and len(seen.wall_points)):
        return WallFit(pose, np.zeros((3, 3)))
    rays = seen.wall_points - seen.origin
    facing = (rays * seen.wall_normals.conj()).real / abs(rays)

    def residuals_at(tried: Transform) -> NDArray[np.float64]:
        overshoots = _overshoots(seen, known, tried, SEARCH_DISTANCE)
        return np.where(facing != 0, overshoots * facing, np.nan)

    found = align(seen.wall_points, seen.wall_normals, residuals_at, pose, std_dev)
    overshoots = _overshoots(seen, known, found.pose, math.inf)
    cosines = np.where(facing != 0, abs(facing), 0.5)
    on_walls = abs(overshoots) * cosines < MATCH_DISTANCE
    through = (overshoots > SEARCH_DISTANCE) & ~on_walls & seen.wall_is_low
    matched = found.is_paired & on_walls
    residual_variance = np.sum(found.residuals[matched] ** 2) / max(matched.sum(), 1)
    map_error = math.sqrt(max(residual_variance - seen.wall_noise**2, 0))
    counts = (int(on_walls.sum()), int(through.sum()))
    return WallFit(found.pose, found.information, *counts, map_error)


def align(
    points: Points,
    normals: Points,
    residuals_at: Callable[[Transform], NDArray[np.float64]],
    pose: Transform,
    std_dev: float,
    iterations: int = ITERATIONS,
    min_share: float = MIN_FACING_SHARE,
) -> Alignment:
    """Gauss–Newton from `pose`, with a robust kernel that starts as wide as `std_dev` metres.

    `residuals_at` gives the metres along its normal from the wall to each point, or NaN.
    """
    across = _jacobian(points, normals)
    along = _jacobian(points, 1j * normals)
    for iteration in range(iterations):
        residuals = residuals_at(pose)
        scale = 2 * MIN_RESIDUAL + 2 * std_dev / 2**iteration
        is_paired = np.isfinite(residuals)
        residuals = np.where(is_paired, residuals, 0)
        weights = is_paired / (1 + (residuals / scale) ** 2) ** 2
        hessian = across.T @ (weights[:, None] * across)
        total = hessian + along.T @ (weights[:, None] * along) + 1e-6 * np.eye(3)
        shares, motions = eigh(hessian, total, check_finite=False)
        shares[shares < min_share] = 0
        gradient = motions.T @ (across.T @ (weights * residuals))
        x, y, turn = -motions @ (gradient / np.where(shares, shares, np.inf))
        pose = pose @ Transform.planar(x, y, turn)
        if math.hypot(x, y, LEVER * turn) < 1e-3:
            break

    paired = max(weights.sum(), 1e-9)
    variance = max(weights @ residuals**2 / paired, MIN_RESIDUAL**2)
    basis = total @ motions
    information = (basis * shares) @ basis.T / variance
    information *= min(INDEPENDENT_RETURNS / paired, 1) * (paired >= MIN_RETURNS)
    return Alignment(pose, information, residuals, is_paired)


def _jacobian(points: Points, directions: Points) -> NDArray[np.float64]:
    """How far each point moves in its direction, for a change of the pose's x, y and yaw."""
    turning = (points.conj() * directions).imag
    return np.column_stack([directions.real, directions.imag, turning])


def _overshoots(seen: ScanFeatures, known: MapFeatures, pose: Transform, before: float) -> NDArray:
    """Metres by which each return lies beyond the first wall on its ray; NaN if there is none.

    Walls count from `before` metres short of the return.
    """
    grid = known.grid
    in_map = pose.moved_points(np.append(seen.wall_points, seen.origin))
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
