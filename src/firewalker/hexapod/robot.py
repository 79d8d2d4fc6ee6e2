"""A robot's YAML file, the one source of its URDF, kinematics, footprint and servo map."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from firewalker.errors import BadInput
from firewalker.options import Options
from firewalker.resources import share
from firewalker.transform import Transform, Vector

LEGS = ("left_front", "left_middle", "left_rear", "right_front", "right_middle", "right_rear")
LINKS = ("coxa", "femur", "tibia")
JOINTS = tuple(f"{leg}_{link}" for leg in LEGS for link in LINKS)
"""The order of every list of 18 angles."""


def _metres(value: float) -> float:
    if abs(value) > 2:
        raise ValueError(f"{value:g} is too long for a robot; give it in metres")
    return value


def _radians(value: float) -> float:
    if abs(value) > math.pi + 0.01:
        raise ValueError(f"{value:g} is more than half a turn; give it in radians")
    return value


def _ascending(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError("give the lower limit first")
    return limits


Offset = Annotated[float, AfterValidator(_metres)]
Length = Annotated[float, Field(gt=0), AfterValidator(_metres)]
Angle = Annotated[float, AfterValidator(_radians)]
Mass = Annotated[float, Field(gt=0, le=40)]


class Chassis(Options):
    """A box about `base_link`, which lies at the height of the hips."""

    size: tuple[Length, Length, Length]
    """Length, width and height in metres."""
    mass: Mass
    """Kilograms, with the battery and the electronics."""


class Link(Options):
    """One of a leg's three links, and the joint that moves it."""

    length: Length
    """Metres from its joint to the next, or to the centre of the foot."""
    mass: Mass
    """Kilograms."""
    limits: Annotated[tuple[Angle, Angle], AfterValidator(_ascending)]
    """The joint's lowest and highest angle in radians."""


class Leg(Options):
    """With every angle at 0, coxa and femur point straight out and the tibia straight down."""

    coxa: Link
    """Swings about the vertical; positive is counter-clockwise from above."""
    femur: Link
    """Positive lifts the knee."""
    tibia: Link
    """Positive swings the foot outward."""
    foot_radius: Length
    """Metres."""


class Mount(Options):
    """Where a coxa joint sits on the chassis."""

    x: Offset
    """Metres forward."""
    y: Offset
    """Metres to the left."""
    yaw: Angle
    """The direction of the leg when the coxa is at 0, in radians."""


class Mounts(Options):
    """One mount for each leg."""

    left_front: Mount
    left_middle: Mount
    left_rear: Mount
    right_front: Mount
    right_middle: Mount
    right_rear: Mount


class Servo(Options):
    """The strength of each of the 18 servos."""

    torque: float = Field(gt=0, le=100)
    """Stall torque in N·m."""
    speed: float = Field(gt=0, le=25)
    """No-load speed in rad/s."""


class Stance(Options):
    """How the robot stands and steps."""

    height: Length
    """Metres from the ground to the hips."""
    reach: Length
    """Metres from a hip out to its foot."""
    stride: Length
    """Metres that the body moves over a planted foot, at full speed."""
    lift: Length
    """Metres that a foot rises."""


class Tank(Options):
    """A water tank lying along the top of the chassis, with a nozzle at the front."""

    litres: float = Field(gt=0, le=20)
    """Its capacity; the robot is simulated with it full."""


class Lidar(Options):
    """A planar lidar, placed relative to `base_link`."""

    position: tuple[Offset, Offset, Offset]
    """Metres."""
    yaw: Angle = 0.0
    """Radians; π for one that faces backwards."""
    upside_down: bool = False
    """Whether it hangs from its mount."""
    frame: str = Field("laser", pattern=r"^[\w/]+$")
    """The `frame_id` of its scans."""
    max_range: float = Field(8.0, gt=0.5, le=100)
    """Metres, in simulation."""

    @property
    def rpy(self) -> Vector:
        return math.pi * self.upside_down, 0.0, self.yaw

    @property
    def mount(self) -> Transform:
        """Its pose in `base_link`."""
        return Transform.from_rpy(self.position, *self.rpy)


class Robot(Options):
    """A six-legged robot."""

    version: Literal[1] = 1
    """The version of this file format."""
    name: str = Field(pattern=r"^[A-Za-z][\w-]*$")
    chassis: Chassis
    leg: Leg
    mounts: Mounts
    servo: Servo
    stance: Stance
    tank: Tank | None = None
    lidar: Lidar | None = None

    @property
    def links(self) -> tuple[Link, Link, Link]:
        return self.leg.coxa, self.leg.femur, self.leg.tibia

    @property
    def mass(self) -> float:
        """Kilograms, with a full tank."""
        water = self.tank.litres if self.tank else 0.0
        return self.chassis.mass + water + len(LEGS) * sum(link.mass for link in self.links)


def robot_file(name: str | Path) -> Path:
    """The file of a shipped robot, or else the path itself."""
    shipped = {path.stem: path for path in sorted((share() / "config" / "robots").glob("*.yaml"))}
    path = shipped.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise BadInput(f"There is no robot '{name}'; give a file or one of {', '.join(shipped)}.")
    return path
