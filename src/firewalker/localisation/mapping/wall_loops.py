"""Closes loops in a building, by matching the newest keyframe's walls to an old keyframe's."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from firewalker.localisation.correlative_search import Window
from firewalker.localisation.mapping.lidar_odometry import SUBMAP_KEYFRAMES
from firewalker.localisation.mapping.pose_graph import PoseGraph
from firewalker.localisation.mapping.wall_points import Submap, WallMatch, WallScan
from firewalker.localisation.smoother import Matrix, largest_std_dev
from firewalker.transform import Transform

MAX_DISTANCE = 2.5
"""Metres from an old keyframe within which its walls should be in sight."""
NEIGHBOURS = 7
"""Keyframes before and after the old one, whose walls are matched with its own."""
OVERCONFIDENCE = 6.0
"""Times by which the drift of matching walls may exceed its standard deviation."""
CONVERGES_WITHIN = 0.3
"""Metres from which aligning finds the fit without a search."""
MAX_REACH = 5.0
"""Metres that a search covers at most."""
MIN_AGREEMENT = 0.6
MIN_LEAD = 0.15
"""The agreement by which a searched fit must beat every other."""


class WallLoop(NamedTuple):
    """The newest keyframe's pose in the frame of an old one."""

    keyframe: int
    relative: Transform
    information: Matrix


def find_loop(
    graph: PoseGraph, walls: Mapping[int, WallScan], sees_behind: bool
) -> WallLoop | None:
    """`walls` has those of each keyframe that saw any."""
    scan = walls.get(graph.keyframes[-1])
    index = _nearest_old_keyframe(graph, walls, sees_behind)
    if scan is None or index is None:
        return None
    keyframe = graph.keyframes[index]
    relative = graph.relative_covariance(keyframe)
    reach = min(OVERCONFIDENCE * largest_std_dev(relative), MAX_REACH)
    if abs(complex(*graph.poses[index, :2]) - graph.head.xy) > MAX_DISTANCE + reach / 2:
        return None

    last = min(index + NEIGHBOURS + 1, len(graph.keyframes) - SUBMAP_KEYFRAMES)
    submap = Submap(
        (Transform.planar(*graph.poses[each].tolist()), walls[graph.keyframes[each]])
        for each in range(max(index - NEIGHBOURS, 0), last)
        if graph.keyframes[each] in walls
    )
    match: WallMatch | None
    if reach < CONVERGES_WITHIN:
        match = submap.match(scan, graph.head, reach / 2)
    else:
        turn = min(0.05 + OVERCONFIDENCE * math.sqrt(relative[2, 2]), 0.6)
        match = _clear_best(submap.search(scan, Window(graph.head, reach, turn)))
    if match is None or match.merit(graph.head, OVERCONFIDENCE**2 / 4 * relative) < MIN_AGREEMENT:
        return None
    information = match.information + 1e-6 * np.eye(3)
    return WallLoop(keyframe, graph.pose(keyframe).inverse() @ match.pose, information)


def _nearest_old_keyframe(
    graph: PoseGraph, walls: Mapping[int, WallScan], sees_behind: bool
) -> int | None:
    """Its index. The newest keyframes are left out, as the lidar odometry has used them."""
    old = graph.poses[:-SUBMAP_KEYFRAMES]
    distances = abs(old[:, :2] @ (1, 1j) - graph.head.xy)
    if not sees_behind:
        distances += 1 - np.cos(old[:, 2] - graph.head.yaw)
    near = np.flatnonzero(distances < MAX_DISTANCE + MAX_REACH / 2)
    by_distance = near[np.argsort(distances[near])].tolist()
    return next((index for index in by_distance if graph.keyframes[index] in walls), None)


def _clear_best(matches: list[WallMatch]) -> WallMatch | None:
    if not matches or not matches[0].is_complete:
        return None
    is_ambiguous = len(matches) > 1 and matches[0].agreement - matches[1].agreement < MIN_LEAD
    return None if is_ambiguous else matches[0]
