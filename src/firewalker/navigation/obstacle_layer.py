"""Keeps the costmap up to date with the map, the keep-out mask and the sensors."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import OCCUPIED_FROM, Costmap, CostmapOptions, planning_grid
from firewalker.grid.geometry import OCCUPIED, Grid, GridMap
from firewalker.grid.growing import extended_to, has_room_for
from firewalker.grid.resampling import resample
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.pose_estimate import PoseEstimate
from firewalker.navigation.blind_lidar import BLIND, BlindLidarCheck
from firewalker.navigation.depth_monitor import DepthMonitor
from firewalker.navigation.obstacle_detector import TRUSTED_RANGE, ObstacleDetector
from firewalker.navigation.status import GridStatus, StopCause
from firewalker.sensors.ground_view import FIRST_EVIDENCE, HAZARD_FROM, GroundView
from firewalker.sensors.placed_scan import PlacedScan, place
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

CLEARING_SCANS = 3
"""Scans that must see through an obstacle to drop it, so that a grazed corner does not flicker."""
ABSORBED_POSE_ERROR = 0.08
"""Metres of error in the pose that the robot's radius and the graded costs already allow for."""
MARGIN_STEP = 0.05
"""Metres by which the margin is widened at a time, since each change makes a new costmap."""
MAX_EXTRA_MARGIN = 0.3
POSE_JUMP = 0.3
"""Metres by which the pose must be corrected at once, for the lidar's obstacles to be dropped."""

Cells = NDArray[np.intp]
_NO_CELLS: Cells = np.empty((0, 2), np.intp)


class ObstacleLayer:
    """The lidar adds to the map and takes back what it added.

    It never erases the map's own obstacles, which may be lower than its beam.
    """

    static: Costmap
    """The costmap without anything that the lidar has seen."""
    costmap: Costmap

    def __init__(self, hexapod: Hexapod, require_depth: bool = False) -> None:
        """Call `rebuild` with the first map before anything else."""
        self._hexapod = hexapod
        self._grid = GridMap(np.zeros((0, 0), np.int8))
        self._scans_to_clear = np.zeros((0, 0), np.uint8)
        """For each cell, the scans that must still see through it; 0 where it holds nothing."""
        self._hazards = np.zeros((0, 0), np.uint8)
        """The depth sensor's evidence for each cell, which no ray of the lidar takes back."""
        self._depth_monitor = DepthMonitor(require_depth)
        self._goal: complex | None = None
        self._extra_margin = 0.0
        self._detector = ObstacleDetector(hexapod, self._grid)
        self._blind_check = BlindLidarCheck()
        self._correction_used: Transform | None = None

    @property
    def robot_radius(self) -> float:
        """Metres that are kept from obstacles, with what the pose's uncertainty adds."""
        return self._options.robot_radius

    @property
    def status(self) -> GridStatus:
        """Whether the costmap can be trusted."""
        if self._blind_check.is_blind:
            return GridStatus("blind", BLIND, StopCause.BLIND)
        if self._depth_monitor.problem:
            return self._depth_monitor.problem
        rows, cols = self.costmap.shape
        size = f"{cols}×{rows} cells of {self.costmap.resolution:g} m"
        return GridStatus("ready", f"The costmap has {size}.")

    def rebuild(
        self, grid: GridMap, options: CostmapOptions, keepout: GridMap | None = None
    ) -> None:
        """Take another map, mask or settings. The lidar's obstacles keep their place."""
        self._inputs = (grid, options, keepout)
        if self._goal is not None:
            grid = extended_to(grid, self._goal)
        coarse = planning_grid(grid, options)
        if keepout is not None:
            occupancy = np.where(_covered(coarse, keepout), np.int8(OCCUPIED), coarse.occupancy)
            coarse = replace(coarse, occupancy=occupancy)
        self._inflate(coarse, options)
        self._detector.grid = grid

    def make_room_for(self, goal: complex) -> None:
        """Have the costmap reach a goal that may lie beyond the map that has been built so far."""
        is_new = goal != self._goal
        self._goal = goal
        if is_new and not has_room_for(self.costmap, goal):
            self.rebuild(*self._inputs)

    def clear(self) -> None:
        """Drop everything that the lidar has seen. A pit stays, since it does not walk away."""
        self.costmap = self.static
        self._scans_to_clear = np.zeros(self._grid.shape, np.uint8)
        self._occupancy = self._grid.occupancy.copy()
        self._refresh(np.argwhere(self._hazards >= HAZARD_FROM))

    def update(self, scans: Iterable[PlacedScan], estimate: PoseEstimate) -> None:
        """Take deskewed scans in `odom`. While the pose is unknown, they are passed over."""
        self._fit_margin(estimate)
        for scan in scans:
            if estimate.has_pose and not estimate.is_contradicted:
                self._on_scan(scan, estimate)

    def on_ground(self, views: Sequence[GroundView], estimate: PoseEstimate) -> None:
        """Take what a depth sensor has seen since the last call, which may be nothing."""
        if estimate.odometry:
            self._depth_monitor.on_time(estimate.odometry.latest_time, bool(views))
        if not estimate.has_pose or estimate.is_contradicted:
            return
        for view in views:
            points = (estimate.correction @ view.base.flattened()).moved_points(view.points)
            cells = self._grid.cells_under(points)
            inside = self._grid.holds(cells)
            flat = np.where(inside, cells @ (self._grid.shape[1], 1), -1)
            view.add_evidence(self._hazards.ravel(), flat)
            self._refresh(cells[inside])

    def _fit_margin(self, estimate: PoseEstimate) -> None:
        """Keep further from obstacles as the pose grows uncertain, and nearer as it recovers."""
        needed = min(2 * estimate.std_dev - ABSORBED_POSE_ERROR, MAX_EXTRA_MARGIN)
        is_enough = self._extra_margin - 1.5 * MARGIN_STEP < needed <= self._extra_margin
        margin = MARGIN_STEP * max(math.ceil(needed / MARGIN_STEP), 0)
        if not (is_enough or estimate.is_contradicted or margin == self._extra_margin):
            self._extra_margin = margin
            self._inflate(self._grid, self._given_options)

    def _on_scan(self, in_odom: PlacedScan, estimate: PoseEstimate) -> None:
        placed = in_odom.moved(estimate.correction)
        before = self._correction_used
        if before and abs((before @ in_odom.base).xy - placed.base.xy) > POSE_JUMP:
            self._hazards.fill(0)  # they were placed from a wrong pose
            self.clear()
        self._correction_used = estimate.correction

        pose_error = min(2 * estimate.std_dev, MAX_EXTRA_MARGIN)
        obstacles = self._detector.detect(placed, pose_error, estimate.has_tilt)
        self._blind_check.update(placed, self._detector.mapped_returns, self._detector.grid)
        cleared = _NO_CELLS if self._blind_check.is_suspect else self._seen_through(placed)
        self._apply(cleared, _cells(self._grid, obstacles))

    def _inflate(self, grid: GridMap, given: CostmapOptions) -> None:
        wider = {
            "robot_radius": given.robot_radius + self._extra_margin,
            "inflation_radius": given.inflation_radius + self._extra_margin,
        }
        options = given.model_copy(update=wider)
        levels = options.levels(grid.occupancy, grid.resolution)
        # Nothing is kept until nothing more can be refused.
        obstacles = self._grid.centres(np.argwhere(self._scans_to_clear))
        suspects = np.argwhere(self._hazards > FIRST_EVIDENCE)
        evidence = self._hazards[*suspects.T]
        hazards = grid.cells_under(self._grid.centres(suspects))
        self._grid = grid
        self._given_options = given
        self._options = options
        self.static = Costmap(levels, grid.resolution, grid.origin, grid.layers)
        inside = grid.holds(hazards)
        self._hazards = np.zeros(grid.shape, np.uint8)
        self._hazards[*hazards[inside].T] = evidence[inside]
        self.clear()
        self._apply(_NO_CELLS, _cells(grid, obstacles))

    def _seen_through(self, placed: PlacedScan) -> Cells:
        """The lidar's obstacles that rays cross. A ray says nothing of the ground below it."""
        grid = self._grid
        start = grid.cells_under(placed.origin[:2])
        reach = math.ceil(TRUSTED_RANGE / grid.resolution) + 1
        corners = np.clip([start - reach, start + reach], 0, grid.shape)
        window = _slices(corners)
        open_to_change = self._scans_to_clear[window] > 0
        if not open_to_change.any():
            return _NO_CELLS

        stops = grid.cells_under(self._clear_ends(placed))
        rays = np.stack(np.broadcast_arrays(start, stops), axis=1) - corners[0]
        crossed = np.zeros(open_to_change.shape, np.uint8)
        cv2.polylines(crossed, np.ascontiguousarray(rays[..., ::-1], np.int32), False, 1)
        return np.argwhere(open_to_change & crossed.view(bool)) + corners[0]

    def _clear_ends(self, placed: PlacedScan) -> NDArray[np.float64]:
        """The (x, y) up to which each ray is clear: a cell short of what it hit, or grazed."""
        rays = placed.ends[placed.scan.ranges > 0] - placed.origin
        lengths = np.linalg.norm(rays, axis=1)
        clear_lengths = np.minimum(lengths - self._grid.resolution, TRUSTED_RANGE)
        counts = (clear_lengths > 0) & (lengths > self._hexapod.body_radius)
        shares = clear_lengths[counts] / lengths[counts]
        return placed.origin[:2] + rays[counts, :2] * shares[:, None]

    def _apply(self, cleared: Cells, hit: Cells) -> None:
        to_clear = self._scans_to_clear
        to_clear[*cleared.T] = np.maximum(to_clear[*cleared.T], 1) - 1
        to_clear[*hit.T] = CLEARING_SCANS
        self._refresh(np.vstack([cleared, hit]))

    def _refresh(self, cells: Cells) -> None:
        """Bring these cells up to date with what the sensors have seen there."""
        is_marked = (self._scans_to_clear[*cells.T] > 0) | (self._hazards[*cells.T] >= HAZARD_FROM)
        now = np.where(is_marked, OCCUPIED, self._grid.occupancy[*cells.T])
        changed = cells[now != self._occupancy[*cells.T]]
        self._occupancy[*cells.T] = now
        if len(changed):
            self._inflate_around(changed)

    def _inflate_around(self, cells: Cells) -> None:
        """The levels within `reach` of the cells depend on the obstacles within twice that."""
        grid = self._grid
        reach = self._options.reach(grid.resolution)
        corners = np.array([cells.min(axis=0), cells.max(axis=0) + 1])
        growth = np.array([[-reach], [reach]])
        inner = np.clip(corners + growth, 0, grid.shape)
        outer = np.clip(corners + 2 * growth, 0, grid.shape)
        window = self._options.levels(self._occupancy[_slices(outer)], grid.resolution)
        fresh = window[_slices(inner - outer[0])]
        if not np.array_equal(fresh, self.costmap.levels[_slices(inner)]):
            levels = self.costmap.levels.copy()
            levels[_slices(inner)] = fresh
            levels.flags.writeable = False  # or the costmap would copy it again
            self.costmap = replace(self.costmap, levels=levels)


def _slices(corners: NDArray) -> tuple[slice, slice]:
    return slice(*corners[:, 0]), slice(*corners[:, 1])


def _cells(grid: Grid, points: NDArray) -> Cells:
    """The cells under those points that are on the grid."""
    cells = grid.cells_under(points)
    return cells[grid.holds(cells)]


def _covered(grid: Grid, mask: GridMap) -> NDArray[np.bool_]:
    """The cells that a mask's occupied cells overlap, whatever its resolution and origin."""
    barred = mask.occupancy >= OCCUPIED_FROM
    # Each barred cell marks the cell under its centre, and each cell looks under its own.
    covered = resample(barred.astype(np.uint8), mask, grid, extend=False).view(bool)
    covered[*_cells(grid, mask.centres(np.argwhere(barred))).T] = True
    return covered


def warm_up(hexapod: Hexapod) -> None:
    """Load the kernels. Compiling them at the first scan would hold up a node's heartbeat."""
    layer = ObstacleLayer(hexapod)
    occupancy = np.zeros((40, 40), np.int8)
    occupancy.flags.writeable = False  # as in a map that has come in a message
    estimate = PoseEstimate(Transform(), 1, is_corrected=False)
    estimate.on_odometry(0.0, Transform((2.0, 2.0, 0.2)), OdometryError())
    scan = Scan(0.0, np.ones(8, np.float32), 0.0, 0.01, 0.1, 8.0)
    for values in (occupancy, occupancy.copy()):
        layer.rebuild(GridMap(values, 0.1), CostmapOptions())
        layer.update([place(scan, Transform(), estimate.odometry)], estimate)
