"""ros2_control's forward position controller, as a servo bus.

That controller has no limits and no timeout of its own, so it too goes behind the guard.
"""

import array
import math
import time
from collections.abc import Collection, Mapping

from firewalker.bodies.servos.bus import Bus, Reply
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber

FRESH_FOR = 0.3
"""Seconds for which an angle from `joint_states` holds."""


class ForwardController(Bus):
    """A servo's number is its joint's place in `JOINTS`."""

    travel = math.tau

    def __init__(self, node: BaseNode) -> None:
        self._commands = node.advertise(topics.FORWARD_COMMANDS)
        self._states = PollingSubscriber(node, topics.JOINT_STATES._replace(depth=4))
        self._angles: dict[str, tuple[float, float]] = {}

    def connect(self) -> Bus:
        """Its topics outlast a reconnection."""
        return self

    def read(self, servo: int) -> Reply | None:
        """The joint's latest angle from `joint_states`."""
        now = time.monotonic()
        for message in self._states.take():
            angles = zip(message.name, message.position, strict=False)
            self._angles |= {name: (angle, now) for name, angle in angles if math.isfinite(angle)}
        angle, heard_at = self._angles.get(joint_name(JOINTS[servo]), (0.0, -math.inf))
        if now - heard_at > FRESH_FOR:
            return Reply(alarm="is missing from joint_states; check joint_state_broadcaster")
        if not self._commands.get_subscription_count():
            return Reply(alarm="has no forward_position_controller; activate it")
        return Reply(angle)

    def engage(self, goals: Mapping[int, float]) -> None:
        """The controller is always on, so this only sends the goals."""
        self.write(goals)

    def write(self, goals: Mapping[int, float]) -> None:
        """All 18 goals, in the order of `JOINTS`."""
        self._commands.publish(topics.FORWARD_COMMANDS.type(data=array.array("d", goals.values())))

    def send_torque_off(self, servos: Collection[int]) -> None:
        """The torque is the driver's business."""

    def is_released(self, servo: int) -> bool:
        """We hold no servo: the goals just stop."""
        return True

    def close(self) -> None:
        """The topics go with the node."""
