"""The gait controller: the pilot's velocity, walked."""

import cmath
from collections.abc import Sequence
from typing import Literal

from firewalker.hexapod.gait_generator import GaitGenerator
from firewalker.hexapod.gaits import FootworkName, GaitMode, GaitName
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.roughness_estimator import RoughnessEstimator
from firewalker.navigation.control.interlock import StopReason
from firewalker.navigation.control.motion_controller import (
    Clocks,
    GaitState,
    MotionController,
    MotionOptions,
)
from firewalker.transform import Transform


class ControllerOptions(MotionOptions):
    """How the robot walks."""

    gait: GaitName = "tripod"
    """tripod, ripple or wave. A walking robot comes to a stand, changes and goes on."""
    footwork: FootworkName | Literal["auto"] = "auto"
    """brisk, or careful for high and slow steps; auto is careful on rough slopes, by the IMU."""
    levelling: bool = True
    """Keep the body level, by the IMU."""
    sit: bool = False
    """Sit down, and stay down."""


class GaitController:
    """Commands nothing until it has been told where the joints are."""

    def __init__(self, hexapod: Hexapod, options: ControllerOptions, started: Clocks) -> None:
        self.hexapod = hexapod
        self.options = options
        self.motion = MotionController(hexapod, options, started)
        self.walker: GaitGenerator | None = None
        self._roughness = RoughnessEstimator()
        self._lean = self._facing = 0j

    @property
    def _pace(self) -> GaitMode:
        footwork = self.options.footwork
        return GaitMode(
            self.options.gait, self._roughness.footwork if footwork == "auto" else footwork
        )

    def set_options(self, options: ControllerOptions) -> None:
        self.options = self.motion.options = options

    def start_from(self, angles: Floats) -> None:
        """Take over the legs as they are measured."""
        self.walker = GaitGenerator(self.hexapod, angles, self._pace)

    def reset(self) -> None:
        """Something else has moved the legs, so what we knew of them is void."""
        self.walker = None

    def on_attitude(self, attitude: Transform) -> None:
        """Take the rotation of `base_link` in a level frame."""
        self._lean, self._facing = attitude.lean, cmath.rect(1, attitude.yaw)
        self.motion.on_tilt(attitude.tilt)

    def step(
        self,
        now: Clocks,
        of_body: Sequence[StopReason | None] = (),
        of_senses: Sequence[StopReason | None] = (),
    ) -> Floats | None:
        """The joint angles for this control period."""
        walker, options = self.walker, self.options
        if walker is None:
            awaited = StopReason("Waiting for joint_states.", awaited=True)
            self.motion.step(now, GaitState(0.0), [*of_body, awaited], of_senses)
            return None
        if self._facing:
            feel = self._roughness.feel if walker.stepping else self._roughness.stand_on
            feel((self._lean + walker.posture.tilt) * self._facing)
        walker.wanted_mode, walker.wants_to_sit = self._pace, options.sit
        if options.sit:
            of_body = [*of_body, StopReason("The parameter 'sit' is set.")]
        legs = GaitState(walker.top_speed, walker.velocity, walker.stepping, walker.ready)
        velocity = self.motion.step(now, legs, of_body, of_senses)
        walker.keeps_feet = self.motion.is_settling
        # A lean is used once: without news from the IMU the body holds its tilt.
        lean, self._lean, self._facing = self._lean, 0j, 0j
        return walker.step(velocity, lean if options.levelling else -walker.posture.tilt)
