"""Dynamixel protocol 2.0, with the control table of the X series."""

import math
import struct
from collections.abc import Collection, Mapping, Sequence

from dynamixel_sdk import COMM_SUCCESS

from firewalker.bodies.servos.bus import Motion, Reply
from firewalker.bodies.servos.dynamixel import ALARMS, Dynamixel, Status, describe_alarm

RETURN_DELAY = (9, 1)
WATCHDOG = (98, 1)
PROFILE = (108, 8)
SHORT_RETURN_DELAY = 10
"""20 µs, in units of 2 µs. At the factory's 500 µs, 18 replies would take 9 ms more."""
WATCHDOG_COUNT = 25
"""Half a second, in units of 20 ms."""
POSITION_MODE = 3
FULL_PWM = 885
SPEED_UNIT = 0.229 * math.tau / 60
"""Rad/s."""
_STATE_AT = 11
# Operating mode (11), torque (64), errors (70), watchdog (98), position (132), voltage (144) and
# temperature. One long read costs less than two short ones.
_STATE = struct.Struct("<B52x?5xB27xb33xi8xHB")
_MOTION_AT = 124
# PWM (124), velocity (128) and position (132). What lies between differs from model to model.
_MOTION = struct.Struct("<h2xii")
_ALARMS = ALARMS | {0x08: "has an encoder fault", 0x10: "has an electrical fault"}


class Dynamixel2(Dynamixel):
    """Half a second without a packet stops each servo where it is."""

    protocol = 2.0
    family = "the X series and the MX series with its firmware 2.0"
    models = frozenset((30, 311, 321, *range(1000, 2000)))
    torque = (64, 1)
    goal = (116, 4)
    centre = 2048
    highest = 4095
    step = math.tau / 4096

    def read(self, servo: int) -> Reply | None:
        """One packet holds all of it."""
        reply = self._read_bytes(servo, _STATE_AT, _STATE.size)
        if reply is None:
            return None
        mode, torque, errors, watchdog, position, decivolts, celsius = _STATE.unpack(reply[0])
        alarm = describe_alarm(errors, _ALARMS)
        if alarm:
            alarm += "; switch its power off and on"
        elif mode != POSITION_MODE:
            alarm = f"is in operating mode {mode}; set it to position control"
        holding = torque and watchdog != -1
        return Reply(self._angle(position), celsius, decivolts / 10, holding, alarm)

    def read_motions(self, servos: Sequence[int]) -> list[Motion] | None:
        """One Sync Read, which the servos answer in turn."""
        self._packets.syncReadTx(
            self._port, _MOTION_AT, _MOTION.size, list(servos), len(servos), False
        )
        motions = []
        for servo in servos:
            reply = self._receive(servo, _MOTION.size)
            if reply is None:
                return None
            pwm, velocity, position = _MOTION.unpack(reply[0])
            motions.append(Motion(self._angle(position), velocity * SPEED_UNIT, pwm / FULL_PWM))
        return motions

    def engage(self, goals: Mapping[int, float]) -> None:
        """The goals go before the torque, so that no servo heads for an old one."""
        for servo in goals:
            self._shorten_return_delay(servo)
        # Once tripped, the watchdog refuses goals until it has been cleared.
        self._sync_write(WATCHDOG, dict.fromkeys(goals, 0))
        self._sync_write(PROFILE, dict.fromkeys(goals, 0))  # no limit; the guard has one
        self.write(goals)
        self._sync_write(self.torque, dict.fromkeys(goals, 1))
        self._sync_write(WATCHDOG, dict.fromkeys(goals, WATCHDOG_COUNT))

    def send_torque_off(self, servos: Collection[int]) -> None:
        """The watchdog goes off with it."""
        super().send_torque_off(servos)
        self._sync_write(WATCHDOG, dict.fromkeys(servos, 0))

    def _next_status(self) -> Status | None:
        packet, result = self._packets.rxPacket(self._port, False)
        if result != COMM_SUCCESS:
            return None
        servo, length_low, length_high, _, error = packet[4:9]
        return Status(servo, error, bytes(packet[9 : 5 + length_low + 256 * length_high]))

    def _angle(self, position: int) -> float:
        """With the torque off, the position counts whole turns too."""
        return (position % 4096 - self.centre) * self.step

    def _shorten_return_delay(self, servo: int) -> None:
        """It is in the EEPROM, which wears, and which a servo under torque refuses to change."""
        if (self._read_register(servo, RETURN_DELAY) or 0) > SHORT_RETURN_DELAY:
            self._packets.write1ByteTxRx(self._port, servo, RETURN_DELAY[0], SHORT_RETURN_DELAY)
