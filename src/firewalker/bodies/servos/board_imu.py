"""Makes samples in `base_link` from the raw IMU on a kit's board, and finds how it is mounted."""

import math

import numpy as np

from firewalker.bodies.servos.bus import RawImu
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.sensors.imu import GRAVITY, ImuSample
from firewalker.sensors.imu_conditioner import ImuConditioner
from firewalker.transform import ZERO, Transform, Vector

BIAS_SAMPLES = 25
STILL_SPREAD = 0.03
"""Rad/s within which each axis of the gyro stays, over those samples, while the robot is still."""
LEAST_TILT = math.radians(8)
"""By which the nose must be lifted for the mounting to be certain."""


class BoardImu:
    """A raw gyro is off by degrees a second, so there are no samples until it has been still."""

    def __init__(self, rpy: Vector) -> None:
        """`rpy` is the chip's roll, pitch and yaw in `base_link`, in radians."""
        self._mount = Transform.from_rpy(ZERO, *rpy)
        self._conditioner = ImuConditioner()
        self._bias: Vector | None = None
        self._rates: list[Vector] = []
        self._sampled_at = 0.0

    def update(self, time: float, raw: RawImu, is_limp: bool) -> ImuSample | None:
        """The sample at `time` seconds. The bias is measured anew while the robot lies limp."""
        if is_limp or self._bias is None:
            self._measure_bias(raw.angular_rate)
        else:
            self._rates = []
        if self._bias is None:
            return None
        x, y, z = (rate - bias for rate, bias in zip(raw.angular_rate, self._bias, strict=True))
        step = max(time - self._sampled_at, CONTROL_PERIOD)
        self._sampled_at = time
        rate = self._mount.rotate((x, y, z))
        acceleration = self._mount.rotate(raw.acceleration)
        sample = self._conditioner.update(time, step, None, rate, acceleration)
        return sample if sample.attitude else None

    def _measure_bias(self, rate: Vector) -> None:
        self._rates.append(rate)
        if len(self._rates) == BIAS_SAMPLES:
            if np.ptp(self._rates, axis=0).max() < STILL_SPREAD:
                x, y, z = np.mean(self._rates, axis=0).tolist()
                self._bias = x, y, z
            self._rates = []


def mounting_from_gravity(level: Vector, nose_up: Vector) -> Vector | None:
    """The chip's roll, pitch and yaw in `base_link`, from its accelerations in those two poses.

    A chip sits square to the chassis, so they are whole right angles. None if the robot was not
    tilted far enough, or about no one axis.
    """
    up = _nearest_axis(np.array(level))
    change = np.subtract(nose_up, level)
    change -= up * (change @ up)
    forward = _nearest_axis(change)
    tilt = change @ forward
    if tilt < GRAVITY * math.sin(LEAST_TILT) or tilt < 0.85 * np.linalg.norm(change):
        return None
    left = np.cross(up, forward)
    # These three are the rows of the rotation from the chip's frame into `base_link`.
    if up[0]:
        return 0.0, -math.asin(up[0]), math.atan2(-forward[1], left[1])
    return math.atan2(up[1], up[2]), 0.0, math.atan2(left[0], forward[0])


def _nearest_axis(vector: np.ndarray) -> np.ndarray:
    axis = np.abs(vector).argmax()
    return np.eye(3)[axis] * np.sign(vector[axis])
