"""The gait controller: the pilot's velocity, walked."""

import cmath
from collections.abc import Sequence
from typing import Literal

from firewalker.hexapod.footing import Footing
from firewalker.hexapod.gaits import FootworkName, GaitName, Pace
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.walker import Walker
from firewalker.navigation.interlock import Doubt
from firewalker.navigation.pilot import Clocks, Legwork, Pilot, PilotOptions
from firewalker.transform import Transform


class ControllerOptions(PilotOptions):
    """How the robot walks."""

    gait: GaitName = "tripod"
    """tripod, ripple or wave. A walking robot comes to a stand, changes and goes on."""
    footwork: FootworkName | Literal["auto"] = "auto"
    """brisk, or careful for high and slow steps; auto is careful on rough slopes, by the IMU."""
    levelling: bool = True
    """Keep the body level, by the IMU."""
    sit: bool = False
    """Sit down, and stay down."""


class Controller:
    """Commands nothing until it has been told where the joints are."""

    def __init__(self, hexapod: Hexapod, options: ControllerOptions, started: Clocks) -> None:
        self.hexapod = hexapod
        self.options = options
        self.pilot = Pilot(hexapod, options, started)
        self.walker: Walker | None = None
        self._footing = Footing()
        self._lean = self._facing = 0j

    @property
    def _pace(self) -> Pace:
        footwork = self.options.footwork
        return Pace(self.options.gait, self._footing.footwork if footwork == "auto" else footwork)

    def set_options(self, options: ControllerOptions) -> None:
        self.options = self.pilot.options = options

    def start_from(self, angles: Floats) -> None:
        """Take over the legs as they are measured."""
        self.walker = Walker(self.hexapod, angles, self._pace)

    def let_go(self) -> None:
        """Something else has moved the legs, so what we knew of them is void."""
        self.walker = None

    def hear_attitude(self, attitude: Transform) -> None:
        """Take the rotation of `base_link` in a level frame."""
        self._lean, self._facing = attitude.lean, cmath.rect(1, attitude.yaw)
        self.pilot.hear_tilt(attitude.tilt)

    def step(
        self,
        now: Clocks,
        of_body: Sequence[Doubt | None] = (),
        of_senses: Sequence[Doubt | None] = (),
    ) -> Floats | None:
        """The joint angles for this control period."""
        walker, options = self.walker, self.options
        if walker is None:
            awaited = Doubt("Waiting for joint_states.", awaited=True)
            self.pilot.step(now, Legwork(0.0), [*of_body, awaited], of_senses)
            return None
        if self._facing:
            feel = self._footing.feel if walker.stepping else self._footing.stand_on
            feel((self._lean + walker.posture.tilt) * self._facing)
        walker.wanted_pace, walker.wants_to_sit = self._pace, options.sit
        if options.sit:
            of_body = [*of_body, Doubt("The parameter 'sit' is set.")]
        legs = Legwork(walker.top_speed, walker.velocity, walker.stepping, walker.ready)
        velocity = self.pilot.step(now, legs, of_body, of_senses)
        walker.keeps_feet = self.pilot.is_settling
        # A lean is used once: without news from the IMU the body holds its tilt.
        lean, self._lean, self._facing = self._lean, 0j, 0j
        return walker.step(velocity, lean if options.levelling else -walker.posture.tilt)
