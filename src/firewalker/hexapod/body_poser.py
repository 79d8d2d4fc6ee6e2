"""Raises, shifts and tilts a standing robot's body over its feet, whichever gait it has."""

import math

import numpy as np

from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.transform import Transform

SPEED = 0.06
"""Metres a second."""
TURN_RATE = 0.4
"""Rad/s."""
MAX_ROTATION = math.radians(15)
NEUTRAL = Transform()


class BodyPoser:
    """Set `wanted`, and pass the standing angles through `step` in each control period.

    The body moves in a straight line toward the wanted pose, and halts where a leg can reach no
    further or the chassis would near the ground.
    """

    def __init__(self, hexapod: Hexapod) -> None:
        self.wanted = NEUTRAL
        """The pose of `base_link` in the place where the gait holds it."""
        self.pose = NEUTRAL
        """The same, as far as it has come."""
        self._hexapod = hexapod

    @property
    def is_posing(self) -> bool:
        """Whether the body is away from the gait's place."""
        return self.pose != NEUTRAL

    @property
    def is_idle(self) -> bool:
        """Whether the body is at the gait's place, and is to stay there."""
        return self.pose == self.wanted == NEUTRAL

    def reset(self) -> None:
        """Forget the pose, because something else has moved the legs."""
        self.wanted = NEUTRAL
        self.pose = NEUTRAL

    def step(self, standing: Floats) -> Floats:
        """The angles in radians that leave the feet where the angles `standing` have them."""
        legs = self._hexapod.legs
        xy, z = legs.forward(standing)
        feet = np.stack([xy.real, xy.imag, z], axis=1)
        pose = self._next_pose()
        if self.wanted == NEUTRAL or self._is_possible(pose, feet):
            self.pose = pose
        x, y, z = self.pose.inverse().apply(feet).T
        return legs.inverse((x + 1j * y).tolist(), z.tolist())

    def _next_pose(self) -> Transform:
        rest = self.pose.inverse() @ self.wanted
        seconds = max(math.hypot(*rest.position) / SPEED, _angle(rest) / TURN_RATE)
        if seconds <= CONTROL_PERIOD:
            return self.wanted
        return self.pose.toward(self.wanted, CONTROL_PERIOD / seconds)

    def _is_possible(self, pose: Transform, feet: Floats) -> bool:
        hexapod = self._hexapod
        if abs(pose.xy) > hexapod.foot_range or _angle(pose) > MAX_ROTATION:
            return False
        x, y, z = pose.inverse().apply(feet).T
        return -z.mean() > hexapod.sit_height and hexapod.legs.reaches(x + 1j * y, z)


def _angle(pose: Transform) -> float:
    """Radians of its rotation, about whichever axis."""
    return 2 * math.asin(min(math.hypot(*pose.rotation[:3]), 1.0))
