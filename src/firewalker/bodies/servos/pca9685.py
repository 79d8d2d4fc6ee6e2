"""Hobby servos on PCA9685 PWM boards, through Adafruit's library."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from adafruit_pca9685 import PCA9685

from firewalker.bodies.servos.bus import Bus, Reply
from firewalker.errors import BadInput
from firewalker.hexapod.robot import Wiring

FREQUENCY = 50
ASLEEP = 0x10
"""The bit of MODE1 that a board wakes up with after losing power."""


class Pca9685(Bus):
    """Only the boards answer: nothing tells where a servo is, or whether there is one."""

    readable = False
    period_bits = 9 * (18 * 6 + 4)

    def __init__(self, wiring: Wiring, device: Any = None) -> None:
        self._pwm, self.travel = wiring.pwm, wiring.pwm.travel / 2
        self._boards: dict[int, PCA9685] = {}
        i2c, self._period = device or _own_i2c(), 1e6 / FREQUENCY
        for place, address in enumerate(self._pwm.boards):
            with suppress(ValueError):  # no board there, which `read` tells
                board = PCA9685(i2c, address=address)
                board.frequency = FREQUENCY
                self._boards[place], self._period = board, 1e6 / board.frequency

    def read(self, servo: int) -> Reply | None:
        with suppress(KeyError, OSError):
            asleep = self._boards[servo // 16].mode1_reg & ASLEEP
            return Reply(alarm="is on a board that lost its power" if asleep else "")
        return None

    def engage(self, goals: Mapping[int, float]) -> None:
        self.write(goals)

    def write(self, goals: Mapping[int, float]) -> None:
        short, long = self._pwm.pulse
        for servo, angle in goals.items():
            pulse = short + (long - short) * min(max(0.5 + angle / self._pwm.travel, 0), 1)
            self._set(servo, round(4096 * pulse / self._period))

    def release(self, servos: Collection[int]) -> None:
        for servo in servos:
            self._set(servo, 0)

    def close(self) -> None:
        """The boards keep their pulses."""

    def _set(self, servo: int, count: int) -> None:
        """A silent board must not keep the other from sitting down; `read` will miss it."""
        with suppress(KeyError, OSError):
            self._boards[servo // 16].channels[servo % 16].duty_cycle = count << 4


def _own_i2c() -> Any:
    try:
        import board

        return board.I2C()
    except (ImportError, NotImplementedError, AttributeError, ValueError, RuntimeError, OSError):
        raise BadInput(
            "This computer's I²C pins cannot be opened; on a Raspberry Pi, enable I2C and join "
            "the group 'i2c'."
        ) from None
