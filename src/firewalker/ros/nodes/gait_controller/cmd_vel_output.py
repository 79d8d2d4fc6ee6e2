"""Stands in for `body` on a robot with its own gait: `base_cmd_vel`, and the e-stop's latch."""

from firewalker.bodies.guard import E_STOP_IS_ON, BodyState, BodyStatus
from firewalker.hexapod.gait_generator import STILL, Velocity
from firewalker.navigation.control.velocity_only import VelocityController
from firewalker.ros import topics
from firewalker.ros.e_stop_latch import inherit_stop
from firewalker.ros.messages.encoding import ERROR, OK, status_message
from firewalker.ros.node import BaseNode

STOPS_SENT = 25
"""Control periods for which a stop is repeated. Then the topic is left to other senders."""


class CmdVelOutput:
    def __init__(self, node: BaseNode, controller: VelocityController) -> None:
        self._controller = controller
        self._commands = node.advertise(topics.BASE_CMD_VEL)
        self._status = node.advertise(topics.BODY_STATUS)
        self._stops_left = 0
        for topic in (topics.E_STOP._replace(sensor=True), topics.E_STOP._replace(latched=True)):
            node.subscribe(topic, lambda message: self._press() if message.data else None)
        inherit_stop(node, self._press)
        node.add_trigger("reset_e_stop", self._reset)
        self._reset()

    def drive(self) -> None:
        """Send the controller's velocity; call it once a control period."""
        velocity = STILL if self._stopped else self._controller.velocity
        self._stops_left = STOPS_SENT if velocity != STILL else self._stops_left - 1
        if self._stops_left >= 0:
            self._send(velocity)

    def halt(self) -> None:
        self._send(STILL)

    def _send(self, velocity: Velocity) -> None:
        twist = topics.BASE_CMD_VEL.type()
        twist.linear.x, twist.linear.y = float(velocity.linear.real), float(velocity.linear.imag)
        twist.angular.z = float(velocity.angular)
        self._commands.publish(twist)

    def _press(self) -> None:
        self._stopped, self._stops_left = True, STOPS_SENT
        self._tell(ERROR, BodyState.E_STOP, E_STOP_IS_ON)

    def _reset(self) -> str:
        self._stopped = False
        self._tell(OK, BodyState.HOLDING, "The robot has its own gait.")
        return "The e-stop is off. The robot stands until it is given a new goal."

    def _tell(self, level: bytes, state: BodyState, reason: str) -> None:
        self._status.publish(status_message("base", level, BodyStatus(state, reason, "own_gait")))
