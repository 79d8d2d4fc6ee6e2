"""The interface of a servo bus. Angles here are a servo's own, in radians from its centre."""

import termios
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

from firewalker.errors import BadInput
from firewalker.hexapod.robot import Robot, Wiring

UNPLUGGED = (OSError, termios.error)
"""What any call raises once the adapter has gone."""
TRIES = 5
"""Bad or missing replies in a row that are a fault; fewer are noise."""

_DRIVERS = {
    "dynamixel1": "Dynamixel1",
    "dynamixel2": "Dynamixel2",
    "lx": "LX",
    "pca9685": "Pca9685",
}


class Reply(NamedTuple):
    """What a servo tells of itself; None is what it cannot tell, or was not asked."""

    angle: float | None = None
    celsius: float | None = None
    volts: float | None = None
    holding: bool | None = None
    """Whether its torque is on and it takes goals."""
    alarm: str = ""
    """Its own complaint, as the end of a sentence that begins with its name."""


class Bus(ABC):
    """Opening a bus moves nothing."""

    readable: ClassVar[bool] = True
    """Whether the servos tell their angles."""
    travel: float
    """Radians that a servo turns to either side."""
    period_bits: ClassVar[int] = 0
    """Bits on the wire for 18 goals and one `glance`."""

    @abstractmethod
    def read(self, servo: int) -> Reply | None:
        """None if no sound reply came in time."""

    def glance(self, servo: int) -> Reply | None:
        """As much of `read` as fits into a control period."""
        return self.read(servo)

    def ask(self, servo: int, tries: int = TRIES) -> Reply | None:
        """`read`, until there is a reply."""
        return next(filter(None, (self.read(servo) for _ in range(tries))), None)

    @abstractmethod
    def engage(self, goals: Mapping[int, float]) -> None:
        """Switch these servos on, at these angles and not at any that they remember."""

    @abstractmethod
    def write(self, goals: Mapping[int, float]) -> None:
        """Send goals. No bus acknowledges them."""

    @abstractmethod
    def release(self, servos: Collection[int]) -> None:
        """Switch the torque off."""

    @abstractmethod
    def close(self) -> None:
        """Leave the servos as they are."""


def wiring_of(robot: Robot, ours: bool = True) -> Wiring:
    """Unless the bus must be `ours`, it may be ros2_control's."""
    if robot.bus is None:
        raise BadInput(f"The robot {robot.name} has no 'bus' section; see docs/hardware.md.")
    if ours and robot.bus.kind not in _DRIVERS:
        raise BadInput(f"The servos of {robot.name} belong to ros2_control; use its own tools.")
    return robot.bus


def open_bus(wiring: Wiring, device: Any = None) -> Bus:
    """`device` is a serial port's path or an I²C object, in place of the robot's own."""
    try:
        module = import_module(f"firewalker.bodies.servos.{wiring.kind}")
    except ModuleNotFoundError as error:
        raise BadInput(f"{error.name} is not installed; install firewalker[servos].") from None
    return getattr(module, _DRIVERS[wiring.kind])(wiring, device)
