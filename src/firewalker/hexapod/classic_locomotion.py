"""Walking by the tripod, ripple and wave gaits, which use the IMU alone."""

import cmath

from firewalker.hexapod.gait_generator import GaitGenerator
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.locomotion import GaitState, LocomotionOptions, Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.roughness_estimator import RoughnessEstimator
from firewalker.sensors.proprioception import Proprioception
from firewalker.transform import Transform


class ClassicLocomotion:
    """A `Locomotion` that levels the body, and steps carefully where the IMU shows rough slopes."""

    def __init__(self, hexapod: Hexapod) -> None:
        self._hexapod = hexapod
        self._options = LocomotionOptions()
        self._roughness = RoughnessEstimator()
        self._generator: GaitGenerator | None = None

    @property
    def state(self) -> GaitState | None:
        """None until `take_over`."""
        legs = self._generator
        if legs is None:
            return None
        return GaitState(legs.top_speed, legs.velocity, legs.stepping, legs.ready, legs.scaled_to)

    def configure(self, options: LocomotionOptions) -> None:
        """Take settings; a change of gait waits for the robot to stand."""
        self._options = options

    def take_over(self, angles: Floats) -> None:
        """Start from these measured joint angles, in radians."""
        self._generator = GaitGenerator(self._hexapod, angles, self._mode)

    def release(self) -> None:
        """Forget where the legs are."""
        self._generator = None

    def step(self, wanted: Velocity, senses: Proprioception, settling: bool) -> Floats | None:
        """The joint angles in radians for this control period."""
        generator = self._generator
        if generator is None:
            return None
        lean = 0j  # without news from the IMU the body holds its tilt
        if senses.attitude is not None:
            lean = senses.attitude.lean
            self._estimate_roughness(generator, senses.attitude)
        if not self._options.levelling:
            lean = -generator.posture.tilt
        generator.wanted_mode = self._mode
        generator.wants_to_sit = self._options.sit
        generator.keeps_feet = settling
        return generator.step(wanted, lean)

    @property
    def _mode(self) -> GaitMode:
        footwork = self._options.footwork
        if footwork == "auto":
            footwork = self._roughness.footwork
        return GaitMode(self._options.gait, footwork)

    def _estimate_roughness(self, generator: GaitGenerator, attitude: Transform) -> None:
        slope_in_body = attitude.lean + generator.posture.tilt
        slope = slope_in_body * cmath.rect(1, attitude.yaw)
        if generator.stepping:
            self._roughness.update_walking(slope)
        else:
            self._roughness.update_standing(slope)
