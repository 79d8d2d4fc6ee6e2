"""PCA9685 boards, as the I²C object that Adafruit's library is given."""

import errno
import math
import struct
import time

from firewalker.bodies.emulators.rig import Emulator
from firewalker.hexapod.robot import Wiring

MODE1, FIRST_CHANNEL, PRESCALE = 0x00, 0x06, 0xFE
SLEEP, AUTO_INCREMENT, FULL_OFF = 0x10, 0x20, 0x1000
OSCILLATOR_MHZ = 25


class Boards(Emulator):
    """Remove an entry of `registers` to lose a board."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self.device = self
        self.registers: dict[int, bytearray] = {}
        self._free_at = 0.0
        self.plug()

    def plug(self) -> None:
        """The boards come up asleep, with every output off."""
        for address in self.wiring.pwm.boards:
            self.registers[address] = table = bytearray(256)
            table[MODE1], table[PRESCALE] = 0x11, 0x1E
            table[FIRST_CHANNEL : FIRST_CHANNEL + 64] = struct.pack("<HH", 0, FULL_OFF) * 16

    def unplug(self) -> None:
        self.registers.clear()

    def tick(self) -> None:
        pwm = self.wiring.pwm
        for servo, motor in self.motors.items():
            if table := self.registers.get(pwm.boards[servo // 16]):
                on, off = struct.unpack_from("<HH", table, FIRST_CHANNEL + 4 * (servo % 16))
                microseconds = (off - on) * (table[PRESCALE] + 1) / OSCILLATOR_MHZ
                motor.torque = not (table[MODE1] & SLEEP or off & FULL_OFF)
                per_degree = (pwm.pulse[1] - pwm.pulse[0]) / math.degrees(pwm.travel)
                motor.goal = (microseconds - sum(pwm.pulse) / 2) / per_degree

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        """There is one user."""

    def writeto(self, address: int, buffer: bytes, start: int = 0, end: int | None = None) -> None:
        data = bytes(buffer[start:end])
        table = self._transfer(address, len(data))
        for index, value in enumerate(data[1:]):
            register = data[0] + index * bool(table[MODE1] & AUTO_INCREMENT)
            if register != PRESCALE or table[MODE1] & SLEEP:
                table[register] = value

    def readfrom_into(self, address: int, buffer: bytearray, **_: int) -> None:
        buffer[:] = self._transfer(address, len(buffer))[: len(buffer)]

    def writeto_then_readfrom(
        self, address: int, sent: bytes, into: bytearray, *, in_start: int, in_end: int, **_: int
    ) -> None:
        size, register = in_end - in_start, sent[0]
        into[in_start:in_end] = self._transfer(address, 2 + size)[register : register + size]

    def _transfer(self, address: int, size: int) -> bytearray:
        """A byte is nine clocks, with its acknowledgement, and the address is one more."""
        self._free_at = max(self._free_at, time.monotonic()) + 9 * (size + 1) / self.wiring.baud
        time.sleep(max(self._free_at - time.monotonic(), 0))
        if address not in self.registers:
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        return self.registers[address]
