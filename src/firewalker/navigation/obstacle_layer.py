"""Keeps the costmap up to date with the map, the keep-out mask and the lidar."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import OCCUPIED_FROM, Costmap, CostmapOptions, planning_grid
from firewalker.grid.geometry import FREE, OCCUPIED, UNKNOWN, Grid, GridMap
from firewalker.grid.resampling import resample
from firewalker.hexapod.model import Hexapod
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

GROUND_CLEARANCE = 0.1
"""Metres; a return lower than this above the ground is the ground."""
MATCH, MATCH_ANGLE = 0.05, 0.02
"""Metres, and radians of error in bearing. A return so near an obstacle on the map is that one."""
TRUSTED_RANGE = 6.0
"""Metres. Further out, a degree's error in the pose misplaces a return by whole cells."""
CLEARING_SCANS = 3
"""Scans that must see through a mark to drop it, so that a grazed corner does not flicker."""

_AROUND = np.array([(x, y) for x in (-1, -0.5, 0, 0.5, 1) for y in (-1, -0.5, 0, 0.5, 1)])


class ObstacleLayer:
    """The lidar adds to the map and takes back what it added; it never erases the map's own
    obstacles, which may be lower than its beam."""

    def __init__(self, hexapod: Hexapod) -> None:
        """Call `rebuild` with the first map before anything else."""
        self._hexapod = hexapod
        self._grid, self._marks = GridMap(np.zeros((0, 0), np.int8)), np.zeros((0, 0), np.uint8)

    def rebuild(
        self, grid: GridMap, options: CostmapOptions, keepout: GridMap | None = None
    ) -> None:
        """Take another map, mask or settings. Marks keep their place in the world."""
        marked = self._grid.centres(np.argwhere(self._marks))
        coarse = planning_grid(grid, options)
        if keepout is not None:
            occupancy = np.where(_covered(coarse, keepout), np.int8(OCCUPIED), coarse.occupancy)
            coarse = replace(coarse, occupancy=occupancy)
        levels = options.levels(coarse.occupancy, coarse.resolution)
        # Nothing is kept until nothing more can be refused.
        self._fine, self._grid, self._options = grid, coarse, options
        self.static = Costmap(levels, coarse.resolution, coarse.origin, coarse.layers)
        """The costmap without anything that the lidar has seen."""
        self.forget()
        self._take(np.empty((0, 2), int), _cells(coarse, marked))

    def forget(self) -> None:
        """Drop everything that the lidar has seen."""
        self.costmap = self.static
        self._marks = np.zeros(self._grid.shape, np.uint8)
        self._occupancy = self._grid.occupancy.copy()

    def see(self, scan: Scan, base: Transform, mount: Transform) -> None:
        """Take a scan from a lidar at `mount` on a robot at `base` in the map."""
        lidar, hits, misses = base @ mount, scan.hits, scan.ranges == np.inf
        origin = np.array(lidar.position)
        ends = scan.points(lidar, hits | misses)
        returned = hits[hits | misses]
        own_legs = np.hypot(*(ends[:, :2] - base.position[:2]).T) <= self._hexapod.body_radius
        ends, returned = ends[~own_legs], returned[~own_legs]
        lengths = np.linalg.norm(ends - origin, axis=1)

        solid = ends[returned & (lengths <= TRUSTED_RANGE)]
        solid = solid[solid[:, 2] > self._ground(solid[:, :2], base) + GROUND_CLEARANCE, :2]
        solid = self._unmapped(solid, origin[:2])

        # A ray clears up to a cell short of its end, which may graze what it hit.
        clear_to = np.minimum(lengths - self._grid.resolution, TRUSTED_RANGE)
        ends = origin + (ends - origin) * (clear_to / lengths)[:, None]
        self._take(self._swept(origin[:2], ends[clear_to > 0, :2]), _cells(self._grid, solid))

    def _unmapped(self, points: NDArray, origin: NDArray) -> NDArray:
        """The points that no obstacle on the map explains."""
        for around in (_AROUND[[0, 4, 12, 20, 24]], _AROUND):  # the few settle nearly all
            slack = MATCH + MATCH_ANGLE * np.hypot(*(points - origin).T)
            near = points[:, None] + slack[:, None, None] * around
            points = points[
                (_values(self._fine, self._fine.occupancy, near) < OCCUPIED_FROM).all(1)
            ]
        return points

    def _ground(self, points: NDArray, base: Transform) -> NDArray | float:
        """The height of the ground; the pose's own height need not be on the map's scale."""
        under_robot = base.position[2] - self._hexapod.robot.stance.height
        elevation = self._fine.layers.get("elevation")
        if elevation is None:
            return under_robot
        here = _values(self._fine, elevation, np.array(base.position[:2]))
        return under_robot + np.nan_to_num(_values(self._fine, elevation, points) - here)

    def _swept(self, origin: NDArray, ends: NDArray) -> NDArray[np.intp]:
        """The marked or unknown cells that rays cross."""
        grid = self._grid
        start, stops = (np.floor(grid.in_cells(xy)).astype(np.int32) for xy in (origin, ends))
        both = np.vstack([start, stops])
        low, high = np.clip([both.min(axis=0), both.max(axis=0) + 1], 0, grid.shape)
        window = np.s_[low[0] : high[0], low[1] : high[1]]
        open_to_change = (self._marks[window] > 0) | (self._occupancy[window] == UNKNOWN)
        if not open_to_change.any():
            return np.empty((0, 2), int)
        crossed = np.zeros(open_to_change.shape, np.uint8)
        rays = np.stack(np.broadcast_arrays(start, stops), axis=1) - low
        cv2.polylines(crossed, np.ascontiguousarray(rays[..., ::-1], np.int32), False, 1)
        return np.argwhere(open_to_change & crossed.view(bool)) + low

    def _take(self, cleared: NDArray[np.intp], marked: NDArray[np.intp]) -> None:
        marks, occupancy = self._marks, self._occupancy
        marks[*cleared.T] = np.maximum(marks[*cleared.T], 1) - 1
        marks[*marked.T] = CLEARING_SCANS
        cells = np.vstack([cleared, marked])
        now = np.where(marks[*cells.T], OCCUPIED, np.maximum(self._grid.occupancy[*cells.T], FREE))
        changed = cells[now != occupancy[*cells.T]]
        occupancy[*cells.T] = now
        if len(changed):
            self._inflate_around(changed)

    def _inflate_around(self, cells: NDArray[np.intp]) -> None:
        grid, reach = self._grid, self._options.reach(self._grid.resolution)
        bounds = np.array([cells.min(axis=0), cells.max(axis=0) + 1])
        grow = np.array([[-reach], [reach]])
        inner, outer = (np.clip(bounds + n * grow, 0, grid.shape) for n in (1, 2))
        window = self._options.levels(self._occupancy[_slices(outer)], grid.resolution)
        fresh = window[_slices(inner - outer[0])]
        if not np.array_equal(fresh, self.costmap.levels[_slices(inner)]):
            levels = self.costmap.levels.copy()
            levels[_slices(inner)] = fresh
            self.costmap = replace(self.costmap, levels=levels)


def _slices(bounds: NDArray) -> tuple[slice, slice]:
    return slice(*bounds[:, 0]), slice(*bounds[:, 1])


def _cells(grid: Grid, points: NDArray) -> NDArray[np.intp]:
    """The cells under those points that are on the grid."""
    cells = np.floor(grid.in_cells(points)).astype(int)
    return cells[((cells >= 0) & (cells < grid.shape)).all(axis=-1)]


def _values(grid: Grid, array: NDArray, points: NDArray) -> NDArray:
    """The values under points, or at the nearest edge."""
    cells = np.clip(grid.in_cells(points), 0, np.array(grid.shape) - 1).astype(int)
    return array[cells[..., 0], cells[..., 1]]


def _covered(grid: Grid, mask: GridMap) -> NDArray[np.bool_]:
    """The cells that a mask's occupied cells overlap, whatever its resolution and origin."""
    barred = mask.occupancy >= OCCUPIED_FROM
    # Each barred cell marks the cell under its centre, and each cell looks under its own.
    covered = resample(barred.astype(np.uint8), mask, grid, extend=False).view(bool)
    covered[*_cells(grid, mask.centres(np.argwhere(barred))).T] = True
    return covered
