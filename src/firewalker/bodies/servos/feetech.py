"""Feetech's STS servos. Their packets are those of Dynamixel protocol 1.0, so its SDK serves."""

import math
import struct
from collections.abc import Mapping

from firewalker.bodies.servos.bus import Reply
from firewalker.bodies.servos.dynamixel import ALARMS, describe_alarm
from firewalker.bodies.servos.dynamixel1 import Dynamixel1

ACCELERATION = (41, 1)
GOAL_VELOCITY = (46, 2)
POSITION_MODE = 0
SIGN_BIT = 0x8000
_STATE_AT = 33
# Operating mode (33), torque (40), position (56), voltage (62) and temperature.
_STATE = struct.Struct("<B6x?15xH4xBB")
_ALARMS = ALARMS | {0x02: "has an encoder fault", 0x08: "has shut down from overcurrent"}


class Feetech(Dynamixel1):
    """These servos have no watchdog: without commands they hold their last goal."""

    family = "the STS3215, STS3235 and STS3250"
    model_number = (3, 2)
    models = (777, 2057, 2825)
    torque = (40, 1)
    goal = (42, 2)
    centre = 2048
    highest = 4095
    step = math.tau / 4096

    def read(self, servo: int) -> Reply | None:
        """One packet holds all of it."""
        reply = self._read_bytes(servo, _STATE_AT, _STATE.size)
        if reply is None:
            return None
        state, errors = reply
        mode, torque, position, decivolts, celsius = _STATE.unpack(state)
        alarm = describe_alarm(errors, _ALARMS)
        if mode != POSITION_MODE:
            alarm = f"is in operating mode {mode}; set it to position control"
        if position & SIGN_BIT:
            position = SIGN_BIT - position
        return Reply((position - self.centre) * self.step, celsius, decivolts / 10, torque, alarm)

    def engage(self, goals: Mapping[int, float]) -> None:
        """The goals go before the torque, so that no servo heads for an old one."""
        no_limit = dict.fromkeys(goals, 0)  # the guard has one
        self._sync_write(ACCELERATION, no_limit)
        self._sync_write(GOAL_VELOCITY, no_limit)
        self.write(goals)
        self._sync_write(self.torque, dict.fromkeys(goals, 1))
