"""PCA9685 boards with hobby servos on them."""

import struct

from firewalker.bodies.emulators.i2c import Chip, I2cBus
from firewalker.bodies.emulators.rig import Emulator
from firewalker.hexapod.robot import Wiring

MODE1 = 0x00
FIRST_CHANNEL = 0x06
PRESCALE = 0xFE
SLEEP = 0x10
AUTO_INCREMENT = 0x20
FULL_OFF = 0x1000
OSCILLATOR_MHZ = 25


class Pca9685Chip(Chip):
    """It comes up asleep, with every output off."""

    def __init__(self) -> None:
        super().__init__()
        self[MODE1] = 0x11
        self[PRESCALE] = 0x1E
        self[FIRST_CHANNEL : FIRST_CHANNEL + 64] = struct.pack("<HH", 0, FULL_OFF) * 16

    def receive(self, data: bytes) -> None:
        """It steps on only if told to, and takes a prescaler only while asleep."""
        self.pointer = data[0]
        for index, value in enumerate(data[1:]):
            register = data[0] + index * bool(self[MODE1] & AUTO_INCREMENT)
            if register != PRESCALE or self[MODE1] & SLEEP:
                self[register] = value

    def microseconds(self, channel: int) -> float:
        """The width of a channel's pulse; 0 if it has none."""
        on, off = struct.unpack_from("<HH", self, FIRST_CHANNEL + 4 * channel)
        if self[MODE1] & SLEEP or off & FULL_OFF:
            return 0.0
        return float((off - on) * (self[PRESCALE] + 1) / OSCILLATOR_MHZ)


class Boards(Emulator):
    """Remove an entry of `registers` to lose a board."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._i2c = I2cBus(wiring.baud, self.loses_write)
        self.registers = self._i2c.chips
        self.plug()

    def open_i2c(self) -> I2cBus:
        """The bus that the boards are on."""
        return self._i2c

    def plug(self) -> None:
        """The boards come up as after a loss of power."""
        self.registers |= {address: Pca9685Chip() for address in self.wiring.pwm.boards}

    def unplug(self) -> None:
        """No board answers any more."""
        self.registers.clear()

    def tick(self) -> None:
        """Each servo heads for the angle of its pulse, if it has one."""
        for servo, motor in self.motors.items():
            board = self.registers.get(self.wiring.pwm.boards[servo // 16])
            if isinstance(board, Pca9685Chip):
                motor.follow_pulse(board.microseconds(servo % 16), self.wiring.pwm)
