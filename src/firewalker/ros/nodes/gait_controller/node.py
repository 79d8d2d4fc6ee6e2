"""Walks the plan, or `cmd_vel`, as 18 joint angles fifty times a second."""

import array
import time
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.executors import Executor
from std_msgs.msg import Float64MultiArray, Int8

from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.decoding import (
    has_rotation,
    read_costmap,
    read_plan,
    read_scan,
    read_status,
    to_nanoseconds,
)
from firewalker.errors import BadInput
from firewalker.hexapod.gait_generator import Velocity
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name
from firewalker.navigation.control.gait_controller import GaitController
from firewalker.navigation.control.interlock import InputWatchdog, StopReason
from firewalker.navigation.control.motion_controller import HEARTBEAT_TIMEOUT, Clocks
from firewalker.navigation.control.velocity_only import VelocityController
from firewalker.navigation.status import GaitStatus, NavStatus, WalkState
from firewalker.ros import topics
from firewalker.ros.messages.encoding import ERROR, OK, WARN
from firewalker.ros.node import CATCH_UP_PERIOD, Node
from firewalker.ros.nodes.gait_controller.cmd_vel_output import CmdVelOutput
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import GaitControllerSettings

CLOSING_TIME = 4.0
"""Seconds allowed for coming to a stand on SIGINT or SIGTERM."""
_LEVELS = {WalkState.STOPPED: ERROR, WalkState.WAITING: WARN, WalkState.STUCK: WARN}


class GaitControllerNode(Node[GaitControllerSettings]):
    """Sensors are read at each tick. A simulated body publishes `clock` after them."""

    name = "gait_controller"
    status_topic = topics.GAIT_STATUS

    def __init__(self) -> None:
        super().__init__()
        simulated = self.get_parameter("use_sim_time").value
        self._clock_ticks = (
            PollingSubscriber(self, topics.CLOCK._replace(name="/clock")) if simulated else None
        )
        self._sim_time = self._due = 0.0
        self._ticked = self._now()
        kind = VelocityController if self.settings.own_gait else GaitController
        self._controller = kind(self.settings.hexapod, self.settings, self._ticked)
        self._motion = motion = self._controller.motion
        self._base = (
            CmdVelOutput(self, self._controller)
            if isinstance(self._controller, VelocityController)
            else None
        )
        self._pose_source = PoseSource(self, self.settings)
        self._imu, self._scan = (
            PollingSubscriber(self, topics.IMU),
            PollingSubscriber(self, topics.SCAN),
        )
        self._joints: PollingSubscriber | None = None
        self._body: BodyStatus | None = None
        self._interruption: StopReason | None = None
        self._e_stop = False
        self._grid = InputWatchdog("grid_state", 2 * HEARTBEAT_TIMEOUT, required=False)
        self._grid_problem: StopReason | None = None
        self._reported, self._move = GaitStatus(), Int8(data=-1)
        self._command = Float64MultiArray()

        self._commands = self.advertise(topics.JOINT_COMMANDS)
        self._moves = self.advertise(topics.MOVE)
        self.subscribe(topics.PLAN, lambda message: setattr(motion, "plan", read_plan(message)))
        self.subscribe(
            topics.COSTMAP, lambda message: setattr(motion, "costmap", read_costmap(message))
        )
        self.subscribe(
            topics.NAV_STATUS, lambda m: motion.on_status(read_status(NavStatus, m), self._now())
        )
        self.subscribe(topics.GRID_STATUS, self._on_grid_status)
        self.subscribe(topics.BODY_STATUS, self._on_body_status)
        self.subscribe(topics.E_STOP._replace(sensor=True), self._on_e_stop)
        if self.settings.enable_stamped_cmd_vel:
            self.subscribe(
                topics.CMD_VEL._replace(type=TwistStamped), lambda m: self._drive(m.twist)
            )
        else:
            self.subscribe(topics.CMD_VEL, self._drive)

    def status(self) -> tuple[bytes, Any]:
        report, walker = self._motion.report, self._controller.walker
        if self._clock_is_silent():
            reason = "Waiting for the simulator's clock."
            return WARN, replace(report, reason=reason, not_ready_reason=reason)
        if report.state is WalkState.BY_HAND and walker and walker.scaled_to < 0.99:
            reason = f"cmd_vel is beyond the legs, and scaled down to {walker.scaled_to:.0%}."
            return WARN, replace(report, reason=reason)
        return _LEVELS.get(report.state, OK), report

    def reconfigure(self, settings: GaitControllerSettings) -> None:
        self._controller.set_options(settings)

    def publish_status(self) -> None:
        super().publish_status()
        self._moves.publish(self._move)

    def run(self, executor: Executor) -> None:
        while not self.closing:
            self._turn(executor)
        if self._base:
            self._base.halt()
        deadline = time.monotonic() + CLOSING_TIME
        while (walker := self._controller.walker) and walker.stepping:
            if self._clock_is_silent() or time.monotonic() > deadline:
                break
            self._turn(executor)

    def _turn(self, executor: Executor) -> None:
        """Tick if a control period has passed, by either clock."""
        if self._clock_ticks is None:
            while (left := self._due - time.monotonic()) > 0:
                executor.spin_once(left)
        else:
            for message in self._clock_ticks.wait(CATCH_UP_PERIOD):
                last, self._sim_time = self._sim_time, to_nanoseconds(message.clock) / 1e9
                if self._sim_time < last:
                    self._due = 0.0
                    self._interrupt("The clock jumped back.")
        if (now := self._now().robot) and now > self._due - 1e-3:
            self._tick()
            on_time = now - self._due < CONTROL_PERIOD / 2
            self._due = (self._due if on_time else now) + CONTROL_PERIOD
        self.catch_up(executor)

    def _clock_is_silent(self) -> bool:
        return time.monotonic() - self._ticked.wall > 1 or not self._ticked.robot

    def _now(self) -> Clocks:
        wall = time.monotonic()
        return Clocks(self._sim_time if self._clock_ticks else wall, wall)

    def _tick(self) -> None:
        self._ticked = now = self._now()
        for read in (self._read_pose, self._read_imu, self._read_scan, self._read_joints):
            self.safely(read, now)

        of_body = [self._interruption, self._body_doubt()]
        self._interruption = None
        of_senses = [
            self._grid.stop_reason(now.wall),
            self._grid_problem,
            self._pose_source.stop_reason,
        ]
        angles = self._controller.step(now, of_body, of_senses)
        if angles is not None:
            self._command.data = array.array("d", angles.tobytes())
            self._commands.publish(self._command)
        elif self._base:
            self._base.drive()
        if self._motion.move != self._move.data:
            self._move.data = self._motion.move
            self._moves.publish(self._move)
        if self._motion.report != self._reported:
            self._reported = self._motion.report
            super().publish_status()

    def _body_doubt(self) -> StopReason | None:
        if self.closing:
            return StopReason("The gait controller was shut down.")
        if self._body and not self._body.accepts_commands:
            return StopReason(self._body.reason)
        return StopReason("The e-stop is on.") if self._e_stop else None

    def _read_pose(self, now: Clocks) -> None:
        if self._pose_source.update() and (pose := self._pose_source.pose):
            self._motion.on_pose(pose, now)

    def _read_imu(self, _: Clocks) -> None:
        for message in self._imu.take():
            if message.orientation_covariance[0] >= 0 and has_rotation(message.orientation):
                self._controller.on_attitude(self._pose_source.attitude(message))

    def _read_scan(self, now: Clocks) -> None:
        for message in self._scan.take():
            lidar = self.settings.hexapod.robot.lidar
            mount = self._pose_source.mount(message.header.frame_id, lidar)
            self._motion.on_scan(read_scan(message), mount, now)

    def _read_joints(self, _: Clocks) -> None:
        if (
            self._controller.walker
            or self._base
            or (self._body and not self._body.accepts_commands)
        ):
            return
        # Subscribed only when needed, so that the angles are never from before that moment.
        joints = self._joints = self._joints or PollingSubscriber(self, topics.JOINT_STATES)
        for message in joints.take():
            measured = dict(zip(message.name, message.position, strict=False))
            angles = np.array([measured.get(joint_name(name), np.nan) for name in JOINTS])
            if not np.isfinite(angles).all():
                missing = joint_name(JOINTS[np.isfinite(angles).argmin()])
                raise BadInput(f"joint_states has no angle for {missing}; check the joints' names.")
            self._controller.start_from(angles.reshape(6, 3))
            self._joints = None
            joints.close()

    def _interrupt(self, reason: str) -> None:
        """Drop the order, and start again from the measured joints."""
        self._interruption = StopReason(reason)
        self._controller.reset()

    def _on_body_status(self, message: Any) -> None:
        status, last = read_status(BodyStatus, message), self._body
        self._body = status
        was_ours = last and last.state is BodyState.ACTIVE and self._controller.walker
        if not status.accepts_commands or (was_ours and status.state is not BodyState.ACTIVE):
            self._interrupt(status.reason)

    def _on_e_stop(self, message: Any) -> None:
        """`body` holds the latch where there is one; a driver fed by `joint_commands` has none."""
        self._e_stop = message.data and self._body is None
        if message.data:
            self._interruption = StopReason("The e-stop is on.")

    def _on_grid_status(self, message: Any) -> None:
        self._grid.heard_at = time.monotonic()
        self._grid_problem = StopReason(message.message) if message.level == ERROR else None

    def _drive(self, twist: Any) -> None:
        velocity = Velocity(complex(twist.linear.x, twist.linear.y), twist.angular.z)
        self._motion.drive(velocity, self._now())
