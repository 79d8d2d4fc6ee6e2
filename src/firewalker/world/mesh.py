"""Triangles for obstacles and the ground, for Gazebo and the live page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firewalker.world.ground import Ground
from firewalker.world.shapes import Box, Cylinder, Shape, Sphere

SIDES = 12
"""Round shapes are drawn with this many sides, which lie within 3.5% of the radius."""
ROWS_PER_WRITE = 50_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that run counter-clockwise seen from outside, with a unit normal at each vertex."""

    vertices: NDArray[np.float64]
    normals: NDArray[np.float64]
    faces: NDArray[np.intp]
    """(n, 3) indices of vertices"""

    def write_obj(self, path: str | Path) -> None:
        """Save as Wavefront OBJ, with the normals that Gazebo cannot do without."""
        with Path(path).open("w") as file:
            for line, table in (
                ("v %.4f %.4f %.4f\n", self.vertices),
                ("vn %.3f %.3f %.3f\n", self.normals),
                ("f %d//%d %d//%d %d//%d\n", np.repeat(self.faces + 1, 2, axis=1)),
            ):
                for first in range(0, len(table), ROWS_PER_WRITE):
                    rows = table[first : first + ROWS_PER_WRITE]
                    file.write(line * len(rows) % tuple(rows.ravel().tolist()))


def ground_mesh(ground: Ground) -> Mesh:
    """The surface that `ground.height` describes."""
    positions = ground.centres(np.moveaxis(np.indices(ground.shape), 0, -1))
    vertices = np.dstack([positions, ground.heights])
    normals = _unit(np.cross(np.gradient(vertices, axis=1), np.gradient(vertices, axis=0)))
    return Mesh(vertices.reshape(-1, 3), normals.reshape(-1, 3), _grid_faces(*ground.shape))


def shapes_mesh(shapes: Iterable[Shape]) -> Mesh:
    """All the shapes as one mesh."""
    shapes = list(shapes)
    boxes = [shape for shape in shapes if isinstance(shape, Box)]
    cylinders = [shape for shape in shapes if isinstance(shape, Cylinder)]
    spheres = [shape for shape in shapes if isinstance(shape, Sphere)]
    return _merged([_boxes(boxes), _cylinders(cylinders), _spheres(spheres)])


def _boxes(boxes: Sequence[Box]) -> Mesh:
    corners = np.array([(-1, -1, 1), (1, -1, 1), (-1, 1, 1), (1, 1, 1)]) / 2
    turns = [np.roll(np.diag([1, up, up]), shift, axis=1) for up in (1, -1) for shift in range(3)]
    cube = _merged([Mesh(corners @ turn, turn[[2] * 4], _grid_faces(2, 2)) for turn in turns])
    table = np.reshape([(*box.centre, *box.size, box.yaw) for box in boxes], (-1, 7))
    cos = np.cos(table[:, 6])
    sin = np.sin(table[:, 6])
    zero = np.zeros(len(boxes))
    axes = np.column_stack([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1])
    return _copies(cube, table[:, :3], axes.reshape(-1, 3, 3), table[:, 3:6])


def _cylinders(cylinders: Sequence[Cylinder]) -> Mesh:
    side = _surface_of_revolution([(1, 0), (1, 1)], [(1, 0), (1, 0)])
    foot = _surface_of_revolution([(0, 0), (1, 0)], [(0, -1)] * 2)
    head = _surface_of_revolution([(1, 1), (0, 1)], [(0, 1)] * 2)
    table = np.reshape([(*each.start, *each.end, each.radius) for each in cylinders], (-1, 7))
    start = table[:, :3]
    span = table[:, 3:6] - table[:, :3]
    radius = table[:, 6]
    along = _unit(span)
    across = _unit(np.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)]))
    axes = np.stack([across, np.cross(along, across), along], axis=1)
    scales = np.column_stack([radius, radius, np.linalg.norm(span, axis=1)])
    return _copies(_merged([side, foot, head]), start, axes, scales)


def _spheres(spheres: Sequence[Sphere]) -> Mesh:
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, SIDES // 2 + 1)
    profile = np.column_stack([np.cos(latitudes), np.sin(latitudes)]).round(12).tolist()
    table = np.reshape([(*sphere.centre, sphere.radius) for sphere in spheres], (-1, 4))
    axes = np.broadcast_to(np.eye(3), (len(spheres), 3, 3))
    return _copies(
        _surface_of_revolution(profile, profile), table[:, :3], axes, table[:, [3, 3, 3]]
    )


def _surface_of_revolution(
    profile: Sequence[Sequence[float]], normals: Sequence[Sequence[float]]
) -> Mesh:
    """A profile of (radius, z) points and its normals, swept around the z axis."""
    angles = np.arange(SIDES + 1) % SIDES * 2 * np.pi / SIDES
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.ones(SIDES + 1)])

    def swept(points: Sequence[Sequence[float]]) -> NDArray[np.float64]:
        return (np.array(points)[:, None, [0, 0, 1]] * ring).reshape(-1, 3)

    vertices = swept(profile)
    faces = _grid_faces(len(profile), SIDES + 1)
    on_axis = np.hypot(vertices[:, 0], vertices[:, 1]) == 0
    return Mesh(vertices, swept(normals), faces[on_axis[faces].sum(axis=1) < 2])


def _grid_faces(rows: int, cols: int) -> NDArray[np.intp]:
    """The faces between rows of vertices, each square cut as `Ground` cuts it."""
    corners = np.arange(rows * cols).reshape(rows, cols)[:-1, :-1].reshape(-1, 1)
    return (corners + np.array([0, 1, cols + 1, 0, cols + 1, cols])).reshape(-1, 3)


def _copies(unit: Mesh, origins: NDArray, axes: NDArray, scales: NDArray) -> Mesh:
    """`unit` once for each origin, stretched by `scales` along the rows of `axes`."""
    vertices = (unit.vertices * scales[:, None]) @ axes + origins[:, None]
    faces = unit.faces + len(unit.vertices) * np.arange(len(origins))[:, None, None]
    return Mesh(vertices.reshape(-1, 3), (unit.normals @ axes).reshape(-1, 3), faces.reshape(-1, 3))


def _merged(meshes: Sequence[Mesh]) -> Mesh:
    firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]),
    )


def _unit(vectors: NDArray) -> NDArray[np.float64]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
