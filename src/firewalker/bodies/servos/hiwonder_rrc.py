"""Hiwonder's ROS Robot Controller, the SpiderPi Pro's board, which relays to LX servos.

A frame is AA 55, function, length, data and a CRC. The board also sends its IMU and its battery's
voltage, unasked.
"""

import math
import struct
import time
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from firewalker.bodies.servos import lx
from firewalker.bodies.servos.bus import RawImu
from firewalker.bodies.servos.host import Host
from firewalker.hexapod.robot import Wiring
from firewalker.sensors.imu import GRAVITY

HEADER = b"\xaa\x55"
SYSTEM = 0
BUS_SERVO = 5
IMU = 7
LONGEST_DATA = 40
"""Bytes. No frame from the board holds more, so a greater length is a damaged one."""
BATTERY = 0x04
MOVE = 0x01
UNLOAD = 0x0B
"""As the firmware has it. Hiwonder's Python SDK sends this for `enable_torque(True)`."""
LOAD = 0x0C
RELAY_TIME = 0.016
"""Seconds that the board may still need to pass 18 goals on, before it gets to a question."""
_QUESTIONS = {lx.POSITION: 0x05, lx.VOLTAGE: 0x07, lx.TEMPERATURE: 0x09, lx.LOAD: 0x0D}
_IMU = struct.Struct("<6f")  # g, and then degrees a second


def crc8(data: bytes) -> int:
    """CRC-8/MAXIM."""
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x8C if crc & 1 else 0)
    return crc


def servo_frame(data: bytes) -> bytes:
    """A command to the servos, as it goes on the wire."""
    body = bytes([BUS_SERVO, len(data)]) + data
    return HEADER + body + bytes([crc8(body)])


class HiwonderRrc(lx.LX):
    """Behind the board is an LX bus, so there is still room for one question a control period."""

    def __init__(self, wiring: Wiring, host: Host) -> None:
        super().__init__(wiring, host)
        self._received = b""
        self._imu_samples: list[tuple[float, ...]] = []
        self._battery_millivolts: int | None = None

    def read_imu(self) -> RawImu | None:
        """The mean of the samples since the last call."""
        self._take_servo_replies(wait=False)
        if not self._imu_samples:
            return None
        ax, ay, az, gx, gy, gz = np.mean(self._imu_samples, axis=0).tolist()
        self._imu_samples = []
        return RawImu(
            (math.radians(gx), math.radians(gy), math.radians(gz)),
            (ax * GRAVITY, ay * GRAVITY, az * GRAVITY),
        )

    def engage(self, goals: Mapping[int, float]) -> None:
        """The goals go before the torque, so that no servo heads for an old one."""
        self.write(goals)
        self._send(b"".join(servo_frame(bytes([LOAD, servo])) for servo in goals))

    def write(self, goals: Mapping[int, float]) -> None:
        """One frame for all, to be reached within a control period."""
        data = struct.pack("<BHB", MOVE, lx.MOVE_MILLISECONDS, len(goals))
        for servo, angle in goals.items():
            data += struct.pack("<BH", servo, lx.position_of(angle))
        self._send(servo_frame(data))

    def send_torque_off(self, servos: Collection[int]) -> None:
        """One frame for each servo."""
        self._send(b"".join(servo_frame(bytes([UNLOAD, servo])) for servo in servos))

    def _query(self, servo: int, command: int) -> int | None:
        if command == lx.VOLTAGE and self._battery_millivolts is not None:
            return self._battery_millivolts
        question = _QUESTIONS[command]
        layout = struct.Struct("<BBb" + lx.FORMATS[command][1:])
        self._take_servo_replies(wait=False)  # they are late ones, to other questions
        self._send(servo_frame(bytes([question, servo])))
        while True:
            is_too_late = time.monotonic() > self._sent_by + RELAY_TIME + lx.REPLY_TIMEOUT
            for reply in self._take_servo_replies(wait=True):
                if len(reply) == layout.size and reply[:2] == bytes([servo, question]):
                    _, _, failure, value = layout.unpack(reply)
                    return None if failure else int(value)
            if is_too_late:
                self._received = b""  # it may be the start of a frame whose length is damaged
                return None

    def _take_servo_replies(self, wait: bool) -> list[bytes]:
        """The servos' replies that have come. The board's own reports are noted on the way."""
        self._received += self._port.read(max(self._port.in_waiting, int(wait)))
        replies = []
        for function, data in self._frames():
            if function == BUS_SERVO:
                replies.append(data)
            elif function == SYSTEM and len(data) == 3 and data[0] == BATTERY:
                self._battery_millivolts = int.from_bytes(data[1:], "little")
            elif function == IMU and len(data) == _IMU.size:
                sample = _IMU.unpack(data)
                if math.isfinite(sum(sample)):
                    self._imu_samples = [*self._imu_samples[-9:], sample]
        return replies

    def _frames(self) -> Iterator[tuple[int, bytes]]:
        """The function and the data of each whole and sound frame, which is then consumed."""
        while True:
            _, header, rest = self._received.partition(HEADER)
            if not header:
                self._received = self._received[-1:]  # it may be half of a header
                return
            length = rest[1] if len(rest) > 1 else 0
            if length <= LONGEST_DATA and len(rest) < length + 3:
                self._received = header + rest
                return
            if length > LONGEST_DATA or crc8(rest[: length + 3]):
                self._received = rest
            else:
                self._received = rest[length + 3 :]
                yield rest[0], rest[2 : length + 2]
