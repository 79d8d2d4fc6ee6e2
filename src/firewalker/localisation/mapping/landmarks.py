"""What is known of each landmark besides its place: how thick it is, and whether it is there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firewalker.localisation.mapping.pose_graph import PoseGraph
from firewalker.localisation.mapping.trunk_tracks import Sighting
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.trunk_matching import are_seen_through

KEYFRAMES_TO_DRAW = 3
"""Keyframes that must have seen a trunk, more than have seen through it, to put it on the map."""
MAX_PRESENCE = 12
SURE_RANGE = 4.0
"""Metres within which a trunk that does not show counts as gone."""


@dataclass
class _Landmark:
    radius: float = 0.0
    radius_weight: float = 0.0
    presence: int = 0


class Landmarks:
    """By the numbers that the pose graph gives them."""

    def __init__(self) -> None:
        self._all: dict[int, _Landmark] = {}

    def on_sighting(self, number: int, sighting: Sighting) -> None:
        """The track that has seen a trunk best gives its radius."""
        self._add(number, _Landmark(sighting.radius, sighting.radius_weight, 1))

    def merge(self, duplicate: int, original: int) -> None:
        """Join two that are the same trunk."""
        self._add(original, self._all.pop(duplicate))

    def on_keyframe(self, graph: PoseGraph, seen: ScanFeatures) -> None:
        """Count against each landmark near the newest keyframe that its scan saw through."""
        from_lidar = graph.head.inverse().moved_points(graph.centres) - seen.origin
        numbers = np.fromiter(graph.sightings, int)
        is_near = (abs(from_lidar) < SURE_RANGE) & ~np.isin(numbers, graph.seen_from_head())
        near = [self._all[number] for number in numbers[is_near].tolist()]
        radii = np.array([each.radius for each in near])
        are_gone = are_seen_through(seen, from_lidar[is_near], radii)
        for landmark, is_gone in zip(near, are_gone, strict=True):
            landmark.presence = max(landmark.presence - int(is_gone), 0)

    def trunks(self, graph: PoseGraph) -> tuple[Points, NDArray[np.float64]]:
        """The centres and the radii, in metres, of those that belong on the map."""
        landmarks = [self._all[number] for number in graph.sightings]
        is_drawn = np.array([each.presence >= KEYFRAMES_TO_DRAW for each in landmarks], bool)
        return graph.centres[is_drawn], np.array([each.radius for each in landmarks])[is_drawn]

    def _add(self, number: int, news: _Landmark) -> None:
        landmark = self._all.setdefault(number, _Landmark())
        landmark.presence = min(landmark.presence + news.presence, MAX_PRESENCE)
        if news.radius_weight > landmark.radius_weight:
            landmark.radius = news.radius
            landmark.radius_weight = news.radius_weight
