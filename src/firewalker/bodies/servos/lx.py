"""Hiwonder's LX bus servos. A packet is 55 55, ID, length, command, data and a checksum."""

import math
import struct
import time
from collections import Counter
from collections.abc import Collection, Mapping

from firewalker.bodies.servos.bus import Bus, Reply
from firewalker.bodies.servos.port import open_port
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import Wiring

MOVE, TEMPERATURE, VOLTAGE, POSITION, SET_MODE, SET_LOAD, LOAD = 1, 26, 27, 28, 29, 31, 32
STEP = math.radians(240) / 1000
PATIENCE = 0.034
"""Seconds to wait for a reply, once our own bytes have left."""
_FORMATS = {POSITION: "<h", TEMPERATURE: "<B", VOLTAGE: "<H", LOAD: "<B"}
_GLANCES = (POSITION, TEMPERATURE, VOLTAGE)


def packet(servo: int, command: int, data: bytes = b"") -> bytes:
    body = bytes([servo, len(data) + 3, command]) + data
    return b"\x55\x55" + body + bytes([~sum(body) & 0xFF])


class LX(Bus):
    """No watchdog and no error byte. The goals nearly fill the wire, so a glance asks one thing."""

    travel = 500 * STEP
    period_bits = 10 * (18 * 10 + 6 + 8)

    def __init__(self, wiring: Wiring, device: str | None = None) -> None:
        self._port = open_port(device or wiring.port, wiring.baud)
        self._glances: Counter[int] = Counter()
        self._sent_by = 0.0

    def read(self, servo: int) -> Reply | None:
        return self._gather(servo, _FORMATS)

    def glance(self, servo: int) -> Reply | None:
        self._glances[servo] += 1
        return self._gather(servo, [_GLANCES[(servo + self._glances[servo]) % len(_GLANCES)]])

    def engage(self, goals: Mapping[int, float]) -> None:
        self._send(b"".join(packet(servo, SET_MODE, bytes(4)) for servo in goals))  # not a motor
        self.write(goals)
        self._send(b"".join(packet(servo, SET_LOAD, b"\x01") for servo in goals))

    def write(self, goals: Mapping[int, float]) -> None:
        moves, milliseconds = b"", round(1000 * CONTROL_PERIOD)
        for servo, angle in goals.items():
            position = min(max(round(500 + angle / STEP), 0), 1000)
            moves += packet(servo, MOVE, struct.pack("<HH", position, milliseconds))
        self._send(moves)

    def release(self, servos: Collection[int]) -> None:
        self._send(b"".join(packet(servo, SET_LOAD, b"\x00") for servo in servos))

    def close(self) -> None:
        self._port.close()

    def _send(self, data: bytes) -> None:
        self._sent_by = max(self._sent_by, time.monotonic()) + 10 * len(data) / self._port.baudrate
        self._port.write(data)

    def _gather(self, servo: int, commands: Collection[int]) -> Reply | None:
        values = {}
        for command in commands:
            if (value := self._query(servo, command)) is None:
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
        size = struct.calcsize(_FORMATS[command])
        head, heard = packet(servo, command, bytes(size))[:5], b""
        self._port.reset_input_buffer()
        self._send(packet(servo, command))
        while True:
            too_late = time.monotonic() > self._sent_by + PATIENCE  # we may be the one who is late
            heard += self._port.read(max(self._port.in_waiting, 6 + size - len(heard), 1))
            data = heard.partition(head)[2][:size]
            if len(data) == size and packet(servo, command, data) in heard:
                return int(struct.unpack(_FORMATS[command], data)[0])
            if too_late:
                return None
