"""Hiwonder LX servos."""

import struct

from firewalker.bodies.emulators.chain import Chain


class LxChain(Chain):
    """A move begins at once, whatever time it is given."""

    header = b"\x55\x55"

    def size(self, start: bytes) -> int:
        return 3 + start[3]

    def obey(self, packet: bytes) -> None:
        servo, command, given = packet[2], packet[4], packet[5:-1]
        if sum(packet[2:]) % 256 != 255 or not self.is_there(servo):
            return
        motor = self.motors[servo]
        if command == 1 and (position := struct.unpack("<HH", given)[0]) <= 1000:
            motor.goal, motor.torque = 0.24 * position - 120, True
        elif command == 31:
            motor.torque = given == b"\x01"
        elif data := {
            26: bytes([motor.celsius]),
            27: struct.pack("<H", round(1000 * motor.volts)),
            28: struct.pack("<h", round((motor.angle + 120) / 0.24)),
            32: bytes([motor.torque]),
        }.get(command):
            body = bytes([servo, 3 + len(data), command]) + data
            self.answer(servo, self.header + body + bytes([255 - sum(body) % 256]))
