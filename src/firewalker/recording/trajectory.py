"""What a recording says of a walk: its measures over time, and what happened on the way."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.guard import BodyStatus
from firewalker.bodies.score import TRAIL_STEP
from firewalker.errors import BadInput
from firewalker.job import Job, Progress
from firewalker.navigation.status import GoalState, NavStatus, WalkState
from firewalker.recording.reader import Recording
from firewalker.transform import Transform

SPEED_WINDOW = 1.0
"""Seconds over which speed is taken, which evens out the steps."""
LEAP = 0.25
"""Metres between two poses that are a localiser's correction, or lost messages."""
_HALTS = (WalkState.STOPPED, WalkState.BLOCKED, WalkState.LOST, WalkState.STUCK)


class Event(NamedTuple):
    seconds: float
    place: complex
    kind: str
    """goal, replan, stop or e-stop"""
    reason: str


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One entry for each recorded pose. Seconds are the robot's, from the first pose."""

    recording: Recording
    arrivals: NDArray[np.int64]
    """When the recorder heard each pose, in nanoseconds on the wall clock."""
    seconds: NDArray[np.float64]
    poses: list[Transform]
    places: NDArray[np.complex128]

    @classmethod
    def of(cls, recording: Recording, job: Job | None = None) -> "Trajectory":
        origins = recording["odom_origin"]
        by_odometry = origins.arrivals or not recording["pose"].arrivals
        placed = list(origins) or [(0, Transform())]
        arrivals, stamps, poses, index = [], [], [], 0
        timeline = recording["odom" if by_odometry else "pose"]
        for count, (arrival, (stamp, pose)) in enumerate(timeline):
            if job and count % 5000 == 0:
                job.report(Progress(0.5 + 0.5 * count / len(timeline.arrivals)))
            while index + 1 < len(placed) and placed[index + 1][0] <= arrival:
                index += 1
            if pose is not None:
                arrivals.append(arrival)
                stamps.append(stamp)
                poses.append(placed[index][1] @ pose)
        if len(poses) < 2:
            why = "" if recording.is_whole else "ends early and "
            raise BadInput(f"{recording.file} {why}holds no odometry; record a running robot.")
        steps = np.diff(stamps if any(stamps) else np.array(arrivals) / 1e9)
        seconds = np.r_[0, np.cumsum(np.maximum(steps, 0))]  # a clock may jump back
        return cls(recording, np.array(arrivals), seconds, poses, np.array([p.xy for p in poses]))

    def index(self, arrival: int) -> int:
        """The first pose that came after a message."""
        return min(int(np.searchsorted(self.arrivals, arrival)), len(self.poses) - 1)

    def trail(self) -> list[int]:
        """The poses that lie `TRAIL_STEP` apart, which leaves the body's sway out."""
        kept, places = [0], self.places.tolist()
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
        """Each goal, replan and stop. A stop has the reason of the node that told of it first."""
        heard: list[tuple[int, Any]] = [
            *self.recording["nav_status"],
            *self.recording["gait_status"],
            *self.recording["body_status"],
        ]
        events: list[Event] = []
        nav, gait, standing = NavStatus(), WalkState.IDLE, True
        pressed = False
        for arrival, news in sorted(heard, key=lambda each: each[0]):
            found, stop = [], ""
            if isinstance(news, BodyStatus):
                if news.is_pressed and not pressed:
                    found.append(("e-stop", news.reason))
                pressed = news.is_pressed
            elif not isinstance(news, NavStatus):
                if news.state is not gait and news.state in _HALTS and not standing:
                    stop = news.reason
                standing &= not (news.state is not gait and news.state is WalkState.BY_HAND)
                gait = news.state
            else:
                if is_new := news.goal_id != nav.goal_id:
                    where = f"({news.goal_x:.2f}, {news.goal_y:.2f})"
                    found.append(("goal", f"Goal {news.goal} at {where}, for {news.planner}."))
                elif news.replans > nav.replans:
                    why = "A better route was found." if nav.state is news.state else nav.reason
                    found.append(("replan", why))
                if is_new or news.state is not nav.state:
                    if news.state is GoalState.FOLLOWING:
                        standing = False
                    elif news.state.is_active:
                        stop = "" if standing else "A new goal came." if is_new else news.reason
                    elif news.state is not GoalState.IDLE:
                        echo = not is_new and events and news.reason.startswith(events[-1].reason)
                        stop = "" if standing and echo else news.reason
                nav = news
            if stop:
                standing = True
                found.append(("stop", stop))
            index = self.index(arrival)
            events += [Event(self.seconds[index], self.places[index], *each) for each in found]
        return events

    def _walked(self) -> NDArray[np.complex128]:
        """The places, without the leaps that no legs made."""
        steps = np.diff(self.places)
        steps[np.abs(steps) > LEAP + np.diff(self.seconds)] = 0
        return np.r_[0, np.cumsum(steps)]
