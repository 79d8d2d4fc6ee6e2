"""Hiwonder LX servos."""

import struct

from firewalker.bodies.emulators.chain import Chain


class LxChain(Chain):
    """A move begins at once, whatever time it is given."""

    header = b"\x55\x55"

    def size(self, start: bytes) -> int:
        """The length byte counts itself, and not the header or the ID."""
        return 3 + start[3]

    def handle(self, packet: bytes) -> None:
        """Commands 1 and 31 move and switch a servo; the others ask."""
        servo, _, command = packet[2:5]
        given = packet[5:-1]
        if sum(packet[2:]) % 256 != 255 or not self.is_there(servo):
            return
        if given and self.loses_write():
            return
        motor = self.motors[servo]
        values = {
            26: bytes([motor.celsius]),
            27: struct.pack("<H", round(1000 * motor.volts)),
            28: struct.pack("<h", round((motor.angle + 120) / 0.24)),
            32: bytes([motor.torque]),
        }
        if command == 1:
            position, _ = struct.unpack("<HH", given)
            if position <= 1000:
                motor.goal = 0.24 * position - 120
                motor.torque = True
        elif command == 31:
            motor.torque = given == b"\x01"
        elif command in values:
            body = bytes([servo, 3 + len(values[command]), command]) + values[command]
            self.answer(servo, self.header + body + bytes([255 - sum(body) % 256]))
