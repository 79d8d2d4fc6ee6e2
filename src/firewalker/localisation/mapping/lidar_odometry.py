"""Follows the robot from scan to scan, by the trunks and the walls that it has just seen.

Its frame is smooth and drifts slowly. Now and then it hands the pose graph a keyframe.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from firewalker.localisation.correlative_search import Window
from firewalker.localisation.mapping.heading_drift import HeadingDrift
from firewalker.localisation.mapping.trunk_tracks import Sighting, Track, TrunkTracks
from firewalker.localisation.mapping.wall_points import Submap, WallMatch, WallScan
from firewalker.localisation.odometry_noise import PINNED_DOWN, OdometryNoise
from firewalker.localisation.scan_features import ScanFeatures
from firewalker.localisation.scan_fit import ScanFit
from firewalker.localisation.smoother import Matrix, Smoother, largest_std_dev, propagated
from firewalker.localisation.trunk_matching import TrunkMatches
from firewalker.localisation.wall_matching import WallFit
from firewalker.transform import Transform

KEYFRAME_DISTANCE = 0.4
"""Metres between keyframes,"""
KEYFRAME_TURN = math.radians(25)
"""or radians."""
RENEWAL_SCANS = 10
"""Scans after which the smoother starts again, from the improved tracks."""
SUBMAP_KEYFRAMES = 15
GOOD_AGREEMENT = 0.75
"""A fit to the walls with less is compared with the other poses near by."""
MIN_MERIT = 0.15
"""A fit with less is not used."""
LONG_STEP = 0.15
"""Metres or radians between two scans, from which the odometry may have missed the right fit."""
LONG_STEP_ERROR = 0.12
"""The error of such a step, as a share of it."""
LONG_STEP_REMAINDER = 0.2
"""The share of that error that is left after matching, since such scans overlap little."""
TRUNKS_OF_A_WOOD = 3
"""Matched trunks from which they count beside the walls."""
MISSING_TRUNKS = 3
"""Steady trunks that must all vanish for a scan to contradict the pose."""
START_COVARIANCE = 1e-8 * np.eye(3)


class Keyframe(NamedTuple):
    """What the pose graph learns of one stretch of the way."""

    step: Transform
    """Its pose in the frame of the keyframe before."""
    noise: Matrix
    """The covariance of that step, without what the trunks tell, since they count apart."""
    sightings: list[tuple[Track, Sighting]]
    walls: WallScan | None


class LidarOdometry:
    """Call `on_scan` with each scan, and `take_keyframe` whenever one `is_due`."""

    def __init__(self, noise: OdometryNoise) -> None:
        self.is_matched = False
        """Whether the latest scan told anything about the pose."""
        self.is_contradicted = False
        """Whether it fitted nothing of what had just been seen."""
        self._noise = noise
        self._smoother = Smoother(Transform(), START_COVARIANCE)
        self._tracks = TrunkTracks()
        self._walls: WallScan | None = None
        self._wall_keyframes: deque[tuple[Transform, WallScan]] = deque(maxlen=SUBMAP_KEYFRAMES)
        self._submap: Submap | None = None
        self._keyframe = Transform()
        self._step_noise = START_COVARIANCE
        self._heading_drift = HeadingDrift()
        self._scans_with_heading = 0
        self._travel = 0.0
        self._scans = 0

    @property
    def pose(self) -> Transform:
        """The robot's pose in this odometry's own frame."""
        return self._smoother.pose

    @property
    def step(self) -> Transform:
        """The robot's pose in the frame of the latest keyframe."""
        return self._keyframe.inverse() @ self.pose

    @property
    def step_covariance(self) -> Matrix:
        """Of `step`, in the robot's own frame."""
        return min(self._step_noise, self._smoother.covariance, key=np.trace)

    @property
    def is_pinned_down(self) -> bool:
        """Whether the latest scan has fixed the pose well enough to measure the legs' slip."""
        return self.is_matched and largest_std_dev(self._smoother.covariance) < PINNED_DOWN

    @property
    def is_due(self) -> bool:
        """Whether it is time for a keyframe."""
        step = self.step
        has_moved = abs(step.xy) > KEYFRAME_DISTANCE or abs(step.yaw) > KEYFRAME_TURN
        has_first_walls = self._walls is not None and self._submap is None
        has_new_trunk = self._scans % RENEWAL_SCANS == 0 and self._tracks.has_new_trunk
        return has_moved or has_first_walls or has_new_trunk

    def on_scan(self, seen: ScanFeatures, step: Transform, is_level: bool) -> None:
        """Take the odometry's `step` and the scan at its end.

        Walls count only where the ground `is_level`, since a hillside looks like one.
        """
        before = self.pose
        veer = self._noise.stated_veer
        self._track(seen, self._heading_drift.corrected(step, veer), is_level)
        if self._scans_with_heading > 1:
            self._heading_drift.learn(step, before.inverse() @ self.pose, veer)

    def _track(self, seen: ScanFeatures, step: Transform, is_level: bool) -> None:
        self._scans += 1
        self._travel += abs(step.xy)
        if self._scans % RENEWAL_SCANS == 1:
            self._tracks.prune(self._travel)
            self._smoother = Smoother(self.pose, self._smoother.covariance)
        smoother = self._smoother
        drift = self._noise.drift(step, smoother.covariance) + _long_step_noise(step)
        noise = drift + self._noise.jitter(step)
        predicted, covariance = smoother.predict(step, noise)
        std_devs = (largest_std_dev(covariance), math.sqrt(covariance[2, 2]))

        matches, trunks = self._tracks.match(seen, predicted, *std_devs)
        self._walls = WallScan.of(seen) if is_level else None
        walls = self._match_walls(step, predicted, covariance)
        if walls and walls.is_complete and len(trunks.landmarks) < TRUNKS_OF_A_WOOD:
            # Indoors, few narrow things are round.
            matches = trunks = matches.only(np.zeros(len(matches.landmarks), bool))
            matches = matches._replace(unmatched=matches.landmarks)

        has_heading = len(trunks.landmarks) >= 2 or bool(walls and walls.is_complete)
        self._scans_with_heading = self._scans_with_heading + 1 if has_heading else 0
        self.is_matched = bool(walls or len(trunks.landmarks))
        self.is_contradicted = not self.is_matched and self._has_lost_sight(matches)
        if not self.is_matched:
            noise = drift
        smoother.update(step, noise, _as_fit(trunks, walls, predicted), self._tracks)
        # The body's sway mostly cancels between keyframes.
        self._step_noise = propagated(self._step_noise, step) + drift + (noise - drift) / 10
        if walls:
            self._step_noise = np.linalg.inv(np.linalg.inv(self._step_noise) + walls.information)
        self._step_noise = self._step_noise + LONG_STEP_REMAINDER**2 * _long_step_noise(step)
        if not self.is_contradicted:
            self._tracks.update(seen, matches, self.pose, self._travel)

    def take_keyframe(self) -> Keyframe:
        """Make the latest scan a keyframe."""
        pose = self.pose
        sightings = [(track, track.take_sighting(pose)) for track in self._tracks.tracks]
        seen = [(track, sighting) for track, sighting in sightings if sighting]
        keyframe = Keyframe(self.step, self._step_noise, seen, self._walls)
        self._keyframe = pose
        self._step_noise = START_COVARIANCE
        if self._walls:
            self._wall_keyframes.append((pose, self._walls))
        elif self._wall_keyframes:
            self._wall_keyframes.popleft()
        self._submap = Submap(self._wall_keyframes) if self._wall_keyframes else None
        return keyframe

    def renumber(self, merged: dict[int, int]) -> None:
        """Take the landmarks that the graph has found to be older ones, with those numbers."""
        for track in self._tracks.tracks:
            if track.landmark in merged:
                track.landmark = merged[track.landmark]

    def _match_walls(
        self, step: Transform, predicted: Transform, covariance: Matrix
    ) -> WallMatch | None:
        if self._walls is None or self._submap is None:
            return None
        std_dev = largest_std_dev(covariance) + 2 * math.sqrt(covariance[2, 2])
        matches = [self._submap.match(self._walls, predicted, std_dev)]
        if abs(step.xy) + abs(step.yaw) > LONG_STEP:
            matches.append(self._submap.match(self._walls, predicted, std_dev, is_cautious=True))
        if len(matches) > 1 and matches[0].merit(predicted, covariance) < GOOD_AGREEMENT:
            window = Window(predicted, 0.2, math.radians(16))
            matches += self._submap.search(self._walls, window)
            matches.append(self._submap.match(self._walls, predicted, std_dev / 8))
        best = max(matches, key=lambda each: each.merit(predicted, covariance))
        is_usable = best.merit(predicted, covariance) >= MIN_MERIT and best.information.any()
        return best if is_usable else None

    def _has_lost_sight(self, matches: TrunkMatches) -> bool:
        """Whether the scan shows other trunks, or other walls, than those just seen."""
        missing = sum(self._tracks.tracks[each].is_steady for each in matches.missing)
        has_other_trunks = missing >= MISSING_TRUNKS and len(matches.unmatched) >= 2
        has_only_walls = len(self._wall_keyframes) >= min(self._travel / KEYFRAME_DISTANCE, 10)
        has_other_walls = bool(self._walls and self._submap) and has_only_walls
        return has_other_trunks or has_other_walls


def _long_step_noise(step: Transform) -> Matrix:
    """Where scans come seldom, as in a thinned recording, the odometry gets no benefit of doubt."""
    motion = abs(step.xy) + abs(step.yaw)
    std_dev = LONG_STEP_ERROR * motion * min(motion / (2 * LONG_STEP), 1.0)
    return std_dev**2 * np.diag([0.5, 0.5, 0.5])


def _as_fit(trunks: TrunkMatches, walls: WallMatch | None, predicted: Transform) -> ScanFit:
    if walls is None:
        return ScanFit(trunks, WallFit(predicted, np.zeros((3, 3))))
    return ScanFit(trunks, WallFit(walls.pose, walls.information))
