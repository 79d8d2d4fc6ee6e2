"""Decides, once a control period, how fast the robot should move and which way."""

import cmath
import math
from collections.abc import Sequence

from pydantic import Field

from firewalker.grid.costmap import Costmap
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.locomotion import STILL, GaitState, Velocity
from firewalker.hexapod.model import RAMP_TIME, Hexapod
from firewalker.navigation.control.collision_monitor import CollisionMonitor
from firewalker.navigation.control.interlock import Interlock, MotionState, StopReason
from firewalker.navigation.control.pure_pursuit import LOOKAHEAD, PurePursuit
from firewalker.navigation.control.stop_conditions import (
    Clocks,
    StopConditions,
    StopOptions,
    starting,
    too_uncertain,
)
from firewalker.navigation.status import (
    GaitStatus,
    GoalState,
    NavStatus,
    Plan,
    StopCause,
    WalkState,
)
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

MAX_OFF_ROUTE = 0.25
"""Metres from the route, or in one jump of the pose, beyond which a new plan is needed."""
RECHECK_DISTANCE = 0.2
"""Metres walked between checks of the route on an unchanged costmap."""
MAX_ERROR_AT_GOAL = 0.15
"""Metres, as two standard deviations, beyond which the robot cannot claim to be at its goal."""
MAX_CMD_VEL = 1e3
"""M/s and rad/s. A larger `cmd_vel` is scaled down at once, so that no later product overflows."""

_REASONS = {
    WalkState.WALKING: "Following the plan.",
    WalkState.BLOCKED: "The way ahead has become blocked.",
    WalkState.LOST: "The robot is not where the plan expects it.",
    WalkState.STUCK: "The robot makes no progress.",
    WalkState.EDGE: "The ground ahead is missing or too steep.",
    WalkState.ARRIVED: "At the goal.",
}


class MotionOptions(StopOptions):
    """When the robot has arrived, and when it must stop."""

    xy_goal_tolerance: float = Field(0.03, ge=0.005, le=2)
    """Metres from the goal that count as there."""
    yaw_goal_tolerance: float = Field(0.05, ge=0.005, le=math.tau)
    """Radians from the goal's heading that count as facing it."""
    cmd_vel_timeout: float = Field(0.5, ge=0.05, le=30)
    """Seconds for which one `cmd_vel` holds."""
    face_travel: bool = False
    """Turn to face the way ahead, for a depth sensor. A stack that maps with one sets it."""


class MotionController:
    """Follows the navigator's plan, or `cmd_vel`, for as long as no stop condition holds.

    It walks only toward a goal that began in its own lifetime, and only while the navigator's
    heartbeat lives.
    """

    def __init__(self, hexapod: Hexapod, options: MotionOptions, started: Clocks) -> None:
        self.plan = Plan()
        self.costmap: Costmap | None = None
        self.stop_conditions = StopConditions(options)
        self.status = GaitStatus()
        self.move = -1
        """The paper's move under way, or −1."""
        self._options = options
        self._started = started.wall
        self._foot_radius = float(abs(hexapod.home).max())
        self._body_radius = hexapod.body_radius
        self._interlock = Interlock()
        self._collision_monitor = CollisionMonitor(hexapod)
        self._navigation = NavStatus()
        self._pose: Transform | None = None
        self._cmd_vel: Velocity | None = None
        self._cmd_vel_at = 0.0
        self._pursuit: PurePursuit | None = None
        self._pursued_plan = 0
        self._outcome: WalkState | None = None
        self._checked_costmap: Costmap | None = None
        self._checked_up_to = 0.0
        self._edge = 0j

    @property
    def is_settling(self) -> bool:
        """Whether only the last small correction at the goal is left."""
        return self._cmd_vel is None and self._pursuit is not None and self._pursuit.is_near

    @property
    def error_at_goal(self) -> float:
        """Metres by which an arrival now might miss the goal, as two standard deviations."""
        conditions = self.stop_conditions
        return (
            conditions.pose_error if self._navigation.goal_is_from_map else conditions.error_on_map
        )

    def configure(self, options: MotionOptions) -> None:
        """Take changed settings."""
        self._options = options
        self.stop_conditions.options = options

    def on_nav_status(self, status: NavStatus, now: Clocks) -> None:
        """Take the navigator's heartbeat. A new goal in it is a motion request."""
        self.stop_conditions.on_planner(now)
        is_new_goal = status.goal_id != self._navigation.goal_id and status.state.is_active
        self._navigation = status
        if is_new_goal:
            self._cmd_vel = None
            self._interlock.request()
            if status.age > now.wall - self._started:
                reason = "The gait controller started after this goal was given."
                self._interlock.stop(StopReason(StopCause.RESTART, reason))
        elif not status.state.is_active and self._cmd_vel is None:
            self._interlock.release()

    def on_pose(
        self, pose: Transform, now: Clocks, std_dev: float = 0.0, correction_age: float = 0.0
    ) -> None:
        """Take the pose of `base_link` in the map, which is uncertain by `std_dev` metres.

        `correction_age` is the seconds of odometry in it that the localiser has not checked yet.
        """
        if self._pose is not None and abs(pose.xy - self._pose.xy) > MAX_OFF_ROUTE:
            self._outcome = WalkState.LOST
        self._pose = pose
        self.stop_conditions.on_pose(std_dev, correction_age, now)

    def on_scan(self, scan: Scan, mount: Transform, now: Clocks) -> None:
        """Take a scan from a lidar at `mount` in `base_link`."""
        self._collision_monitor.on_scan(scan, mount)
        self.stop_conditions.on_scan(now)

    def drive(self, velocity: Velocity, now: Clocks) -> None:
        """Take over by hand, which drops the goal. A velocity that is not finite is a stop."""
        parts = (velocity.linear.real, velocity.linear.imag, velocity.angular)
        largest = max(map(abs, parts))
        if not all(map(math.isfinite, parts)):
            velocity = STILL
        elif largest > MAX_CMD_VEL:
            velocity = velocity.times(MAX_CMD_VEL / largest)
        self._cmd_vel = velocity
        self._cmd_vel_at = now.robot
        self._interlock.request()

    def step(self, now: Clocks, legs: GaitState, of_legs: Sequence[StopReason] = ()) -> Velocity:
        """The velocity to walk at. `of_legs` are the locomotion's own stop conditions."""
        self._collision_monitor.advance(legs.velocity, CONTROL_PERIOD)
        if legs.edge is not None:
            self._on_edge(legs.edge)
        stop_reasons = self._stop_reasons(now, of_legs)
        wanted = STILL
        self.move = -1
        if self._interlock.permits(stop_reasons):
            wanted = self._follow_plan(legs) if self._cmd_vel is None else self._follow_cmd_vel(now)
        self.status = self._make_status(stop_reasons)
        return self._collision_monitor.limit(wanted)

    def _on_edge(self, place: complex) -> None:
        """`place` is in `base_link`. The navigator finds a way round; a driver must choose one."""
        if self._cmd_vel is not None:
            self.stop_conditions.interrupt(StopReason(StopCause.EDGE, _REASONS[WalkState.EDGE]))
        elif self._pose is not None:
            self._outcome = WalkState.EDGE
            self._edge = self._pose.xy + place * cmath.rect(1, self._pose.yaw)

    def _stop_reasons(self, now: Clocks, of_legs: Sequence[StopReason]) -> list[StopReason]:
        """Trouble with the senses does not forbid driving by hand."""
        found = self.stop_conditions.for_any_motion()
        found += of_legs
        if self._cmd_vel is None:
            found += self.stop_conditions.for_navigation(now, self.plan.route is not None)
            if self.costmap is None:
                found.append(starting("the costmap"))
        return found

    def _follow_cmd_vel(self, now: Clocks) -> Velocity:
        age = now.robot - self._cmd_vel_at
        if not 0 <= age < self._options.cmd_vel_timeout:
            self._cmd_vel = STILL
        return self._cmd_vel or STILL

    def _follow_plan(self, legs: GaitState) -> Velocity:
        stamp, route = self.plan
        pose = self._pose
        costmap = self.costmap
        if route is None or stamp != self._navigation.plan or pose is None or costmap is None:
            self._pursuit = None
            return STILL
        if self._pursuit is None or stamp != self._pursued_plan:
            options = self._options
            is_backing_off = self._navigation.state is GoalState.RECOVERING
            tolerances = (options.xy_goal_tolerance, options.yaw_goal_tolerance)
            faces_travel = options.face_travel and not is_backing_off
            self._pursuit = PurePursuit(route, pose, *tolerances, faces_travel)
            self._pursued_plan = stamp
            self._outcome = None
            self._checked_costmap = None
        pursuit = self._pursuit
        if self._outcome or not legs.ready:
            return STILL

        wanted = pursuit.step(pose, legs.top_speed, self._foot_radius, CONTROL_PERIOD)
        if pursuit.cross_track_error(pose) > MAX_OFF_ROUTE:
            self._outcome = WalkState.LOST
        elif self._is_blocked(pursuit, costmap, legs.top_speed):
            self._outcome = WalkState.BLOCKED
        elif pursuit.is_stuck:
            self._outcome = WalkState.STUCK
        elif pursuit.at_goal and not legs.stepping:
            self._arrive()
        else:
            self.move = pursuit.move(costmap.origin[2])
            return wanted
        return STILL

    def _arrive(self) -> None:
        """Claim the goal only with a pose that is certain enough."""
        pose_error = self.error_at_goal
        if pose_error > max(MAX_ERROR_AT_GOAL, self._options.xy_goal_tolerance):
            self._interlock.stop(too_uncertain(pose_error))
        else:
            self._outcome = WalkState.ARRIVED

    def _is_blocked(self, pursuit: PurePursuit, costmap: Costmap, top_speed: float) -> bool:
        """Looks as far ahead as the robot could get before it stands."""
        along = pursuit.along
        if costmap is self._checked_costmap and along < self._checked_up_to:
            return False
        self._checked_costmap = costmap
        self._checked_up_to = along + RECHECK_DISTANCE
        ahead = top_speed * RAMP_TIME + LOOKAHEAD + RECHECK_DISTANCE
        return pursuit.route.is_blocked(costmap, along, along + ahead, self._body_radius)

    def _make_status(self, stop_reasons: Sequence[StopReason]) -> GaitStatus:
        state, reason = self._state_and_reason()
        stop_reason = self._interlock.stop_reason
        return GaitStatus(
            state=state,
            reason=reason,
            goal_id=self._navigation.goal_id,
            plan=self._pursued_plan,
            tolerance=self._options.xy_goal_tolerance,
            not_ready_reason=stop_reasons[0].reason if stop_reasons else "",
            stop_cause=stop_reason.cause if stop_reason else StopCause.NONE,
            is_ready=not stop_reasons,
            pose_error=self.error_at_goal if state is WalkState.ARRIVED else 0.0,
            edge_x=self._edge.real,
            edge_y=self._edge.imag,
        )

    def _state_and_reason(self) -> tuple[WalkState, str]:
        interlock = self._interlock
        if interlock.stop_reason:
            stopped = interlock.state is MotionState.STOPPED
            state = WalkState.STOPPED if stopped else WalkState.WAITING
            return state, interlock.stop_reason.reason
        if interlock.state is not MotionState.MOVING:
            return WalkState.IDLE, "Standing."
        if self._cmd_vel is not None:
            return WalkState.BY_HAND, "Driven by cmd_vel."
        if self._pursuit is None:
            return WalkState.WAITING, "Waiting for a plan."
        state = self._outcome or WalkState.WALKING
        return state, _REASONS[state]
