"""Owns stopping and simulated time, and is the only node that knows which body there is."""

import time
from typing import Any

from rclpy.executors import Executor

from firewalker.bodies.guard import SHUT_DOWN, BodyState, BodyStatus, Guard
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
_LEVELS = {BodyState.ACTIVE: OK, BodyState.E_STOP: ERROR}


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
        has_servos = settings.servos or settings.emulate or settings.port
        self._hardware = hardware = Hardware(self, settings) if has_servos else None
        self._simulator: Simulator | None
        """The body itself, or the one behind emulated servos; None on a real robot."""
        if hardware:
            self._body: Hardware | SimulatedRobot = hardware
            self._simulator, self._guard = hardware.simulator, hardware.servos.guard
        else:
            scene = settings.scene(settings.load_world())
            self._simulator = make_simulator(settings.simulator, scene)
            self._body = SimulatedRobot(self._simulator, settings.odom_start)
            self._guard = Guard(settings.hexapod, self._body.read().angles, armed=True)
        self.get_logger().info(f"The body is {self._body.name}.")
        self._keeps_time = settings.publish_clock and self._simulator is not None
        joints = not (hardware and hardware.has_own_drivers)
        self._sensors = SensorPublisher(self, settings.hexapod, self._keeps_time, joints)
        self._payload = Payload(self, self._simulator)
        self._in_step = self._moving = False

        self._commands = PollingSubscriber(self, topics.JOINT_COMMANDS)
        # Whatever quality of service an e-stop comes with, one of these matches it.
        reliable = (topics.E_STOP, topics.E_STOP._replace(latched=True))
        self._e_stops = [
            PollingSubscriber(self, t) for t in (*reliable, topics.E_STOP._replace(sensor=True))
        ]
        inherit_stop(self, self._guard.e_stop)
        self.add_trigger("reset_e_stop", self._reset)
        if simulator := self._simulator:
            simulator.interrupted = lambda: self.closing
            self._scoring = Scoring(self, settings, simulator)
            self.subscribe(topics.MOVE, lambda message: setattr(self, "_moving", message.data >= 0))
            self.subscribe(topics.POSTS, lambda message: simulator.place_posts(_posts(message)))

    def status(self) -> tuple[bytes, Any]:
        state, reason = self._guard.state
        if self._hardware and (fault := self._hardware.servos.fault):
            return ERROR, BodyStatus(state, fault, self._body.name)
        level = WARN if reason == SHUT_DOWN else _LEVELS.get(state, WARN)
        return level, BodyStatus(state, reason, self._body.name)

    def run(self, executor: Executor) -> None:
        try:
            due, state = time.monotonic(), self._guard.state
            while not self.closing:
                self._step()
                if state != (state := self._guard.state):
                    self.publish_status()
                due = self._wait(executor, due)
            self._guard.e_stop(SHUT_DOWN)
            self._payload.switch(False)
            self.publish_status()
            if self._hardware:
                self._hardware.sit_down()
            while not (self._hardware or self._guard.at_rest):
                self._step()
        finally:
            self._payload.switch(False)
            self._body.close()

    def _step(self) -> None:
        if any(message.data for subscriber in self._e_stops for message in subscriber.take()):
            self._guard.e_stop()
        self._body.move(self._guard.step())
        readings = self._body.read()
        truth = self._body.truth
        self._sensors.publish(readings)
        at_fault = bool(self._hardware and self._hardware.servos.fault)
        self._payload.step(self._guard.state[0], at_fault, truth, self._sensors.stamp)
        if truth:
            self._moving &= self._guard.state[0] is BodyState.ACTIVE
            self._scoring.step(truth, readings.pose, self._sensors.stamp, self._moving)

    def _wait(self, executor: Executor, last_due: float) -> float:
        """Take commands until the next step may begin, and give the time at which it was due."""
        in_step = self._keeps_time and self._in_step
        speed = self.settings.speed
        if not (in_step and self._moving):
            speed = min(speed or 1, 1) if self._keeps_time else 1
        began, self._in_step = time.monotonic(), False
        due = max(last_due + (CONTROL_PERIOD / speed if speed else 0.0), began - CONTROL_PERIOD)
        while not self.closing:
            self.catch_up(executor)
            awaited = in_step and not self._in_step and self._guard.state[0] is BodyState.ACTIVE
            left = (began + COMMAND_TIMEOUT if awaited else due) - time.monotonic()
            for message in self._commands.wait(min(left, CONTROL_PERIOD)):
                self._in_step = self._guard.command(message.data)
                if not self._in_step:
                    self.report_error("joint_commands must hold 18 finite angles; one was ignored.")
            if left <= 0 or (self._in_step and due <= time.monotonic()):
                break
        return due

    def _reset(self) -> str:
        self._guard.reset()
        return "The e-stop is off. The robot stands until it is given a new goal."


def _posts(message: Any) -> list[complex]:
    return [read_pose(each.position, each.orientation).xy for each in message.poses]
