"""Closes loops in a building, by matching the newest keyframe's walls to an old keyframe's."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from firewalker.localisation.correlative_search import Window, is_same
from firewalker.localisation.mapping.lidar_odometry import SUBMAP_KEYFRAMES
from firewalker.localisation.mapping.pose_graph import PoseGraph
from firewalker.localisation.mapping.wall_points import Submap, WallMatch, WallScan
from firewalker.localisation.smoother import Matrix, largest_std_dev
from firewalker.transform import Transform

MAX_DISTANCE = 2.5
"""Metres from an old keyframe within which its walls should be in sight."""
NEIGHBOURS = 7
"""Keyframes before and after the old one, whose walls are matched with its own."""
OVERCONFIDENCE = 2.0
"""Times by which the drift of matching walls may exceed its standard deviation."""
CONVERGES_WITHIN = 0.3
"""Metres from which aligning finds the fit without a search."""
MAX_REACH = 5.0
"""Metres that a search covers at most."""
MIN_AGREEMENT = 0.55
CONFIRMED_WITHIN = 10
"""Keyframes."""
MIN_LEAD = 0.15
"""The agreement by which a searched fit must beat every other."""


class WallLoop(NamedTuple):
    """The newest keyframe's pose in the frame of an old one."""

    keyframe: int
    relative: Transform
    information: Matrix


class WallLoops:
    """Holds the walls of each keyframe that saw any, by its number."""

    def __init__(self) -> None:
        self.walls: dict[int, WallScan] = {}
        self._unconfirmed: deque[tuple[int, Transform]] = deque(maxlen=CONFIRMED_WITHIN)

    def find(self, graph: PoseGraph, sees_behind: bool) -> list[WallLoop]:
        """Loops to the nearest old keyframe, and to that of the first visit here."""
        found = (self._match(graph, index) for index in self._old_keyframes(graph, sees_behind))
        return [loop for loop in found if loop]

    def _old_keyframes(self, graph: PoseGraph, sees_behind: bool) -> set[int]:
        """Their indices. The newest keyframes are left out, as the lidar odometry has used them."""
        old = graph.poses[:-SUBMAP_KEYFRAMES]
        distances = abs(old[:, :2] @ (1, 1j) - graph.head.xy)
        if not sees_behind:
            distances += 1 - np.cos(old[:, 2] - graph.head.yaw)
        near = np.flatnonzero(distances < MAX_DISTANCE + MAX_REACH / 2).tolist()
        near = [index for index in near if graph.keyframes[index] in self.walls]
        if not near:
            return set()
        nearest = min(near, key=distances.__getitem__)
        as_near = [index for index in near if distances[index] < distances[nearest] + MAX_DISTANCE]
        first_visit = [index for index in as_near if index < as_near[0] + SUBMAP_KEYFRAMES]
        first = min(first_visit, key=distances.__getitem__)
        return {nearest, first} if nearest - first > 2 * NEIGHBOURS else {nearest}

    def _match(self, graph: PoseGraph, index: int) -> WallLoop | None:
        keyframe = graph.keyframes[index]
        relative = OVERCONFIDENCE**2 * graph.relative_covariance(keyframe)
        reach = min(3 * largest_std_dev(relative), MAX_REACH)
        if abs(complex(*graph.poses[index, :2]) - graph.head.xy) > MAX_DISTANCE + reach / 2:
            return None

        last = min(index + NEIGHBOURS + 1, len(graph.keyframes) - SUBMAP_KEYFRAMES)
        submap = Submap(
            (Transform.planar(*graph.poses[each].tolist()), self.walls[graph.keyframes[each]])
            for each in range(max(index - NEIGHBOURS, 0), last)
            if graph.keyframes[each] in self.walls
        )
        scan = self.walls[graph.keyframes[-1]]
        match: WallMatch | None
        if reach < CONVERGES_WITHIN:
            match = submap.match(scan, graph.head, reach / 2)
        else:
            turn = min(0.05 + 3 * math.sqrt(relative[2, 2]), 0.6)
            match = _clear_best(submap.search(scan, Window(graph.head, reach, turn)))
        if match is None or match.merit(graph.head, relative) < MIN_AGREEMENT:
            return None
        if not self._is_confirmed(graph, match.pose):
            return None
        information = match.information + 1e-6 * np.eye(3)
        return WallLoop(keyframe, graph.pose(keyframe).inverse() @ match.pose, information)

    def _is_confirmed(self, graph: PoseGraph, found: Transform) -> bool:
        """Offices look alike, so a large correction must be found from two keyframes."""
        head = graph.keyframes[-1]
        if is_same(found, graph.head):
            return True
        is_repeated = any(
            0 < head - earlier <= CONFIRMED_WITHIN and is_same(correction @ graph.head, found)
            for earlier, correction in self._unconfirmed
        )
        self._unconfirmed.append((head, found @ graph.head.inverse()))
        return is_repeated


def _clear_best(matches: list[WallMatch]) -> WallMatch | None:
    if not matches or not matches[0].is_complete:
        return None
    is_ambiguous = len(matches) > 1 and matches[0].agreement - matches[1].agreement < MIN_LEAD
    return None if is_ambiguous else matches[0]
