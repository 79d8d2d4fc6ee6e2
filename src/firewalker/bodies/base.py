"""The interface of anything that has the robot's joints."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from firewalker.hexapod.kinematics import Floats
from firewalker.sensors.scan import Scan
from firewalker.transform import ZERO, Transform, Vector


class PoseStdDev(NamedTuple):
    """The standard deviations of a pose and a velocity that are only estimates."""

    position: float
    tilt: float
    yaw: float
    linear: float
    angular: float


@dataclass(frozen=True, eq=False)
class Readings:
    """What a body senses at one instant. Vectors are in `base_link`."""

    time: float
    """Seconds since the body started, on its own clock."""
    angles: Floats
    pose: Transform
    """`base_link` in `odom`."""
    linear: Vector = ZERO
    angular: Vector = ZERO
    scan: Scan | None = None
    """A scan that has come since the last readings."""
    spread: PoseStdDev | None = None
    """None in a simulator, which knows the truth."""


class Body(ABC):
    """Takes joint angles once a control period. Only a `Guard` should give them."""

    name: ClassVar[str]

    @abstractmethod
    def read(self) -> Readings:
        """The state now."""

    @abstractmethod
    def move(self, angles: Floats) -> None:
        """Head for these angles; a simulator runs for one control period."""

    @abstractmethod
    def close(self) -> None:
        """Release whatever the body holds."""
