"""How the body sits above the plane of its planted feet."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from firewalker.hexapod.kinematics import Floats, Legs, Points

_TRIPLES = np.array(list(combinations(range(6), 3)))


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
        xy, z = _turn(xy, lift, self.tilt)
        return xy, z - self.height

    def to_plane(self, xy: Points, z: Floats) -> tuple[Points, Floats]:
        """The inverse of `to_body`."""
        return _turn(xy, z + self.height, -self.tilt)


def _turn(xy: Any, z: Any, tilt: complex) -> tuple[Any, Any]:
    angle = abs(tilt)
    if angle == 0:
        return xy, z
    uphill, cos, sin = tilt / angle, math.cos(angle), math.sin(angle)
    along = (xy / uphill).real
    return xy + (along * (cos - 1) - z * sin) * uphill, along * sin + z * cos


def resting_posture(xy: Points, z: Floats) -> Posture:
    """The posture of a robot whose feet are there: it rests on the lowest triangle below it."""
    corners = xy[_TRIPLES]
    # Twice the area that each triangle's side spans with the origin: its barycentric weights.
    areas = (np.roll(corners, -1, axis=1).conj() * np.roll(corners, -2, axis=1)).imag
    total = areas.sum(axis=1)
    below = (areas * total[:, None] >= 0).all(axis=1) & (np.abs(total) > 1e-9)
    if not below.any():
        return Posture(-float(z.min()))
    depths = (areas * z[_TRIPLES]).sum(axis=1)[below] / total[below]
    feet = _TRIPLES[below][depths.argmin()]
    plane = np.column_stack([xy[feet].real, xy[feet].imag, np.ones(3)])
    rise_x, rise_y, depth = np.linalg.solve(plane, z[feet]).tolist()
    rise = complex(rise_x, rise_y)
    return Posture(-depth, rise * math.atan(abs(rise)) / abs(rise) if abs(rise) > 1e-9 else 0j)


def planted(legs: Legs, angles: Floats, height: float | None = None) -> Floats:
    """The angles with every raised foot put straight down; `height` also lowers the body."""
    xy, z = legs.forward(angles)
    posture = resting_posture(xy, z)
    spots, _ = posture.to_plane(xy, z)
    if height is not None:
        posture = Posture(height)
    return legs.inverse(*posture.to_body(spots, np.zeros(6)))
