"""Dynamixel protocol 1.0, with the control table of the AX-12A and the AX-18A."""

import math
import struct
from collections.abc import Container, Mapping
from typing import ClassVar

from dynamixel_sdk import COMM_SUCCESS

from firewalker.bodies.servos.bus import Reply
from firewalker.bodies.servos.dynamixel import ALARMS, Dynamixel, Status, describe_alarm

MOVING_SPEED = (32, 2)
_STATE_AT = 6
# Both angle limits (6, 8), torque (24), torque limit (34), position (36), voltage and temperature.
_STATE = struct.Struct("<HH14x?9xHH4xBB")


class Dynamixel1(Dynamixel):
    """These servos have no watchdog: without commands they hold their last goal."""

    protocol = 1.0
    family = "the AX and RX series"
    models: ClassVar[Container[int]] = (12, 18, 300, 10, 24, 28, 64)
    torque = (24, 1)
    goal = (30, 2)
    centre = 511.5
    highest = 1023
    step = math.radians(300) / 1023

    def read(self, servo: int) -> Reply | None:
        """One packet holds all of it."""
        reply = self._read_bytes(servo, _STATE_AT, _STATE.size)
        if reply is None:
            return None
        state, errors = reply
        lowest, highest, torque, torque_limit, position, decivolts, celsius = _STATE.unpack(state)
        alarm = describe_alarm(errors, ALARMS)
        if lowest == highest == 0:
            alarm = "is in wheel mode; set it to joint mode"
        elif not (torque_limit or alarm):
            alarm = "has shut down; switch its power off and on"
        angle = (position - self.centre) * self.step
        return Reply(angle, celsius, decivolts / 10, torque, alarm)

    def engage(self, goals: Mapping[int, float]) -> None:
        """The goals go first, so that no servo heads for an old one."""
        self.write(goals)
        self._sync_write(MOVING_SPEED, dict.fromkeys(goals, 0))  # no limit; the guard has one
        self._sync_write(self.torque, dict.fromkeys(goals, 1))

    def _next_status(self) -> Status | None:
        packet, result = self._packets.rxPacket(self._port)
        if result != COMM_SUCCESS:
            return None
        servo, length, error = packet[2:5]
        return Status(servo, error, bytes(packet[5 : 3 + length]))
