"""Every condition under which the gait controller stops the robot.

Stopping for an obstacle is in `collision_monitor`; `bodies.guard` stops a robot whose controller
has died.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pydantic import Field

from firewalker.localisation.status import LocaliserState, LocaliserStatus
from firewalker.navigation.control.interlock import StopReason
from firewalker.navigation.status import GridStatus, StopCause
from firewalker.options import Options

PLANNER_TIMEOUT = 1.0
"""Seconds on the wall clock, since other nodes do not keep a simulation's pace."""
NODE_TIMEOUT = 2.0
"""The same, for `grid_state` and `localiser`."""
MAX_CORRECTION_AGE = 1.0
"""Seconds of odometry that the localiser may have still to use, before the robot waits for it."""

E_STOP = StopReason(StopCause.E_STOP, "The e-stop is on.")


class StopOptions(Options):
    """When the robot must stop."""

    max_tilt: float = Field(0.6, gt=0, le=1.5)
    """Radians of roll and pitch beyond which the robot stops; 0.8 for the learned gait."""
    max_pose_error: float = Field(0.3, ge=0.01)
    """Metres, as two standard deviations, beyond which the robot is lost and stops."""
    pose_timeout: float = Field(0.3, ge=0.05, le=30)
    """Seconds without a pose after which the robot stops."""
    scan_timeout: float = Field(0.6, ge=0.05, le=30)
    """Seconds without a scan after which the robot stops, once there has been one."""
    require_scan: bool = False
    """Walk toward no goal until a scan has come."""
    imu_timeout: float = Field(0.6, ge=0.05, le=30)
    """Seconds without an attitude after which the robot stops, once there has been one."""
    require_imu: bool = False
    """Walk toward no goal until an attitude has come."""


class Clocks(NamedTuple):
    """Seconds by this host's two clocks."""

    robot: float
    """Simulated time, in a simulation."""
    wall: float


class BodyReport(Protocol):
    """What the body says of itself."""

    @property
    def reason(self) -> str:
        """Its state, as a sentence."""

    @property
    def is_pressed(self) -> bool:
        """Whether someone has pressed the e-stop."""

    @property
    def accepts_commands(self) -> bool:
        """Whether it is armed and not stopped."""

    @property
    def follows_commands(self) -> bool:
        """Whether joint commands are moving it now."""


@dataclass
class InputWatchdog:
    """An input that must keep coming. Its age is measured on our own clock, from its arrival."""

    name: str
    cause: StopCause = StopCause.SILENT_INPUT
    heard_at: float | None = None

    def check(self, now: float, timeout: float, required: bool = True) -> StopReason | None:
        """Times are in seconds. Unless it is `required`, it matters only once it has been heard."""
        if self.heard_at is None:
            return starting(self.name) if required else None
        if now < self.heard_at:
            reason = f"The clock jumped back, so {self.name} cannot be trusted."
            return StopReason(StopCause.CLOCK, reason)
        if now - self.heard_at > timeout:
            reason = f"Nothing has come from {self.name} for over {timeout:g} s."
            return StopReason(self.cause, reason)
        return None


def starting(awaited: str) -> StopReason:
    """The stop condition for an input that has not come yet."""
    return StopReason(StopCause.STARTING, f"Waiting for {awaited}.", awaited=True)


class StopConditions:
    """Tell it of each input as it comes, and ask it once a control period."""

    def __init__(self, options: StopOptions) -> None:
        self.options = options
        self.body: BodyReport | None = None
        self.pose_error = 0.0
        """Metres, as two standard deviations."""
        self.pose_problem: StopReason | None = None
        """Why the pose's source has no pose to trust, if it knows."""
        self.is_shutting_down = False
        self._interruption: StopReason | None = None
        self._e_stop_is_held = False
        self._tilt = 0.0
        self._grid_problem: StopReason | None = None
        self._localiser_status: LocaliserStatus | None = None
        self._correction_age = 0.0
        self._odometry = InputWatchdog("odometry", StopCause.NO_POSE)
        self._lidar = InputWatchdog("the lidar")
        self._imu = InputWatchdog("the IMU")
        self._planner = InputWatchdog("the planner")
        self._grid_state = InputWatchdog("grid_state")
        self._localiser = InputWatchdog("the localiser", StopCause.NO_POSE)

    @property
    def error_on_map(self) -> float:
        """As `pose_error`, with the drift of a map that is being built, which shifts every goal."""
        status = self._localiser_status
        return max(self.pose_error, 2 * status.std_dev if status else 0.0)

    @property
    def forbids_any_motion(self) -> bool:
        """Whether a lasting condition of `for_any_motion` holds."""
        return bool(self._check_body() or self._check_tilt())

    def interrupt(self, stop_reason: StopReason) -> None:
        """Have a condition hold in the next control period, even if it has passed by then."""
        self._interruption = stop_reason

    def on_e_stop(self, pressed: bool) -> None:
        """`body` holds the latch where there is one; a driver fed by `joint_commands` has none."""
        self._e_stop_is_held = pressed and self.body is None
        if pressed:
            self.interrupt(E_STOP)

    def on_pose(self, std_dev: float, correction_age: float, now: Clocks) -> None:
        """A pose has come, with its uncertainty in metres and its correction's age in seconds."""
        self._odometry.heard_at = now.robot
        self.pose_error = 2 * std_dev
        self._correction_age = correction_age

    def on_localiser(self, status: LocaliserStatus, now: Clocks) -> None:
        """Take the localiser's heartbeat."""
        self._localiser.heard_at = now.wall
        self._localiser_status = status

    def on_tilt(self, tilt: float, now: Clocks) -> None:
        """Take the IMU's radians from upright."""
        self._imu.heard_at = now.robot
        self._tilt = tilt

    def on_scan(self, now: Clocks) -> None:
        """A scan has come."""
        self._lidar.heard_at = now.robot

    def on_planner(self, now: Clocks) -> None:
        """The planner's heartbeat has come."""
        self._planner.heard_at = now.wall

    def on_grid_status(self, status: GridStatus, now: Clocks) -> None:
        """Take the heartbeat of `grid_state`."""
        self._grid_state.heard_at = now.wall
        is_sound = status.stop_cause is StopCause.NONE
        is_awaited = status.stop_cause is StopCause.STARTING
        problem = StopReason(status.stop_cause, status.reason, is_awaited)
        self._grid_problem = None if is_sound else problem

    def for_any_motion(self) -> list[StopReason]:
        """The conditions that also forbid driving by hand. An interruption is given only once."""
        found = [self._interruption, self._check_body(), self._check_tilt()]
        self._interruption = None
        return [each for each in found if each]

    def for_navigation(self, now: Clocks, has_route: bool) -> list[StopReason]:
        """The conditions that forbid only following a plan."""
        options = self.options
        planner = self._planner.check(now.wall, PLANNER_TIMEOUT)
        if planner and not has_route:
            # While the robot stands for a plan, a planner busy loading torch may skip a beat.
            planner = planner._replace(awaited=True)
        found = [
            self._grid_state.check(now.wall, NODE_TIMEOUT, required=False),
            self._grid_problem,
            self.pose_problem,
            self._odometry.check(now.robot, options.pose_timeout),
            self._lidar.check(now.robot, options.scan_timeout, options.require_scan),
            self._imu.check(now.robot, options.imu_timeout, options.require_imu),
            self._localiser.check(now.wall, NODE_TIMEOUT, required=False),
            self._check_localisation(),
            planner,
        ]
        return [each for each in found if each]

    def _check_body(self) -> StopReason | None:
        if self.is_shutting_down:
            return StopReason(StopCause.SHUTDOWN, "The gait controller was shut down.")
        if self.body and not self.body.accepts_commands:
            return body_stop_reason(self.body)
        return E_STOP if self._e_stop_is_held else None

    def _check_tilt(self) -> StopReason | None:
        if self._tilt <= self.options.max_tilt:
            return None
        degrees = math.degrees(self._tilt)
        return StopReason(StopCause.TILT, f"The robot is tilted by {degrees:.0f}°.")

    def _check_localisation(self) -> StopReason | None:
        status = self._localiser_status
        if status and status.state is LocaliserState.WAITING:
            return StopReason(StopCause.STARTING, status.reason, awaited=True)
        if status and status.state is LocaliserState.SEARCHING:
            return StopReason(StopCause.LOST, status.reason, awaited=True)
        if status and status.state is LocaliserState.LOST:
            return StopReason(StopCause.LOST, status.reason)
        if self.pose_error > self.options.max_pose_error:
            return too_uncertain(self.pose_error)
        if self._correction_age > MAX_CORRECTION_AGE:
            return starting("the localiser to catch up")
        return None


def body_stop_reason(body: BodyReport) -> StopReason:
    """The stop condition for a body that does not follow the commands."""
    return StopReason(StopCause.E_STOP if body.is_pressed else StopCause.BODY, body.reason)


def too_uncertain(pose_error: float) -> StopReason:
    """The stop condition for a pose that may be `pose_error` metres wrong."""
    reason = (
        f"The robot is lost: its position may be {pose_error:.2f} m wrong. Tell it where it is "
        "on initialpose, or drive it by hand to where the lidar sees something on the map."
    )
    return StopReason(StopCause.LOST, reason)
