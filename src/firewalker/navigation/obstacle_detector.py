"""Tells which returns of a scan are new obstacles: not the ground, the map's own, or dust."""

import math

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import OCCUPIED_FROM
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.model import Hexapod
from firewalker.kernels import allocating
from firewalker.sensors.placed_scan import PlacedScan
from firewalker.sensors.segments import Segments, find_segments

TRUSTED_RANGE = 6.0
"""Metres. Further out, a degree's error in the pose misplaces a return by whole cells."""
ANGLE_ERROR = 0.02
"""Radians by which a ray's bearing, or its slope, may be wrong."""
GROUND_CLEARANCE = 0.1
"""Metres; a return lower than this above the ground is the ground."""
MATCH_DISTANCE = 0.05
"""Metres from an obstacle on the map within which a return is that obstacle."""
TRUNK_MATCH_DISTANCE = 0.15
"""Metres more, for a free-standing thing of which most returns are so near."""
STEEPEST_GROUND = math.radians(18)
"""The most by which walkable ground rises across the lidar's plane."""
MAX_OBJECT_WIDTH = 1.2
"""Metres. Where the ground's height is unknown, anything wider may be a hillside."""
WALL_REACH = 2.5
"""Metres within which a surface is marked, once a part of it is too near to be a hillside."""
HILLSIDE_RETURNS = 12
"""Returns that may be from a hillside, from which bumps are expected in the beam too."""
HILLSIDE_MEMORY = 20
"""Scans for which that holds."""
RETURNS_TO_CONFIRM = 3
"""A thing needs so many neighbouring returns in one scan,"""
SCANS_TO_CONFIRM = 4
"""or else a return in so many scans running."""
SAME_PLACE = 0.08
"""Metres within which a return confirms one of the scan before."""

Mask = NDArray[np.bool_]


class ObstacleDetector:
    """Call `detect` with each scan in turn, since a faint thing is confirmed by the next ones."""

    def __init__(self, hexapod: Hexapod, grid: GridMap) -> None:
        self.grid = grid
        self.mapped_returns = np.empty(0, complex)
        """Those of the latest scan that the map explains, as x + iy."""
        self._hexapod = hexapod
        self._candidates = np.empty(0, complex)
        self._scans_running = np.empty(0, int)
        self._scans_since_hillside = HILLSIDE_MEMORY

    def detect(self, placed: PlacedScan, pose_error: float, has_tilt: bool) -> NDArray:
        """The new obstacles' returns, as x + iy, of a scan on the map.

        The pose may be `pose_error` metres wrong, and `has_tilt` if its roll and pitch are true.
        """
        ranges = placed.scan.ranges
        points = placed.ends[:, 0] + 1j * placed.ends[:, 1]
        beyond_legs = abs(points - placed.base.xy) > self._hexapod.body_radius
        returns = placed.scan.hits & beyond_legs
        slack = MATCH_DISTANCE + pose_error + ANGLE_ERROR * np.where(returns, ranges, 0)
        from_map = self._distances_to_map(
            points, np.where(returns, slack + TRUNK_MATCH_DISTANCE, 0)
        )
        is_mapped = returns & (from_map < slack)
        self.mapped_returns = points[is_mapped]

        ground = self._ground_heights(placed, points, has_tilt)
        knows_ground = np.isfinite(ground)
        is_new = returns & ~is_mapped & self._are_above_ground(placed, points, ground)
        segments = find_segments(placed, is_new)
        near_map = segments.total(from_map < slack + TRUNK_MATCH_DISTANCE) > segments.counts / 2
        is_misplaced = near_map & (segments.widths < MAX_OBJECT_WIDTH) & (segments.free_ends > 0)
        is_new &= ~segments.of_rays(is_misplaced)
        is_sure = segments.of_rays(segments.counts >= RETURNS_TO_CONFIRM)
        if not knows_ground.all():
            is_new &= knows_ground | self._are_upright(placed, segments, is_mapped)
            is_sure &= knows_ground | (self._scans_since_hillside >= HILLSIDE_MEMORY)

        is_new &= ranges <= TRUSTED_RANGE
        candidates = points[is_new]
        return candidates[self._are_repeated(candidates) | is_sure[is_new]]

    def _distances_to_map(self, points: NDArray, reach: NDArray) -> NDArray[np.float64]:
        """Metres from each point to the map's nearest obstacle, or its `reach` if that is less."""
        grid = self.grid
        in_cells = _distances(grid.occupancy, grid.in_cells(points), reach / grid.resolution)
        return np.where(np.isinf(in_cells), reach, in_cells * grid.resolution)

    def _ground_heights(self, placed: PlacedScan, points: NDArray, has_tilt: bool) -> NDArray:
        """Metres above the ground under the robot, of that under each point; NaN if not known."""
        elevation = self.grid.layers.get("elevation")
        if elevation is None or not has_tilt:
            return np.full(len(points), np.nan)
        here = elevation.flat[self.grid.flat_cells(placed.base.xy)]
        return elevation.flat[self.grid.flat_cells(points)] - here

    def _are_above_ground(self, placed: PlacedScan, points: NDArray, ground: NDArray) -> Mask:
        """The pose's own height need not be on the map's scale, so heights count from the feet."""
        under_robot = placed.base.position[2] - self._hexapod.robot.stance.height
        highest_ground = ground + ANGLE_ERROR * abs(points - placed.base.xy)
        return placed.ends[:, 2] - under_robot - np.nan_to_num(highest_ground) > GROUND_CLEARANCE

    def _are_upright(self, placed: PlacedScan, segments: Segments, is_mapped: Mask) -> Mask:
        """The returns that cannot be from rising ground, which in one plane looks like a wall.

        A thing stands in front of its background, or against a mapped obstacle. A hillside does
        neither, and it recedes as the robot climbs, so it never comes as near as a wall does.
        """
        rays = len(is_mapped)
        against_map = is_mapped[segments.first - 1].astype(int)
        against_map += is_mapped[(segments.last + 1) % max(rays, 1)]
        is_bounded = (segments.free_ends + against_map >= 2) & (segments.hidden_ends == 0)
        is_object = is_bounded & (segments.widths < MAX_OBJECT_WIDTH)

        hexapod = self._hexapod
        beam_height = placed.origin[2] - placed.base.position[2] + hexapod.robot.stance.height
        nearest_ground = max(beam_height / math.tan(STEEPEST_GROUND), 2 * hexapod.body_radius)
        ranges = placed.scan.ranges
        is_steep = segments.total(ranges < nearest_ground) > 0

        is_hillside = ~(is_bounded | is_steep) & (segments.counts >= RETURNS_TO_CONFIRM)
        self._scans_since_hillside += 1
        if segments.counts[is_hillside].sum() >= HILLSIDE_RETURNS:
            self._scans_since_hillside = 0
        return segments.of_rays(is_object) | (segments.of_rays(is_steep) & (ranges < WALL_REACH))

    def _are_repeated(self, candidates: NDArray) -> Mask:
        """Whether each place has had a return in enough scans running."""
        is_same = abs(candidates[:, None] - self._candidates) < SAME_PLACE
        self._scans_running = 1 + (is_same * self._scans_running).max(axis=1, initial=0)
        self._candidates = candidates
        return self._scans_running >= SCANS_TO_CONFIRM


@allocating
def _distances(occupancy: NDArray, points: NDArray, reach: NDArray) -> NDArray:
    """From each (row, col) to the nearest occupied square within its reach, in cells; or inf."""
    rows, cols = occupancy.shape
    nearest = np.full(len(points), np.inf)
    for index in range(len(points)):
        up, right = points[index]
        span = reach[index]
        for row in range(int(max(up - span, 0)), int(min(up + span + 1, rows))):
            for col in range(int(max(right - span, 0)), int(min(right + span + 1, cols))):
                if occupancy[row, col] >= OCCUPIED_FROM:
                    along = max(abs(row + 0.5 - up) - 0.5, 0.0)
                    across = max(abs(col + 0.5 - right) - 0.5, 0.0)
                    nearest[index] = min(nearest[index], math.sqrt(along**2 + across**2))
    return nearest
