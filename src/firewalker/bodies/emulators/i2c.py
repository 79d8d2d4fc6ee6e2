"""An I²C bus with chips on it, as the object that Adafruit's libraries are given."""

import errno
import struct
import time
from collections.abc import Callable

import numpy as np

from firewalker.bodies.emulators.rig import Inertia


class Chip(bytearray):
    """256 registers. The first byte of a write chooses one, and further bytes step on from it."""

    def __init__(self) -> None:
        super().__init__(256)
        self.pointer = 0

    def receive(self, data: bytes) -> None:
        """Act on a write."""
        self.pointer = data[0]
        self[self.pointer : self.pointer + len(data) - 1] = data[1:]

    def send(self, size: int) -> bytes:
        """Answer a read."""
        return bytes(self[self.pointer : self.pointer + size])


class Mpu6050Chip(Chip):
    """After InvenSense's register map. It starts asleep, and then measures nothing."""

    def __init__(self, inertia: Callable[[], Inertia]) -> None:
        super().__init__()
        self._inertia = inertia
        self[0x6B] = 0x40
        self[0x75] = 0x68

    def send(self, size: int) -> bytes:
        """Full scale is 250°/s and 2 g, doubled for each step of the two range settings."""
        if not self[0x6B] & 0x40:
            gs, degrees_a_second = self._inertia()
            accelerometer = gs / (2 << (self[0x1C] >> 3 & 3))
            gyro = degrees_a_second / (250 << (self[0x1B] >> 3 & 3))
            counts = np.rint(32768 * np.array([*accelerometer, 0, *gyro])).clip(-32768, 32767)
            struct.pack_into(">7h", self, 0x3B, *counts.astype(int).tolist())
        return super().send(size)


class I2cBus:
    """Remove an entry of `chips` to lose a chip."""

    def __init__(self, clock: int, loses_write: Callable[[], bool] = lambda: False) -> None:
        """`clock` is in hertz."""
        self.chips: dict[int, Chip] = {}
        self._clock = clock
        self._loses_write = loses_write
        self._free_at = 0.0

    def try_lock(self) -> bool:
        """There is one user."""
        return True

    def unlock(self) -> None:
        """There is one user."""

    def writeto(self, address: int, buffer: bytes, start: int = 0, end: int | None = None) -> None:
        """A write of no bytes only looks for the chip."""
        data = bytes(buffer[start:end])
        chip = self._transfer(address, len(data))
        if self._loses_write():
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        if data:
            chip.receive(data)

    def readfrom_into(self, address: int, buffer: bytearray, **_: int) -> None:
        """Read on from the register that was last chosen."""
        buffer[:] = self._transfer(address, len(buffer)).send(len(buffer))

    def writeto_then_readfrom(
        self, address: int, sent: bytes, into: bytearray, *, in_start: int, in_end: int, **_: int
    ) -> None:
        """Read registers, starting from the one that is sent."""
        size = in_end - in_start
        chip = self._transfer(address, 2 + size)
        chip.receive(sent[:1])
        into[in_start:in_end] = chip.send(size)

    def _transfer(self, address: int, size: int) -> Chip:
        """A byte is nine clocks, with its acknowledgement, and the address is one more."""
        self._free_at = max(self._free_at, time.monotonic()) + 9 * (size + 1) / self._clock
        time.sleep(max(self._free_at - time.monotonic(), 0))
        if address not in self.chips:
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        return self.chips[address]
