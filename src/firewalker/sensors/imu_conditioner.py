"""Completes an IMU's samples: a raw one's attitude, a missing rate, and the unit of gravity."""

import math

from firewalker.sensors.imu import GRAVITY, ImuSample
from firewalker.transform import ZERO, Transform, Vector

TIME_CONSTANT = 2.0
"""Seconds over which gravity corrects the gyro's tilt; the jolts of walking average out in that."""
LONGEST_STEP = 0.5
"""Seconds between samples beyond which the gyro cannot bridge the gap."""
AVERAGED_SAMPLES = 200
"""The accelerations whose mean tells their unit."""
LEAST_IN_G = 0.5
"""The length of that mean from which it is gravity in g. A shorter one has no gravity in it."""
LEAST_IN_SI = 3.0
"""The length from which it is gravity in m/s²."""


class ImuConditioner:
    """Where the IMU gives no attitude, a complementary filter finds one.

    The heading has no fixed zero, but it does not jump as the IMU's own attitude comes and goes.
    """

    def __init__(self) -> None:
        self._attitude: Transform | None = None
        self._is_filtered = False
        self._filter_age = 0.0
        self._heading_offset: Transform | None = None
        self._mean_acceleration = ZERO
        self._accelerations = 0

    def update(
        self,
        time: float,
        step: float,
        attitude: Transform | None,
        angular_rate: Vector | None,
        acceleration: Vector | None,
    ) -> ImuSample:
        """The sample at `time`, `step` seconds after the last. None is what was not measured."""
        acceleration = acceleration and self._in_si_units(acceleration)
        last = self._attitude
        is_filtered = attitude is None
        if attitude:
            attitude = self._continue_heading(attitude)
        elif angular_rate and acceleration:
            attitude = self._filter(step, angular_rate, acceleration)
        if angular_rate is None:
            angular_rate = rate_between(last, attitude, step)
        self._attitude = attitude
        self._is_filtered = is_filtered
        return ImuSample(time, attitude, angular_rate, acceleration)

    def _in_si_units(self, acceleration: Vector) -> Vector | None:
        """Livox's drivers send g. None for an acceleration from which gravity has been removed."""
        self._accelerations = min(self._accelerations + 1, AVERAGED_SAMPLES)
        share = 1 / self._accelerations
        x, y, z = acceleration
        mean_x, mean_y, mean_z = self._mean_acceleration
        self._mean_acceleration = (
            mean_x + share * (x - mean_x),
            mean_y + share * (y - mean_y),
            mean_z + share * (z - mean_z),
        )
        length = math.hypot(*self._mean_acceleration)
        if length >= LEAST_IN_SI:
            return acceleration
        return (GRAVITY * x, GRAVITY * y, GRAVITY * z) if length >= LEAST_IN_G else None

    def _continue_heading(self, attitude: Transform) -> Transform:
        if self._is_filtered and self._attitude:
            self._heading_offset = Transform.planar(0, 0, self._attitude.yaw - attitude.yaw)
        return self._heading_offset @ attitude if self._heading_offset else attitude

    def _filter(self, step: float, angular_rate: Vector, acceleration: Vector) -> Transform:
        if self._attitude is None or step > LONGEST_STEP:
            self._filter_age = 0.0
            x, y, z = acceleration
            yaw = self._attitude.yaw if self._attitude else 0.0
            return Transform.from_rpy(ZERO, math.atan2(y, z), math.atan2(-x, math.hypot(y, z)), yaw)
        attitude = self._attitude @ _rotation(angular_rate, step)
        # Until the filter is as old as its time constant, it takes the mean of all its samples.
        self._filter_age += step
        gain = step / min(self._filter_age + step, TIME_CONSTANT) if step else 0.0
        x, y, _ = attitude.rotate(acceleration)
        return _rotation((y, -x, 0.0), gain / GRAVITY) @ attitude


def _rotation(axis: Vector, factor: float) -> Transform:
    """About `axis`, by its length times `factor` in radians."""
    length = math.hypot(*axis)
    if not length:
        return Transform()
    half_angle = length * factor / 2
    x, y, z = (math.sin(half_angle) * part / length for part in axis)
    return Transform(ZERO, (x, y, z, math.cos(half_angle)))


def rate_between(last: Transform | None, attitude: Transform | None, step: float) -> Vector:
    """Rad/s that make the small rotation from `last` to `attitude` in `step` seconds."""
    if not (last and attitude and step):
        return ZERO
    x, y, z, w = (last.inverse() @ attitude).rotation
    factor = math.copysign(2 / step, w)
    return factor * x, factor * y, factor * z
