"""Hiwonder's ROS Robot Controller with LX servos behind it, after its firmware."""

import os
import struct
from contextlib import suppress

from firewalker.bodies.emulators.chain import Chain
from firewalker.hexapod.robot import Wiring

RELAY_SLOWDOWN = 1_000_000 / 115_200
"""How much longer a byte takes on the servos' wire than on the computer's."""
TICKS_PER_BATTERY_REPORT = 50


def _shifted(value: int) -> int:
    """The polynomial x⁸ + x⁵ + x⁴ + 1, with the lowest bit first."""
    bits = int(f"{value:08b}"[::-1], 2) << 8
    for place in range(7, -1, -1):
        if bits >> (place + 8):
            bits ^= 0x131 << place
    return int(f"{bits:08b}"[::-1], 2)


_CRC_TABLE = [_shifted(value) for value in range(256)]


class RrcBoard(Chain):
    """It takes as long as its own bus needs to pass each command on."""

    header = b"\xaa\x55"

    def __init__(self, wiring: Wiring) -> None:
        self._ticks = 0
        super().__init__(wiring)

    def size(self, start: bytes) -> int:
        """The length byte counts the data alone."""
        return 5 + start[3]

    def tick(self) -> None:
        """The IMU and the battery are reported unasked."""
        super().tick()
        gs, degrees_a_second = self.inertia()
        reports = self._frame(7, struct.pack("<6f", *gs, *degrees_a_second))
        if self._ticks % TICKS_PER_BATTERY_REPORT == 0:
            reports += self._frame(0, struct.pack("<BH", 4, round(1000 * self.battery_volts)))
        self._ticks += 1
        with self._lock:
            if self._plugged:
                os.set_blocking(self._ours, False)
                with suppress(BlockingIOError):  # nobody has been reading
                    os.write(self._ours, reports)
                os.set_blocking(self._ours, True)

    def handle(self, packet: bytes) -> None:
        """Function 5 is for the servos: 1 moves them, 11 and 12 switch one, and the others ask."""
        data = packet[4:-1]
        if packet != self._frame(5, data) or len(data) < 2:
            return
        command = data[0]
        if command in (1, 11, 12) and self.loses_write():
            return
        if command == 1:
            for servo, position in struct.iter_unpack("<BH", data[4 : 4 + 3 * data[3]]):
                self._relay(10)
                if self.is_there(servo) and position <= 1000:
                    self.motors[servo].goal = 0.24 * position - 120
                    self.motors[servo].torque = True
        elif command in (11, 12):
            self._relay(7)
            if self.is_there(data[1]):
                self.motors[data[1]].torque = command == 12
        elif command in (5, 7, 9, 13):
            self._relay(6 + 8)
            self._report(data[1], command)

    def _report(self, servo: int, command: int) -> None:
        layout = {5: "<BBbh", 7: "<BBbH", 9: "<BBbB", 13: "<BBbB"}[command]
        if not self.is_there(servo):
            self.send(self._frame(5, struct.pack(layout, servo, command, -1, 0)))
            return
        motor = self.motors[servo]
        position = round((motor.angle + 120) / 0.24)
        values = {5: position, 7: round(1000 * motor.volts), 9: motor.celsius, 13: motor.torque}
        self.answer(servo, self._frame(5, struct.pack(layout, servo, command, 0, values[command])))

    def _relay(self, size: int) -> None:
        self._occupy(size * RELAY_SLOWDOWN)

    def _frame(self, function: int, data: bytes) -> bytes:
        body = bytes([function, len(data)]) + data
        crc = 0
        for byte in body:
            crc = _CRC_TABLE[crc ^ byte]
        return self.header + body + bytes([crc])
