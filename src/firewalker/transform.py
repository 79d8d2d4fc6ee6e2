"""Rigid transforms in plain floats, which are faster than arrays at this size."""

import cmath
import math
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""(x, y, z, w), as in ROS"""

PlanePoints = TypeVar("PlanePoints", complex, NDArray[np.complex128])

ZERO: Vector = (0.0, 0.0, 0.0)


class Transform(NamedTuple):
    """The pose of a frame in its parent. `a @ b` is the pose of b's frame in a's parent."""

    position: Vector = ZERO
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_rpy(cls, position: Vector, roll: float, pitch: float, yaw: float) -> Self:
        """Turned about the fixed axes x, y and z in that order, as in URDF."""
        about_x = (math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2))
        about_y = (0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2))
        about_z = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
        return cls(position, _product(about_z, _product(about_y, about_x)))

    @classmethod
    def planar(cls, x: float, y: float, yaw: float = 0.0) -> Self:
        """Level and at height 0, in metres and radians."""
        return cls((x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    def __matmul__(self, other: "Transform") -> "Transform":
        x, y, z = self.position
        dx, dy, dz = self.rotate(other.position)
        return Transform((x + dx, y + dy, z + dz), _product(self.rotation, other.rotation))

    def inverse(self) -> "Transform":
        """The pose of the parent in this frame."""
        x, y, z, w = self.rotation
        dx, dy, dz = self.unrotate(self.position)
        return Transform((-dx, -dy, -dz), (-x, -y, -z, w))

    def rotate(self, vector: Vector) -> Vector:
        """A direction in this frame, seen from the parent."""
        return _rotated(vector, *self.rotation)

    def unrotate(self, vector: Vector) -> Vector:
        """A direction in the parent, seen from this frame."""
        x, y, z, w = self.rotation
        return _rotated(vector, x, y, z, -w)

    def apply(self, points: ArrayLike) -> NDArray[np.float64]:
        """(n, 3) points in this frame, seen from the parent."""
        axes = [self.rotate(axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))]
        return np.asarray(points) @ np.array(axes) + self.position

    def moved_points(self, points: PlanePoints) -> PlanePoints:
        """Points x + iy in this frame, seen from the parent. Roll and pitch are ignored."""
        return self.xy + points * cmath.rect(1, self.yaw)

    def toward(self, other: "Transform", share: float) -> "Transform":
        """The pose at `share` of the way to a nearby one; over 1 goes beyond it."""
        x, y, z = (a + share * (b - a) for a, b in zip(self.position, other.position, strict=True))
        pairs = list(zip(self.rotation, other.rotation, strict=True))
        # A quaternion and its negative are the same rotation.
        other_share = math.copysign(share, sum(a * b for a, b in pairs))
        qx, qy, qz, qw = ((1 - share) * a + other_share * b for a, b in pairs)
        length = math.hypot(qx, qy, qz, qw)
        return Transform((x, y, z), (qx / length, qy / length, qz / length, qw / length))

    @property
    def xy(self) -> complex:
        """The position seen from above, as x + iy."""
        return complex(self.position[0], self.position[1])

    @property
    def yaw(self) -> float:
        """The direction of the x axis, seen from above."""
        x, y, z, w = self.rotation
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    @property
    def lean(self) -> complex:
        """x + iy of the parent's upward unit vector in this frame: it points to the high side."""
        x, y, z, w = self.rotation
        return complex(2 * (x * z - w * y), 2 * (y * z + w * x))

    @property
    def tilt(self) -> float:
        """Radians between this frame's z axis and its parent's."""
        x, y, _, _ = self.rotation
        return 2 * math.asin(min(1.0, math.hypot(x, y)))

    def flattened(self) -> "Transform":
        """Without height, roll and pitch."""
        return Transform.planar(*self.position[:2], self.yaw)


def wrapped(angle: float) -> float:
    """The same direction, from −π to π."""
    return math.remainder(angle, math.tau)


def _product(a: Quaternion, b: Quaternion) -> Quaternion:
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def _rotated(vector: Vector, x: float, y: float, z: float, w: float) -> Vector:
    vx, vy, vz = vector
    tx = 2 * (y * vz - z * vy)
    ty = 2 * (z * vx - x * vz)
    tz = 2 * (x * vy - y * vx)
    return (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )
