"""The stopping layer between the joint commands and every kind of body.

It lives with the body, so a controller that dies or restarts cannot forget a stop.
"""

from dataclasses import dataclass
from enum import StrEnum
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike

from firewalker.hexapod.gait_generator import GENTLE_SPEED
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats, approach
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.posture import planted

WATCHDOG = 0.2
"""Seconds without a command after which the robot is brought to a stand."""
SIT_AFTER = 10.0
"""Seconds without a command after which it sits, to spare the servos."""
PLANTING_SHARE = 0.5
"""The share of the servos' speed at which raised feet come down in a stop."""
DISARMED = "The robot is disarmed; arm it with 'firewalker robot arm'."
E_STOP_IS_ON = "The e-stop is on; release it with 'firewalker stop --reset'."
BATTERY_IS_LOW = "The battery is low."
SHUT_DOWN = "The body was shut down."
THIS_PROCESS = uuid4().hex


class BodyState(StrEnum):
    """What the guard does with joint commands."""

    DISARMED = "disarmed"
    HOLDING = "holding"
    """Ready for commands, but none are coming."""
    ACTIVE = "active"
    E_STOP = "e_stop"


_REASONS = {
    BodyState.HOLDING: "No joint commands are coming.",
    BodyState.ACTIVE: "Following the joint commands.",
}


@dataclass(frozen=True)
class BodyStatus:
    """On `body_status`."""

    state: BodyState
    reason: str
    body: str = ""
    """Which kind of body this is."""
    process: str = THIS_PROCESS
    """Tells a restarted body from one that has been reset."""
    is_shut_down: bool = False
    """Whether it has stopped because its node is ending, and not for the e-stop."""
    is_scored: bool = False
    """Whether a simulator judges its walks, and so serves `score`."""
    is_battery_low: bool = False
    """Whether the battery has fallen below `bus.low_voltage`, so that a task must come home."""

    @property
    def is_pressed(self) -> bool:
        """Whether someone has pressed the e-stop, which a shutdown also uses."""
        return self.state is BodyState.E_STOP and not self.is_shut_down

    @property
    def accepts_commands(self) -> bool:
        """Whether a joint command would move it."""
        return self.state in (BodyState.HOLDING, BodyState.ACTIVE)

    @property
    def follows_commands(self) -> bool:
        """Whether joint commands are moving it now."""
        return self.state is BodyState.ACTIVE


class Guard:
    """Arming, the e-stop latch, the command watchdog, and limits on angle and speed."""

    def __init__(self, hexapod: Hexapod, angles: Floats, armed: bool) -> None:
        self.angles = hexapod.legs.clip(angles)
        """The latest output."""
        self._hexapod = hexapod
        self._disarmed_because = "" if armed else DISARMED
        self._stopped_because = ""
        self._is_shut_down = False
        self._command: Floats | None = None
        self._silence = 0.0
        self._rest: Floats | None = None
        self._sitting = False
        self._easing = False

    @property
    def state(self) -> BodyState:
        """An e-stop outranks being disarmed."""
        if self._stopped_because:
            return BodyState.E_STOP
        if self._disarmed_because:
            return BodyState.DISARMED
        return BodyState.HOLDING if self._command is None else BodyState.ACTIVE

    @property
    def status(self) -> BodyStatus:
        """The state, with the reason for it."""
        state = self.state
        reason = self._stopped_because or self._disarmed_because or _REASONS[state]
        return BodyStatus(state, reason, is_shut_down=self._is_shut_down)

    @property
    def at_rest(self) -> bool:
        """Whether a stop, or sitting down, has been completed."""
        return self._rest is not None and np.array_equal(self.angles, self._rest)

    @property
    def seated(self) -> bool:
        """Whether it is disarmed and has sat down, so that the torque may go off."""
        return bool(self._disarmed_because) and self._sitting and self.at_rest

    def command(self, angles: ArrayLike) -> bool:
        """Take 18 angles for the next step; false if they are malformed, and so ignored."""
        wanted = np.asarray(angles, float)
        if wanted.size != self.angles.size or not np.isfinite(wanted).all():
            return False
        if not (self._stopped_because or self._disarmed_because):
            self._command = self._hexapod.legs.clip(wanted.reshape(6, 3))
            self._silence = 0.0
            self._rest = None
            self._sitting = False
        return True

    def e_stop(self, reason: str = E_STOP_IS_ON) -> None:
        """Stand still until `reset`."""
        self._stopped_because = self._stopped_because or reason
        self._command = None

    def shut_down(self) -> None:
        """Stop for good. An e-stop that was pressed before stays pressed, for the next body."""
        self._is_shut_down = self._is_shut_down or not self._stopped_because
        self.e_stop(SHUT_DOWN)

    def reset(self) -> None:
        """Release the e-stop."""
        self._stopped_because = ""

    def arm(self, angles: Floats) -> None:
        """Take commands again, and ramp from the measured `angles` to the first of them."""
        if self._disarmed_because:
            self._disarmed_because = ""
            self.angles = self._rest = self._hexapod.legs.clip(angles)
            self._silence = 0.0
            self._sitting = False
            self._easing = True

    def disarm(self, reason: str = DISARMED) -> None:
        """Sit down, and take no commands until `arm`."""
        self._disarmed_because = reason
        self._command = None

    def step(self) -> Floats:
        """The angles for this control period, in radians."""
        self._silence += CONTROL_PERIOD
        if self._silence > WATCHDOG + 1e-9:
            self._command = None
        target, speed = self._stop() if self._command is None else self._follow(self._command)
        self.angles = approach(self.angles, target, speed * CONTROL_PERIOD)
        return self.angles

    def _follow(self, command: Floats) -> tuple[Floats, float]:
        """The target and the rad/s to reach it at: slowly, until the joints have caught up."""
        if not self._easing:
            return command, self._hexapod.robot.servo.speed
        self._easing = bool(np.abs(command - self.angles).max() > GENTLE_SPEED * CONTROL_PERIOD)
        return command, GENTLE_SPEED

    def _stop(self) -> tuple[Floats, float]:
        """The target and the rad/s with no command: feet down, and then perhaps sitting."""
        hexapod = self._hexapod
        if self._rest is None:
            self._rest = planted(hexapod.legs, self.angles)
        abandoned = self._silence > SIT_AFTER and not self._stopped_because
        if self.at_rest and not self._sitting and (self._disarmed_because or abandoned):
            self._rest = planted(hexapod.legs, self.angles, hexapod.sit_height)
            self._sitting = True
            self._easing = True
        speed = GENTLE_SPEED if self._sitting else PLANTING_SHARE * hexapod.robot.servo.speed
        return self._rest, speed
