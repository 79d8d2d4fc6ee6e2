"""Makes a robot's file from the URDF of a hexapod, or says what does not fit."""

import cmath
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from firewalker.errors import BadInput
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import LEGS, LINKS, Robot
from firewalker.hexapod.urdf_reader import UrdfLink, read_urdf, shape_points
from firewalker.transform import wrapped

UP = np.array([0.0, 0.0, 1.0])
AXIS_TOLERANCE = math.radians(3)
SIZE_TOLERANCE = 0.03
"""The share of a leg's length by which legs may differ, or a foot lie beside its leg's plane."""
WIDEST_LIMITS = ((-0.9, 0.9), (-1.5, 1.8), (-1.2, 1.4))
"""Radians. URDFs often allow a whole turn, through the chassis."""
LEAST_MASS = 0.002
"""Kilograms below which a link's mass is a placeholder."""
GUESSED_MASSES = (0.07, 0.07, 0.04)
GUESSED_CHASSIS_MASS = 1.0
GUESSED_SERVO = {"torque": 2.0, "speed": 5.0}
LIKELY_SERVO = {"torque": (0.05, 100.0), "speed": (1.0, 25.0)}


class Imported(NamedTuple):
    """A robot that was read from a URDF."""

    hexapod: Hexapod
    notes: list[str]
    """What was guessed or left out, as sentences."""

    def to_yaml(self) -> str:
        """Its file, with the notes as comments."""
        values = self.hexapod.robot.model_dump(mode="json", exclude_unset=True)
        comments = "".join(f"# {note}\n" for note in ["Made from a URDF.", *self.notes])
        return comments + yaml.safe_dump(values, sort_keys=False, default_flow_style=None)


class _Leg(NamedTuple):
    """One leg, measured in the URDF's frame."""

    links: list[UrdfLink]
    hip: complex
    height: float
    """Of the femur's joint."""
    outward: complex
    lengths: tuple[float, float, float]
    limits: Floats
    """As [joint, lower and upper], in our own angles."""
    foot_radius: float


def import_urdf(path: Path) -> Imported:
    """Raises `BadInput` unless it has six like legs, each with a hip that swings and two hinges."""
    try:
        name, root = read_urdf(path)
        notes: list[str] = []
        chains = _find_legs(root, notes)
        centre = np.mean([chain[0].pose.xy for chain in chains])
        legs = [_measure(chain, complex(centre), path.resolve().parent) for chain in chains]
        values = _describe(root, legs, notes)
        hexapod = _choose_stance({"version": 1, "name": _plain_name(name)} | values)
    except BadInput as error:
        raise BadInput(f"{path} does not fit: {str(error).rstrip('.')}.") from None
    notes.append("The chassis's size and the stance are guessed from the legs.")
    notes.append("To drive servos, copy the 'bus' section from the nearest shipped robot.")
    return Imported(hexapod, notes)


def _plain_name(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return plain if plain[:1].isalpha() else f"robot{plain}"


def _descendants(link: UrdfLink) -> Iterator[UrdfLink]:
    yield link
    for child in link.hinged():
        yield from _descendants(child)


def _find_legs(root: UrdfLink, notes: list[str]) -> list[list[UrdfLink]]:
    limbs = [list(_descendants(first)) for first in root.hinged()]
    legs = [limb for limb in limbs if [len(link.hinged()) for link in limb] == [1, 1, 0]]
    if len(legs) != len(LEGS):
        sizes = sorted(Counter(map(len, limbs)).items())
        found = " and ".join(f"{count} of {size}" for size, count in sizes) or "none"
        raise BadInput(f"it needs six limbs of 3 revolute joints in a row, and has {found}")
    others = [limb[0].joint_name for limb in limbs if not any(limb is leg for leg in legs)]
    if others:
        notes.append(f"Not a leg, and so taken as fixed: {' '.join(', '.join(others).split())}.")
    return legs


def _measure(links: list[UrdfLink], centre: complex, folder: Path) -> _Leg:
    coxa, femur, tibia = links
    tolerance = math.sin(AXIS_TOLERANCE)
    if np.linalg.norm(np.cross(coxa.axis, UP)) > tolerance:
        raise BadInput(f"{coxa.joint_name} does not turn about z, which must point up")
    if abs(femur.axis @ UP) > tolerance:
        raise BadInput(f"the axis of {femur.joint_name} is not level")
    if np.linalg.norm(np.cross(femur.axis, tibia.axis)) > tolerance:
        raise BadInput(f"{tibia.joint_name} is not parallel to {femur.joint_name}")

    hip = coxa.pose.xy
    outward = 1j * cmath.rect(1, math.atan2(femur.axis[1], femur.axis[0]))
    if ((hip - centre) / outward).real < 0:
        outward = -outward
    out = np.array([outward.real, outward.imag, 0.0])
    lifting_axis = np.cross(out, UP)

    def in_plane(points: Floats) -> Any:
        """Outward + i·up, from the hip."""
        return (points - coxa.pose.position) @ (out + 1j * UP)

    shoulder = in_plane(np.array(femur.pose.position))
    knee = in_plane(np.array(tibia.pose.position))
    foot_point, foot_radius = _find_foot(tibia, folder)
    thigh = knee - shoulder
    shin = in_plane(foot_point) - knee
    lengths = (max(shoulder.real, 0.001), abs(thigh), abs(shin))
    if min(lengths[1:]) < 0.005:
        raise BadInput(f"the leg of {coxa.joint_name} has a link of no length")
    aside = abs((foot_point - coxa.pose.position) @ lifting_axis)
    if aside > 2 * SIZE_TOLERANCE * sum(lengths):
        raise BadInput(
            f"the foot of {coxa.joint_name} is {1000 * aside:.0f} mm beside the plane of its leg"
        )

    zeros = (0.0, cmath.phase(thigh), wrapped(cmath.phase(shin / thigh) + math.pi / 2))
    signs = np.sign([coxa.axis @ UP, femur.axis @ lifting_axis, tibia.axis @ lifting_axis])
    limits = [
        sorted(zero + sign * end for end in _range(link))
        for link, zero, sign in zip(links, zeros, signs, strict=True)
    ]
    return _Leg(links, hip, femur.pose.position[2], outward, lengths, np.array(limits), foot_radius)


def _range(link: UrdfLink) -> tuple[float, float]:
    """Exporters write 0 to 0 for a joint whose limits were never set."""
    lower = link.limit("lower", 0.0)
    upper = link.limit("upper", 0.0)
    return (lower, upper) if lower < upper else (-math.inf, math.inf)


def _find_foot(tibia: UrdfLink, folder: Path) -> tuple[Floats, float]:
    """The centre and the radius of a ball at the tibia's far end: a sphere, a frame or a tip."""
    knee = np.array(tibia.pose.position)
    shapes = [shape for link in tibia.rigid() for shape in shape_points(link, folder)]
    shapes += [(np.array([link.pose.position]), 0.0) for link in tibia.rigid()]

    def distances(points: Floats) -> Floats:
        return np.linalg.norm(np.cross(points - knee, tibia.axis), axis=1)

    points, radius = max(shapes, key=lambda shape: distances(shape[0]).max() + shape[1])
    length = distances(points).max()
    if length < 0.01:
        raise BadInput(
            f"nothing shows where the leg ends beyond {tibia.joint_name}; add a fixed link at "
            "the foot, or keep the tibia's STL mesh where the URDF says"
        )
    tip = points[distances(points) > 0.98 * length].mean(axis=0)
    if radius:
        return tip, radius
    radius = round(0.06 * length, 3)
    along = np.cross(tibia.axis, np.cross(tip - knee, tibia.axis))
    return tip - radius * along / np.linalg.norm(along), radius


def _describe(root: UrdfLink, legs: list[_Leg], notes: list[str]) -> dict[str, Any]:
    """All of a robot's file but its name and its stance."""
    lengths = np.mean([leg.lengths for leg in legs], axis=0)
    spreads = np.ptp([(*leg.lengths, leg.height) for leg in legs], axis=0)
    for what, spread in zip((*LINKS, "hip height"), spreads, strict=True):
        if spread > SIZE_TOLERANCE * lengths.sum():
            raise BadInput(
                f"the legs must be alike, and differ by {1000 * spread:.0f} mm in {what}"
            )

    masses = np.mean([[link.mass for link in leg.links] for leg in legs], axis=0)
    chassis_mass = sum(link.mass for link in _descendants(root)) - len(LEGS) * masses.sum()
    if min(*masses, chassis_mass) < LEAST_MASS:
        notes.append("The URDF's masses are missing or placeholders; these are guesses.")
        masses = np.array(GUESSED_MASSES)
        chassis_mass = GUESSED_CHASSIS_MASS

    limits = np.array([*(leg.limits for leg in legs), WIDEST_LIMITS])
    lower = limits[..., 0].max(axis=0)
    upper = limits[..., 1].min(axis=0)
    leg: dict[str, Any] = {}
    for name, length, mass, *ends in zip(LINKS, lengths, masses, lower, upper, strict=True):
        if ends[0] >= ends[1]:
            raise BadInput(f"the limits of the six {name} joints leave no range in which to walk")
        leg[name] = {"length": _short(length), "mass": _short(mass), "limits": [*map(_short, ends)]}
    leg["foot_radius"] = _short(np.mean([each.foot_radius for each in legs]))

    mounts = _mounts(legs, notes)
    size = [2 * max(abs(mount[axis]) for mount in mounts.values()) for axis in "xy"]
    size.append(0.25 * lengths[1:].sum())
    return {
        "chassis": {"size": [*map(_short, size)], "mass": _short(chassis_mass)},
        "leg": leg,
        "mounts": mounts,
        "servo": _servo(legs, notes),
    }


def _mounts(legs: list[_Leg], notes: list[str]) -> dict[str, dict[str, float]]:
    """About the middle of the hips. The front is toward +x, or else toward +y."""
    hips = np.array([leg.hip for leg in legs])
    hips -= hips.mean()
    clearance = 0.1 * np.abs(hips).max()
    for forward in (1, 1j):
        places = hips / forward
        sides = [np.flatnonzero(side * places.imag > clearance) for side in (1, -1)]
        if all(len(side) == 3 for side in sides):
            break
    else:
        raise BadInput("it does not have three hips on either side of its x axis or its y axis")
    if forward != 1:
        notes.append("The URDF's +y is taken as the front.")
    order = [index for side in sides for index in side[np.argsort(-places.real[side])]]
    return {
        name: {
            "x": _short(places[index].real),
            "y": _short(places[index].imag),
            "yaw": _short(cmath.phase(legs[index].outward / forward)),
        }
        for name, index in zip(LEGS, order, strict=True)
    }


def _servo(legs: list[_Leg], notes: list[str]) -> dict[str, float]:
    servo = {}
    for name, attribute in (("torque", "effort"), ("speed", "velocity")):
        value = min(link.limit(attribute, 0.0) for leg in legs for link in leg.links)
        least, most = LIKELY_SERVO[name]
        if not least <= value <= most:
            notes.append(f"'servo.{name}' is a guess: no servo has the {attribute} {value:g}.")
            value = GUESSED_SERVO[name]
        servo[name] = _short(value)
    return servo


def _choose_stance(values: dict[str, Any]) -> Hexapod:
    """The first that can walk, from the shipped robots' proportions down to a shorter step."""
    coxa, femur, tibia = (values["leg"][link]["length"] for link in LINKS)
    span = femur + tibia
    problems = []
    for step, height, reach in product((1, 0.75, 0.5), (0.58, 0.48, 0.68), (0.4, 0.5, 0.3)):
        stance = {
            "height": round(height * span, 3),
            "reach": round(coxa + reach * span, 3),
            "stride": round(0.36 * step * span, 3),
            "lift": round(0.16 * step * span, 3),
        }
        robot = Robot.parse(values | {"stance": stance})
        try:
            return Hexapod(robot, "in no stance can it walk")
        except BadInput as problem:
            problems.append(str(problem).partition(";")[0])
    raise BadInput(Counter(problems).most_common(1)[0][0])


def _short(value: Any) -> float:
    return round(float(value), 4) + 0.0
