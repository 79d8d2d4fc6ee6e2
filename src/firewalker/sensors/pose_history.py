"""The robot's recent poses, for placing a measurement at the time when it was taken."""

from bisect import bisect_left
from collections import deque

from firewalker.transform import Transform

MAX_EXTRAPOLATION = 0.025
"""Seconds."""


class PoseHistory:
    """Poses of `base_link` in one frame, by their time in seconds."""

    def __init__(self, length: int) -> None:
        self._times: deque[float] = deque(maxlen=length)
        self._poses: deque[Transform] = deque(maxlen=length)

    def __bool__(self) -> bool:
        return bool(self._times)

    @property
    def latest(self) -> Transform:
        """The newest pose; there must be one."""
        return self._poses[-1]

    @property
    def latest_time(self) -> float:
        """The time of the newest pose."""
        return self._times[-1]

    @property
    def earliest_time(self) -> float:
        """The time of the oldest pose that is kept."""
        return self._times[0]

    def add(self, time: float, pose: Transform) -> None:
        """Keep a pose. If the clock has gone back, the older poses are dropped."""
        if self._times and time < self._times[-1]:
            self._times.clear()
            self._poses.clear()
        self._times.append(time)
        self._poses.append(pose)

    def time_near(self, time: float) -> float:
        """The time of the first pose from `time` on, or else of the last."""
        return self._times[min(bisect_left(self._times, time), len(self._times) - 1)]

    def at(self, time: float) -> Transform:
        """The pose interpolated to `time`. The last step is carried on, but at most once more."""
        after = min(bisect_left(self._times, time), len(self._times) - 1)
        start = self._times[after - 1]
        end = self._times[after]
        if after == 0 or time == end or start == end:
            return self._poses[after]
        share = (min(time, end + MAX_EXTRAPOLATION) - start) / (end - start)
        return self._poses[after - 1].toward(self._poses[after], min(share, 2.0))
