"""Hobby servos on PCA9685 PWM boards, through Adafruit's library."""

import socket
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from adafruit_pca9685 import PCA9685

from firewalker.bodies.servos.bus import Bus, Reply
from firewalker.bodies.servos.host import Host
from firewalker.errors import BadInput
from firewalker.hexapod.robot import Wiring

FREQUENCY = 50
"""Pulses a second."""
ASLEEP = 0x10
"""The bit of MODE1 that a board wakes up with after losing power."""
CHANNELS = 16


class Pca9685(Bus):
    """Only the boards answer: nothing tells where a servo is, or whether there is one."""

    readable = False

    def __init__(self, wiring: Wiring, host: Host) -> None:
        self.travel = wiring.pwm.travel / 2
        self._pwm = wiring.pwm
        self._boards: dict[int, PCA9685] = {}
        self._period = 1e6 / FREQUENCY
        self._i2c = host.open_i2c()
        with ExitStack() as locks:
            # The locks come first: the library resets a board as it opens it.
            for address in self._pwm.boards:
                _lock(locks.enter_context(socket.socket(socket.AF_UNIX)), host.name, address)
            for place, address in enumerate(self._pwm.boards):
                with suppress(ValueError):  # no board there, which `read` tells
                    board = PCA9685(self._i2c, address=address)
                    board.frequency = FREQUENCY
                    self._boards[place] = board
                    self._period = 1e6 / board.frequency
            self._locks = locks.pop_all()

    def read(self, servo: int) -> Reply | None:
        """Whether the servo's board answers, and has kept its power."""
        with suppress(KeyError, OSError):
            asleep = self._boards[servo // CHANNELS].mode1_reg & ASLEEP
            return Reply(alarm="is on a board that lost its power" if asleep else "")
        return None

    def engage(self, goals: Mapping[int, float]) -> None:
        """A servo comes on with its first pulse."""
        self.write(goals)

    def write(self, goals: Mapping[int, float]) -> None:
        """Set each channel's pulse width."""
        for servo, angle in goals.items():
            microseconds = self._pwm.microseconds(angle)
            self._set_pulse(servo, round(4096 * microseconds / self._period))

    def send_torque_off(self, servos: Collection[int]) -> None:
        """Stop their pulses."""
        for servo in servos:
            self._set_pulse(servo, 0)

    def is_released(self, servo: int) -> bool:
        """By its channel's register on the board."""
        with suppress(KeyError, OSError):
            return bool(self._channel(servo).duty_cycle == 0)
        return False

    def close(self) -> None:
        """The boards keep their pulses."""
        self._locks.close()

    def _channel(self, servo: int) -> Any:
        return self._boards[servo // CHANNELS].channels[servo % CHANNELS]

    def _set_pulse(self, servo: int, count: int) -> None:
        """A silent board must not keep the other from sitting down; `read` will miss it."""
        with suppress(KeyError, OSError):
            self._channel(servo).duty_cycle = count << 4


def _lock(holder: socket.socket, i2c_name: str, address: int) -> None:
    """Take an abstract socket's name, which Linux frees however the program ends.

    I²C itself lets any number of programs write to one board.
    """
    try:
        holder.bind(f"\0firewalker-pca9685 {i2c_name} {address}")
    except OSError:
        raise BadInput(
            f"Cannot open the PWM board {address:#x}; "
            "another program is driving the servos; end it first."
        ) from None
