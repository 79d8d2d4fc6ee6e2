"""Turns `joy` into `cmd_vel`, `body_pose` and `e_stop`, and passes `body_pose` on."""

from typing import Any

from geometry_msgs.msg import Twist, TwistStamped

from firewalker.decoding import read_pose
from firewalker.navigation.control.gait_controller import GaitController
from firewalker.navigation.gamepad import Gamepad
from firewalker.ros import topics
from firewalker.ros.messages.encoding import write_pose, write_vector
from firewalker.ros.node import Node
from firewalker.stack.settings import GaitControllerSettings

MAX_GAMEPADS = 16


class JoyInput:
    """Gamepads are told apart by their `frame_id`, so an idle one does not halt another."""

    def __init__(self, node: Node[GaitControllerSettings], controller: GaitController) -> None:
        self._controller = controller
        self._foot_radius = float(abs(node.settings.hexapod.home).max())
        self._is_stamped = node.settings.enable_stamped_cmd_vel
        self._gamepads: dict[str, Gamepad] = {}
        kind = TwistStamped if self._is_stamped else Twist
        self._cmd_vel = node.advertise(topics.CMD_VEL._replace(type=kind))
        self._body_pose = node.advertise(topics.BODY_POSE)
        self._e_stop = node.advertise(topics.E_STOP)
        node.subscribe(topics.JOY, self._on_joy)
        node.subscribe(topics.BODY_POSE, self._on_body_pose)

    def _on_joy(self, message: Any) -> None:
        if len(self._gamepads) > MAX_GAMEPADS:
            self._gamepads.clear()
        gamepad = self._gamepads.setdefault(message.header.frame_id, Gamepad())
        legs = self._controller.locomotion.state
        speed = legs.top_speed if legs else 0.0
        request = gamepad.read(message.axes, message.buttons, speed, speed / self._foot_radius)
        if request.e_stop:
            self._e_stop.publish(topics.E_STOP.type(data=True))
        if request.velocity is not None:
            linear, angular = request.velocity
            twist = Twist()
            write_vector(twist.linear, (linear.real, linear.imag, 0))
            write_vector(twist.angular, (0, 0, angular))
            self._cmd_vel.publish(TwistStamped(twist=twist) if self._is_stamped else twist)
        if request.body_pose is not None:
            pose = topics.BODY_POSE.type()
            write_pose(pose.position, pose.orientation, request.body_pose)
            self._body_pose.publish(pose)

    def _on_body_pose(self, message: Any) -> None:
        self._controller.pose_body(read_pose(message.position, message.orientation))
