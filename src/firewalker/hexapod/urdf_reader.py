"""Reads a URDF's links and joints, each placed in the root's frame with every joint at 0."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from firewalker.errors import BadInput
from firewalker.hexapod.kinematics import Floats
from firewalker.transform import Transform

MAX_BYTES = 50_000_000
"""Of a URDF, and of each mesh."""
MAX_LINKS = 500
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_STL_HEADER = 84


@dataclass
class UrdfLink:
    """A link, with the joint to its parent."""

    element: Element
    pose: Transform
    joint: Element | None = None
    children: list["UrdfLink"] = field(default_factory=list)

    @property
    def joint_name(self) -> str:
        """For messages."""
        return "" if self.joint is None else self.joint.get("name", "")

    @property
    def turns(self) -> bool:
        """Whether its joint is a hinge."""
        return self.joint is not None and self.joint.get("type") in ("revolute", "continuous")

    @property
    def axis(self) -> Floats:
        """Its joint's unit axis."""
        x, y, z = _numbers(self.joint, "axis", "xyz", (1.0, 0.0, 0.0))
        return np.array(self.pose.rotate((x, y, z))) / (math.hypot(x, y, z) or 1.0)

    @property
    def mass(self) -> float:
        """Kilograms, with all that is fixed to it."""
        return sum(
            _numbers(link.element, "inertial/mass", "value", (0.0,))[0] for link in self.rigid()
        )

    def limit(self, name: str, default: float) -> float:
        """An attribute of its joint's `limit`."""
        return _numbers(self.joint, "limit", name, (default,))[0]

    def rigid(self) -> Iterator["UrdfLink"]:
        """This link, and those that are fixed to it."""
        yield self
        for child in self.children:
            if not child.turns:
                yield from child.rigid()

    def hinged(self) -> list["UrdfLink"]:
        """The links that turn on this one, or on one that is fixed to it."""
        return [child for link in self.rigid() for child in link.children if child.turns]


def read_urdf(path: Path) -> tuple[str, UrdfLink]:
    """The robot's name, and its root link. Errors do not name the file."""
    try:
        robot = fromstring(_read(path))
    except ParseError as error:
        raise BadInput(f"it is not valid XML ({error})") from None
    if any("xacro" in element.tag for element in robot.iter()):
        raise BadInput(f"it has xacro macros; expand them with 'xacro {path.name} > robot.urdf'")
    elements = {link.get("name"): link for link in robot.findall("link")}
    joints = robot.findall("joint")
    if max(len(elements), len(joints)) > MAX_LINKS:
        raise BadInput(f"it has over {MAX_LINKS} links")
    children = [_link_name(joint, "child") for joint in joints]
    roots = [name for name in elements if name not in children]
    if len(roots) != 1 or len(set(children)) < len(children) or set(children) - set(elements):
        raise BadInput("its links and joints do not form one tree")

    links = [UrdfLink(elements[roots[0]], Transform())]
    for parent in links:  # the list grows, so this reaches every link
        for joint, child in zip(joints, children, strict=True):
            if _link_name(joint, "parent") == parent.element.get("name"):
                link = UrdfLink(elements[child], parent.pose @ _origin(joint), joint)
                parent.children.append(link)
                links.append(link)
    return robot.get("name", ""), links[0]


def shape_points(link: UrdfLink, folder: Path) -> Iterator[tuple[Floats, float]]:
    """For each of a link's shapes, (n, 3) points that span it and, for a sphere, its radius.

    Meshes are looked for around `folder`. One that is not found, or is not STL, is passed over.
    """
    for shape in link.element.findall("collision") or link.element.findall("visual"):
        radius = _numbers(shape, "geometry/sphere", "radius", (0.0,))[0]
        length = _numbers(shape, "geometry/cylinder", "length", (0.0,))[0]
        size = _numbers(shape, "geometry/box", "size", (0.0, 0.0, length))
        mesh = shape.find("geometry/mesh")
        if mesh is None:
            points = np.array(list(product((-0.5, 0, 0.5), repeat=3))) * size
            points = points[np.count_nonzero(points, axis=1) <= 1]  # the centres of the faces
        else:
            scale = _numbers(shape, "geometry/mesh", "scale", (1.0, 1.0, 1.0))
            points = _stl_vertices(mesh.get("filename", ""), folder) * scale
        if len(points):
            yield (link.pose @ _origin(shape)).apply(points), radius


def _stl_vertices(name: str, folder: Path) -> Floats:
    """A `package://` name is tried below each folder above the URDF, with and without its start."""
    parts = Path(name.rpartition("://")[2]).parts
    places = (
        above.joinpath(*parts[start:]) for above in (folder, *folder.parents) for start in (0, 1)
    )
    path = next((place for place in places if place.is_file()), None)
    if path is None or path.suffix.lower() != ".stl":
        return np.empty((0, 3))
    data = _read(path)
    count = int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")
    if len(data) == _STL_HEADER + count * _STL_TRIANGLE.itemsize:
        corners = np.frombuffer(data, _STL_TRIANGLE, offset=_STL_HEADER)["corners"]
        return corners.reshape(-1, 3).astype(float)
    number = rb"\s+([-+]?[\d]*\.?\d+(?:[eE][-+]?\d+)?)"
    return np.array(re.findall(b"vertex" + 3 * number, data), float).reshape(-1, 3)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path.name} is over {MAX_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path.name} cannot be read: {error.strerror}") from None


def _link_name(joint: Element, role: str) -> str | None:
    element = joint.find(role)
    return None if element is None else element.get("link")


def _origin(element: Element) -> Transform:
    x, y, z = _numbers(element, "origin", "xyz", (0.0, 0.0, 0.0))
    return Transform.from_rpy((x, y, z), *_numbers(element, "origin", "rpy", (0.0, 0.0, 0.0)))


def _numbers(
    element: Element | None, child: str, attribute: str, default: tuple[float, ...]
) -> tuple[float, ...]:
    found = None if element is None else element.find(child)
    text = None if found is None else found.get(attribute)
    if text is None:
        return default
    try:
        numbers = tuple(map(float, text.split()))
    except ValueError:
        numbers = ()
    if len(numbers) != len(default) or not all(map(math.isfinite, numbers)):
        raise BadInput(
            f"the {attribute} of a <{child}> is {text!r:.60}, not {len(default)} numbers"
        )
    return numbers
