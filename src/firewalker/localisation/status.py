"""What the localiser tells the other nodes."""

from dataclasses import dataclass
from enum import StrEnum

from firewalker.transform import Transform


class LocaliserState(StrEnum):
    """How the pose is known."""

    WAITING = "waiting"
    """An input has not come yet."""
    TRACKING = "tracking"
    """The scans fit the map."""
    DEAD_RECKONING = "dead_reckoning"
    """Nothing on the map is in sight, so the uncertainty grows."""
    SEARCHING = "searching"
    """The scans do not fit, and a pose at which they do is being sought."""
    LOST = "lost"
    """That search has found none for a while. It goes on."""


@dataclass(frozen=True)
class LocaliserStatus:
    """On `localiser_status`."""

    state: LocaliserState = LocaliserState.WAITING
    reason: str = "Waiting for odometry."
    time: float = 0.0
    """Seconds on the odometry's clock, up to which the inputs have been used."""
    std_dev: float = 0.0
    """Metres: the position's standard deviation, in its least certain direction."""
    local_std_dev: float = 0.0
    """The same, relative to the part of the map around the robot. It is less only while mapping."""
    odom_x: float = 0.0
    odom_y: float = 0.0
    odom_z: float = 0.0
    odom_yaw: float = 0.0

    @property
    def correction(self) -> Transform:
        """The pose of `odom` on the map."""
        position = (self.odom_x, self.odom_y, self.odom_z)
        return Transform(position, Transform.planar(0, 0, self.odom_yaw).rotation)
