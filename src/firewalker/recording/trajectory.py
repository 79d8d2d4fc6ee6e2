"""What a recording says of a walk: its measures over time, and what happened on the way."""

from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from firewalker.bodies.score import TRAIL_STEP
from firewalker.errors import BadInput
from firewalker.fire.mission.status import Phase
from firewalker.recording.events import EventDetector, EventKind
from firewalker.recording.reader import Recording
from firewalker.transform import Transform

SPEED_WINDOW = 1.0
"""Seconds over which speed is taken, which evens out the steps."""
MIN_JUMP = 0.25
"""Metres between two poses, beyond the robot's speed, that are a localiser's correction."""
TOP_SPEED = 1.0
"""Metres a second that a step between two poses may always have."""


class Event(NamedTuple):
    """Something that happened, with its time in the recording and its place on the map."""

    seconds: float
    place: complex
    kind: EventKind
    reason: str


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One entry for each recorded pose. Seconds are the robot's, from the first pose.

    A mission's begins at the mission's start, so that its seconds are the command's.
    """

    recording: Recording
    arrivals: NDArray[np.int64]
    """When the recorder received each pose, in nanoseconds on the wall clock."""
    seconds: NDArray[np.float64]
    poses: list[Transform]
    places: NDArray[np.complex128]

    @classmethod
    def of(cls, recording: Recording) -> "Trajectory":
        """Raises `BadInput` for a recording with fewer than two poses."""
        track = recording.track
        if len(track.poses) < 2:
            why = "" if recording.is_whole else "ends early or is damaged, and "
            raise BadInput(f"{recording.file} {why}holds no odometry; record a running robot.")
        arrivals = np.array(track.arrivals)
        steps = np.diff(track.stamps if any(track.stamps) else arrivals / 1e9)
        seconds = np.r_[0, np.cumsum(np.maximum(steps, 0))]  # a clock may jump back
        places = np.array([pose.xy for pose in track.poses])
        whole = cls(recording, arrivals, seconds, track.poses, places)
        for arrival, status in recording["mission_status"]:
            if status.state is not Phase.BRIEFING:
                return whole._since(seconds[whole.index(arrival)] - status.seconds)
        return whole

    def _since(self, start: float) -> "Trajectory":
        """From `start` seconds on, which become 0."""
        first = min(int(np.searchsorted(self.seconds, start)), len(self.poses) - 2)
        seconds = np.maximum(self.seconds[first:] - start, 0)
        return Trajectory(
            self.recording, self.arrivals[first:], seconds, self.poses[first:], self.places[first:]
        )

    @property
    def is_mission(self) -> bool:
        """Whether a mission was started in it."""
        return any(status.has_begun for _, status in self.recording["mission_status"])

    def true_trail(self) -> NDArray[np.complex128]:
        """Where a simulated robot truly was, at the poses of `trail`; empty for a real one."""
        truth = self.recording["ground_truth"]
        places = (truth.at(arrival) for arrival in self.arrivals[self.trail()].tolist())
        return np.array([place for place in places if place is not None], complex)

    def index(self, arrival: int) -> int:
        """The first pose that came after a message."""
        return min(int(np.searchsorted(self.arrivals, arrival)), len(self.poses) - 1)

    def trail(self) -> list[int]:
        """The poses that lie `TRAIL_STEP` apart, which leaves the body's sway out."""
        kept = [0]
        places = self.places.tolist()
        for index, place in enumerate(places):
            if abs(place - places[kept[-1]]) >= TRAIL_STEP:
                kept.append(index)
        return [*kept, len(places) - 1]

    def distance(self) -> float:
        """Metres walked."""
        return float(np.abs(np.diff(self._walked()[self.trail()])).sum())

    def speed(self) -> NDArray[np.float64]:
        """Metres a second."""
        ends = np.clip(
            np.add.outer((-SPEED_WINDOW / 2, SPEED_WINDOW / 2), self.seconds), 0, self.seconds[-1]
        )
        before, after = np.interp(ends, self.seconds, self._walked())
        return np.abs(after - before) / np.maximum(ends[1] - ends[0], 1e-9)

    def tracking_error(self) -> NDArray[np.float64]:
        """Metres from the plan of the moment; NaN while there is none."""
        error = np.full(len(self.poses), np.nan)
        for (began, route), (ended, _) in pairwise([*self.recording["plan"], (2**63 - 1, None)]):
            if route is None:
                continue
            first, last = np.searchsorted(self.arrivals, (began, ended))
            for start in range(first, last, 1000):
                some = slice(start, min(start + 1000, last))
                error[some] = route.distances(self.places[some])
        return error

    def tilt(self) -> NDArray[np.float64]:
        """Degrees from level."""
        return np.degrees([pose.tilt for pose in self.poses])

    def events(self) -> list[Event]:
        """Each goal, replan and stop."""
        timelines = (self.recording[f"{node}_status"] for node in ("nav", "gait", "body"))
        detector = EventDetector(self.is_mission)
        events = []
        for arrival, status in sorted(chain(*timelines), key=lambda each: each[0]):
            for kind, reason in detector.update(status):
                index = self.index(arrival)
                events.append(Event(self.seconds[index], self.places[index], kind, reason))
        return events

    def _walked(self) -> NDArray[np.complex128]:
        """The places, without the jumps that the robot did not make."""
        steps = np.diff(self.places)
        intervals = np.diff(self.seconds)
        lengths = np.abs(steps)
        # Another robot may be much faster than ours, but a jump stands out from its neighbours.
        speeds = np.pad(lengths / np.maximum(intervals, 1e-3), 2, "reflect")
        usual = np.median(sliding_window_view(speeds, 5), axis=1)
        plausible = np.maximum(1.5 * usual, TOP_SPEED)
        steps[lengths > MIN_JUMP + plausible * intervals] = 0
        return np.r_[0, np.cumsum(steps)]
