"""AX-12As on protocol 1.0 and XM430s on protocol 2.0, after ROBOTIS's e-Manual."""

import struct
from abc import abstractmethod
from itertools import takewhile
from typing import ClassVar

from firewalker.bodies.emulators.chain import Chain
from firewalker.hexapod.robot import Wiring

READ = 0x02
WRITE = 0x03
SYNC_READ = 0x82
SYNC_WRITE = 0x83
BROADCAST = 0xFE
OVERHEATED = 0x04


class _Tables(Chain):
    """Each servo is a table of registers."""

    width: ClassVar[int]
    """Bytes in an address or a length."""

    def __init__(self, wiring: Wiring) -> None:
        self.tables = {wire.id: self.factory_table() for wire in wiring.wires}
        super().__init__(wiring)

    @abstractmethod
    def factory_table(self) -> bytearray:
        """The registers of a new servo."""

    @abstractmethod
    def sense(self, servo: int) -> None:
        """Bring the table up to date."""

    @abstractmethod
    def store(self, servo: int, address: int, data: bytes) -> None:
        """Write to the table, and act on it."""

    @abstractmethod
    def status(self, servo: int, data: bytes) -> bytes:
        """The status packet that carries `data`."""

    def execute(self, servo: int, instruction: int, given: bytes) -> None:
        """Carry out an instruction whose checksum is right."""
        width = self.width
        address = int.from_bytes(given[:width], "little")
        size = int.from_bytes(given[width : 2 * width], "little")
        if instruction == SYNC_WRITE and servo == BROADCAST:
            if self.loses_write():
                return
            for at in range(2 * width, len(given), size + 1):
                if self.is_there(given[at]):
                    self.store(given[at], address, given[at + 1 : at + 1 + size])
        elif instruction == SYNC_READ and servo == BROADCAST:
            # Each servo waits for the reply of the one before it.
            for each in takewhile(self.is_there, given[2 * width :]):
                self._reply(each, address, size)
        elif self.is_there(servo):
            if instruction == WRITE:
                self.store(servo, address, given[width:])
            self._reply(servo, address, size if instruction == READ else 0)

    def _reply(self, servo: int, address: int, size: int) -> None:
        self.sense(servo)
        self.answer(servo, self.status(servo, bytes(self.tables[servo][address : address + size])))


class AxChain(_Tables):
    """AX-12As."""

    header = b"\xff\xff"
    width = 1

    def factory_table(self) -> bytearray:
        """The model number, the angle and temperature limits, and full torque."""
        table = bytearray(50)
        for address, value in {0: 12, 8: 1023, 11: 70, 14: 1023, 34: 1023}.items():
            struct.pack_into("<H", table, address, value)
        return table

    def size(self, start: bytes) -> int:
        """The length byte counts what follows it."""
        return 4 + start[3]

    def handle(self, packet: bytes) -> None:
        """A packet with a wrong checksum is ignored."""
        if sum(packet[2:]) % 256 == 255:
            self.execute(packet[2], packet[4], packet[5:-1])

    def sense(self, servo: int) -> None:
        """A servo beyond its temperature limit shuts down."""
        motor = self.motors[servo]
        table = self.tables[servo]
        if motor.celsius > table[11]:
            table[34:36] = bytes(2)
            motor.torque = False
        table[24] = motor.torque
        position = min(max(round((motor.angle + 150) / 300 * 1023), 0), 1023)
        struct.pack_into("<H4xBB", table, 36, position, round(10 * motor.volts), motor.celsius)

    def store(self, servo: int, address: int, data: bytes) -> None:
        """The goal and the torque reach the motor."""
        motor = self.motors[servo]
        table = self.tables[servo]
        value = int.from_bytes(data, "little")
        if address == 30 and value <= 1023:
            motor.goal = value / 1023 * 300 - 150
        if address in (24, 30):  # a goal switches the torque on by itself
            motor.torque = any(table[34:36]) and bool(address == 30 or value)
        table[address : address + len(data)] = data

    def errors(self, servo: int) -> int:
        """Its error byte tells of overheating."""
        return OVERHEATED * (self.motors[servo].celsius > self.tables[servo][11])

    def status(self, servo: int, data: bytes) -> bytes:
        """It begins with the error byte."""
        body = bytes([servo, len(data) + 2, self.errors(servo)]) + data
        return self.header + body + bytes([255 - sum(body) % 256])


class XChain(_Tables):
    """XM430-W210s."""

    header = b"\xff\xff\xfd\x00"
    width = 2

    def __init__(self, wiring: Wiring) -> None:
        self._silent_ticks = 0
        super().__init__(wiring)

    def factory_table(self) -> bytearray:
        """The model number, the return delay, position control and the temperature limit."""
        table = bytearray(147)
        for address, value in {0: 1030, 9: 250, 11: 3, 31: 80}.items():
            struct.pack_into("<H", table, address, value)
        return table

    def size(self, start: bytes) -> int:
        """The two length bytes count what follows them."""
        return 7 + start[5] + 256 * start[6]

    def return_delay(self, servo: int) -> float:
        """Its register counts in 2 µs."""
        return 2e-6 * self.tables[servo][9]

    def tick(self) -> None:
        """A watchdog that has had no packet for its count stops its servo."""
        super().tick()
        self._silent_ticks += 1
        for servo, table in self.tables.items():
            if self.motors[servo].torque and 0 < table[98] < min(self._silent_ticks, 128):
                table[98] = 255
                self.motors[servo].goal = self.motors[servo].angle

    def handle(self, packet: bytes) -> None:
        """Any packet with the right CRC feeds the watchdogs."""
        if _crc(packet[:-2]) == packet[-2:]:
            self._silent_ticks = 0
            given = packet[8:-2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
            self.execute(packet[4], packet[7], given)

    def sense(self, servo: int) -> None:
        """A servo beyond its temperature limit shuts down."""
        motor = self.motors[servo]
        table = self.tables[servo]
        if motor.celsius > table[31]:
            table[70] = OVERHEATED
            motor.torque = False
        table[64] = motor.torque
        struct.pack_into(
            "<h2xi", table, 124, round(885 * motor.duty), round(motor.speed / 6 / 0.229)
        )
        struct.pack_into("<i", table, 132, round((motor.angle + 180) / 360 * 4096))
        struct.pack_into("<HB", table, 144, round(10 * motor.volts), motor.celsius)

    def store(self, servo: int, address: int, data: bytes) -> None:
        """The goal and the torque reach the motor."""
        motor = self.motors[servo]
        table = self.tables[servo]
        value = int.from_bytes(data, "little")
        if address < 64 and motor.torque:  # the EEPROM is locked
            return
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
        """Its alert bit tells of any hardware error."""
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
