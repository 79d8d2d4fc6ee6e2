"""Matches a scan's walls to those of earlier scans, by point-to-line distances."""

import cmath
from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from firewalker.grid.geometry import GridMap
from firewalker.localisation.correlative_search import STEP, YAW_STEP, Window, is_same, rough_poses
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.wall_matching import MIN_FACING_SHARE, align
from firewalker.transform import Transform

MIN_WALL_POINTS = 12
"""Returns from flat surfaces that a scan needs, for its walls to be used."""
MIN_HEIGHT = 0.1
"""Metres above the floor below which a return may be from the floor."""
SPACING = 0.05
"""Metres between the returns that are kept."""
NEIGHBOURS = 4
"""Earlier returns whose mean stands for the wall beside a new one."""
PAIRING_DISTANCE = 0.4
"""Metres."""
SAME_DIRECTION = 0.8
"""The least cosine between the normals of a pair, so that a wall's two sides stay apart."""
ON_WALL = 0.05
"""Metres within which a return agrees with the earlier ones."""
FULL_RANK = 100.0
"""The least information in any direction that counts as some."""
STRAYING_COST = 0.02
"""Of the agreement, for each squared standard deviation."""
FIT_COVARIANCE = np.diag(np.square([0.05, 0.05, 0.02]))
"""Of a fit's own pose, in metres and radians."""
CAUTIOUS_SHARE = 0.1
ITERATIONS = 8
SEARCH_POINTS = 50
SEARCH_RESOLUTION = 0.1
"""Metres."""
SEARCH_RANGE = 15.0
"""Metres beyond which a return is left out of a search, to keep its grid small."""
EXAMINED = 4
"""The best poses of a search, which are then aligned."""


class WallScan(NamedTuple):
    """A scan's returns from above the floor, as x + iy in the robot's level frame."""

    points: Points
    normals: Points
    """0 where the surface is not flat, or is too far away to tell."""

    @classmethod
    def of(cls, seen: ScanFeatures) -> Self | None:
        """None for a scan with too few on flat surfaces."""
        rays = seen.wall_rays
        is_wall = seen.heights[rays] > MIN_HEIGHT
        normals = np.where(seen.is_wide[rays], seen.wall_normals, 0)[is_wall]
        if np.count_nonzero(normals) < MIN_WALL_POINTS:
            return None
        points = seen.wall_points[is_wall]
        # Near walls get more rays, but tell no more.
        along = np.cumsum(abs(np.diff(points, prepend=points[0])))
        _, evenly = np.unique(along // SPACING, return_index=True)
        return cls(points[evenly], normals[evenly])


class WallMatch(NamedTuple):
    """Where a scan fits a `Submap`."""

    pose: Transform
    information: NDArray[np.float64]
    """The inverse covariance of (x, y, yaw) in that pose's own frame; 0 where nothing is known."""
    agreement: float
    """The share of the scan's wall points that lie on the submap's walls."""

    @property
    def is_complete(self) -> bool:
        """Whether it pins down the pose in every direction, as corners do and corridors do not."""
        return bool(np.linalg.eigvalsh(self.information)[0] > FULL_RANK)

    def merit(self, expected: Transform, covariance: NDArray[np.float64]) -> float:
        """The agreement, less a share for straying from a pose that has this covariance.

        By agreement alone a robot in a corridor would never move, since that overlaps best.
        """
        offset = expected.inverse() @ self.pose
        error = np.array([*offset.position[:2], offset.yaw])
        squared = error @ np.linalg.solve(covariance + FIT_COVARIANCE, error)
        return self.agreement - STRAYING_COST * float(squared)


class Submap:
    """The walls of a few scans, each placed by its pose in one frame."""

    def __init__(self, scans: Iterable[tuple[Transform, WallScan]]) -> None:
        scans = list(scans)
        self._points = np.concatenate([pose.moved_points(scan.points) for pose, scan in scans])
        normals = [scan.normals * cmath.rect(1, pose.yaw) for pose, scan in scans]
        self._normals = np.concatenate(normals)
        self._tree = cKDTree(_as_pairs(self._points))

    def match(
        self, scan: WallScan, guess: Transform, std_dev: float, is_cautious: bool = False
    ) -> WallMatch:
        """The best fit near a `guess` that is uncertain by `std_dev` metres.

        If it `is_cautious`, the few returns from a corridor's end do not move it along that.
        """

        def residuals_at(pose: Transform) -> NDArray[np.float64]:
            return self._residuals(scan, pose)

        min_share = CAUTIOUS_SHARE if is_cautious else MIN_FACING_SHARE
        found = align(*scan, residuals_at, guess, std_dev, ITERATIONS, min_share)
        distances, _ = self._tree.query(_as_pairs(found.pose.moved_points(scan.points)))
        is_on_wall = found.is_paired & (abs(found.residuals) < ON_WALL)
        agreement = np.mean(np.where(scan.normals != 0, is_on_wall, distances < 2 * ON_WALL))
        return WallMatch(found.pose, found.information, float(agreement))

    def search(self, scan: WallScan, window: Window) -> list[WallMatch]:
        """Distinct fits anywhere in `window`, with the best first."""
        near = scan.points[abs(scan.points) < SEARCH_RANGE]
        if not len(near):
            return []
        field, distances = self._distance_field(window, float(abs(near).max()))
        offsets = np.arange(-window.reach, window.reach + STEP, STEP)
        places = window.centre.xy + (offsets[:, None] + 1j * offsets).ravel()
        turns = np.arange(-window.turn, window.turn + YAW_STEP, YAW_STEP)
        points = np.random.default_rng(0).permutation(near)[:SEARCH_POINTS]
        cells = (field.in_cells(places) @ (1j, 1)).astype(complex)
        poses = rough_poses(field, distances, points, cells, window.centre.yaw + turns, EXAMINED)
        matches = [self.match(scan, pose, SEARCH_RESOLUTION / 2) for pose in poses]
        distinct: list[WallMatch] = []
        for match in sorted(matches, key=lambda each: -each.agreement):
            if not any(is_same(match.pose, other.pose) for other in distinct):
                distinct.append(match)
        return distinct

    def _residuals(self, scan: WallScan, pose: Transform) -> NDArray[np.float64]:
        """Metres along its normal from the wall to each point; NaN where no wall is near."""
        points = pose.moved_points(scan.points)
        normals = scan.normals * cmath.rect(1, pose.yaw)
        distances, nearest = self._tree.query(
            _as_pairs(points), NEIGHBOURS, distance_upper_bound=PAIRING_DISTANCE
        )
        nearest[np.isinf(distances)] = 0
        cosines = (self._normals[nearest] * normals.conj()[:, None]).real
        is_alike = (cosines > SAME_DIRECTION) | (self._normals[nearest] == 0)
        is_pair = np.isfinite(distances) & is_alike & (normals != 0)[:, None]
        offsets = ((points[:, None] - self._points[nearest]) * normals.conj()[:, None]).real
        first = np.take_along_axis(offsets, is_pair.argmax(axis=1)[:, None], axis=1)
        is_pair &= abs(offsets - first) < ON_WALL
        pairs = is_pair.sum(axis=1)
        return np.where(pairs, (offsets * is_pair).sum(axis=1) / np.maximum(pairs, 1), np.nan)

    def _distance_field(self, window: Window, reach: float) -> tuple[GridMap, NDArray]:
        """A grid around the window, and the metres from each of its cells to a wall."""
        half_side = window.reach + reach + 1
        corner = window.centre.xy - half_side * (1 + 1j)
        cells = round(2 * half_side / SEARCH_RESOLUTION)
        is_open = np.ones((cells, cells), np.int8)
        field = GridMap(is_open, SEARCH_RESOLUTION, (corner.real, corner.imag, 0.0))
        walls = field.cells_under(self._points)
        is_open[*walls[field.holds(walls)].T] = 0
        in_cells = cv2.distanceTransform(is_open.view(np.uint8), cv2.DIST_L2, 3)
        return field, in_cells * np.float32(SEARCH_RESOLUTION)


def _as_pairs(points: Points) -> NDArray[np.float64]:
    return np.ascontiguousarray(points).view(float).reshape(-1, 2)
