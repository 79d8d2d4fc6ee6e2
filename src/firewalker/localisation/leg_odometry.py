"""Where the robot has got to, by its planted feet and, where there is one, an IMU."""

import cmath
import math
from typing import NamedTuple

from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.foot_tracker import Contacts, FootTracker
from firewalker.sensors.imu import ImuSample
from firewalker.transform import Transform, Vector, wrapped

IMU_TIMEOUT = 0.25
"""Seconds after which the legs alone give the heading again."""
STEPPING_SPEED = 0.5
"""Rad/s of the fastest joint above which the robot steps; levelling its body takes less."""
SETTLING_TIME = 0.3
"""Seconds after its last step from which the robot stands."""
AT_REST_WITHIN = 0.008
"""Radians that a joint may move in a robot at rest. One that levels its body drags its feet."""
REST_TIME = 0.6
"""Seconds for which no joint must have moved more."""
TURNED_BY_HAND = 0.05
"""Rad/s above which the IMU is believed even while the robot stands."""
DRIFT_PRIOR = 1.0
"""Seconds of standing after which the IMU's drift is half learned."""
DRIFT_MEMORY = 60.0
"""Seconds of standing over which that drift is averaged."""
GROUND_MEMORY = 1.0
"""Seconds of walking over which the body's rocking is averaged."""

# Standard deviations. Feet slip alike at every step, so errors add up and do not average out.
SLIP = 0.01
"""As a share of the way, on a firm and level floor."""
SLIP_ON_SLOPE = 0.25
"""The same for each radian of slope."""
SLIP_BY_ROCKING = 0.04
"""M/s for each rad/s of rocking."""
SLIP_BY_ROCKING_UNMEASURED = 0.1
"""The same where the joints' angles are only the commanded ones."""
FLOOR_ROCKING = 0.08
"""Rad/s by which a gait rocks the body on any floor."""
YAW_SLIP = 0.015
"""Radians for each metre, with the heading from the legs."""
TURN_SLIP = 0.03
"""The same for each radian turned."""
IMU_DRIFT = 0.0007
"""Rad/s, with the heading from an IMU."""
SWAY = 0.06
"""The error of one period's speed, as a share of it."""
SWAY_UNMEASURED = 0.15
"""The same where the joints' angles are only the commanded ones."""
WOBBLE = 0.25
"""The error of one period's yaw rate, in rad/s for each m/s."""
SWAY_BY_ROCKING = 0.14
"""M/s of error in speed for each rad/s of rocking."""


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
        """`start` is (x, y) or (x, y, yaw); `scale` is the true way over the way by the legs."""
        self._hexapod = hexapod
        self._scale = scale
        self._feet = FootTracker(hexapod)
        self._place = complex(*start[:2])
        self._yaw = start[2] if len(start) > 2 else 0.0
        self._angles: Floats | None = None
        self._time = 0.0
        self._stepped_at = -math.inf
        self._resting_angles: Floats | None = None
        self._moved_at = -math.inf

        self._imu = ImuSample(0.0, None)
        self._imu_at = -math.inf
        self._imu_turn = 0.0
        self._overhang = 0j
        self._drift_angle = 0.0
        self._drift_time = 0.0

        self._rocking = 0.0
        self._position_error = 0.0
        self._yaw_error = 0.0

    def on_imu(self, sample: ImuSample) -> None:
        """Take a sample in `base_link`; one with no attitude gives only its gyro."""
        if sample.attitude and self._imu.attitude and self._has_imu:
            self._imu_turn += wrapped(sample.attitude.yaw - self._imu.attitude.yaw)
        self._imu = sample
        self._imu_at = self._time

    def step(
        self,
        angles: Floats,
        loads: Floats | None = None,
        walking: bool = True,
        contacts: Contacts | None = None,
    ) -> Odometry:
        """Take the joints' radians, and their N·m and the feet's contacts where those are measured.

        Unless `walking`, the legs are limp or being handled, and do not move the robot.
        """
        shift, turn = self._follow_feet(angles, loads, contacts)
        if not walking:
            shift = 0j
            turn = 0.0
            self._stepped_at = -math.inf
        if self._has_imu:
            turn = self._turn_by_imu(turn)
        self._imu_turn = 0.0

        attitude = self._imu.attitude if self._has_imu else None
        lean = attitude.lean if attitude else 0j
        slope = lean + self._feet.posture.tilt if attitude else 0j
        self._place += _level_part(shift, slope) * cmath.rect(1, self._yaw + turn / 2)
        self._yaw = wrapped(self._yaw + turn)
        if attitude:
            self._follow_tilt(lean)

        velocity = shift / CONTROL_PERIOD
        yaw_rate = turn / CONTROL_PERIOD
        std_dev = self._grow_errors(abs(velocity), abs(yaw_rate), abs(slope), loads is not None)
        self._time += CONTROL_PERIOD
        linear = (velocity.real, velocity.imag, 0.0)
        return Odometry(self._pose(lean), linear, (0.0, 0.0, yaw_rate), std_dev)

    @property
    def _has_imu(self) -> bool:
        return self._time - self._imu_at < IMU_TIMEOUT

    @property
    def _is_stepping(self) -> bool:
        return self._time - self._stepped_at < SETTLING_TIME

    def _follow_feet(
        self, angles: Floats, loads: Floats | None, contacts: Contacts | None
    ) -> tuple[complex, float]:
        if self._resting_angles is None:
            self._resting_angles = angles.copy()
        elif abs(angles - self._resting_angles).max() > AT_REST_WITHIN:
            self._resting_angles = angles.copy()
            self._moved_at = self._time
        if self._angles is not None:
            fastest = abs(angles - self._angles).max() / CONTROL_PERIOD
            if not fastest:
                return 0j, 0.0
            if fastest > STEPPING_SPEED:
                self._stepped_at = self._time
        self._angles = angles.copy()
        shift, turn = self._feet.step(angles, loads, contacts)
        return self._scale * shift, self._scale * turn

    def _turn_by_imu(self, turn_by_legs: float) -> float:
        """Legs at rest do not slip, so then they give the turn, and show the IMU's drift."""
        yaw_rate = self._imu.angular_rate[2]
        turn = self._imu_turn if self._imu.attitude else yaw_rate * CONTROL_PERIOD
        if self._time - self._moved_at < REST_TIME or abs(yaw_rate) > TURNED_BY_HAND:
            drift = self._drift_angle / (self._drift_time + DRIFT_PRIOR)
            return turn - drift * CONTROL_PERIOD
        kept = 1 - CONTROL_PERIOD / DRIFT_MEMORY
        self._drift_angle = kept * self._drift_angle + turn - turn_by_legs
        self._drift_time = kept * self._drift_time + CONTROL_PERIOD
        return turn_by_legs

    def _follow_tilt(self, lean: complex) -> None:
        """The feet track the point below the body. A tilt carries `base_link` away from that."""
        overhang = -lean * cmath.rect(self._feet.posture.height, self._yaw)
        self._place += overhang - self._overhang
        self._overhang = overhang

    def _grow_errors(
        self, speed: float, yaw_rate: float, slope: float, is_measured: bool
    ) -> PoseStdDev:
        """Feet slip more on a slope, and where bumps rock the body. Only an IMU tells of either."""
        foot_speed = speed + yaw_rate * self._hexapod.body_radius
        rocking = 0.0
        if self._is_stepping:
            if self._has_imu:
                roll_rate, pitch_rate, _ = self._imu.angular_rate
                news = math.hypot(roll_rate, pitch_rate) - self._rocking
                self._rocking += news * CONTROL_PERIOD / GROUND_MEMORY
                self._yaw_error += IMU_DRIFT * CONTROL_PERIOD
            else:
                self._yaw_error += (YAW_SLIP * speed + TURN_SLIP * yaw_rate) * CONTROL_PERIOD
            rocking = max(self._rocking - FLOOR_ROCKING, 0.0)
            by_rocking = SLIP_BY_ROCKING if is_measured else SLIP_BY_ROCKING_UNMEASURED
            slip = SLIP * speed + SLIP_ON_SLOPE * slope * foot_speed + by_rocking * rocking
            sideways = speed * min(self._yaw_error, 1.0)
            self._position_error += math.hypot(slip, sideways) * CONTROL_PERIOD
        sway = (SWAY if is_measured else SWAY_UNMEASURED) + SLIP_ON_SLOPE * slope
        return PoseStdDev(
            position=0.005 + self._position_error,
            tilt=0.02 if self._has_imu and self._imu.attitude else 0.3,
            yaw=0.01 + self._yaw_error,
            linear=0.005 + sway * foot_speed + SWAY_BY_ROCKING * rocking,
            angular=0.01 + WOBBLE * foot_speed,
        )

    def _pose(self, lean: complex) -> Transform:
        height = self._feet.posture.height + self._hexapod.robot.leg.foot_radius
        pitch = -math.asin(min(max(lean.real, -1), 1))
        roll = math.asin(min(max(lean.imag / max(math.cos(pitch), 1e-9), -1), 1))
        position = (self._place.real, self._place.imag, height)
        return Transform.from_rpy(position, roll, pitch, self._yaw)


def _level_part(shift: complex, slope: complex) -> complex:
    """A shift along a slope, seen from above. `slope` points uphill, by its angle."""
    if not slope:
        return shift
    uphill = slope / abs(slope)
    return shift - (shift / uphill).real * (1 - math.cos(abs(slope))) * uphill
