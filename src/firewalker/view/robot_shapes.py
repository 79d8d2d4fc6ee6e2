"""The robot's links as triangles."""

from collections.abc import Iterable, Iterator

from firewalker.hexapod.urdf import COLOURS, Part, Segment
from firewalker.transform import Transform
from firewalker.view.canvas import Colour, rgb
from firewalker.world.mesh import Mesh, shapes_mesh
from firewalker.world.shapes import Box, Cylinder, Shape, Sphere


def link_meshes(segments: Iterable[Segment]) -> Iterator[tuple[Segment, Colour, Mesh]]:
    """Each part's link, colour and mesh, in the link's frame."""
    for segment in segments:
        for part in segment.parts:
            mesh = shapes_mesh([_shape(part)])
            pose = Transform.from_rpy(part.xyz, *part.rpy)
            normals = Transform(rotation=pose.rotation).apply(mesh.normals)
            placed = Mesh(pose.apply(mesh.vertices), normals, mesh.faces)
            yield segment, rgb(COLOURS[part.colour][:3]), placed


def _shape(part: Part) -> Shape:
    if part.shape == "box":
        x, y, z = part.size
        return Box((0, 0, 0), (x, y, z))
    if part.shape == "cylinder":
        radius, length = part.size
        return Cylinder((0, 0, -length / 2), (0, 0, length / 2), radius)
    return Sphere((0, 0, 0), part.size[0])
