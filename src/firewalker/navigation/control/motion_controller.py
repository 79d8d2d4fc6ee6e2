"""Decides, once a control period, how fast the robot should move and which way."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from firewalker.grid.costmap import Costmap
from firewalker.hexapod.gait_generator import STILL, Velocity
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import RAMP_TIME, Hexapod
from firewalker.navigation.control.collision_monitor import CollisionMonitor
from firewalker.navigation.control.interlock import (
    InputWatchdog,
    Interlock,
    MotionState,
    StopReason,
)
from firewalker.navigation.control.pure_pursuit import LOOKAHEAD, PurePursuit
from firewalker.navigation.status import GaitStatus, NavStatus, Plan, StopCause, WalkState
from firewalker.options import Options
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

LOST_BEYOND = 0.25
"""Metres from the route, or in one jump of the pose, beyond which a new plan is needed."""
HEARTBEAT_TIMEOUT = 1.0
"""Seconds on the wall clock, since other nodes do not keep a simulation's pace."""
RECHECK_EVERY = 0.2
"""Metres walked between looks at an unchanged costmap."""


class MotionOptions(Options):
    """When the robot has arrived, and when it must stop."""

    xy_goal_tolerance: float = Field(0.03, ge=0.005, le=2)
    """Metres from the goal that count as there."""
    yaw_goal_tolerance: float = Field(0.05, ge=0.005, le=math.tau)
    """Radians from the goal's heading that count as facing it."""
    max_tilt: float = Field(0.6, gt=0, le=1.5)
    """Radians of roll and pitch beyond which the robot stops."""
    pose_timeout: float = Field(0.3, ge=0.05, le=30)
    """Seconds without a pose after which the robot stops."""
    scan_timeout: float = Field(0.6, ge=0.05, le=30)
    """Seconds without a scan after which the robot stops, once there has been one."""
    require_scan: bool = False
    """Walk toward no goal until a scan has come."""
    cmd_vel_timeout: float = Field(0.5, ge=0.05, le=30)
    """Seconds for which one `cmd_vel` holds."""


class Clocks(NamedTuple):
    """Seconds by this host's two clocks."""

    robot: float
    """Simulated time, in a simulation."""
    wall: float


class GaitState(NamedTuple):
    """What the legs can do and are doing."""

    top_speed: float
    velocity: Velocity = STILL
    stepping: bool = False
    ready: bool = True
    """False while standing up, sitting or changing gait."""


class MotionController:
    """Follows the navigator's plan, or `cmd_vel`, for as long as nothing is in doubt.

    It walks only toward a goal that began in its own lifetime, and only while the navigator's
    heartbeat lives.
    """

    def __init__(self, hexapod: Hexapod, options: MotionOptions, started: Clocks) -> None:
        self.options = options
        self.plan = Plan()
        self.costmap: Costmap | None = None
        self.report = GaitStatus()
        self.move = -1
        """The paper's move under way, or −1."""
        self._started = started.wall
        self._foot_radius = float(abs(hexapod.home).max())
        self._body_radius = hexapod.body_radius
        self._interlock = Interlock()
        self._collision_monitor = CollisionMonitor(hexapod)
        self._status = NavStatus()
        self._pose: Transform | None = None
        self._tilt = 0.0
        self._by_hand: Velocity | None = None
        self._follower: PurePursuit | None = None
        self._followed = 0
        self._outcome: WalkState | None = None
        self._checked: tuple[Costmap | None, float] = (None, 0.0)
        self._heartbeat = InputWatchdog("the planner", HEARTBEAT_TIMEOUT)
        self._pose_at: float | None = None
        self._scan_at: float | None = None
        self._by_hand_at = 0.0

    @property
    def is_settling(self) -> bool:
        """Whether only the last small correction at the goal is left."""
        return self._by_hand is None and self._follower is not None and self._follower.is_near

    def on_status(self, status: NavStatus, now: Clocks) -> None:
        """Take the navigator's heartbeat."""
        self._heartbeat.heard_at = now.wall
        if status.goal_id != self._status.goal_id and status.state.is_active:
            self._by_hand = None
            if status.age <= now.wall - self._started:
                self._interlock.order()
            else:
                self._interlock.stop("The gait controller started after this goal was given.")
        elif not status.state.is_active and self._by_hand is None:
            self._interlock.release()
        self._status = status

    def on_pose(self, pose: Transform, now: Clocks) -> None:
        """Take the pose of `base_link` in the map."""
        if self._pose is not None and abs(pose.xy - self._pose.xy) > LOST_BEYOND:
            self._outcome = WalkState.LOST
        self._pose, self._pose_at = pose, now.robot

    def on_tilt(self, tilt: float) -> None:
        self._tilt = tilt

    def on_scan(self, scan: Scan, mount: Transform, now: Clocks) -> None:
        self._collision_monitor.see(scan, mount)
        if (scan.hits | scan.misses | (scan.ranges == -math.inf)).any():  # or the lidar is blind
            self._scan_at = now.robot
        elif self._scan_at is None:
            self._scan_at = -math.inf

    def drive(self, velocity: Velocity, now: Clocks) -> None:
        """Take over by hand, which drops the goal."""
        if not math.isfinite(abs(velocity.linear) + velocity.angular):
            velocity = STILL
        self._by_hand, self._by_hand_at = velocity, now.robot
        self._interlock.order()

    def step(
        self,
        now: Clocks,
        legs: GaitState,
        of_body: Sequence[StopReason | None] = (),
        of_senses: Sequence[StopReason | None] = (),
    ) -> Velocity:
        """The velocity to walk at. Doubts about the senses do not forbid driving by hand."""
        self._collision_monitor.advance(legs.velocity, CONTROL_PERIOD)
        stop_reasons = list(of_body)
        if not self._tilt <= self.options.max_tilt:
            stop_reasons.append(
                StopReason(f"The robot is tilted by {math.degrees(self._tilt):.0f}°.")
            )
        if self._by_hand is None:
            stop_reasons += [*of_senses, *self._input_doubts(now)]

        wanted, self.move = STILL, -1
        if not self._interlock.permits(stop_reasons):
            state, reason = self._why_not()
        elif self._by_hand is not None:
            state, reason = WalkState.BY_HAND, "Driven by cmd_vel."
            if 0 <= now.robot - self._by_hand_at < self.options.cmd_vel_timeout:
                wanted = self._by_hand
            else:
                self._by_hand = STILL
        else:
            wanted = self._follow(legs)
            state, reason = self._progress()
        goal_id, tolerance = self._status.goal_id, self.options.xy_goal_tolerance
        not_ready_reason = next(
            (stop_reason.reason for stop_reason in stop_reasons if stop_reason), ""
        )
        self.report = GaitStatus(
            state,
            reason,
            goal_id,
            self._followed,
            tolerance,
            not_ready_reason,
            StopCause.NONE,
            not not_ready_reason,
        )
        return self._collision_monitor.limit(wanted)

    def _input_doubts(self, now: Clocks) -> list[StopReason | None]:
        options = self.options
        # While the robot stands for a plan, a planner busy loading torch may skip a beat.
        beat = self._heartbeat.stop_reason(now.wall)
        if beat and self.plan.route is None:
            beat = beat._replace(awaited=True)
        return [
            InputWatchdog("odometry", options.pose_timeout, True, self._pose_at).stop_reason(
                now.robot
            ),
            InputWatchdog(
                "the lidar", options.scan_timeout, options.require_scan, self._scan_at
            ).stop_reason(now.robot),
            beat,
            None if self.costmap else StopReason("Waiting for the costmap.", awaited=True),
        ]

    def _why_not(self) -> tuple[WalkState, str]:
        stop_reason = self._interlock.stop_reason
        if stop_reason is None:
            return WalkState.IDLE, "Standing."
        stopped = self._interlock.state is MotionState.STOPPED
        return WalkState.STOPPED if stopped else WalkState.WAITING, stop_reason.reason

    def _follow(self, legs: GaitState) -> Velocity:
        (stamp, route), pose, costmap = self.plan, self._pose, self.costmap
        if route is None or stamp != self._status.plan or pose is None or costmap is None:
            self._follower = None
            return STILL
        if self._follower is None or stamp != self._followed:
            tolerances = self.options.xy_goal_tolerance, self.options.yaw_goal_tolerance
            self._follower = PurePursuit(route, pose, tolerances)
            self._followed, self._outcome, self._checked = stamp, None, (None, 0.0)
        follower = self._follower
        if self._outcome or not legs.ready:
            return STILL

        wanted = follower.step(pose, legs.top_speed, self._foot_radius, CONTROL_PERIOD)
        if follower.stray(pose) > LOST_BEYOND:
            self._outcome = WalkState.LOST
        elif self._is_blocked(follower, costmap, legs.top_speed):
            self._outcome = WalkState.BLOCKED
        elif follower.is_stuck:
            self._outcome = WalkState.STUCK
        elif follower.at_goal and not legs.stepping:
            self._outcome = WalkState.ARRIVED
        else:
            self.move = follower.move(costmap.origin[2])
            return wanted
        return STILL

    def _is_blocked(self, follower: PurePursuit, costmap: Costmap, top_speed: float) -> bool:
        """Looks as far ahead as the robot could get before it stands."""
        if self._checked[0] is costmap and follower.along < self._checked[1]:
            return False
        self._checked = costmap, follower.along + RECHECK_EVERY
        ahead = top_speed * RAMP_TIME + LOOKAHEAD + RECHECK_EVERY
        along = follower.along
        return follower.route.is_blocked(costmap, along, along + ahead, self._body_radius)

    def _progress(self) -> tuple[WalkState, str]:
        if self._follower is None:
            return WalkState.WAITING, "Waiting for a plan."
        state = self._outcome or WalkState.WALKING
        return state, _REASONS[state]


_REASONS = {
    WalkState.WALKING: "Following the plan.",
    WalkState.BLOCKED: "The way ahead has become blocked.",
    WalkState.LOST: "The robot is not where the plan expects it.",
    WalkState.STUCK: "The robot makes no progress.",
    WalkState.ARRIVED: "At the goal.",
}
