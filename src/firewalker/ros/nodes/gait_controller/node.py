"""Walks the plan, or `cmd_vel`, as 18 joint angles fifty times a second."""

import array
import time
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.executors import Executor
from std_msgs.msg import Float64MultiArray, Int8

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import (
    read_costmap,
    read_joints,
    read_plan,
    read_scan,
    read_status,
    to_nanoseconds,
)
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.locomotion import Locomotion, Velocity
from firewalker.hexapod.locomotion_choice import make_locomotion
from firewalker.hexapod.velocity_only import VelocityOnly
from firewalker.navigation.control.gait_controller import GaitController
from firewalker.navigation.control.stop_conditions import Clocks
from firewalker.navigation.status import GaitStatus, GridStatus, NavStatus, WalkState
from firewalker.ros import topics
from firewalker.ros.imu_input import ImuInput
from firewalker.ros.messages.encoding import ERROR, OK, WARN
from firewalker.ros.node import CATCH_UP_PERIOD, Node
from firewalker.ros.nodes.gait_controller.cmd_vel_output import CmdVelOutput
from firewalker.ros.nodes.gait_controller.joy_input import JoyInput
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.sensors.proprioception import Proprioception
from firewalker.stack.settings import GaitControllerSettings

SHUTDOWN_TIMEOUT = 4.0
"""Seconds allowed for coming to a stand on SIGINT or SIGTERM."""
CLOCK_TIMEOUT = 1.0
"""Seconds on the wall clock."""
MAX_SIMULATED_LAG = 0.25
"""Simulated seconds by which the localiser may fall behind."""
LOCALISER_WAIT = 0.1
"""Seconds on the wall clock for which each control period then waits for it."""
_LEVELS = {WalkState.STOPPED: ERROR} | dict.fromkeys(
    (WalkState.WAITING, WalkState.STUCK, WalkState.EDGE), WARN
)


class GaitControllerNode(Node[GaitControllerSettings]):
    """Sensors are read at each tick. A simulated body publishes `clock` after them."""

    name = "gait_controller"
    status_topic = topics.GAIT_STATUS

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._clock_ticks: PollingSubscriber | None = None
        if self.get_parameter("use_sim_time").value:
            self._clock_ticks = PollingSubscriber(self, topics.CLOCK._replace(name="/clock"))
        self._sim_time = 0.0
        self._due = 0.0
        self._ticked = self._now()

        self._cmd_vel_output: CmdVelOutput | None = None
        self._joints: PollingSubscriber | None = None
        locomotion: Locomotion
        if settings.own_gait:
            locomotion = VelocityOnly(settings.hexapod)
            self._cmd_vel_output = CmdVelOutput(self, locomotion)
        else:
            locomotion = make_locomotion(settings.hexapod, settings)
            self._joints = PollingSubscriber(self, topics.JOINT_STATES)
        self._controller = GaitController(settings.hexapod, locomotion, settings, self._ticked)
        self._motion = self._controller.motion
        self._stop_conditions = self._controller.stop_conditions

        self._pose_source = PoseSource(self, settings)
        self._imu = ImuInput(self, settings.robot_base_frame)
        self._scans = PollingSubscriber(self, topics.SCAN)
        self._senses = Proprioception()
        self._published_status = GaitStatus()
        self._move = Int8(data=-1)
        self._command = Float64MultiArray()
        self._commands = self.advertise(topics.JOINT_COMMANDS)
        self._moves = self.advertise(topics.MOVE)
        self._subscribe()
        self._joy_input = JoyInput(self, self._controller)

    def status(self) -> tuple[bytes, Any]:
        """The controller's, unless simulated time stands still."""
        status = self._controller.status
        if self._clock_is_silent():
            reason = "Waiting for the simulator's clock."
            return WARN, replace(status, reason=reason, not_ready_reason=reason, is_ready=False)
        if self._controller.is_scaling_cmd_vel:
            return WARN, status
        return _LEVELS.get(status.state, OK), status

    def fit(self, settings: GaitControllerSettings) -> GaitControllerSettings:
        """With the tilt that its locomotion needs, unless one was given."""
        return settings.fitted()

    def reconfigure(self, settings: GaitControllerSettings) -> None:
        """Pass changed parameters on."""
        self._controller.configure(settings)

    def publish_status(self) -> None:
        """`move` is repeated with each heartbeat, for those who subscribe late."""
        super().publish_status()
        self._moves.publish(self._move)

    def run(self, executor: Executor) -> None:
        """Control until SIGINT or SIGTERM, and then bring the robot to a stand."""
        while not self.closing:
            self._spin_once(executor)
        if self._cmd_vel_output:
            self._cmd_vel_output.halt()
            return
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT
        while self._is_stepping() and not self._clock_is_silent() and time.monotonic() < deadline:
            self._spin_once(executor)

    def _subscribe(self) -> None:
        self.subscribe(topics.PLAN, self._on_plan)
        self.subscribe(topics.COSTMAP, self._on_costmap)
        self.subscribe(topics.NAV_STATUS, self._on_nav_status)
        self.subscribe(topics.GRID_STATUS, self._on_grid_status)
        self.subscribe(topics.BODY_STATUS, self._on_body_status)
        self.subscribe(topics.E_STOP._replace(sensor=True), self._on_e_stop)
        if self.settings.enable_stamped_cmd_vel:
            stamped = topics.CMD_VEL._replace(type=TwistStamped)
            self.subscribe(stamped, lambda message: self._on_cmd_vel(message.twist))
        else:
            self.subscribe(topics.CMD_VEL, self._on_cmd_vel)

    def _spin_once(self, executor: Executor) -> None:
        """Tick if a control period has passed, by either clock."""
        if self._clock_ticks is None:
            self._wait_for_wall_clock(executor)
        else:
            self._wait_for_simulated_clock(self._clock_ticks)
        now = self._now().robot
        if now and now > self._due - 1e-3:
            self._tick()
            on_time = now - self._due < CONTROL_PERIOD / 2
            self._due = (self._due if on_time else now) + CONTROL_PERIOD
        self.catch_up(executor)

    def _wait_for_wall_clock(self, executor: Executor) -> None:
        while (left := self._due - time.monotonic()) > 0:
            executor.spin_once(left)

    def _wait_for_simulated_clock(self, ticks: PollingSubscriber) -> None:
        for message in ticks.wait(CATCH_UP_PERIOD):
            before = self._sim_time
            self._sim_time = to_nanoseconds(message.clock) / 1e9
            if self._sim_time < before:
                self._due = 0.0
                self._controller.on_clock_jump()

    def _clock_is_silent(self) -> bool:
        return not self._ticked.robot or time.monotonic() - self._ticked.wall > CLOCK_TIMEOUT

    def _is_stepping(self) -> bool:
        legs = self._controller.locomotion.state
        return legs is not None and legs.stepping

    def _now(self) -> Clocks:
        wall = time.monotonic()
        return Clocks(self._sim_time if self._clock_ticks else wall, wall)

    def _tick(self) -> None:
        now = self._ticked = self._now()
        self._senses = Proprioception()
        for read in (self._read_pose, self._read_imu, self._read_scan, self._read_joints):
            self.safely(read, now)
        self._stop_conditions.is_shutting_down = self.closing
        angles = self._controller.step(now, self._senses)

        if angles is not None:
            self._command.data = array.array("d", angles.tobytes())
            self._commands.publish(self._command)
        elif self._cmd_vel_output:
            self._cmd_vel_output.drive()
        if self._motion.move != self._move.data:
            self._move.data = self._motion.move
            self._moves.publish(self._move)
        if self._motion.status != self._published_status:
            self._published_status = self._motion.status
            super().publish_status()

    def _read_pose(self, now: Clocks) -> None:
        source = self._pose_source
        estimate = source.estimate
        is_new = source.update(self._seconds_to_wait_for_localiser())
        if source.localiser_news:
            self._stop_conditions.on_localiser(source.localiser_news, now)
        self._stop_conditions.pose_problem = source.stop_reason
        pose = estimate.pose
        if is_new and pose:
            self._motion.on_pose(pose, now, estimate.std_dev, estimate.correction_age)

    def _seconds_to_wait_for_localiser(self) -> float:
        """A simulation waits for us, so we keep it from outrunning the localiser."""
        is_walking_in_simulation = self._clock_ticks and self._motion.move >= 0
        is_behind = self._pose_source.estimate.correction_age > MAX_SIMULATED_LAG
        return LOCALISER_WAIT if is_walking_in_simulation and is_behind else 0.0

    def _read_imu(self, _: Clocks) -> None:
        for sample in self._imu.take():
            self._senses = Proprioception(
                attitude=sample.attitude, angular_rate=sample.angular_rate
            )

    def _read_scan(self, now: Clocks) -> None:
        for message in self._scans.take():
            mount = self._pose_source.frames.of_scan(message.header.frame_id)
            self._motion.on_scan(read_scan(message), mount, now)

    def _read_joints(self, _: Clocks) -> None:
        for message in self._joints.take() if self._joints else ():
            angles, loads = read_joints(message)
            self._senses = self._senses._replace(angles=angles, loads=loads)

    def _on_plan(self, message: Any) -> None:
        self._motion.plan = read_plan(message)

    def _on_costmap(self, message: Any) -> None:
        self._motion.costmap = read_costmap(message)

    def _on_nav_status(self, message: Any) -> None:
        self._motion.on_nav_status(read_status(NavStatus, message), self._now())

    def _on_grid_status(self, message: Any) -> None:
        self._stop_conditions.on_grid_status(read_status(GridStatus, message), self._now())

    def _on_body_status(self, message: Any) -> None:
        self._controller.on_body_status(read_status(BodyStatus, message))

    def _on_e_stop(self, message: Any) -> None:
        self._stop_conditions.on_e_stop(message.data)

    def _on_cmd_vel(self, twist: Any) -> None:
        velocity = Velocity(complex(twist.linear.x, twist.linear.y), twist.angular.z)
        self._motion.drive(velocity, self._now())
