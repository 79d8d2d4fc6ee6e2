"""AX-12As on protocol 1.0 and XM430s on protocol 2.0, after ROBOTIS's e-Manual."""

import struct
from abc import abstractmethod
from typing import ClassVar

from firewalker.bodies.emulators.chain import Chain
from firewalker.hexapod.robot import Wiring

READ, WRITE, SYNC_WRITE, EVERYONE = 0x02, 0x03, 0x83, 0xFE
OVERHEATED = 0x04


class _Tables(Chain):
    """Each servo is a table of registers."""

    width: ClassVar[int]
    """Bytes in an address or a length."""

    def __init__(self, wiring: Wiring) -> None:
        self.tables = {wire.id: self.factory_table() for wire in wiring.wires}
        super().__init__(wiring)

    @abstractmethod
    def factory_table(self) -> bytearray: ...

    @abstractmethod
    def sense(self, servo: int) -> None:
        """Bring the table up to date."""

    @abstractmethod
    def store(self, servo: int, address: int, data: bytes) -> None: ...

    @abstractmethod
    def status(self, servo: int, data: bytes) -> bytes: ...

    def execute(self, servo: int, instruction: int, given: bytes) -> None:
        width = self.width
        address, size = (int.from_bytes(given[at : at + width], "little") for at in (0, width))
        if instruction == SYNC_WRITE and servo == EVERYONE:
            for at in range(2 * width, len(given), size + 1):
                if self.is_there(given[at]):
                    self.store(given[at], address, given[at + 1 : at + 1 + size])
        elif self.is_there(servo):
            if instruction == WRITE:
                self.store(servo, address, given[width:])
            self.sense(servo)
            data = self.tables[servo][address : address + size] if instruction == READ else b""
            self.answer(servo, self.status(servo, bytes(data)))


class AxChain(_Tables):
    header, width = b"\xff\xff", 1

    def factory_table(self) -> bytearray:
        table = bytearray(50)
        for address, value in {0: 12, 8: 1023, 11: 70, 14: 1023, 34: 1023}.items():
            struct.pack_into("<H", table, address, value)
        return table

    def size(self, start: bytes) -> int:
        return 4 + start[3]

    def obey(self, packet: bytes) -> None:
        if sum(packet[2:]) % 256 == 255:
            self.execute(packet[2], packet[4], packet[5:-1])

    def sense(self, servo: int) -> None:
        motor, table = self.motors[servo], self.tables[servo]
        if motor.celsius > table[11]:
            table[34:36], motor.torque = bytes(2), False
        table[24] = motor.torque
        position = min(max(round((motor.angle + 150) / 300 * 1023), 0), 1023)
        struct.pack_into("<H4xBB", table, 36, position, round(10 * motor.volts), motor.celsius)

    def store(self, servo: int, address: int, data: bytes) -> None:
        motor, table = self.motors[servo], self.tables[servo]
        value = int.from_bytes(data, "little")
        if address == 30 and value <= 1023:
            motor.goal = value / 1023 * 300 - 150
        if address in (24, 30):  # a goal switches the torque on by itself
            motor.torque = any(table[34:36]) and bool(address == 30 or value)
        table[address : address + len(data)] = data

    def status(self, servo: int, data: bytes) -> bytes:
        error = OVERHEATED * (self.motors[servo].celsius > self.tables[servo][11])
        body = bytes([servo, len(data) + 2, error]) + data
        return self.header + body + bytes([255 - sum(body) % 256])


class XChain(_Tables):
    header, width = b"\xff\xff\xfd\x00", 2

    def __init__(self, wiring: Wiring) -> None:
        self._silent_ticks = 0
        super().__init__(wiring)

    def factory_table(self) -> bytearray:
        table = bytearray(147)
        table[:2], table[11], table[31] = struct.pack("<H", 1030), 3, 80
        return table

    def size(self, start: bytes) -> int:
        return 7 + start[5] + 256 * start[6]

    def tick(self) -> None:
        super().tick()
        self._silent_ticks += 1
        for servo, table in self.tables.items():
            if self.motors[servo].torque and 0 < table[98] < min(self._silent_ticks, 128):
                table[98], self.motors[servo].goal = 255, self.motors[servo].angle

    def obey(self, packet: bytes) -> None:
        if _crc(packet[:-2]) == packet[-2:]:
            self._silent_ticks = 0
            given = packet[8:-2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
            self.execute(packet[4], packet[7], given)

    def sense(self, servo: int) -> None:
        motor, table = self.motors[servo], self.tables[servo]
        if motor.celsius > table[31]:
            table[70], motor.torque = OVERHEATED, False
        table[64] = motor.torque
        struct.pack_into("<i", table, 132, round((motor.angle + 180) / 360 * 4096))
        struct.pack_into("<HB", table, 144, round(10 * motor.volts), motor.celsius)

    def store(self, servo: int, address: int, data: bytes) -> None:
        motor, table = self.motors[servo], self.tables[servo]
        value = int.from_bytes(data, "little")
        if address == 116:
            if table[98] == 255 or value > 4095 or len(data) != 4:
                return
            motor.goal = value / 4096 * 360 - 180
        elif address == 64:
            motor.torque = bool(value) and not table[70]
        elif address == 98 and table[98] == 255 and value:
            return
        table[address : address + len(data)] = data

    def status(self, servo: int, data: bytes) -> bytes:
        alert = 0x80 * bool(self.tables[servo][70])
        body = bytes([0x55, alert]) + data.replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = self.header + struct.pack("<BH", servo, len(body) + 2) + body
        return packet + _crc(packet)


def _remainder(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = (value << 1) ^ (0x18005 if value & 0x8000 else 0)
    return value


_REMAINDERS = [_remainder(byte) for byte in range(256)]


def _crc(data: bytes) -> bytes:
    """CRC-16 with the polynomial 0x8005, low byte first."""
    crc = 0
    for byte in data:
        crc = (crc & 0xFF) << 8 ^ _REMAINDERS[crc >> 8 ^ byte]
    return crc.to_bytes(2, "little")
