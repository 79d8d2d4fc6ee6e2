"""Follows each trunk from scan to scan while it is in sight, and averages what is seen of it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.trunk_matching import (
    DEPTH_OF_CENTRE,
    RANGE_NOISE,
    TrunkMatches,
    match_trunks,
)
from firewalker.transform import Transform

SCANS_TO_CONFIRM = 4
MIN_SEEN_SHARE = 0.4
"""Of the scans since its first, in which a trunk must have shown to be confirmed."""
MAX_SCATTER = 0.05
"""Metres RMS. A bump that the beam grazes moves with the body's tilt, and a trunk does not."""
SCANS_TO_DROP = 5
"""Scans without a sighting after which a track that is not confirmed ends."""
METRES_TO_DROP = 1.0
"""Of walking without a sighting, after which any track ends. The graph knows the trunk again."""
MIN_SEPARATION = 0.15
"""Metres from a track's surface within which no other track starts."""
SHARED_ERROR = 0.004
"""Metres: the error that all sightings from one place share, since bark is no perfect circle."""
SHARED_BEARING_ERROR = 0.0007
"""Radians, likewise."""


class Sighting(NamedTuple):
    """A trunk as seen from one keyframe, in that keyframe's frame. All are in metres."""

    centre: complex
    along_std_dev: float
    """Along the line of sight."""
    across_std_dev: float
    radius: float = 0.0
    radius_weight: float = 1.0
    """The inverse of the radius' variance."""


@dataclass
class _FaceSums:
    """Weighted sums over the sightings of a trunk's near side."""

    count: int = 0
    weight: float = 0.0
    faces: complex = 0j
    directions: complex = 0j

    def add(self, face: complex, direction: complex, weight: float) -> None:
        self.count += 1
        self.weight += weight
        self.faces += weight * face
        self.directions += weight * direction

    def centre(self, radius: float) -> complex:
        """Applying the radius last lets the best estimate of it correct every earlier sighting."""
        return (self.faces + DEPTH_OF_CENTRE * radius * self.directions) / self.weight


@dataclass(eq=False)
class Track:
    """One trunk, in the lidar odometry's frame."""

    first_scan: int
    landmark: int | None = None
    """Its number in the pose graph, once it has one."""
    is_confirmed: bool = False
    last_scan: int = 0
    last_travel: float = 0.0
    _ever: _FaceSums = field(default_factory=_FaceSums)
    _since_keyframe: _FaceSums = field(default_factory=_FaceSums)
    _radii: float = 0.0
    _radius_weight: float = 0.0
    _scatter_squared: float = 0.0

    @property
    def radius(self) -> float:
        """Metres, from the mean count of the rays that it stops."""
        return self._radii / self._radius_weight

    @property
    def centre(self) -> complex:
        """As x + iy."""
        return self._ever.centre(self.radius)

    @property
    def sightings(self) -> int:
        """In how many scans it has shown."""
        return self._ever.count

    @property
    def is_steady(self) -> bool:
        """Whether it is confirmed, and has stayed in its place."""
        return self.is_confirmed and self._scatter_squared < MAX_SCATTER**2

    def add(self, face: complex, lidar: complex, rays: int, ray_spacing: float) -> None:
        """Take the mean `face` of so many `rays`, which are `ray_spacing` radians apart."""
        distance = abs(face - lidar)
        direction = (face - lidar) / distance
        spacing = ray_spacing * distance
        if self._ever.count:
            miss = abs(face + DEPTH_OF_CENTRE * self.radius * direction - self.centre)
            unexplained = miss**2 - spacing**2 / 12
            self._scatter_squared += (unexplained - self._scatter_squared) / min(
                self._ever.count, 20
            )
        weight = 1 / (RANGE_NOISE**2 / rays + spacing**2 / 20)
        self._ever.add(face, direction, weight)
        self._since_keyframe.add(face, direction, weight)
        # Rays are counted at the centre's distance, which is a little further than the face's.
        radius = rays * spacing / (2 - DEPTH_OF_CENTRE * min(rays * ray_spacing, 1.0))
        radius_weight = 1 / (spacing**2 / 12 + SHARED_ERROR**2)
        self._radii += radius_weight * radius
        self._radius_weight += radius_weight

    def take_sighting(self, keyframe: Transform) -> Sighting | None:
        """The mean of the sightings since the last keyframe; None if they are too few to count."""
        sums = self._since_keyframe
        if not self.is_confirmed:
            return None
        self._since_keyframe = _FaceSums()
        if not (sums.count and self.is_steady):
            return None
        centre = keyframe.inverse().moved_points(sums.centre(self.radius))
        scatter = max(self._scatter_squared, 0.0) / 4
        along = scatter + RANGE_NOISE**2 / sums.count + 1 / self._radius_weight
        across = scatter + 1 / sums.weight + (SHARED_BEARING_ERROR * abs(centre)) ** 2
        along_std_dev = math.sqrt(along + SHARED_ERROR**2)
        across_std_dev = math.sqrt(across + SHARED_ERROR**2)
        return Sighting(centre, along_std_dev, across_std_dev, self.radius, self._radius_weight)


class TrunkTracks:
    """To the matcher and the smoother, this is a small map of the trunks in sight."""

    trunk_std_dev = 0.02
    radius_std_dev = 0.015

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.trunks: Points = np.empty(0, complex)
        self.radii: NDArray[np.float64] = np.empty(0)
        self._scans = 0

    @property
    def has_new_trunk(self) -> bool:
        """Whether a steady track has yet to enter the pose graph."""
        return any(track.landmark is None and track.is_steady for track in self.tracks)

    def match(
        self, seen: ScanFeatures, pose: Transform, std_dev: float, yaw_std_dev: float
    ) -> tuple[TrunkMatches, TrunkMatches]:
        """All the pairs of a scan's trunks with tracks, and those steady enough to steer by."""
        matches = match_trunks(seen, self, pose, std_dev, yaw_std_dev)
        is_steady = np.array([self.tracks[each].is_steady for each in matches.landmarks], bool)
        return matches, matches.only(is_steady)

    def update(
        self, seen: ScanFeatures, matches: TrunkMatches, pose: Transform, travel: float
    ) -> None:
        """Add a scan from `pose`, after `travel` metres of walking in all."""
        self._scans += 1
        faces = pose.moved_points(seen.trunk_faces)
        lidar = pose.moved_points(seen.origin)
        pairs = list(zip(matches.landmarks.tolist(), matches.in_scan.tolist(), strict=True))
        for index in matches.unmatched.tolist():
            if (abs(self.trunks - faces[index]) > 2 * self.radii + MIN_SEPARATION).all():
                pairs.append((len(self.tracks), index))
                self.tracks.append(Track(first_scan=self._scans))
        for number, index in pairs:
            track = self.tracks[number]
            track.add(complex(faces[index]), lidar, int(seen.trunk_rays[index]), seen.ray_spacing)
            track.last_scan = self._scans
            track.last_travel = travel
            scans = self._scans - track.first_scan + 1
            track.is_confirmed |= track.sightings >= max(SCANS_TO_CONFIRM, MIN_SEEN_SHARE * scans)
        self._refresh()

    def prune(self, travel: float) -> None:
        """End the tracks that are out of sight, which renumbers the others."""
        self.tracks = [
            track
            for track in self.tracks
            if travel - track.last_travel < METRES_TO_DROP
            and (track.is_confirmed or self._scans - track.last_scan < SCANS_TO_DROP)
        ]
        self._refresh()

    def _refresh(self) -> None:
        self.trunks = np.array([track.centre for track in self.tracks], complex)
        self.radii = np.array([track.radius for track in self.tracks])
