"""Notices a depth sensor that has fallen silent, since the robot relies on it to see pits."""

from firewalker.navigation.status import GridStatus, StopCause

DEPTH_TIMEOUT = 1.5
"""Seconds, on the odometry's clock."""


class DepthMonitor:
    """Unless the sensor is `required`, it matters only once it has been heard."""

    def __init__(self, required: bool) -> None:
        self._required = required
        self._heard_at: float | None = None
        self._now = 0.0

    def on_time(self, now: float, has_frame: bool) -> None:
        """Take the odometry's time in seconds, and whether a frame has come since the last call."""
        self._now = now
        if has_frame:
            self._heard_at = now

    @property
    def problem(self) -> GridStatus | None:
        """Why the robot must not walk; None if it may."""
        if self._heard_at is None:
            reason = "Waiting for the depth sensor on depth/points."
            return GridStatus("waiting", reason, StopCause.STARTING) if self._required else None
        if self._now - self._heard_at <= DEPTH_TIMEOUT:
            return None
        reason = f"Nothing has come from the depth sensor for over {DEPTH_TIMEOUT:g} s."
        return GridStatus("blind", reason, StopCause.SILENT_INPUT)
