"""Puts each keyframe into the pose graph, closes loops, and drops those that add nothing."""

import math

import numpy as np

from firewalker.localisation.mapping.landmarks import Landmarks
from firewalker.localisation.mapping.lidar_odometry import Keyframe
from firewalker.localisation.mapping.map_drawing import Rays
from firewalker.localisation.mapping.pose_graph import PoseGraph
from firewalker.localisation.mapping.trunk_loops import find_duplicates
from firewalker.localisation.mapping.wall_loops import WallLoops
from firewalker.localisation.mapping.wall_points import WallScan
from firewalker.localisation.scan_features import ScanFeatures
from firewalker.transform import Transform

REDUNDANT_WITHIN = 1.0
"""Metres from an old keyframe within which a new one adds nothing."""
RECENT = 8
"""The newest keyframes, which do not count as old."""
WELL_KNOWN = 6
"""Keyframes that must have seen a landmark, for it to do without one of them."""
LOOP_ITERATIONS = 4
FULL_VIEW = math.radians(300)
"""A lidar that sees so far round sees the same whichever way it faces."""


class Keyframes:
    """With `keeps_all` the graph grows with time, and otherwise only with the area."""

    def __init__(self, origin: Transform, keeps_all: bool) -> None:
        self.graph = PoseGraph(origin)
        self.landmarks = Landmarks()
        self.rays: dict[int, Rays] = {}
        """Each keyframe's scan, by its number."""
        self._keeps_all = keeps_all
        self._wall_loops = WallLoops()
        self._was_anchored = False

    def add(self, keyframe: Keyframe, seen: ScanFeatures) -> dict[int, int]:
        """Gives the landmarks that have turned out to be older ones, with those ones' numbers."""
        graph = self.graph
        number = graph.add_keyframe(keyframe.step, keyframe.noise)
        self.rays[number] = Rays.of(seen, has_walls=keyframe.walls is not None)
        for track, sighting in keyframe.sightings:
            track.landmark = graph.add_sighting(track.landmark, sighting)
            self.landmarks.on_sighting(track.landmark, sighting)
        graph.solve()

        sees_behind = len(seen.rays) * seen.ray_spacing > FULL_VIEW
        has_wall_loop = self._close_wall_loop(keyframe.walls, sees_behind)
        duplicates = self._merge_duplicates(seen.max_range)
        self.landmarks.on_keyframe(graph, seen)

        well_known = sum(count > WELL_KNOWN for count in graph.fewest_sightings(number))
        is_anchored = has_wall_loop if keyframe.walls and well_known < 4 else well_known >= 2
        if is_anchored and self._was_anchored and self._is_previous_redundant(sees_behind):
            self._drop_previous()
        self._was_anchored = is_anchored
        return duplicates

    def _close_wall_loop(self, walls: WallScan | None, sees_behind: bool) -> bool:
        if walls is None:
            return False
        self._wall_loops.walls[self.graph.keyframes[-1]] = walls
        loops = self._wall_loops.find(self.graph, sees_behind)
        for loop in loops:
            self.graph.add_loop(*loop)
        if loops:
            self.graph.solve(LOOP_ITERATIONS)
        return bool(loops)

    def _merge_duplicates(self, lidar_range: float) -> dict[int, int]:
        duplicates = find_duplicates(self.graph, min(lidar_range, 12.0))
        for duplicate, original in duplicates.items():
            self.graph.merge(duplicate, original)
            self.landmarks.merge(duplicate, original)
        if duplicates:
            self.graph.solve(LOOP_ITERATIONS)
        return duplicates

    def _is_previous_redundant(self, sees_behind: bool) -> bool:
        graph = self.graph
        if self._keeps_all or min(graph.fewest_sightings(graph.keyframes[-2]), default=2) < 2:
            return False
        offsets = graph.poses[:-RECENT] - graph.poses[-2]
        is_alike = np.hypot(offsets[:, 0], offsets[:, 1]) < REDUNDANT_WITHIN
        if not sees_behind:
            is_alike &= np.cos(offsets[:, 2]) > 0.8
        return bool(is_alike.any())

    def _drop_previous(self) -> None:
        dropped = self.graph.keyframes[-2]
        self.graph.drop_previous()
        self.graph.solve()
        self.rays.pop(dropped, None)
        self._wall_loops.walls.pop(dropped, None)
