"""Feetech STS3215s, which share the AX-12A's packets but not its registers."""

import struct

from firewalker.bodies.emulators.dynamixel import OVERHEATED, AxChain


class StsChain(AxChain):
    """A position is 12 bits for a whole turn."""

    def factory_table(self) -> bytearray:
        """The model number, the highest position, the temperature limit and full torque."""
        table = bytearray(87)
        for address, value in {3: 777, 11: 4095, 13: 70, 48: 1000}.items():
            struct.pack_into("<H", table, address, value)
        return table

    def sense(self, servo: int) -> None:
        """A servo beyond its temperature limit shuts down."""
        motor = self.motors[servo]
        table = self.tables[servo]
        table[65] = self.errors(servo)
        motor.torque &= not table[65]
        table[40] = motor.torque
        position = round((motor.angle + 180) / 360 * 4096) % 4096
        struct.pack_into("<H4xBB", table, 56, position, round(10 * motor.volts), motor.celsius)

    def store(self, servo: int, address: int, data: bytes) -> None:
        """The goal and the torque reach the motor."""
        motor = self.motors[servo]
        table = self.tables[servo]
        table[address : address + len(data)] = data
        written = range(address, address + len(data))
        if 40 in written:
            motor.torque = table[40] == 1
        if 42 in written:
            motor.goal = min(int.from_bytes(table[42:44], "little"), 4095) / 4096 * 360 - 180

    def errors(self, servo: int) -> int:
        """Its error byte tells of overheating."""
        return OVERHEATED * (self.motors[servo].celsius > self.tables[servo][13])
