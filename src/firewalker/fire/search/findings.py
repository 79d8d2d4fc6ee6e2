"""The hot spots that have been found: where they are, and what has become of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.search.warm_spots import WarmSpot

SAME_SPOT_DISTANCE = 0.3
"""Metres within which two sightings are of one spot, however exact they are."""
GATE = 3.0
"""Standard deviations within which they are."""
DOUBLE_DISTANCE = 1.5
"""Metres by which a far sighting may miss its spot."""
SECOND_PLACE_DISTANCE = 0.5
"""Metres that the camera must have moved, for a sighting to confirm the first."""
CLOSE_RANGE = 2.2
"""Metres within which the smallest spot fills a pixel, and so shows its true temperature."""


class FindingState(StrEnum):
    """What a crew is told."""

    OUT = "out"
    """It was wetted, and was cold when the robot came back."""
    STILL_HOT = "still_hot"
    """It is hot, or has not been checked since it was wetted."""
    OUT_OF_REACH = "out_of_reach"
    """The robot found no place from which to wet it."""


class Stage(StrEnum):
    """How far the work on a warm spot has come."""

    SIGHTED = "sighted"
    WETTED = "wetted"
    """It looked cold, and is to be checked."""
    OUT = "out"
    GIVEN_UP = "given_up"
    """It has had its share of water, and is still hot."""
    OUT_OF_REACH = "out_of_reach"
    DISMISSED = "dismissed"
    """From close by it was merely warm, or was not there."""


@dataclass(frozen=True)
class Finding:
    """A hot spot or a fire, as it is reported."""

    x: float
    y: float
    state: FindingState
    peak_celsius: float | None
    """None for a reported fire that the camera never saw."""
    litres: float
    confirmed: bool
    """Whether it was seen from two places."""
    kind: str = "hot_spot"
    """Or `fire`, for flames."""

    @property
    def point(self) -> complex:
        """Its place, as x + iy."""
        return complex(self.x, self.y)


@dataclass(eq=False)
class Track:
    """All the sightings of one warm spot. Times are seconds of the mission."""

    point: complex
    covariance: NDArray[np.float64]
    eyes: list[complex]
    """The distinct places from which it has been seen."""
    peak_celsius: float
    stage: Stage = Stage.SIGHTED
    litres: float = 0.0
    wettings: int = 0
    wetted_at: float = -math.inf
    stand: complex | None = None
    """Where it was wetted from."""
    seen_at: float = -math.inf
    close_celsius: float = -math.inf
    """The most that it has shown from within `CLOSE_RANGE`."""
    tried: list[complex] = field(default_factory=list)
    """The places from which the robot has failed to see it or to get at it."""

    @property
    def is_confirmed(self) -> bool:
        """Whether it has been seen from a second place."""
        return len(self.eyes) > 1

    @property
    def std_dev(self) -> float:
        """Metres by which its place is uncertain."""
        return math.sqrt(np.trace(self.covariance))

    def mismatch(self, point: complex, covariance: NDArray) -> float:
        """Standard deviations between it and another estimate of a place."""
        offset = point - self.point
        vector = np.array([offset.real, offset.imag])
        spread = self.covariance + covariance + np.eye(2) * (SAME_SPOT_DISTANCE / GATE) ** 2
        return math.sqrt(vector @ np.linalg.solve(spread, vector))

    def add(self, spot: WarmSpot, now: float) -> None:
        """Take a sighting."""
        self.seen_at = now
        self.peak_celsius = max(self.peak_celsius, spot.celsius)
        if spot.distance < CLOSE_RANGE:
            self.close_celsius = max(self.close_celsius, spot.celsius)
        # Images from one place share their errors, so only the first of them counts.
        if min(abs(spot.eye - eye) for eye in self.eyes) < SECOND_PLACE_DISTANCE:
            return
        self.eyes.append(spot.eye)
        gain = self.covariance @ np.linalg.inv(self.covariance + _covariance(spot))
        offset = spot.point - self.point
        self.point += complex(*gain @ (offset.real, offset.imag))
        self.covariance = self.covariance - gain @ self.covariance


class Findings:
    """Sorts the sightings into tracks."""

    def __init__(self, hot_celsius: float, most_litres: float) -> None:
        """Anything cooler than `hot_celsius` from close by is taken for a sunlit rock, and a spot
        that is hot after `most_litres` is left to people."""
        self.tracks: list[Track] = []
        self._hot_celsius = hot_celsius
        self._most_litres = most_litres

    def on_sightings(self, spots: Sequence[WarmSpot], now: float) -> None:
        """Take the patches of one image."""
        for spot in spots:
            covariance = _covariance(spot)
            track = self._track_at(spot.point, covariance, self.tracks)
            if track is None:
                track = Track(spot.point, covariance, [spot.eye], spot.celsius)
                self.tracks.append(track)
            track.add(spot, now)
            self._review(track, spot)

    def is_hot(self, track: Track) -> bool:
        """Whether it has ever looked hotter than the sun makes a rock."""
        return track.peak_celsius >= self._hot_celsius

    def is_refuted(self, track: Track, is_showing: bool) -> bool:
        """Whether a look from close by, on the side that it showed, has found no hot spot.

        From afar, a rock in line with a hot spot takes its heat, and a hot spot that shows over a
        rise is placed beyond it. Other heat that was seen from two places is real.
        """
        if track.litres or track.close_celsius >= self._hot_celsius:
            return False
        if is_showing:
            return math.isfinite(track.close_celsius)
        others = [other for other in self._reported() if other is not track]
        may_be_a_double = any(abs(other.point - track.point) < DOUBLE_DISTANCE for other in others)
        return may_be_a_double or not (self.is_hot(track) and track.is_confirmed)

    def rekindle(self, track: Track) -> None:
        """Take it that a spot which seemed to be cold is hot."""
        track.stage = Stage.SIGHTED if track.litres < self._most_litres - 1e-6 else Stage.GIVEN_UP

    def pending(self) -> list[Track]:
        """Those that need a visit."""
        return [track for track in self.tracks if track.stage in (Stage.SIGHTED, Stage.WETTED)]

    def to_avoid(self) -> list[complex]:
        """The places of those that may be hot, where they are known well enough to walk round."""
        reported = [track for track in self._reported() if track.stage is not Stage.OUT]
        return [track.point for track in reported if track.std_dev < SAME_SPOT_DISTANCE]

    def report(self) -> list[Finding]:
        """Every hot spot. Only one that was cold at its check is out."""
        states = {Stage.OUT: FindingState.OUT, Stage.OUT_OF_REACH: FindingState.OUT_OF_REACH}
        return [
            Finding(
                x=round(track.point.real, 3),
                y=round(track.point.imag, 3),
                state=states.get(track.stage, FindingState.STILL_HOT),
                peak_celsius=round(track.peak_celsius, 1),
                litres=round(track.litres, 3),
                confirmed=track.is_confirmed,
            )
            for track in self._reported()
        ]

    def _reported(self) -> list[Track]:
        return [t for t in self.tracks if self.is_hot(t) and t.stage is not Stage.DISMISSED]

    def _review(self, track: Track, spot: WarmSpot) -> None:
        """Change a track's stage where a new sighting calls for it, and drop its doubles."""
        is_hot = spot.celsius >= self._hot_celsius
        if is_hot and track.stage in (Stage.DISMISSED, Stage.WETTED, Stage.OUT):
            self.rekindle(track)
        is_close = spot.distance < CLOSE_RANGE and track.is_confirmed
        if is_close and track.stage is Stage.SIGHTED and not self.is_hot(track):
            track.stage = Stage.DISMISSED
        for other in [each for each in self.tracks if each is not track and not each.litres]:
            is_vaguer = other.std_dev > track.std_dev and other.seen_at < track.seen_at
            is_alike = self.is_hot(track) or not self.is_hot(other)
            if is_vaguer and is_alike and self._track_at(other.point, other.covariance, [track]):
                self.tracks.remove(other)

    @staticmethod
    def _track_at(point: complex, covariance: NDArray, tracks: list[Track]) -> Track | None:
        near = [track for track in tracks if abs(track.point - point) < 4]
        mismatches = [track.mismatch(point, covariance) for track in near]
        return near[int(np.argmin(mismatches))] if near and min(mismatches) <= GATE else None


def _covariance(spot: WarmSpot) -> NDArray[np.float64]:
    """A camera so low gives a bearing well, and a range ever worse as the ground tilts away."""
    across = 0.04 + 0.012 * spot.distance
    along = 0.04 + 0.03 * spot.distance + 0.012 * spot.distance**2
    direction = (spot.point - spot.eye) / max(spot.distance, 1e-9)
    axes = np.array([[direction.real, -direction.imag], [direction.imag, direction.real]])
    return axes @ np.diag([along**2, across**2]) @ axes.T
