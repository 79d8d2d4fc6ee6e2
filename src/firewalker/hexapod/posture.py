"""How the body sits above the plane of its planted feet."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from firewalker.hexapod.kinematics import Floats, Legs, Points

_TRIPLES = tuple(combinations(range(6), 3))


class Posture(NamedTuple):
    """The body pivots about the point of that plane below it.

    So levelling on a slope also carries the weight uphill, over the middle of the feet.
    """

    height: float
    """Metres from that point up to `base_link`."""
    tilt: complex = 0j
    """The plane seen from the body: the direction in which it rises, times its angle."""

    def to_body(self, xy: Any, lift: Any) -> tuple[Any, Any]:
        """A point, or arrays of them, given along and above the plane, in `base_link`."""
        xy, z = _rotate(xy, lift, self.tilt)
        return xy, z - self.height

    def to_plane(self, xy: Any, z: Any) -> tuple[Any, Any]:
        """The inverse of `to_body`."""
        return _rotate(xy, z + self.height, -self.tilt)


def _rotate(xy: Any, z: Any, tilt: complex) -> tuple[Any, Any]:
    angle = abs(tilt)
    if angle == 0:
        return xy, z
    uphill = tilt / angle
    cos = math.cos(angle)
    sin = math.sin(angle)
    along = (xy / uphill).real
    return xy + (along * (cos - 1) - z * sin) * uphill, along * sin + z * cos


def resting_posture(xy: Points | Sequence[complex], z: Floats | Sequence[float]) -> Posture:
    """The posture of a robot whose feet are there: it rests on the lowest triangle below it.

    Odometry asks in every control period, and plain floats are several times faster than NumPy.
    """
    xs = [float(foot.real) for foot in xy]
    ys = [float(foot.imag) for foot in xy]
    zs = [float(height) for height in z]
    lowest = None
    for i, j, k in _TRIPLES:
        # Twice the area that each side spans with the origin: its barycentric weights.
        weight_i = xs[j] * ys[k] - ys[j] * xs[k]
        weight_j = xs[k] * ys[i] - ys[k] * xs[i]
        weight_k = xs[i] * ys[j] - ys[i] * xs[j]
        total = weight_i + weight_j + weight_k
        is_outside = weight_i * total < 0 or weight_j * total < 0 or weight_k * total < 0
        if is_outside or abs(total) < 1e-9:
            continue
        depth = (weight_i * zs[i] + weight_j * zs[j] + weight_k * zs[k]) / total
        if lowest is None or depth < lowest[0]:
            lowest = (depth, total, i, j, k)
    if lowest is None:
        return Posture(-min(zs))

    depth, total, i, j, k = lowest
    gradient = 1j * (zs[i] * (xy[k] - xy[j]) + zs[j] * (xy[i] - xy[k]) + zs[k] * (xy[j] - xy[i]))
    rise = complex(gradient) / total
    if abs(rise) < 1e-9:
        return Posture(-depth)
    return Posture(-depth, rise * math.atan(abs(rise)) / abs(rise))


def planted(legs: Legs, angles: Floats, height: float | None = None) -> Floats:
    """The angles with every raised foot put straight down; `height` also lowers the body."""
    xy, z = legs.forward(angles)
    posture = resting_posture(xy, z)
    spots, _ = posture.to_plane(xy, z)
    if height is not None:
        posture = Posture(height)
    return legs.inverse(*posture.to_body(spots, np.zeros(6)))
