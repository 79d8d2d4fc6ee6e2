"""Rigid transforms in plain floats, which are faster than arrays at this size."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""(x, y, z, w), as in ROS"""

ZERO: Vector = (0.0, 0.0, 0.0)


class Transform(NamedTuple):
    """The pose of a frame in its parent. `a @ b` is the pose of b's frame in a's parent."""

    position: Vector = ZERO
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_rpy(cls, position: Vector, roll: float, pitch: float, yaw: float) -> Self:
        """Turned about the fixed axes x, y and z in that order, as in URDF."""
        (cr, sr), (cp, sp), (cy, sy) = (
            (math.cos(angle / 2), math.sin(angle / 2)) for angle in (roll, pitch, yaw)
        )
        return cls(position, _product((0, 0, sy, cy), _product((0, sp, 0, cp), (sr, 0, 0, cr))))

    @classmethod
    def planar(cls, x: float, y: float, yaw: float = 0.0) -> Self:
        return cls((x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    def __matmul__(self, other: "Transform") -> "Transform":
        (x, y, z), (dx, dy, dz) = self.position, self.rotate(other.position)
        return Transform((x + dx, y + dy, z + dz), _product(self.rotation, other.rotation))

    def inverse(self) -> "Transform":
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

    @property
    def xy(self) -> complex:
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
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def _rotated(vector: Vector, x: float, y: float, z: float, w: float) -> Vector:
    vx, vy, vz = vector
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )
