"""Freenove's robot shield."""

from collections.abc import Callable

from firewalker.bodies.emulators.i2c import Chip, Mpu6050Chip
from firewalker.bodies.emulators.pca9685 import Boards
from firewalker.bodies.emulators.rig import OutputPin
from firewalker.hexapod.robot import Wiring


class Ads7830Chip(Chip):
    """An ADC of eight bits and eight channels, with a battery behind a divider on two of them."""

    def __init__(self, volts: Callable[[int], float]) -> None:
        """`volts` gives the voltage at a channel's pin."""
        super().__init__()
        self._volts = volts

    def send(self, size: int) -> bytes:
        """Bit 6 of the command chooses the odd channels, and bits 5 and 4 the pair."""
        channel = 2 * (self.pointer >> 4 & 3) + (self.pointer >> 6 & 1)
        is_single_ended = self.pointer & 0x80
        volts = self._volts(channel) if is_single_ended else 0.0
        return bytes([min(round(volts / 5 * 255), 255)]) * size


class FreenoveShield(Boards):
    """The servos have no power while GPIO 4 is high."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self.computer_volts = 7.9
        """Of the Raspberry Pi's own battery."""
        self.pins[4] = OutputPin()
        self.pins[4].value = True  # the Raspberry Pi pulls it up

    def plug(self) -> None:
        """The IMU and the ADC come up too."""
        super().plug()
        self.registers[0x48] = Ads7830Chip(self._volts_at)
        self.registers[0x68] = Mpu6050Chip(self.inertia)

    def tick(self) -> None:
        """A servo follows its pulse only while it has power."""
        super().tick()
        for motor in self.motors.values():
            motor.torque &= not self.pins[4].value

    def _volts_at(self, channel: int) -> float:
        return {0: self.battery_volts, 4: self.computer_volts}.get(channel, 0.0) / 3
