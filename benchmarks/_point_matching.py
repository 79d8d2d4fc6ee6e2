"""The peer: kiss-icp's point-to-point registration, against the given map or against earlier scans.

It gets what `localiser` gets: the same deskewed scans, the true start, and each step of the leg
odometry as its first guess. The true heights drop the returns from the ground for it.
"""

from itertools import product

import cv2
import numpy as np
from kiss_icp.mapping import VoxelHashMap
from kiss_icp.registration import Registration

from firewalker.transform import Transform

SETTINGS = list(product((0.15, 0.3, 0.6), (0.01, 0.04, 0.15), (False, True)))
"""The furthest pair in metres, the robust kernel's scale, and whether to match outlines only."""
MAPPING_SETTINGS = list(product((0.15, 0.4), (0.01, 0.04, 0.15), (20, 200)))
"""The same two, and the points that a voxel keeps."""


def map_points(grid, outlines_only):
    occupied = (grid.occupancy == 100).astype(np.uint8)
    if outlines_only:
        occupied -= cv2.erode(occupied, np.ones((3, 3), np.uint8))
    points = grid.centres(np.argwhere(occupied))
    return np.column_stack([points, np.zeros(len(points))])


def matrix(pose):
    result = np.eye(4)
    result[:3, :3] = Transform(rotation=pose.rotation).apply(np.eye(3)).T
    result[:3, 3] = pose.position
    return result


def errors(log, grid, furthest, kernel, outlines_only):
    """Metres from the truth, at each scan, on the given map."""
    voxels = VoxelHashMap(voxel_size=0.6, max_distance=1e6, max_points_per_voxel=600)
    voxels.add_points(map_points(grid, outlines_only))
    return follow(log, grid, voxels, furthest, kernel, builds_map=False)


def errors_without_map(log, grid, furthest, kernel, points_per_voxel):
    """The same on the map of its own earlier scans, as its pipeline does."""
    voxels = VoxelHashMap(voxel_size=0.5, max_distance=1e6, max_points_per_voxel=points_per_voxel)
    return follow(log, grid, voxels, furthest, kernel, builds_map=True)


def above_ground(scan, truth, grid):
    """A scan's returns in the robot's level frame, without those from the true ground."""
    points = scan.moved(scan.base.flattened().inverse()).ends[scan.scan.hits]
    elevation = grid.layers["elevation"]
    ground = elevation.flat[grid.flat_cells(truth.flattened().apply(points)[:, :2])]
    ground -= elevation.flat[grid.flat_cells(truth.xy)]
    return points[points[:, 2] > ground + 0.1] * (1, 1, 0)


def follow(log, grid, voxels, furthest, kernel, builds_map):
    registration = Registration(50, 1e-4, max_num_threads=1)
    pose = log.truths[0].flattened()
    odometry = log.scans[0].base.flattened()
    found = []
    for scan, truth in zip(log.scans, log.truths, strict=True):
        pose = pose @ odometry.inverse() @ scan.base.flattened()
        odometry = scan.base.flattened()
        points = above_ground(scan, truth, grid)
        if len(points) >= 5:
            aligned = registration.align_points_to_map(
                points, voxels, matrix(pose), furthest, kernel
            )
            pose = Transform.planar(*aligned[:2, 3], np.arctan2(aligned[1, 0], aligned[0, 0]))
        if builds_map and len(points):
            voxels.add_points(pose.apply(points))
        found.append(abs(pose.xy - truth.xy))
    return found
