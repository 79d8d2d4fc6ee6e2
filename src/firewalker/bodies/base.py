"""The interface of anything that has the robot's joints."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.kinematics import Floats
from firewalker.localisation.leg_odometry import PoseStdDev
from firewalker.sensors.depth import DepthCloud
from firewalker.sensors.imu import ImuSample
from firewalker.sensors.proprioception import Proprioception
from firewalker.sensors.scan import Scan
from firewalker.transform import ZERO, Transform, Vector


class Battery(NamedTuple):
    """The supply of the servos."""

    volts: float
    """Averaged over a few steps."""
    is_low: bool
    """Whether it is time to come home."""


class Readings(NamedTuple):
    """What a body senses at one instant. Vectors are in `base_link`."""

    time: float
    """Seconds since the body started, on its own clock."""
    angles: Floats
    """Radians, as [leg, joint]; the commanded ones, where the servos cannot be read in time."""
    pose: Transform
    """`base_link` in `odom`; in a simulator's truth, on the map."""
    linear: Vector = ZERO
    """M/s."""
    angular: Vector = ZERO
    """Rad/s."""
    scan: Scan | None = None
    """A scan whose sweep has ended since the last readings."""
    std_dev: PoseStdDev | None = None
    """The uncertainty of the pose and the velocity; None where they are the truth."""
    imu: ImuSample | None = None
    """From a simulated IMU, or the one on a kit's board. Others have drivers of their own."""
    loads: Floats | None = None
    """N·m at each joint, as [leg, joint], where the servos report it."""
    contacts: NDArray[np.bool_] | None = None
    """For each leg, whether its foot's switch is pressed, where there are switches."""
    battery: Battery | None = None
    """Where the servos or their board measure it."""
    depth: DepthCloud | None = None
    """A simulated depth sensor's frame, if one has come since the last readings."""

    @property
    def proprioception(self) -> Proprioception:
        """The part that a gait needs."""
        if self.imu is None:
            return Proprioception(self.angles, self.loads, self.contacts)
        return Proprioception(
            self.angles, self.loads, self.contacts, self.imu.attitude, self.imu.angular_rate
        )


class Body(ABC):
    """Takes joint angles once a control period. Only a `Guard` should give them."""

    name: str

    @property
    def truth(self) -> Readings | None:
        """What a simulated robot really does, with its pose on the map, for judging alone."""
        return None

    @property
    def fault(self) -> str:
        """Why it has disarmed itself; empty if it has not."""
        return ""

    @abstractmethod
    def read(self) -> Readings:
        """The state now."""

    @abstractmethod
    def move(self, angles: Floats) -> None:
        """Head for these angles, in radians; a simulator runs for one control period."""

    @abstractmethod
    def close(self) -> None:
        """Release whatever the body holds."""
