"""Stands in for `body` on a robot with its own gait: `base_cmd_vel`, and the e-stop's latch."""

from typing import Any

from firewalker.bodies.guard import E_STOP_IS_ON, BodyState, BodyStatus
from firewalker.hexapod.locomotion import STILL, Velocity
from firewalker.hexapod.velocity_only import VelocityOnly
from firewalker.ros import topics
from firewalker.ros.e_stop_latch import inherit_stop
from firewalker.ros.messages.encoding import ERROR, OK, status_message
from firewalker.ros.node import BaseNode

STOPS_SENT = 25
"""Control periods for which a stop is repeated. Then the topic is left to other senders."""


class CmdVelOutput:
    """Sends the locomotion's velocity, unless the e-stop is on."""

    def __init__(self, node: BaseNode, locomotion: VelocityOnly) -> None:
        self._locomotion = locomotion
        self._commands = node.advertise(topics.BASE_CMD_VEL)
        self._status = node.advertise(topics.BODY_STATUS)
        self._stops_left = 0
        node.subscribe(topics.E_STOP._replace(sensor=True), self._on_e_stop)
        node.subscribe(topics.E_STOP._replace(latched=True), self._on_e_stop)
        inherit_stop(node, self._press)
        node.add_trigger("reset_e_stop", self._reset)
        self._reset()

    def drive(self) -> None:
        """Send the velocity; call it once a control period."""
        velocity = STILL if self._stopped else self._locomotion.velocity
        self._stops_left = STOPS_SENT if velocity != STILL else self._stops_left - 1
        if self._stops_left >= 0:
            self._send(velocity)

    def halt(self) -> None:
        """Send one stop."""
        self._send(STILL)

    def _send(self, velocity: Velocity) -> None:
        twist = topics.BASE_CMD_VEL.type()
        twist.linear.x = float(velocity.linear.real)
        twist.linear.y = float(velocity.linear.imag)
        twist.angular.z = float(velocity.angular)
        self._commands.publish(twist)

    def _on_e_stop(self, message: Any) -> None:
        if message.data:
            self._press()

    def _press(self) -> None:
        self._stopped = True
        self._stops_left = STOPS_SENT
        self._publish_status(ERROR, BodyState.E_STOP, E_STOP_IS_ON)

    def _reset(self) -> str:
        self._stopped = False
        self._publish_status(OK, BodyState.HOLDING, "The robot has its own gait.")
        return "The e-stop is off. The robot stands until it is given a new goal."

    def _publish_status(self, level: bytes, state: BodyState, reason: str) -> None:
        self._status.publish(status_message("base", level, BodyStatus(state, reason, "own_gait")))
