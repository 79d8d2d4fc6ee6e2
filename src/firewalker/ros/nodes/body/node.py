"""Owns stopping and simulated time, and is the only node that knows which body there is."""

import time
from dataclasses import replace
from typing import Any

from rclpy.executors import Executor

from firewalker.bodies.base import Body
from firewalker.bodies.body_loop import BodyLoop
from firewalker.bodies.guard import BATTERY_IS_LOW, BodyState, Guard
from firewalker.bodies.simulated_robot import SimulatedRobot
from firewalker.bodies.simulator import Simulator, make_simulator
from firewalker.decoding import read_pose
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.ros import topics
from firewalker.ros.e_stop_latch import inherit_stop
from firewalker.ros.messages.encoding import ERROR, OK, WARN
from firewalker.ros.node import Node
from firewalker.ros.nodes.body.hardware import Hardware
from firewalker.ros.nodes.body.payload import Payload
from firewalker.ros.nodes.body.scoring import Scoring
from firewalker.ros.nodes.body.sensor_publisher import SensorPublisher
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack.settings import BodySettings

COMMAND_TIMEOUT = 1.0
"""Seconds on the wall clock for which simulated time waits for a joint command."""


class BodyNode(Node[BodySettings]):
    """Steps one control period, publishes the sensors and then the clock, and awaits a command.

    So a simulation's results do not depend on the machine's load.
    """

    name = "body"
    status_topic = topics.BODY_STATUS
    fixed = set(BodySettings.model_fields) - {"speed"}

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._hardware = None
        body: Body
        simulator: Simulator | None
        if settings.servos or settings.emulate or settings.port:
            self._hardware = Hardware(self, settings)
            body = self._hardware
            simulator = self._hardware.simulator
            self._guard = self._hardware.servos.guard
        else:
            simulator = make_simulator(
                settings.simulator, settings.scene(settings.load_true_world())
            )
            body = SimulatedRobot(simulator, settings.odom_start)
            self._guard = Guard(settings.hexapod, body.read().angles, armed=True)
        self.get_logger().info(f"The body is {body.name}.")
        self._loop = BodyLoop(body, self._guard)
        self._keeps_time = settings.publish_clock and simulator is not None
        joints = not (self._hardware and self._hardware.has_own_drivers)
        self._sensors = SensorPublisher(self, settings.hexapod, self._keeps_time, joints)
        self._payload = Payload(self, self._loop, simulator)
        self._has_command = False
        self._moving = False

        self._commands = PollingSubscriber(self, topics.JOINT_COMMANDS)
        # Whatever quality of service an e-stop comes with, one of these matches it.
        reliable = (topics.E_STOP, topics.E_STOP._replace(latched=True))
        self._e_stops = [
            PollingSubscriber(self, t) for t in (*reliable, topics.E_STOP._replace(sensor=True))
        ]
        inherit_stop(self, self._guard.e_stop)
        self.add_trigger("reset_e_stop", self._reset)
        self._scoring = None
        if simulator:
            simulator.interrupted = lambda: self.closing
            self._scoring = Scoring(self, settings, self._loop, simulator)
            self.subscribe(topics.MOVE, self._on_move)
            self.subscribe(topics.POSTS, lambda message: simulator.place_posts(_posts(message)))

    def status(self) -> tuple[bytes, Any]:
        """The guard's status, with a servo's fault as its reason where there is one."""
        body = self._loop.body
        status = replace(self._guard.status, body=body.name, is_scored=self._scoring is not None)
        battery = self._loop.readings.battery
        if battery and battery.is_low:
            status = replace(
                status, is_battery_low=True, reason=f"{status.reason} {BATTERY_IS_LOW}"
            )
        if body.fault:
            return ERROR, replace(status, reason=body.fault)
        if status.is_pressed:
            return ERROR, status
        return OK if status.follows_commands and not status.is_battery_low else WARN, status

    def run(self, executor: Executor) -> None:
        """Step until the node is closed, and then bring the robot to rest."""
        try:
            due = time.monotonic()
            published = self._guard.status
            while not self.closing:
                self._step()
                if self._guard.status != published:
                    published = self._guard.status
                    self.publish_status()
                due = self._wait(executor, due)
            self._shut_down()
        finally:
            self._payload.switch(False)
            self._loop.body.close()

    def _shut_down(self) -> None:
        self._guard.shut_down()
        self._payload.switch(False)
        self.publish_status()
        if self._hardware:
            self._hardware.sit_down()
        else:
            while not self._guard.at_rest:
                self._step()

    def _step(self) -> None:
        # Each subscriber has its own copy of a message, and none may be left for after a release.
        e_stops = [message for subscriber in self._e_stops for message in subscriber.take()]
        if any(message.data for message in e_stops):
            self._guard.e_stop()
        self._loop.step(self._moving)
        if self._guard.state is not BodyState.ACTIVE:
            self._moving = False
        self._sensors.publish(self._loop.readings)
        self._payload.publish(self._sensors.stamp)
        if self._scoring:
            self._scoring.publish(self._sensors.stamp)

    def _wait(self, executor: Executor, last_due: float) -> float:
        """Take commands until the next step may begin, and give the time at which it was due."""
        in_lockstep = self._keeps_time and self._has_command
        self._has_command = False
        began = time.monotonic()
        due = max(last_due + self._wall_period(in_lockstep), began - CONTROL_PERIOD)
        while not self.closing:
            self.catch_up(executor)
            is_active = self._guard.state is BodyState.ACTIVE
            awaits_command = in_lockstep and is_active and not self._has_command
            left = (began + COMMAND_TIMEOUT if awaits_command else due) - time.monotonic()
            for message in self._commands.wait(min(left, CONTROL_PERIOD)):
                self._has_command = self._guard.command(message.data)
                if not self._has_command:
                    self.report_error("joint_commands must hold 18 finite angles; one was ignored.")
            if left <= 0 or (self._has_command and due <= time.monotonic()):
                break
        return due

    def _wall_period(self, in_lockstep: bool) -> float:
        """Seconds on the wall clock for a period. Only following a plan runs ahead of real time."""
        speed = self.settings.speed if self._keeps_time else 1.0
        if not (in_lockstep and self._moving):
            speed = min(speed or 1.0, 1.0)
        return CONTROL_PERIOD / speed if speed else 0.0

    def _on_move(self, message: Any) -> None:
        self._moving = message.data >= 0

    def _reset(self) -> str:
        self._guard.reset()
        return "The e-stop is off. The robot stands until it is given a new goal."


def _posts(message: Any) -> list[complex]:
    return [read_pose(each.position, each.orientation).xy for each in message.poses]
