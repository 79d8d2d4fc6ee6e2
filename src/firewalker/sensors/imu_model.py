"""A simulated IMU, which turns the true motion of `base_link` into what a real one reports."""

import math

import numpy as np
from pydantic import Field

from firewalker.options import Options
from firewalker.sensors.imu import GRAVITY, ImuSample
from firewalker.transform import ZERO, Transform, Vector

TILT_CORRELATION_TIME = 1.0
"""Seconds for which an error in roll or pitch lasts, since the IMU's own filter smooths them."""


class ImuNoise(Options):
    """An IMU's errors, as standard deviations. The defaults are of the class of a BNO055."""

    gyro_noise: float = Field(0.002, ge=0, le=0.5)
    """Rad/s, in each sample."""
    gyro_bias: float = Field(0.002, ge=0, le=0.5)
    """Rad/s, drawn at power-on."""
    acceleration_noise: float = Field(0.012, ge=0, le=5)
    """M/s², in each sample."""
    acceleration_bias: float = Field(0.05, ge=0, le=5)
    """M/s², drawn at power-on."""
    tilt_noise: float = Field(0.009, ge=0, le=0.5)
    """Radians in roll and in pitch."""
    heading_drift: float = Field(0.0005, ge=0, le=0.5)
    """Rad/s, drawn at power-on."""


class IdealImu:
    """Reports the true attitude, angular rate and specific force."""

    def __init__(self, period: float) -> None:
        """`period` is the seconds between samples."""
        self._period = period
        self._velocity = ZERO

    def measure(self, time: float, pose: Transform, linear: Vector, angular: Vector) -> ImuSample:
        """The sample for a true pose, and true velocities in `base_link` in m/s and rad/s."""
        last_x, last_y, last_z = self._velocity
        self._velocity = pose.rotate(linear)
        x, y, z = self._velocity
        specific_force = (
            (x - last_x) / self._period,
            (y - last_y) / self._period,
            (z - last_z) / self._period + GRAVITY,
        )
        attitude = Transform(ZERO, pose.rotation)
        return ImuSample(time, attitude, angular, pose.unrotate(specific_force))


class NoisyImu(IdealImu):
    """Adds noise and bias. Its heading is 0 at power-on, and drifts from there."""

    def __init__(
        self, period: float, noise: ImuNoise, start_yaw: float, random: np.random.Generator
    ) -> None:
        """`start_yaw` is the true heading at power-on, in radians."""
        super().__init__(period)
        self._random = random
        self._tilt_memory = math.exp(-period / TILT_CORRELATION_TIME)
        tilt_step = noise.tilt_noise * math.sqrt(1 - self._tilt_memory**2)
        # The columns are the gyro's three axes, the accelerometer's three, and two of tilt.
        counts = (3, 3, 2)
        self._noise = np.repeat((noise.gyro_noise, noise.acceleration_noise, tilt_step), counts)
        self._bias = random.normal(
            0, np.repeat((noise.gyro_bias, noise.acceleration_bias, 0), counts)
        )
        self._roll_error, self._pitch_error = random.normal(0, noise.tilt_noise, 2).tolist()
        self._heading_drift = random.normal(0, noise.heading_drift)
        self._heading_error = -start_yaw

    def measure(self, time: float, pose: Transform, linear: Vector, angular: Vector) -> ImuSample:
        """Call once a period: the errors move on with each call."""
        ideal = super().measure(time, pose, linear, angular)
        assert ideal.attitude is not None and ideal.acceleration is not None
        errors = (self._bias + self._noise * self._random.standard_normal(8)).tolist()
        self._roll_error = self._tilt_memory * self._roll_error + errors[6]
        self._pitch_error = self._tilt_memory * self._pitch_error + errors[7]
        self._heading_error += self._heading_drift * self._period
        error = Transform.from_rpy(ZERO, self._roll_error, self._pitch_error, self._heading_error)
        return ImuSample(
            time,
            error @ ideal.attitude,
            _sum(angular, errors[0:3]),
            _sum(ideal.acceleration, errors[3:6]),
        )


def _sum(vector: Vector, error: list[float]) -> Vector:
    return vector[0] + error[0], vector[1] + error[1], vector[2] + error[2]
