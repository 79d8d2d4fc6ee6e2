"""Pimoroni's Servo 2040 with the Chica firmware, the board of Make Your Pet's hexapod.

The board is a row of numbered values. A packet is SET or GET, the first number and a count, and
each value takes two bytes of seven bits.
"""

import time
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.servos.bus import Bus, Reply
from firewalker.bodies.servos.host import Host
from firewalker.hexapod.robot import Wiring

SET = 0xD3
GET = 0xC7
CHANNELS = 18
FIRST_SENSOR = 18
"""Six switch inputs, the current and the voltage."""
SENSORS = 8
RELAY = 26
COUNTS_PER_VOLT = 310.3
AMPERES_PER_COUNT = 0.0814
NO_CURRENT = 512
PRESSED = 512
"""Counts above which a switch input is high: half of 3.3 V."""
MAX_AMPERES = 10.0
"""The rating of the board's terminals."""
OVERLOAD_READS = 100
"""Two seconds' reads, for which the current may be higher."""
SETTLING_READS = 10
"""Reads after the relay is switched on, within which it closes."""
REPLY_TIMEOUT = 0.034
"""Seconds."""


def set_packet(first: int, values: Sequence[int]) -> bytes:
    """A command that sets values from the number `first` on."""
    data = b"".join(bytes([value & 0x7F, value >> 7]) for value in values)
    return bytes([SET, first, len(values)]) + data


class Servo2040(Bus):
    """Only the board answers. It sees the battery through the relay, so only while that is on."""

    readable = False

    def __init__(self, wiring: Wiring, host: Host) -> None:
        self.travel = wiring.pwm.travel / 2
        self._wiring = wiring
        self._port = host.open_port(wiring)
        self._pulses = [0] * CHANNELS
        self._switches: list[int] | None = None
        self._powered_reads = 0
        self._overloaded_reads = 0

    def read(self, servo: int) -> Reply | None:
        """Whether the board answers, with the supply of all the servos."""
        sensors = self._read_sensors()
        if sensors is None:
            self._switches = None
            return None
        *self._switches, current, voltage = sensors
        self._powered_reads = self._powered_reads + 1 if any(self._pulses) else 0
        is_overloaded = (current - NO_CURRENT) * AMPERES_PER_COUNT > MAX_AMPERES
        self._overloaded_reads = self._overloaded_reads + 1 if is_overloaded else 0
        if self._overloaded_reads > OVERLOAD_READS:
            return Reply(alarm=f"and the others draw over {MAX_AMPERES:g} A; free the legs")
        is_settled = self._powered_reads > SETTLING_READS
        return Reply(volts=voltage / COUNTS_PER_VOLT if is_settled else None)

    def read_contacts(self) -> NDArray[np.bool_] | None:
        """As of the latest `read`."""
        inputs = self._wiring.foot_switches
        if inputs is None or self._switches is None:
            return None
        return np.array([self._switches[number - 1] > PRESSED for number in inputs])

    def engage(self, goals: Mapping[int, float]) -> None:
        """The relay also starts the pulses of every channel, so the others are stopped again."""
        is_relay_on = any(self._pulses)
        pulses = self._set_goals(goals)
        relay = b"" if is_relay_on else set_packet(RELAY, [1])
        self._port.write(pulses + relay + pulses)

    def write(self, goals: Mapping[int, float]) -> None:
        """One packet for all."""
        self._port.write(self._set_goals(goals))

    def send_torque_off(self, servos: Collection[int]) -> None:
        """Stop their pulses; the relay goes off with the last."""
        for servo in servos:
            self._pulses[servo] = 0
        relay = b"" if any(self._pulses) else set_packet(RELAY, [0])
        self._port.write(set_packet(0, self._pulses) + relay)

    def is_released(self, servo: int) -> bool:
        """The firmware cannot tell. But it works in order, so a reply shows that it has obeyed."""
        return not self._pulses[servo] and self._read_sensors() is not None

    def close(self) -> None:
        """The board keeps its pulses."""
        self._port.close()

    def _set_goals(self, goals: Mapping[int, float]) -> bytes:
        for servo, angle in goals.items():
            self._pulses[servo] = round(self._wiring.pwm.microseconds(angle))
        return set_packet(0, self._pulses)

    def _read_sensors(self) -> list[int] | None:
        """The reply repeats the question. It has no checksum, but USB has."""
        question = bytes([GET, FIRST_SENSOR, SENSORS])
        self._port.reset_input_buffer()
        self._port.write(question)
        deadline = time.monotonic() + REPLY_TIMEOUT
        received = b""
        while True:
            is_too_late = time.monotonic() > deadline
            missing = len(question) + 2 * SENSORS - len(received)
            received += self._port.read(max(missing, 1))
            data = received.rpartition(question)[2] if question in received else b""
            if len(data) == 2 * SENSORS:
                return [low | high << 7 for low, high in zip(data[::2], data[1::2], strict=True)]
            if is_too_late:
                return None
