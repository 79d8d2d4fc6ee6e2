"""Compares a scan with the map's heights. On a slope, the hillside hides most of the trunks.

Where the lidar's plane meets the ground tells the heading and, among hills, the place. That is
too coarse to track by, but it rules out most of the poses at which a few trunks fit by chance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.transform import Transform

HEIGHT_ERROR = 0.04
"""Metres by which a return from the ground may miss the map's height."""
TILT_ERROR = 0.022
"""Radians, which add to that with the range."""
MAX_BODY_OFFSET = 0.12
"""Metres by which the body may be higher or lower than it stands, as when it sits."""
RAY_SHARES = np.array([[0.3], [0.55], [0.8]])
"""Where along each ray it is checked to be above the ground."""


class GroundFit(NamedTuple):
    """Each is a share of all the scan's rays."""

    on_ground: float = 0.0
    above_ground: float = 0.0
    """Returns from wide surfaces, where the map has only air."""
    through_ground: float = 0.0


def match_ground(
    seen: ScanFeatures, grid: GridMap, pose: Transform, is_obstacle: NDArray[np.bool_]
) -> tuple[GroundFit, NDArray]:
    """The fit at `pose`, and for each of the scan's trunks whether it is only a bump.

    `is_obstacle` tells for each ray whether it ends at a log or another obstacle on the map.
    """
    if "elevation" not in grid.layers or not len(seen.rays):
        return GroundFit(), np.zeros(len(seen.trunk_faces), bool)
    ends = seen.rays[seen.is_wide]
    clearances = seen.heights[seen.is_wide] - ground_heights(grid, pose, ends)
    known = clearances[np.isfinite(clearances)]
    offset = np.clip(np.median(known), -MAX_BODY_OFFSET, MAX_BODY_OFFSET) if len(known) else 0.0
    clearances -= offset

    along = seen.origin + RAY_SHARES * (seen.rays - seen.origin)
    heights = seen.lidar_height + RAY_SHARES * (seen.heights - seen.lidar_height) - offset
    is_through = (ground_heights(grid, pose, along) - heights > tolerance(along)).any(axis=0)
    is_through[seen.is_wide] |= clearances < -tolerance(ends)
    is_above = (clearances > tolerance(ends)) & ~is_obstacle[seen.is_wide]
    fit = GroundFit(
        on_ground=np.sum(abs(clearances) <= tolerance(ends)) / len(seen.rays),
        above_ground=is_above.sum() / len(seen.rays),
        through_ground=is_through.mean(),
    )
    faces = seen.trunk_faces
    return fit, seen.trunk_heights - offset - ground_heights(grid, pose, faces) < tolerance(faces)


def tolerance(points: Points) -> NDArray[np.float64]:
    """Metres by which the height of each point, in the robot's level frame, may be wrong."""
    return HEIGHT_ERROR + TILT_ERROR * abs(points)


def ground_heights(grid: GridMap, pose: Transform, points: Points) -> NDArray[np.float64]:
    """Metres above the ground under the robot, of that under each point; NaN off the map."""
    elevation = grid.layers["elevation"]
    in_map = pose.moved_points(points)
    heights = elevation.flat[grid.flat_cells(in_map)] - elevation.flat[grid.flat_cells(pose.xy)]
    return np.where(grid.holds(grid.cells_under(in_map)), heights, np.nan)
