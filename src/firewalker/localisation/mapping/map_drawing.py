"""The grids of a map that is being built, and the occupancy map that they make together."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import FREE, OCCUPIED, UNKNOWN, GridMap
from firewalker.grid.growing import GrowingGrid
from firewalker.kernels import allocating
from firewalker.localisation.mapping.wall_points import MIN_HEIGHT
from firewalker.localisation.scan_features import MAX_RISE, Points, ScanFeatures
from firewalker.sensors.ground_view import FIRST_EVIDENCE, HAZARD_FROM, SUSPECT, UNSEEN, GroundView
from firewalker.transform import Transform

RESOLUTION = 0.05
"""Metres."""
MAX_RAY = 12.0
"""Metres of a ray that are drawn."""
MAX_EMPTY_RAY = 5.0
"""The same for a ray with no return, which may have met glass or a black surface."""
SHORT_OF_RETURN = 0.08
"""Metres before its return at which a ray stops clearing, so that it spares the wall beside it."""
CLOSED_GAP = 7
"""Cells. Unseen gaps that are narrower count as the ground around them."""
# A cell's odds of holding a wall. 0 is a cell that no ray has reached.
HIT = 4
LEAST_ODDS = -8
MOST_ODDS = 40


class Rays(NamedTuple):
    """What a keyframe's scan adds to the map, as x + iy in its level frame."""

    lidar: complex
    clear_ends: NDArray[np.complex64]
    """Up to where each ray is clear."""
    walls: NDArray[np.complex64]
    """The returns that are from walls."""

    @classmethod
    def of(cls, seen: ScanFeatures, has_walls: bool) -> Self:
        """Unless the scan `has_walls`, its returns may be from a hillside, and mark nothing."""
        rays = seen.rays - seen.origin
        lengths = np.maximum(abs(rays), 1e-6)
        rises = np.maximum(seen.heights - seen.lidar_height, 1e-6)
        clear = np.where(
            seen.is_return, lengths - SHORT_OF_RETURN, np.minimum(lengths, MAX_EMPTY_RAY)
        )
        if has_walls:
            clear = np.minimum(clear, lengths * MAX_RISE / rises)
        clear_ends = seen.origin + rays * np.minimum(clear, MAX_RAY) / lengths
        is_clear = seen.is_measured & seen.is_return.any()  # or the lidar may be covered
        is_wall = (
            has_walls
            & seen.is_return
            & ~seen.is_lone
            & (seen.heights > MIN_HEIGHT)
            & (lengths < MAX_RAY)
        )
        walls = seen.rays[is_wall].astype(np.complex64)
        return cls(seen.origin, clear_ends[is_clear].astype(np.complex64), walls)


class MapDrawing:
    """Without a depth sensor, the lidar's rays make ground free. With one, only seeing it does."""

    def __init__(self, start: complex) -> None:
        self.grid = GrowingGrid(RESOLUTION, start, odds=np.int8, ground=np.uint8)
        self.has_depth = False

    def add_rays(self, pose: Transform, rays: Rays) -> None:
        """Draw a scan from a keyframe at `pose`."""
        lidar = pose.moved_points(rays.lidar)
        ends = pose.moved_points(rays.clear_ends.astype(complex))
        walls = pose.moved_points(rays.walls.astype(complex))
        self.grid.grow_to(np.concatenate([[lidar], ends, walls]), RESOLUTION)
        in_cells = self.grid.in_cells
        _draw_rays(self.grid.layers["odds"], in_cells(lidar), in_cells(ends), in_cells(walls))

    def redraw_rays(self, scans: Iterable[tuple[Transform, Rays]]) -> None:
        """Draw every scan anew, after the keyframes have moved."""
        self.grid.layers["odds"].fill(0)
        for pose, rays in scans:
            self.add_rays(pose, rays)

    def add_ground(self, points: Points, view: GroundView) -> None:
        """Take a depth sensor's view, whose samples lie at `points` on the map."""
        self.has_depth = True
        view.add_evidence(self.grid.layers["ground"].ravel(), self.grid.flat_cells(points))

    def add_footprint(self, centre: complex, radius: float) -> None:
        """Ground that the robot stands on has been seen, though its sensor looks further ahead."""
        ground = self.grid.layers["ground"]
        cells = self._disc(centre, radius)
        ground[cells] = np.maximum(ground[cells], 1)

    def occupancy(self, centres: Points, radii: NDArray[np.float64]) -> GridMap:
        """The map, with trunks at `centres`. Its layer `landmarks` is what a lidar can steer by."""
        grid = self.grid
        odds = grid.layers["odds"]
        ground = grid.layers["ground"]
        landmarks = odds > 0
        for centre, radius in zip(centres.tolist(), radii.tolist(), strict=True):
            disc = self._disc(centre, radius)
            # A bump that the beam grazes can pass for a trunk, but the depth sensor sees over it.
            is_ground = (ground[disc] != UNSEEN) & (ground[disc] <= FIRST_EVIDENCE)
            landmarks[disc] |= not is_ground.all()
        known = (ground != UNSEEN if self.has_depth else odds != 0) | landmarks
        gap = CLOSED_GAP if self.has_depth else 3
        window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap, gap))
        known = cv2.morphologyEx(known.view(np.uint8), cv2.MORPH_CLOSE, window)
        known[cv2.dilate((ground == SUSPECT).view(np.uint8), None).view(bool)] = False
        occupancy = np.where(known, np.int8(FREE), np.int8(UNKNOWN))
        occupancy[landmarks | (ground >= HAZARD_FROM)] = OCCUPIED
        return GridMap(
            occupancy, RESOLUTION, grid.origin, {"landmarks": landmarks.astype(np.float32)}
        )

    def _disc(self, centre: complex, radius: float) -> tuple[NDArray, NDArray]:
        """The rows and the columns of the cells that a disc touches."""
        middle = self.grid.in_cells(centre)
        reach = math.ceil(radius / RESOLUTION)
        steps = np.arange(-reach, reach + 1)
        cells = middle.astype(int) + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        gaps = np.maximum(abs(cells + 0.5 - middle) - 0.5, 0)
        rows, cols = cells[(np.hypot(*gaps.T) <= radius / RESOLUTION) & self.grid.holds(cells)].T
        return rows, cols


@allocating
def _draw_rays(odds: NDArray, lidar: NDArray, clear_ends: NDArray, walls: NDArray) -> None:
    """Points are fractional (row, col)."""
    for ray in range(len(clear_ends)):
        up = clear_ends[ray, 0] - lidar[0]
        right = clear_ends[ray, 1] - lidar[1]
        steps = int(max(abs(up), abs(right))) + 1
        for step in range(steps):
            row = int(lidar[0] + up * step / steps)
            col = int(lidar[1] + right * step / steps)
            odds[row, col] = max(odds[row, col] - 1, LEAST_ODDS) or -1
    for wall in range(len(walls)):
        row = int(walls[wall, 0])
        col = int(walls[wall, 1])
        odds[row, col] = min(odds[row, col] + HIT, MOST_ODDS) or 1
