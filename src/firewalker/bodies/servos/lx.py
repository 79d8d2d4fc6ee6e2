"""Hiwonder's LX bus servos. A packet is 55 55, ID, length, command, data and a checksum."""

import math
import struct
import time
from collections import Counter
from collections.abc import Collection, Mapping

from firewalker.bodies.servos.bus import Bus, Reply
from firewalker.bodies.servos.host import Host
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import Wiring

MOVE = 1
TEMPERATURE = 26
VOLTAGE = 27
POSITION = 28
SET_MODE = 29
SET_LOAD = 31
LOAD = 32
"""The manual's word for the torque being on."""
STEP = math.radians(240) / 1000
REPLY_TIMEOUT = 0.034
"""Seconds to wait for a reply, once our own bytes have left."""
MOVE_MILLISECONDS = round(1000 * CONTROL_PERIOD)
FORMATS = {POSITION: "<h", TEMPERATURE: "<B", VOLTAGE: "<H", LOAD: "<B"}
_QUICK_READS = (POSITION, TEMPERATURE, VOLTAGE)


def packet(servo: int, command: int, data: bytes = b"") -> bytes:
    """A command as it goes on the wire."""
    body = bytes([servo, len(data) + 3, command]) + data
    return b"\x55\x55" + body + bytes([~sum(body) & 0xFF])


def position_of(angle: float) -> int:
    """The nearest position that a servo has to an angle in radians."""
    return min(max(round(500 + angle / STEP), 0), 1000)


class LX(Bus):
    """These servos have no watchdog, no error byte and no model number."""

    travel = 500 * STEP

    def __init__(self, wiring: Wiring, host: Host) -> None:
        self._port = host.open_port(wiring)
        self._quick_reads: Counter[int] = Counter()
        self._sent_by = 0.0

    def read(self, servo: int) -> Reply | None:
        """Four questions, one after the other."""
        return self._read_values(servo, FORMATS)

    def quick_read(self, servo: int) -> Reply | None:
        """The goals nearly fill the wire, so this asks one thing, and another the next time."""
        self._quick_reads[servo] += 1
        turn = (servo + self._quick_reads[servo]) % len(_QUICK_READS)
        return self._read_values(servo, [_QUICK_READS[turn]])

    def engage(self, goals: Mapping[int, float]) -> None:
        """The goals go before the torque, so that no servo heads for an old one."""
        self._send(b"".join(packet(servo, SET_MODE, bytes(4)) for servo in goals))  # not a motor
        self.write(goals)
        self._send(b"".join(packet(servo, SET_LOAD, b"\x01") for servo in goals))

    def write(self, goals: Mapping[int, float]) -> None:
        """One packet for each servo, to be reached within a control period."""
        moves = b""
        for servo, angle in goals.items():
            moves += packet(servo, MOVE, struct.pack("<HH", position_of(angle), MOVE_MILLISECONDS))
        self._send(moves)

    def send_torque_off(self, servos: Collection[int]) -> None:
        """One packet for each servo."""
        self._send(b"".join(packet(servo, SET_LOAD, b"\x00") for servo in servos))

    def is_released(self, servo: int) -> bool:
        """By asking for its load state."""
        return self._query(servo, LOAD) == 0

    def close(self) -> None:
        """Close the serial port."""
        self._port.close()

    def _send(self, data: bytes) -> None:
        self._sent_by = max(self._sent_by, time.monotonic()) + 10 * len(data) / self._port.baudrate
        self._port.write(data)

    def _listen(self) -> None:
        """Make ready for a reply. A serial adapter turns its wire round by itself."""

    def _read_values(self, servo: int, commands: Collection[int]) -> Reply | None:
        values = {}
        for command in commands:
            value = self._query(servo, command)
            if value is None:
                return None
            values[command] = value
        return Reply(
            (values[POSITION] - 500) * STEP if POSITION in values else None,
            values.get(TEMPERATURE),
            values[VOLTAGE] / 1000 if VOLTAGE in values else None,
            bool(values[LOAD]) if LOAD in values else None,
        )

    def _query(self, servo: int, command: int) -> int | None:
        """Passes over late replies to other questions, and a one-wire adapter's echo."""
        size = struct.calcsize(FORMATS[command])
        head = packet(servo, command, bytes(size))[:5]
        received = b""
        self._port.reset_input_buffer()
        self._send(packet(servo, command))
        self._listen()
        while True:
            too_late = time.monotonic() > self._sent_by + REPLY_TIMEOUT  # we may be the late one
            received += self._port.read(max(self._port.in_waiting, 6 + size - len(received), 1))
            data = received.partition(head)[2][:size]
            if len(data) == size and packet(servo, command, data) in received:
                return int(struct.unpack(FORMATS[command], data)[0])
            if too_late:
                return None
