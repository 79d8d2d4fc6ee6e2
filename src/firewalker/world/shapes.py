"""The solids that obstacles are made of, in metres in the map frame."""

from dataclasses import dataclass
from typing import Literal

from pydantic import PositiveFloat

Point = tuple[float, float, float]
Kind = Literal["wall", "trunk", "log", "rock", "debris"]
"""Debris is for walking over: it is on no map, and touching it is no collision."""

COLOURS = {
    "wall": (0.72, 0.25, 0.20),
    "trunk": (0.36, 0.24, 0.15),
    "log": (0.62, 0.45, 0.26),
    "rock": (0.52, 0.53, 0.55),
    "debris": (0.78, 0.66, 0.42),
    "ground": (0.42, 0.50, 0.30),
}
"""Red, green and blue from 0 to 1, for each kind of obstacle and for the ground."""


@dataclass(frozen=True)
class Box:
    """An upright box; `size` holds its full side lengths before it is turned by `yaw`."""

    centre: Point
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    yaw: float = 0.0
    kind: Kind = "wall"


@dataclass(frozen=True)
class Cylinder:
    """A cylinder with flat ends, whose axis runs from `start` to `end`."""

    start: Point
    end: Point
    radius: PositiveFloat
    kind: Kind = "trunk"


@dataclass(frozen=True)
class Sphere:
    """A ball, usually part buried."""

    centre: Point
    radius: PositiveFloat
    kind: Kind = "rock"


Shape = Box | Cylinder | Sphere
