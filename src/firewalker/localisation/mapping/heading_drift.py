"""Learns how the odometry's heading drifts, to correct it where few trunks are in sight."""

from firewalker.transform import Transform

PRIOR_VEER = 0.015
"""Radians of stated drift after which the true drift is half learned: 20 s of walking."""
MAX_RATIO = 3.0


class HeadingDrift:
    """A gyro drifts steadily, so its error is a fixed share of the growth that it states."""

    def __init__(self) -> None:
        self._missed_turn = 0.0
        self._veer = PRIOR_VEER

    def corrected(self, step: Transform, veer: float) -> Transform:
        """A `step` in which the stated error of the heading has grown by `veer` radians."""
        ratio = min(max(self._missed_turn / self._veer, -MAX_RATIO), MAX_RATIO)
        return step @ Transform.planar(0, 0, ratio * veer)

    def learn(self, step: Transform, true_step: Transform, veer: float) -> None:
        """Take a step between two scans that have both fixed the heading."""
        if veer:
            self._missed_turn += (step.inverse() @ true_step).yaw
            self._veer += veer
