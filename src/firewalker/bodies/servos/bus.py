"""The interface of a servo bus. Angles here are a servo's own, in radians from its centre."""

import termios
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

from firewalker.errors import BadInput
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import Robot, Wiring

UNPLUGGED = (OSError, termios.error)
"""What any call raises once the adapter has gone."""
TRIES = 5
"""Bad or missing replies in a row that are a fault; fewer are noise."""

PERIOD_BITS = {
    "dynamixel1": 10 * ((8 + 18 * 3) + 8 + (6 + 38)),
    "dynamixel2": 10 * ((14 + 18 * 5) + 14 + (11 + 136)),
    "lx": 10 * (18 * 10 + 6 + 8),
    "pca9685": 9 * (18 * 6 + 4),
}
"""Bits on each kind of wire for 18 goals, and the question and the reply of one `quick_read`."""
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
    """What is wrong with it, as the end of a sentence that begins with its name."""


class Motion(NamedTuple):
    """What a servo's motor is doing."""

    angle: float
    speed: float
    """Rad/s."""
    duty: float
    """The signed share of the supply's voltage that drives it."""


class Bus(ABC):
    """Opening a bus moves nothing, and fails while another program has it open."""

    readable: ClassVar[bool] = True
    """Whether the servos tell their angles."""
    travel: float
    """Radians that a servo turns to either side."""

    @abstractmethod
    def read(self, servo: int) -> Reply | None:
        """A servo's state; None if no sound reply came in time."""

    def quick_read(self, servo: int) -> Reply | None:
        """As much of `read` as fits into a control period."""
        return self.read(servo)

    def read_with_retries(self, servo: int, tries: int = TRIES) -> Reply | None:
        """`read`, until there is a reply."""
        return next(filter(None, (self.read(servo) for _ in range(tries))), None)

    def inspect(self, servo: int, tries: int = TRIES) -> Reply | None:
        """`read_with_retries`, with an alarm for a model that this driver would move wrongly."""
        return self.read_with_retries(servo, tries)

    def read_motions(self, servos: Sequence[int]) -> list[Motion] | None:
        """All the servos within one control period; None if one is missing, or the bus cannot."""
        return None

    @abstractmethod
    def engage(self, goals: Mapping[int, float]) -> None:
        """Switch these servos on, at these angles and not at any that they remember."""

    @abstractmethod
    def write(self, goals: Mapping[int, float]) -> None:
        """Send goals. No bus acknowledges them."""

    @abstractmethod
    def send_torque_off(self, servos: Collection[int]) -> None:
        """Send it once, unacknowledged; `release` is what makes sure."""

    @abstractmethod
    def is_released(self, servo: int) -> bool:
        """Whether the servo has just confirmed that its torque is off."""

    def release(self, servos: Collection[int]) -> list[int]:
        """Switch the torque off, read it back and retry; gives those that never confirmed it."""
        unconfirmed = list(servos)
        for _ in range(TRIES):
            if unconfirmed:
                self.send_torque_off(unconfirmed)
                unconfirmed = [servo for servo in unconfirmed if not self.is_released(servo)]
        return unconfirmed

    @abstractmethod
    def close(self) -> None:
        """Leave the servos as they are."""


def wiring_of(robot: Robot, ours: bool = True) -> Wiring:
    """The robot's `bus` section. Unless the bus must be `ours`, it may be ros2_control's."""
    if robot.bus is None:
        raise BadInput(f"The robot {robot.name} has no 'bus' section; see docs/hardware.md.")
    if ours and robot.bus.kind not in _DRIVERS:
        raise BadInput(f"The servos of {robot.name} belong to ros2_control; use its own tools.")
    return robot.bus


def check_baud(wiring: Wiring) -> None:
    """Refuse a bus that could not carry the goals of each control period."""
    needed = PERIOD_BITS.get(wiring.kind, 0) / CONTROL_PERIOD
    if needed > wiring.baud:
        raise BadInput(
            f"Walking needs {needed:.0f} baud, and 'bus.baud' is {wiring.baud}; "
            "set the servos and 'bus.baud' higher."
        )


def open_bus(wiring: Wiring, device: Any = None) -> Bus:
    """`device` is a serial port's path or an I²C object, in place of the robot's own."""
    try:
        module = import_module(f"firewalker.bodies.servos.{wiring.kind}")
    except ModuleNotFoundError as error:
        raise BadInput(f"{error.name} is not installed; install firewalker[servos].") from None
    return getattr(module, _DRIVERS[wiring.kind])(wiring, device)
