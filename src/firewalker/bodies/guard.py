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
SHUT_DOWN = "The body was shut down."
THIS_PROCESS = uuid4().hex


class BodyState(StrEnum):
    DISARMED = "disarmed"
    HOLDING = "holding"
    """Ready for commands, but none are coming."""
    ACTIVE = "active"
    E_STOP = "e_stop"


@dataclass(frozen=True)
class BodyStatus:
    """On `body_status`."""

    state: BodyState
    reason: str
    body: str = ""
    """Which kind of body this is."""
    process: str = THIS_PROCESS
    """Tells a restarted body from one that has been reset."""

    @property
    def is_pressed(self) -> bool:
        """Whether someone has pressed the e-stop, which a shutdown also uses."""
        return self.state is BodyState.E_STOP and self.reason != SHUT_DOWN

    @property
    def accepts_commands(self) -> bool:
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
        self._command: Floats | None = None
        self._silence = 0.0
        self._rest: Floats | None = None
        self._sitting = False
        self._easing = False

    @property
    def state(self) -> tuple[BodyState, str]:
        """The state and the reason for it."""
        if self._stopped_because:
            return BodyState.E_STOP, self._stopped_because
        if self._disarmed_because:
            return BodyState.DISARMED, self._disarmed_because
        if self._command is None:
            return BodyState.HOLDING, "No joint commands are coming."
        return BodyState.ACTIVE, "Following the joint commands."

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
            self._silence, self._rest, self._sitting = 0.0, None, False
        return True

    def e_stop(self, reason: str = E_STOP_IS_ON) -> None:
        """Stand still until `reset`."""
        self._stopped_because = self._stopped_because or reason
        self._command = None

    def reset(self) -> None:
        self._stopped_because = ""

    def arm(self, angles: Floats) -> None:
        """Take commands again, and ramp from the measured `angles` to the first of them."""
        if self._disarmed_because:
            self._disarmed_because = ""
            self.angles = self._rest = self._hexapod.legs.clip(angles)
            self._silence, self._sitting, self._easing = 0.0, False, True

    def disarm(self, reason: str = DISARMED) -> None:
        """Sit down, and take no commands until `arm`."""
        self._disarmed_because, self._command = reason, None

    def step(self) -> Floats:
        """The angles for this control period."""
        hexapod = self._hexapod
        self._silence += CONTROL_PERIOD
        if self._silence > WATCHDOG + 1e-9:
            self._command = None
        if self._command is not None:
            target, speed = self._command, hexapod.robot.servo.speed
            if self._easing:
                speed = GENTLE_SPEED
                self._easing = bool(np.abs(target - self.angles).max() > speed * CONTROL_PERIOD)
        else:
            abandoned = self._silence > SIT_AFTER and not self._stopped_because
            if self._rest is None:
                self._rest = planted(hexapod.legs, self.angles)
            if self.at_rest and not self._sitting and (self._disarmed_because or abandoned):
                self._rest = planted(hexapod.legs, self.angles, hexapod.sit_height)
                self._sitting = self._easing = True
            target = self._rest
            speed = GENTLE_SPEED if self._sitting else PLANTING_SHARE * hexapod.robot.servo.speed
        self.angles = approach(self.angles, target, speed * CONTROL_PERIOD)
        return self.angles
