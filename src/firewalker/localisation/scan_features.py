"""What the localiser takes from a scan: trunks, and points on walls.

Points are x + iy in metres, in a level frame at `base_link`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.model import Hexapod
from firewalker.localisation.map_features import MAX_TRUNK_DIAMETER
from firewalker.sensors.placed_scan import PlacedScan
from firewalker.sensors.segments import Segments, find_segments

MAX_WALL_RAYS = 180
NORMAL_BASELINE = 0.12
"""Metres to each side of a return, over which the direction of its surface is measured."""
MAX_BULGE = 0.04
"""Metres from that line beyond which a return lies on a corner, or on no flat surface."""
MAX_RISE = 0.22
"""Metres above the lidar beyond which a ray may have passed over a low wall."""

Points = NDArray[np.complex128]


@dataclass(frozen=True, eq=False)
class ScanFeatures:
    """The `trunk_` arrays have an entry for each free-standing, narrow segment."""

    origin: complex
    """Where the lidar is."""
    rays: Points
    """The end of every ray: at its return, or at the lidar's range."""
    heights: NDArray[np.float64]
    """Of those ends, in metres above the ground under the standing robot."""
    lidar_height: float
    is_return: NDArray[np.bool_]
    """Whether each ray met something beyond the robot's own legs."""
    is_measured: NDArray[np.bool_]
    """Whether it did that, or met nothing; the others failed."""
    is_lone: NDArray[np.bool_]
    """Whether its return has no neighbour, as one from dust has none."""
    is_wide: NDArray[np.bool_]
    """Whether each ray returned from a wide surface: a wall, or the ground."""
    ray_spacing: float
    """Radians between rays."""
    max_range: float
    trunk_faces: Points
    """The mean of the returns, which lies on the near side."""
    trunk_heights: NDArray[np.float64]
    trunk_rays: NDArray[np.intp]
    """How many rays it spans."""
    wall_points: Points
    """Returns, thinned out evenly."""
    wall_rays: NDArray[np.intp]
    """The number of each one's ray."""
    rays_per_wall_point: int
    wall_normals: Points
    """A unit vector across the surface at each; 0 where that is not flat."""
    wall_is_low: NDArray[np.bool_]
    """Whether the ray stayed too low to pass over a wall."""
    wall_noise: float
    """Metres: the standard deviation of a return about the line through its neighbours."""


def scan_features(
    placed: PlacedScan, hexapod: Hexapod, widest_trunk: float = MAX_TRUNK_DIAMETER
) -> ScanFeatures:
    """Returns from within the robot's footprint are from its own legs, and are left out."""
    body_radius = hexapod.body_radius
    level = placed.moved(placed.base.flattened().inverse())
    scan = level.scan
    points = level.ends[:, 0] + 1j * level.ends[:, 1]
    ground = level.base.position[2] - hexapod.robot.stance.height
    heights = level.ends[:, 2] - ground
    segments = find_segments(level, scan.hits)

    faces = (segments.total(points.real) + 1j * segments.total(points.imag)) / segments.counts
    is_narrow = segments.widths < widest_trunk
    is_trunk = (segments.free_ends == 2) & is_narrow & (abs(faces) > body_radius)
    spans = (segments.last - segments.first) % max(len(points), 1) + 1

    stride = max(len(points) // MAX_WALL_RAYS, 1)
    is_return = scan.hits & (abs(points) > body_radius)
    usable = np.flatnonzero(is_return)[::stride]
    normals, noise = _normals(points, segments, usable, abs(scan.angle_increment))
    return ScanFeatures(
        origin=complex(*level.origin[:2]),
        rays=points,
        heights=heights,
        lidar_height=level.origin[2] - ground,
        is_return=is_return,
        is_measured=is_return | (scan.ranges == np.inf),
        is_lone=segments.of_rays(segments.counts == 1),
        is_wide=segments.of_rays(~is_trunk & (segments.counts > 2)) & is_return,
        ray_spacing=abs(scan.angle_increment),
        max_range=scan.range_max,
        trunk_faces=faces[is_trunk],
        trunk_heights=(segments.total(heights) / segments.counts)[is_trunk],
        trunk_rays=spans[is_trunk],
        wall_points=points[usable],
        wall_rays=usable,
        rays_per_wall_point=stride,
        wall_normals=normals,
        wall_is_low=level.ends[usable, 2] - level.origin[2] < MAX_RISE,
        wall_noise=noise,
    )


def _normals(
    points: Points, segments: Segments, rays: NDArray[np.intp], step: float
) -> tuple[Points, float]:
    """Across the line through two returns to either side, if all three lie on it; and the noise."""
    middle = points[rays]
    reach = np.ceil(NORMAL_BASELINE / (abs(middle) * max(step, 1e-4))).astype(int)
    before = (rays - reach) % max(len(points), 1)
    after = (rays + reach) % max(len(points), 1)
    labels = segments.labels
    on_one_surface = (labels[before] == labels[rays]) & (labels[after] == labels[rays])
    chords = points[after] - points[before]
    normals = 1j * chords / np.maximum(abs(chords), 1e-9)
    bulges = abs(((middle - points[before]) * normals.conj()).real)
    is_flat = on_one_surface & (bulges < MAX_BULGE)
    # A bulge holds the noise of the middle return, and that of the mean of the two others.
    variance = np.sum(bulges[is_flat] ** 2) / max(is_flat.sum(), 1) / 1.5
    return np.where(is_flat, normals, 0), float(np.sqrt(variance))
