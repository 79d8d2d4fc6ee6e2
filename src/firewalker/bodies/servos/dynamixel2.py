"""Dynamixel protocol 2.0, with the control table of the X series."""

import math
import struct
from collections.abc import Collection, Mapping

from firewalker.bodies.servos.bus import Reply
from firewalker.bodies.servos.dynamixel import ALARMS, Dynamixel, alarm

WATCHDOG, PROFILE = (98, 1), (108, 8)
WATCHDOG_COUNT = 25
"""Half a second, in units of 20 ms."""
POSITION_MODE = 3
_STATE_AT = 11
# Operating mode (11), torque (64), errors (70), watchdog (98), position (132), voltage (144) and
# temperature. One long read costs less than two short ones.
_STATE = struct.Struct("<B52x?5xB27xb33xi8xHB")
_ALARMS = ALARMS | {0x08: "has an encoder fault", 0x10: "has an electrical fault"}


class Dynamixel2(Dynamixel):
    """Half a second without a packet stops each servo where it is."""

    protocol = 2.0
    torque, goal = (64, 1), (116, 4)
    centre, highest, step = 2048, 4095, math.tau / 4096
    period_bits = 10 * ((14 + 18 * 5) + 14 + (11 + _STATE.size))

    def read(self, servo: int) -> Reply | None:
        if not (reply := self._fetch(servo, _STATE_AT, _STATE.size)):
            return None
        mode, torque, errors, watchdog, position, decivolts, celsius = _STATE.unpack(reply[0])
        if input_error := alarm(errors, _ALARMS):
            input_error += "; switch its power off and on"
        elif mode != POSITION_MODE:
            input_error = f"is in operating mode {mode}; set it to position control"
        # With the torque off, the position counts whole turns too.
        angle = (position % 4096 - self.centre) * self.step
        return Reply(angle, celsius, decivolts / 10, torque and watchdog != -1, input_error)

    def engage(self, goals: Mapping[int, float]) -> None:
        self._send(WATCHDOG, dict.fromkeys(goals, 0))  # once tripped, it refuses goals until this
        self._send(PROFILE, dict.fromkeys(goals, 0))  # no limit; the guard has one
        self.write(goals)
        self._send(self.torque, dict.fromkeys(goals, 1))
        self._send(WATCHDOG, dict.fromkeys(goals, WATCHDOG_COUNT))

    def release(self, servos: Collection[int]) -> None:
        super().release(servos)
        self._send(WATCHDOG, dict.fromkeys(servos, 0))
