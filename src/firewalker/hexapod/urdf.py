"""The robot as URDF, for RViz and for both simulators."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

from firewalker.hexapod.robot import LEGS, LINKS, Robot
from firewalker.markup import add
from firewalker.transform import ZERO, Transform, Vector

ALONG_X: Vector = (0.0, math.pi / 2, 0.0)

COLOURS = {
    "red": (0.78, 0.09, 0.06, 1.0),
    "yellow": (0.98, 0.75, 0.08, 1.0),
    "steel": (0.72, 0.74, 0.77, 1.0),
    "black": (0.11, 0.11, 0.12, 1.0),
}
SERVO_SAG = 0.14
"""Radians by which a simulated servo yields at its stall torque."""
SERVO_LAG = 0.005
"""Seconds by which a simulated servo trails its command."""
ROTOR_INERTIA = 0.0007
"""kg·m² that a servo's rotor adds through its gears, for each N·m of its stall torque."""


class Part(NamedTuple):
    """A shape on a link: a box of three sides, a cylinder of (radius, length), or a sphere."""

    shape: str
    size: tuple[float, ...]
    colour: str
    xyz: Vector = ZERO
    rpy: Vector = ZERO
    solid: bool = False


class Segment(NamedTuple):
    """A link and the joint to its parent, which is fixed where there is no axis."""

    name: str
    parts: list[Part]
    mass: float
    parent: str = ""
    xyz: Vector = ZERO
    rpy: Vector = ZERO
    axis: Vector | None = None
    limits: tuple[float, float] = (0.0, 0.0)

    def pose(self, angle: float = 0.0) -> Transform:
        """In the parent, with the joint at `angle`."""
        x, y, z = (math.sin(angle / 2) * part for part in self.axis or ZERO)
        turned = Transform(rotation=(x, y, z, math.cos(angle / 2)))
        return Transform.from_rpy(self.xyz, *self.rpy) @ turned


def servo_gains(robot: Robot) -> tuple[float, float]:
    """A simulated servo's stiffness in N·m/rad and damping in N·m·s/rad."""
    stiffness = robot.servo.torque / SERVO_SAG
    return stiffness, stiffness * SERVO_LAG


def segments(robot: Robot, solid_legs: bool = True) -> list[Segment]:
    """The links, each after its parent: the chassis, those of `JOINTS`, then the fixed ones.

    Without `solid_legs`, femurs and the lowest part of each shin pass through everything.
    """
    chassis = [Part("box", robot.chassis.size, "red", solid=True)]
    found = [Segment("base_link", chassis, robot.chassis.mass)]
    for leg in LEGS:
        found += _leg(robot, leg, solid_legs)
    if robot.tank:
        found.append(_tank(robot, robot.tank.litres))
    lidar = robot.lidar
    if lidar:
        puck = [Part("cylinder", (0.024, 0.026), "black")]
        found.append(Segment(lidar.frame, puck, 0, "base_link", lidar.position, lidar.rpy))
        mast = lidar.position[2] - 0.013
        if mast > 0:
            chassis.append(
                Part("cylinder", (0.008, mast), "steel", (*lidar.position[:2], mast / 2))
            )
    depth = robot.depth
    if depth:
        housing = [Part("box", (0.015, 0.04, 0.02), "black")]
        tilt = (0.0, depth.pitch, 0.0)
        found.append(Segment(depth.frame, housing, 0, "base_link", depth.position, tilt))
    return found


def _leg(robot: Robot, leg: str, solid: bool) -> list[Segment]:
    mount = getattr(robot.mounts, leg)
    foot = robot.leg.foot_radius
    coxa, femur, tibia = (link.length for link in robot.links)
    hinge = Part("cylinder", (1.2 * foot, 2.8 * foot), "black", rpy=(math.pi / 2, 0, 0))
    shin = tibia - 3 * foot  # a thinner rod goes on from there to the foot
    parts = [
        [Part("box", (coxa + foot, 2.2 * foot, 3 * foot), "black", (coxa / 2 - foot / 2, 0, 0))],
        [
            Part("box", (femur, 2 * foot, 1.5 * foot), "yellow", (femur / 2, 0, 0), solid=solid),
            hinge,
        ],
        [
            Part("box", (1.3 * foot, 1.3 * foot, shin), "steel", (0, 0, -shin / 2), solid=True),
            Part(
                "cylinder",
                (0.45 * foot, 3 * foot),
                "black",
                (0, 0, 1.5 * foot - tibia),
                solid=solid,
            ),
            Part("sphere", (foot,), "black", (0, 0, -tibia), solid=True),
            hinge,
        ],
    ]
    names = [f"{leg}_{link}" for link in LINKS]
    joints: list[tuple[str, Vector, Vector, Vector]] = [
        ("base_link", (mount.x, mount.y, 0), (0, 0, mount.yaw), (0, 0, 1)),
        (names[0], (coxa, 0, 0), ZERO, (0, -1, 0)),
        (names[1], (femur, 0, 0), ZERO, (0, -1, 0)),
    ]
    return [
        Segment(name, shapes, link.mass, *joint, link.limits)
        for name, shapes, link, joint in zip(names, parts, robot.links, joints, strict=True)
    ]


def _tank(robot: Robot, litres: float) -> Segment:
    length = 0.62 * robot.chassis.size[0]
    radius = math.sqrt(litres / 1000 / length / math.pi)
    barrel = 0.3 * robot.chassis.size[0]
    front = length / 2
    parts = [
        Part("cylinder", (radius, length), "red", rpy=ALONG_X),
        *(Part("sphere", (radius,), "red", (x, 0, 0)) for x in (-front, front)),
        *(
            Part("cylinder", (1.03 * radius, 0.012), "steel", (x, 0, 0), ALONG_X)
            for x in (-0.7 * front, 0.7 * front)
        ),
        Part("cylinder", (0.008, barrel), "steel", (front + barrel / 2 + 0.01, 0, 0), ALONG_X),
        Part("cylinder", (0.013, 0.024), "yellow", (front + barrel + 0.01, 0, 0), ALONG_X),
    ]
    return Segment("tank", parts, litres, "base_link", (0, 0, robot.chassis.size[2] / 2 + radius))


def urdf_tree(robot: Robot, solid_legs: bool = True) -> Element:
    """The URDF, for a simulator to add to."""
    root = Element("robot", name=robot.name)
    for name, rgba in COLOURS.items():
        add(add(root, "material", name=name), "color", rgba=rgba)
    for segment in segments(robot, solid_legs):
        _add_link(root, segment)
        if not segment.parent:
            continue
        kind = "revolute" if segment.axis else "fixed"
        joint = add(root, "joint", name=joint_name(segment.name), type=kind)
        add(joint, "parent", link=segment.parent)
        add(joint, "child", link=segment.name)
        add(joint, "origin", xyz=segment.xyz, rpy=segment.rpy)
        if segment.axis:
            lower, upper = segment.limits
            servo = robot.servo
            add(joint, "axis", xyz=segment.axis)
            add(joint, "limit", lower=lower, upper=upper, effort=servo.torque, velocity=servo.speed)
            add(joint, "dynamics", damping=servo_gains(robot)[1])
    return root


def joint_name(link: str) -> str:
    """The name of the joint that moves a link; SDF forbids the two to be the same."""
    return f"{link}_joint"


def _add_link(root: Element, segment: Segment) -> None:
    link = add(root, "link", name=segment.name)
    if segment.mass:
        # The mass fills the first part, taken as a box.
        main = segment.parts[0]
        x, y, z = main.size if main.shape == "box" else (main.size[1], *[1.73 * main.size[0]] * 2)
        inertial = add(link, "inertial")
        twelfth = segment.mass / 12
        add(inertial, "origin", xyz=main.xyz)
        add(inertial, "mass", value=segment.mass)
        ixx, iyy, izz = (twelfth * (a * a + b * b) for a, b in ((y, z), (x, z), (x, y)))
        add(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy=0, ixz=0, iyz=0)
    for part in segment.parts:
        for role in ("visual", "collision") if part.solid else ("visual",):
            element = add(link, role)
            add(element, "origin", xyz=part.xyz, rpy=part.rpy)
            round_size = dict(zip(("radius", "length"), part.size, strict=False))
            size = {"size": part.size} if part.shape == "box" else round_size
            add(add(element, "geometry"), part.shape, **size)
            if role == "visual":
                add(element, "material", name=part.colour)
