"""Dynamixel protocol 1.0, with the control table of the AX-12A and the AX-18A."""

import math
import struct
from collections.abc import Mapping

from firewalker.bodies.servos.bus import Reply
from firewalker.bodies.servos.dynamixel import ALARMS, Dynamixel, alarm

MOVING_SPEED = (32, 2)
_STATE_AT = 6
# Both angle limits (6, 8), torque (24), torque limit (34), position (36), voltage and temperature.
_STATE = struct.Struct("<HH14x?9xHH4xBB")


class Dynamixel1(Dynamixel):
    """These servos have no watchdog: without commands they hold their last goal."""

    protocol = 1.0
    torque, goal = (24, 1), (30, 2)
    centre, highest, step = 511.5, 1023, math.radians(300) / 1023
    period_bits = 10 * ((8 + 18 * 3) + 8 + (6 + _STATE.size))

    def read(self, servo: int) -> Reply | None:
        if not (reply := self._fetch(servo, _STATE_AT, _STATE.size)):
            return None
        lowest, highest, torque, limit, position, decivolts, celsius = _STATE.unpack(reply[0])
        input_error = alarm(reply[1], ALARMS)
        if lowest == highest == 0:
            input_error = "is in wheel mode; set it to joint mode"
        elif not (limit or input_error):
            input_error = "has shut down; switch its power off and on"
        return Reply(
            (position - self.centre) * self.step, celsius, decivolts / 10, torque, input_error
        )

    def engage(self, goals: Mapping[int, float]) -> None:
        self.write(goals)
        self._send(MOVING_SPEED, dict.fromkeys(goals, 0))  # no limit; the guard has one
        self._send(self.torque, dict.fromkeys(goals, 1))
