"""PCA9685 boards, as the I²C object that Adafruit's library is given."""

import errno
import math
import struct
import time

from firewalker.bodies.emulators.rig import Emulator
from firewalker.hexapod.robot import Wiring

MODE1 = 0x00
FIRST_CHANNEL = 0x06
PRESCALE = 0xFE
SLEEP = 0x10
AUTO_INCREMENT = 0x20
FULL_OFF = 0x1000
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
            table[MODE1] = 0x11
            table[PRESCALE] = 0x1E
            table[FIRST_CHANNEL : FIRST_CHANNEL + 64] = struct.pack("<HH", 0, FULL_OFF) * 16

    def unplug(self) -> None:
        """No board answers any more."""
        self.registers.clear()

    def tick(self) -> None:
        """Each servo heads for the angle of its pulse, if it has one."""
        pwm = self.wiring.pwm
        for servo, motor in self.motors.items():
            table = self.registers.get(pwm.boards[servo // 16])
            if table:
                on, off = struct.unpack_from("<HH", table, FIRST_CHANNEL + 4 * (servo % 16))
                microseconds = (off - on) * (table[PRESCALE] + 1) / OSCILLATOR_MHZ
                motor.torque = not (table[MODE1] & SLEEP or off & FULL_OFF)
                per_degree = (pwm.pulse[1] - pwm.pulse[0]) / math.degrees(pwm.travel)
                motor.goal = (microseconds - sum(pwm.pulse) / 2) / per_degree

    def try_lock(self) -> bool:
        """There is one user."""
        return True

    def unlock(self) -> None:
        """There is one user."""

    def writeto(self, address: int, buffer: bytes, start: int = 0, end: int | None = None) -> None:
        """Write registers, starting from the one that the first byte names."""
        data = bytes(buffer[start:end])
        table = self._transfer(address, len(data))
        if self.loses_write():
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        for index, value in enumerate(data[1:]):
            register = data[0] + index * bool(table[MODE1] & AUTO_INCREMENT)
            if register != PRESCALE or table[MODE1] & SLEEP:
                table[register] = value

    def readfrom_into(self, address: int, buffer: bytearray, **_: int) -> None:
        """Read registers from the first, as the library does to find a board."""
        buffer[:] = self._transfer(address, len(buffer))[: len(buffer)]

    def writeto_then_readfrom(
        self, address: int, sent: bytes, into: bytearray, *, in_start: int, in_end: int, **_: int
    ) -> None:
        """Read registers, starting from the one that is sent."""
        size = in_end - in_start
        register = sent[0]
        into[in_start:in_end] = self._transfer(address, 2 + size)[register : register + size]

    def _transfer(self, address: int, size: int) -> bytearray:
        """A byte is nine clocks, with its acknowledgement, and the address is one more."""
        self._free_at = max(self._free_at, time.monotonic()) + 9 * (size + 1) / self.wiring.baud
        time.sleep(max(self._free_at - time.monotonic(), 0))
        if address not in self.registers:
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        return self.registers[address]
