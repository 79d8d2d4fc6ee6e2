"""The things in the page's 3D scene. To add one, subclass `Layer` and list it in `LAYERS`."""

import math
import time
from typing import Any, ClassVar

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image
from viser import SceneApi

from firewalker.grid.geometry import OCCUPIED, Grid
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import joint_name, segments
from firewalker.navigation.route import as_pairs
from firewalker.transform import Transform
from firewalker.view.canvas import INK, PAINTED_FROM, arrows, choices, current_q, paint, rgb
from firewalker.view.plots.figures import GOAL_COLOUR, PLANNED_COLOUR, ROBOT_COLOUR
from firewalker.view.robot_shapes import link_meshes
from firewalker.view.snapshot import Snapshot, q_stride
from firewalker.world import fire_cells as fire
from firewalker.world.ground import Ground
from firewalker.world.mesh import ground_mesh, shapes_mesh
from firewalker.world.shapes import COLOURS, Box, Cylinder, Shape

ROOT = "/map"
DUTY = 0.03
"""The share of a core that redrawing one layer may take."""
TEXTURE_PIXELS, GROUND_VERTICES = 1024, 200
"""The most along a side."""
MAX_SHAPES = 20_000
"""Beyond this many, obstacles show only on the grid."""
DRAWN_COLOUR, SCAN_COLOUR = "#f08c00", "#e6007e"


class Layer:
    """Redrawn when a field of the `Snapshot` that it `needs` has been replaced."""

    label: ClassVar[str]
    needs: ClassVar[tuple[str, ...]]
    optional: ClassVar[bool] = True
    """Whether the page has a box to hide it."""
    period: ClassVar[float] = 0.0
    """The fewest seconds between two drawings."""

    def __init__(self, scene: SceneApi, hexapod: Hexapod) -> None:
        self.scene, self.hexapod = scene, hexapod
        self.path = f"{ROOT}/{type(self).__name__}"
        self.frame = scene.add_frame(self.path, show_axes=False)
        self._drawn: list[Any] = []
        self._handles: dict[str, Any] = {}
        self._due = 0.0

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """`hidden` holds the labels of the boxes that are not ticked."""
        raise NotImplementedError

    def update(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        self.frame.visible = self.label not in hidden
        inputs = [hidden, *(getattr(snapshot, name) for name in self.needs)]
        same = self._drawn and all(a is b for a, b in zip(inputs, self._drawn, strict=True))
        if same or time.monotonic() < self._due or not self.frame.visible:
            return
        began = time.thread_time()
        self.draw(snapshot, hidden)
        rest = max((time.thread_time() - began) / DUTY, self.period) if self._drawn else 0
        self._drawn, self._due = inputs, time.monotonic() + rest

    def keep(self, name: str, handle: Any) -> None:
        """Hold a scene node, or with None remove it."""
        last, self._handles[name] = self._handles.get(name), handle
        if last is not None and handle is None:
            last.remove()

    def strokes(self, ends: NDArray, colour: Any, pixels: float, parent: str = "") -> None:
        """This layer's one set of lines, as [line, end, (x, y, z)]."""
        if not len(ends):
            return self.keep("lines", None)
        style: Any = {"thickness": pixels, "thickness_units": "screen"}
        path = f"{parent or self.path}/lines"
        self.keep("lines", self.scene.add_line_segments(path, ends, colour, **style))

    def line(self, points: NDArray, colour: str, pixels: float, parent: str = "") -> None:
        """`strokes` from each point to the next."""
        self.strokes(np.stack([points[:-1], points[1:]], axis=1), rgb(colour), pixels, parent)

    def ring(self, height: float, colour: str, parent: str = "") -> None:
        """The robot's footprint, in lines that stay as thick from afar."""
        points = as_pairs(self.hexapod.radius * np.exp(1j * np.linspace(0, math.tau, 33)))
        self.line(np.insert(points, 2, height, axis=1), colour, 4, parent)

    def solids(self, name: str, shapes: list[Shape], colour: Any, **style: Any) -> None:
        """Shapes of one colour, as one mesh."""
        if not 0 < len(shapes) <= MAX_SHAPES:
            return self.keep(name, None)
        mesh, path = shapes_mesh(shapes), f"{self.path}/{name}"
        style["color"] = rgb(colour)
        self.keep(name, self.scene.add_mesh_simple(path, mesh.vertices, mesh.faces, **style))


class TerrainLayer(Layer):
    """The ground, under the painters' picture."""

    label, needs, optional, period = "Ground", ("world", *PAINTED_FROM), False, 0.2

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        if snapshot.costmap is None:
            return
        pixels = paint(
            snapshot.costmap, snapshot, TEXTURE_PIXELS, hidden | {ArrowLayer.label}
        ).pixels
        model: Any = _draped(pixels, snapshot.costmap, snapshot).export(file_type="glb")
        if handle := self._handles.get("ground"):
            handle.glb_data = model  # the old one stays up until the new has loaded
        else:
            self.keep("ground", self.scene.add_glb(f"{self.path}/g", model, cast_shadow=False))


class ArrowLayer(Layer):
    """Each cell's best move, as lines, which stay sharp where painted ones would blur."""

    label, needs, period = "Arrows", ("world", "q"), 0.2

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        ends = np.empty((0, 2, 3))
        if (grid := snapshot.costmap) and (q := current_q(snapshot)) is not None:
            strokes = arrows(choices(q, q_stride(grid.shape))).reshape(-1, 2, 2)
            ends = snapshot.on_ground(grid.centres(strokes - 0.5) @ (1, 1j), 0.015)
        self.strokes(ends, INK, 1.5)


class ObstaclesLayer(Layer):
    label, needs = "Obstacles", ("world",)

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        shapes = snapshot.world.obstacles if snapshot.world else ()
        for kind, colour in COLOURS.items():
            opacity = 0.55 if kind == "wall" else None  # walls are taller than the robot
            self.solids(kind, [s for s in shapes if s.kind == kind], colour, opacity=opacity)


class KeepOutLayer(Layer):
    label, needs = "Keep-out", ("world", "keepout")

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        boxes: list[Shape] = []
        if (mask := snapshot.keepout) is not None:
            cells = np.argwhere(mask.occupancy == OCCUPIED)[: MAX_SHAPES + 1]
            centres = snapshot.on_ground(mask.centres(cells) @ (1, 1j), 0.1).tolist()
            size = mask.resolution, mask.resolution, 0.3
            boxes = [Box(centre, size, mask.origin[2]) for centre in centres]
        self.solids("cells", boxes, DRAWN_COLOUR)


class PlanLayer(Layer):
    label, needs = "Plan", ("world", "route")

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        points: Any = []
        if route := snapshot.route:
            along = np.linspace(0, route.length, min(int(route.length / 0.2), 1000))
            points = np.interp(np.union1d(along, route.marks), route.marks, route.points)
        self.line(snapshot.on_ground(points, 0.03), PLANNED_COLOUR, 3)


class TrailLayer(Layer):
    label, needs, period = "Trail", ("world", "trail"), 0.15

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        self.line(snapshot.on_ground(snapshot.trail, 0.04), ROBOT_COLOUR, 5)


class GoalLayer(Layer):
    label, needs, optional = "Goal", ("world", "status"), False

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        if not self._handles:
            pole, cloth = (
                Cylinder((0, 0, 0), (0, 0, 0.75), 0.008),
                Box((0.11, 0, 0.68), (0.22, 0.01, 0.14)),
            )
            self.solids("flag", [pole, cloth], GOAL_COLOUR)
            self.ring(0.025, GOAL_COLOUR)
        for handle in self._handles.values():
            handle.visible = snapshot.goal is not None
        self.frame.position = snapshot.on_ground(snapshot.goal or 0j)


class FireLayer(Layer):
    label, needs, period = "Fire", ("world", "fire"), 0.3

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        if (picture := snapshot.fire) is None:
            return
        for look, colour in fire.COLOURS.items():
            height = fire.FLAME_HEIGHT if look is fire.FireCellState.BURNING else 0.03
            cells = fire.places(picture, look, snapshot.pose.xy if snapshot.pose else 0j, 3000) @ (
                1,
                1j,
            )
            size = picture.resolution, picture.resolution, height
            centres = snapshot.on_ground(cells, height / 2).tolist()
            self.solids(look.name, [Box(each, size, picture.origin[2]) for each in centres], colour)


class ScanLayer(Layer):
    label, needs, period = "Scan", ("scan",), 0.1

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        if snapshot.scan is None or not len(snapshot.scan):
            return self.keep("hits", None)
        style: Any = {"point_size": 0.015, "point_shape": "circle", "precision": "float32"}
        path = f"{self.path}/hits"
        self.keep(
            "hits", self.scene.add_point_cloud(path, snapshot.scan, rgb(SCAN_COLOUR), **style)
        )


class RobotLayer(Layer):
    """Each link is a frame inside its parent's, so a joint's move is one small message."""

    label, needs, optional = "Robot", ("pose", "angles"), False

    def __init__(self, scene: SceneApi, hexapod: Hexapod) -> None:
        super().__init__(scene, hexapod)
        self._segments, paths = segments(hexapod.robot), {"": self.path}
        self._links = {}
        for segment in self._segments:
            path = paths[segment.name] = f"{paths[segment.parent]}/link{len(paths)}"
            self._links[segment.name] = scene.add_frame(path, False, visible=bool(segment.parent))
            _place(self._links[segment.name], segment.pose())
        for number, (segment, colour, mesh) in enumerate(link_meshes(self._segments)):
            path = f"{paths[segment.name]}/part{number}"
            scene.add_mesh_simple(path, mesh.vertices, mesh.faces, color=colour)
        self.ring(0.03 - hexapod.robot.stance.height, ROBOT_COLOUR, paths[self._segments[0].name])

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        if snapshot.pose is None:
            return
        base = self._links[self._segments[0].name]
        base.visible = True
        _place(base, snapshot.pose)
        for segment in self._segments:
            if math.isfinite(angle := snapshot.angles.get(joint_name(segment.name), math.nan)):
                x, y, z, w = segment.pose(angle).rotation
                self._links[segment.name].wxyz = w, x, y, z


LAYERS: list[type[Layer]] = [
    TerrainLayer,
    ArrowLayer,
    ObstaclesLayer,
    KeepOutLayer,
    FireLayer,
    PlanLayer,
    TrailLayer,
    GoalLayer,
    ScanLayer,
    RobotLayer,
]


def _place(handle: Any, pose: Transform) -> None:
    x, y, z, w = pose.rotation
    handle.position, handle.wxyz = pose.position, (w, x, y, z)


def _draped(pixels: NDArray[np.uint8], grid: Grid, snapshot: Snapshot) -> trimesh.Trimesh:
    """A picture of a grid, laid on the ground."""
    count = GROUND_VERTICES if snapshot.world and snapshot.world.ground else 2
    shares = np.moveaxis(np.mgrid[0 : 1 : count * 1j, 0 : 1 : count * 1j], 0, -1).reshape(-1, 2)
    vertices = snapshot.on_ground(grid.centres(shares * grid.shape - 0.5) @ (1, 1j))
    sheet = vertices.reshape(count, count, 3)
    normals = np.cross(np.gradient(sheet, axis=1), np.gradient(sheet, axis=0)).reshape(-1, 3)
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(pixels), metallicFactor=0.0, roughnessFactor=1.0
    )
    return trimesh.Trimesh(
        vertices,
        ground_mesh(Ground(np.zeros((count, count), np.float32), 1.0, (0, 0, 0))).faces,
        vertex_normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        visual=trimesh.visual.TextureVisuals(shares[:, ::-1], material),
        process=False,
    )
