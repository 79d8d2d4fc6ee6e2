"""The interface of a servo bus. Angles here are a servo's own, in radians from its centre."""

import termios
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.servos.host import Host
from firewalker.errors import BadInput
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import Robot, Wiring
from firewalker.transform import Vector

UNPLUGGED = (OSError, termios.error)
"""What any call raises once the adapter has gone."""
TRIES = 5
"""Bad or missing replies in a row that are a fault; fewer are noise."""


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


class RawImu(NamedTuple):
    """What the IMU on a board measures, in the chip's own axes and with its bias."""

    angular_rate: Vector
    """Rad/s."""
    acceleration: Vector
    """M/s², with the reaction to gravity."""


class Bus(ABC):
    """A driver, made as `Driver(wiring, host)` and registered in `hexapod/bus_kinds.py`.

    Opening a bus moves nothing, and fails while another program has it open.
    """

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

    def read_imu(self) -> RawImu | None:
        """The board's own IMU; None if it has none, or nothing new."""
        return None

    def read_contacts(self) -> NDArray[np.bool_] | None:
        """Whether each leg's foot switch is pressed; None if that is not known."""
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
    if ours and not robot.bus.bus_kind.driver:
        raise BadInput(f"The servos of {robot.name} belong to ros2_control; use its own tools.")
    return robot.bus


def check_baud(wiring: Wiring) -> None:
    """Refuse a bus that could not carry the goals of each control period."""
    needed = wiring.bus_kind.period_bits / CONTROL_PERIOD
    if needed > wiring.baud:
        raise BadInput(
            f"Walking needs {needed:.0f} baud, and 'bus.baud' is {wiring.baud}; "
            "set the servos and 'bus.baud' higher."
        )


def open_bus(wiring: Wiring, host: Host | None = None) -> Bus:
    """`host` is an emulator, in place of this computer."""
    try:
        driver = resolve_name(wiring.bus_kind.driver)
        return driver(wiring, host or Host())
    except ModuleNotFoundError as error:
        raise BadInput(f"{error.name} is not installed; install firewalker[servos].") from None
