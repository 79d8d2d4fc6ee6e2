"""Where the robot has got to, by its planted feet and, where there is one, an IMU."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.posture import resting_posture
from firewalker.sensors.imu import ImuSample
from firewalker.transform import Transform, Vector, wrapped

LIFTED = 0.002
"""Metres above the ground at which a foot's say has fallen to 1/e."""
IMU_TIMEOUT = 0.25
"""Seconds after which the legs alone give the heading again."""
IMU_DRIFT = 0.05
"""Rad/s below which an IMU is not believed while the legs are still."""

# Standard deviations. Feet slip alike at every step, so errors add up and do not average out.
SLIP = 0.03
"""A share of the distance."""
VEER, TURN_SLIP, IMU_VEER = 0.015, 0.03, 0.005
"""Radians for each metre and for each radian by the legs, and for each metre with an IMU."""
SWAY, WOBBLE = 0.15, 0.25
"""The error in speed as a share of it, and in rad/s for each m/s."""


class PoseStdDev(NamedTuple):
    """The standard deviations of an estimated pose and velocity, on each axis."""

    position: float
    """Metres."""
    tilt: float
    """Radians."""
    yaw: float
    """Radians."""
    linear: float
    """M/s."""
    angular: float
    """Rad/s."""


class Odometry(NamedTuple):
    """The pose of `base_link` in `odom`, and its velocity in `base_link`."""

    pose: Transform
    linear: Vector
    angular: Vector
    std_dev: PoseStdDev


class LegOdometry:
    """Call `step` once a control period. `odom` is flat: a climb gains no height."""

    def __init__(
        self, hexapod: Hexapod, start: tuple[float, ...] = (0.0, 0.0), scale: float = 1.0
    ) -> None:
        self._hexapod, self._scale = hexapod, scale
        self._place, self._yaw = complex(*start[:2]), (*start, 0.0)[2]
        self._angles: Floats | None = None
        self._feet = hexapod.home, np.zeros(6)
        self._time = self._position_error = self._yaw_error = 0.0
        self._imu_at, self._imu_rate = -math.inf, 0.0
        self._attitude: Transform | None = None
        self._imu_turn = 0.0

    def on_imu(self, sample: ImuSample) -> None:
        """Take an IMU's sample; one with no attitude gives only its gyro."""
        attitude = sample.attitude
        yaw_rate = sample.angular_rate[2]
        if attitude and self._attitude and self._has_imu:
            self._imu_turn += wrapped(attitude.yaw - self._attitude.yaw)
        self._attitude, self._imu_rate, self._imu_at = attitude, yaw_rate, self._time

    def step(self, angles: Floats, loads: Floats | None = None, walking: bool = True) -> Odometry:
        """Unless `walking`, the legs are limp or being handled, and do not move the robot."""
        shift, turn = self._follow_feet(angles)
        if not walking:
            shift, turn = 0j, 0.0
        lean, veer = 0j, VEER * abs(shift) + TURN_SLIP * abs(turn)
        if self._has_imu:
            felt = self._imu_turn if self._attitude else self._imu_rate * CONTROL_PERIOD
            turn = felt if shift or turn or abs(self._imu_rate) > IMU_DRIFT else 0.0
            lean, veer = self._attitude.lean if self._attitude else 0j, IMU_VEER * abs(shift)
        self._imu_turn = 0.0

        level = shift
        if slope := self._has_imu and self._attitude and lean + self._posture.tilt:
            uphill = slope / abs(slope)
            level -= (shift / uphill).real * (1 - math.cos(abs(slope))) * uphill
        self._place += level * cmath.rect(1, self._yaw + turn / 2)
        self._yaw = wrapped(self._yaw + turn)
        self._yaw_error += veer
        self._position_error += abs(shift) * math.hypot(SLIP, min(self._yaw_error, 1.0))
        self._time += CONTROL_PERIOD
        return self._readings(angles, lean, shift / CONTROL_PERIOD, turn / CONTROL_PERIOD)

    @property
    def _has_imu(self) -> bool:
        return self._time - self._imu_at < IMU_TIMEOUT

    def _follow_feet(self, angles: Floats) -> tuple[complex, float]:
        """The body's step and turn: the motion that best keeps the low feet where they were."""
        if self._angles is not None and np.array_equal(angles, self._angles):
            return 0j, 0.0
        xy, z = self._hexapod.legs.forward(angles)
        self._posture = resting_posture(xy, z)
        feet, lift = self._posture.to_plane(xy, z)
        were, lift_was = (feet, lift) if self._angles is None else self._feet
        swing = (angles - (angles if self._angles is None else self._angles))[:, 1:].sum(axis=1)
        self._angles, self._feet = angles.copy(), (feet, lift)
        # A round foot rolls as its tibia swings, which carries the robot a few percent further.
        outward = self._hexapod.legs.outward * np.exp(1j * angles[:, 0])
        were = were - self._hexapod.robot.leg.foot_radius * swing * outward
        height = lift + lift_was
        say = np.exp((height.min() - height) / (2 * LIFTED))
        say /= say.sum()
        centre, centre_was = complex(say @ feet), complex(say @ were)
        turn = cmath.phase(say @ ((were - centre_was) * (feet - centre).conj()))
        return self._scale * (centre_was - centre * cmath.rect(1, turn)), self._scale * turn

    def _readings(self, angles: Floats, lean: complex, velocity: complex, rate: float) -> Odometry:
        height = self._posture.height + self._hexapod.robot.leg.foot_radius
        pitch = -math.asin(min(max(lean.real, -1), 1))
        roll = math.asin(min(max(lean.imag / max(math.cos(pitch), 1e-9), -1), 1))
        pose = Transform.from_rpy(
            (self._place.real, self._place.imag, height), roll, pitch, self._yaw
        )
        foot_speed = abs(velocity) + abs(rate) * self._hexapod.body_radius
        spread = PoseStdDev(
            position=0.005 + self._position_error,
            tilt=0.02 if self._has_imu and self._attitude else 0.3,
            yaw=0.01 + self._yaw_error,
            linear=0.005 + SWAY * foot_speed,
            angular=0.01 + WOBBLE * foot_speed,
        )
        linear = velocity.real, velocity.imag, 0.0
        return Odometry(pose, linear, (0.0, 0.0, rate), spread)
