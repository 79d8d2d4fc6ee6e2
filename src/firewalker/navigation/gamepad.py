"""What a gamepad's sticks and buttons ask of the robot."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from firewalker.hexapod.locomotion import STILL, Velocity
from firewalker.transform import Transform

DEAD_ZONE = 0.12
"""Of a stick's travel. A worn stick does not come back to exactly 0."""
FULL_SHIFT = 0.03
"""Metres by which a stick at its end shifts or raises the body."""
FULL_TILT = 0.17
"""Radians, likewise."""
B_BUTTON = 1


class Layout(NamedTuple):
    """Where a driver puts the controls in a Joy message. The left stick is always axes 0 and 1."""

    right_x: int
    right_y: int
    left_shoulder: int
    right_shoulder: int


JOYSTICK = Layout(3, 4, 4, 5)
"""Linux's own order, which ROS's joy_node passes on. Axes 2 and 5 are the triggers."""
GAME_CONTROLLER = Layout(2, 3, 9, 10)
"""That of ROS's game_controller_node, known by its six axes and its 15 buttons or more."""


class Sticks(NamedTuple):
    """From −1 to 1, with forward, left and anticlockwise positive."""

    forward: float = 0.0
    left: float = 0.0
    turn: float = 0.0
    pitch: float = 0.0
    """The right stick, forward."""

    @property
    def axes(self) -> list[float]:
        """As the axes of a Joy message. The dead zone is left out of the travel."""
        axes = [0.0] * 8
        for index, value in zip((1, 0, JOYSTICK.right_x, JOYSTICK.right_y), self, strict=True):
            travel = DEAD_ZONE + (1 - DEAD_ZONE) * min(abs(value), 0.999)
            axes[index] = math.copysign(travel, value) if value else 0.0
        return axes


class Request(NamedTuple):
    """None leaves the robot as it is, so an idle gamepad disturbs no goal."""

    velocity: Velocity | None
    body_pose: Transform | None
    e_stop: bool


class Gamepad:
    """One gamepad. It asks once for a stand when its sticks are let go."""

    def __init__(self) -> None:
        self._live_axes = {0, 1}
        self._was_walking = False
        self._was_posing = False

    def read(
        self, axes: Sequence[float], buttons: Sequence[int], top_speed: float, top_turn: float
    ) -> Request:
        """`top_speed` in m/s and `top_turn` in rad/s are what a stick at its end asks for."""
        layout = GAME_CONTROLLER if len(axes) == 6 and len(buttons) >= 15 else JOYSTICK
        # On a pad with another layout, a trigger that rests at its end would turn the robot.
        self._live_axes |= {index for index, value in enumerate(axes) if abs(value) < 1}
        left, forward, right_x, right_y = (
            self._travel(axes, index) for index in (0, 1, layout.right_x, layout.right_y)
        )
        pressed = {index for index, value in enumerate(buttons) if value}
        velocity = STILL
        pose = None
        if layout.left_shoulder in pressed:
            shift = (FULL_SHIFT * forward, FULL_SHIFT * left, 0.0)
            pose = Transform.from_rpy(shift, -FULL_TILT * right_x, FULL_TILT * right_y, 0.0)
        elif layout.right_shoulder in pressed:
            pose = Transform.from_rpy((0.0, 0.0, FULL_SHIFT * forward), 0, 0, FULL_TILT * right_x)
        else:
            velocity = Velocity(top_speed * complex(forward, left), top_turn * right_x)

        is_walking = velocity != STILL
        request = Request(
            velocity=velocity if is_walking or self._was_walking else None,
            body_pose=pose or (Transform() if self._was_posing else None),
            e_stop=B_BUTTON in pressed,
        )
        self._was_walking = is_walking
        self._was_posing = pose is not None
        return request

    def _travel(self, axes: Sequence[float], index: int) -> float:
        if index >= len(axes) or index not in self._live_axes or not abs(axes[index]) > DEAD_ZONE:
            return 0.0
        travel = (min(abs(axes[index]), 1.0) - DEAD_ZONE) / (1 - DEAD_ZONE)
        return math.copysign(travel, axes[index])
