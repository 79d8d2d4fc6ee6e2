"""Forward and inverse kinematics of all six legs at once.

A point is a complex `xy` (x + iy) and a real `z`, in metres in `base_link`. The last axis of `xy`
and `z` counts legs, and angles have the shape (..., 6, 3).
"""

import cmath
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.robot import LEGS, Robot

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]


class Legs:
    """Three-joint legs with the knee above the line from hip to foot."""

    def __init__(self, robot: Robot) -> None:
        mounts = [getattr(robot.mounts, leg) for leg in LEGS]
        self.hips: Points = np.array([complex(mount.x, mount.y) for mount in mounts])
        self.outward: Points = np.exp(1j * np.array([mount.yaw for mount in mounts]))
        self.coxa, self.femur, self.tibia = (link.length for link in robot.links)
        self.lower, self.upper = np.array([link.limits for link in robot.links]).T
        self._bend_limits = np.sin(np.clip(robot.leg.tibia.limits, -np.pi / 2, np.pi / 2)).tolist()
        self._mounts = list(zip(self.hips.tolist(), self.outward.tolist(), strict=True))

    def forward(self, angles: Floats) -> tuple[Points, Floats]:
        """The centres of the feet."""
        coxa = angles[..., 0]
        femur = angles[..., 1]
        tibia = angles[..., 2]
        side_view = np.exp(1j * femur) * (self.femur - 1j * self.tibia * np.exp(1j * tibia))
        xy = self.hips + self.outward * np.exp(1j * coxa) * (self.coxa + side_view.real)
        return xy, side_view.imag

    def inverse(self, xy: Iterable[complex], z: Iterable[float]) -> Floats:
        """Angles within their limits that put the six feet there, or near where that cannot be.

        In plain floats, which for six legs is twice as fast as NumPy.
        """
        femur = self.femur
        tibia = self.tibia
        least, most = self._bend_limits
        angles: list[float] = []
        for foot, up, (hip, outward) in zip(xy, z, self._mounts, strict=True):
            out, swing = cmath.polar((foot - hip) / outward)
            out -= self.coxa
            # The law of cosines, with the tibia's angle counted from a right angle at the knee.
            bend = (out * out + up * up - femur * femur - tibia * tibia) / (2 * femur * tibia)
            bend = least if bend < least else most if bend > most else bend
            knee = math.asin(bend)
            raised = math.atan2(up, out) + math.atan2(tibia * math.cos(knee), femur + tibia * bend)
            angles += (swing, raised, knee)
        return self.clip(np.array(angles).reshape(6, 3))

    def inverse_of_many(self, xy: Points, z: Floats) -> Floats:
        """`inverse` for arrays of the shape (..., 6)."""
        xy, z = np.broadcast_arrays(xy, z)
        rows = map(self.inverse, xy.reshape(-1, 6).tolist(), z.reshape(-1, 6).tolist())
        return np.reshape(list(rows), (*xy.shape, 3))

    def clip(self, angles: Floats) -> Floats:
        """The nearest angles within the limits."""
        return np.minimum(np.maximum(angles, self.lower), self.upper)

    def reaches(self, xy: Points, z: Floats) -> bool:
        """Whether every foot can be at its point."""
        found_xy, found_z = self.forward(self.inverse_of_many(xy, z))
        return bool(np.hypot(np.abs(found_xy - xy), found_z - z).max() < 1e-6)


def approach(angles: Floats, target: Floats, step: float) -> Floats:
    """`angles`, each moved toward its target by `step` radians at most."""
    return np.minimum(np.maximum(target, angles - step), angles + step)
