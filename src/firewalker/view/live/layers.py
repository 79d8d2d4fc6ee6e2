"""The things in the page's 3D scene. To add one, subclass `Layer` and list it in `LAYERS`."""

import math
import time
from typing import Any, ClassVar

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image
from viser import SceneApi

from firewalker.fire.search.gis_formats import STATE_COLOURS
from firewalker.grid.geometry import OCCUPIED, Grid
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import joint_name, segments
from firewalker.navigation.route import as_pairs
from firewalker.transform import Transform
from firewalker.view.canvas import (
    LINE_COLOUR,
    PAINTED_FROM,
    current_q,
    paint,
    rgb,
)
from firewalker.view.plots.figures import GOAL_COLOUR, PLANNED_COLOUR, ROBOT_COLOUR
from firewalker.view.q_tables import arrows, best_moves, q_stride
from firewalker.view.robot_shapes import link_meshes
from firewalker.view.snapshot import Snapshot
from firewalker.world import fire_cells as fire
from firewalker.world.ground import Ground
from firewalker.world.mesh import ground_mesh, shapes_mesh
from firewalker.world.shapes import COLOURS, Box, Cylinder, Shape, Sphere

ROOT = "/map"
MAX_CPU_SHARE = 0.03
"""The share of a core that redrawing one layer may take."""
TEXTURE_PIXELS = 1024
"""The most along a side of the ground's picture."""
GROUND_VERTICES = 200
"""Along a side of uneven ground."""
MAX_SHAPES = 20_000
"""Beyond this many, obstacles show only on the grid."""
MAX_FIRE_CELLS = 3000
"""Those nearest to the robot are drawn."""
DRAWN_COLOUR = "#f08c00"
SCAN_COLOUR = "#e6007e"
WATER_COLOUR = "#00a6ff"


def add_lights(scene: SceneApi) -> None:
    """Light the scene with nothing that a browser would have to fetch."""
    scene.configure_environment_map(None)
    scene.configure_default_lights(False)
    scene.add_light_ambient("/sky", intensity=1.7)
    scene.add_light_directional("/sun", intensity=2.0, position=(-3.0, -4.0, 8.0))


class Layer:
    """Redrawn when a field of the `Snapshot` that it `needs` has been replaced."""

    label: ClassVar[str]
    needs: ClassVar[tuple[str, ...]]
    optional: ClassVar[bool] = True
    """Whether the page has a box to hide it."""
    period: ClassVar[float] = 0.0
    """The fewest seconds between two drawings."""

    def __init__(self, scene: SceneApi, hexapod: Hexapod) -> None:
        self.scene = scene
        self.hexapod = hexapod
        self.path = f"{ROOT}/{type(self).__name__}"
        self.frame = scene.add_frame(self.path, show_axes=False)
        self._drawn: list[Any] = []
        self._handles: dict[str, Any] = {}
        self._due = 0.0

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """`hidden` holds the labels of the boxes that are not ticked."""
        raise NotImplementedError

    def update(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw again if the inputs have changed, unless the layer has used up its CPU share."""
        self.frame.visible = self.label not in hidden
        inputs = [hidden, *(getattr(snapshot, name) for name in self.needs)]
        same = self._drawn and all(a is b for a, b in zip(inputs, self._drawn, strict=True))
        if same or time.monotonic() < self._due or not self.frame.visible:
            return
        began = time.thread_time()
        self.draw(snapshot, hidden)
        rest = max((time.thread_time() - began) / MAX_CPU_SHARE, self.period) if self._drawn else 0
        self._drawn = inputs
        self._due = time.monotonic() + rest

    def set_node(self, name: str, handle: Any) -> None:
        """Hold a scene node, or with None remove it."""
        last = self._handles.get(name)
        self._handles[name] = handle
        if last is not None and handle is None:
            last.remove()

    def strokes(self, ends: NDArray, colour: Any, pixels: float, parent: str = "") -> None:
        """This layer's one set of lines, as [line, end, (x, y, z)]."""
        if not len(ends):
            return self.set_node("lines", None)
        style: Any = {"thickness": pixels, "thickness_units": "screen"}
        path = f"{parent or self.path}/lines"
        self.set_node("lines", self.scene.add_line_segments(path, ends, colour, **style))

    def line(self, points: NDArray, colour: str, pixels: float, parent: str = "") -> None:
        """`strokes` from each point to the next."""
        self.strokes(np.stack([points[:-1], points[1:]], axis=1), rgb(colour), pixels, parent)

    def ring(self, height: float, colour: str, parent: str = "") -> None:
        """The robot's footprint, in lines that stay as thick at any distance."""
        points = as_pairs(self.hexapod.radius * np.exp(1j * np.linspace(0, math.tau, 33)))
        self.line(np.insert(points, 2, height, axis=1), colour, 4, parent)

    def solids(self, name: str, shapes: list[Shape], colour: Any, **style: Any) -> None:
        """Shapes of one colour, as one mesh."""
        if not 0 < len(shapes) <= MAX_SHAPES:
            return self.set_node(name, None)
        mesh = shapes_mesh(shapes)
        path = f"{self.path}/{name}"
        style["color"] = rgb(colour)
        self.set_node(name, self.scene.add_mesh_simple(path, mesh.vertices, mesh.faces, **style))


class TerrainLayer(Layer):
    """The ground, under the painters' picture."""

    label = "Ground"
    needs = ("world", *PAINTED_FROM)
    optional = False
    period = 0.2

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Paint the costmap, and lay the picture on the ground."""
        if snapshot.costmap is None:
            return
        pixels = paint(
            snapshot.costmap, snapshot, TEXTURE_PIXELS, hidden | {ArrowLayer.label}
        ).pixels
        model: Any = _draped(pixels, snapshot.costmap, snapshot).export(file_type="glb")
        handle = self._handles.get("ground")
        if handle:
            handle.glb_data = model  # the old one stays up until the new has loaded
        else:
            self.set_node("ground", self.scene.add_glb(f"{self.path}/g", model, cast_shadow=False))


class ArrowLayer(Layer):
    """Each cell's best move, as lines, which stay sharp where painted ones would blur."""

    label = "Arrows"
    needs = ("world", "q")
    period = 0.2

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw the arrows just above the ground."""
        ends = np.empty((0, 2, 3))
        grid = snapshot.costmap
        q = current_q(snapshot)
        if grid and q is not None:
            strokes = arrows(best_moves(q, q_stride(grid.shape))).reshape(-1, 2, 2)
            ends = snapshot.on_ground(grid.centres(strokes - 0.5) @ (1, 1j), 0.015)
        self.strokes(ends, LINE_COLOUR, 1.5)


class ObstaclesLayer(Layer):
    """The trunks, logs, rocks and walls."""

    label = "Obstacles"
    needs = ("world",)

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw one mesh for each kind of obstacle."""
        shapes = snapshot.world.obstacles if snapshot.world else ()
        for kind, colour in COLOURS.items():
            opacity = 0.55 if kind == "wall" else None  # walls are taller than the robot
            self.solids(kind, [s for s in shapes if s.kind == kind], colour, opacity=opacity)


class KeepOutLayer(Layer):
    """The keep-out mask's cells, as low boxes."""

    label = "Keep-out"
    needs = ("world", "keepout")

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw a box on each occupied cell."""
        boxes: list[Shape] = []
        mask = snapshot.keepout
        if mask is not None:
            cells = np.argwhere(mask.occupancy == OCCUPIED)[: MAX_SHAPES + 1]
            centres = snapshot.on_ground(mask.centres(cells) @ (1, 1j), 0.1).tolist()
            size = mask.resolution, mask.resolution, 0.3
            boxes = [Box(centre, size, mask.origin[2]) for centre in centres]
        self.solids("cells", boxes, DRAWN_COLOUR)


class PlanLayer(Layer):
    """The route that the robot follows."""

    label = "Plan"
    needs = ("world", "route")

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw the route with a point every 0.2 m, so that it follows the ground."""
        points: Any = []
        route = snapshot.route
        if route:
            along = np.linspace(0, route.length, min(int(route.length / 0.2), 1000))
            points = np.interp(np.union1d(along, route.marks), route.marks, route.points)
        self.line(snapshot.on_ground(points, 0.045), PLANNED_COLOUR, 3)


class TrailLayer(Layer):
    """Where the robot has walked."""

    label = "Trail"
    needs = ("world", "trail")
    period = 0.15

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw the trail below the route."""
        self.line(snapshot.on_ground(snapshot.trail, 0.025), ROBOT_COLOUR, 5)


class GoalLayer(Layer):
    """A flag, in a ring of the robot's size."""

    label = "Goal"
    needs = ("world", "status")
    optional = False

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Move the flag to the goal, or hide it."""
        if not self._handles:
            pole = Cylinder((0, 0, 0), (0, 0, 0.75), 0.008)
            cloth = Box((0.11, 0, 0.68), (0.22, 0.01, 0.14))
            self.solids("flag", [pole, cloth], GOAL_COLOUR)
            self.ring(0.025, GOAL_COLOUR)
        for handle in self._handles.values():
            handle.visible = snapshot.goal is not None
        self.frame.position = snapshot.on_ground(snapshot.goal or 0j)


class FireLayer(Layer):
    """The flames. The rest of the fire is painted on the ground."""

    label = "Fire"
    needs = ("world", "fire")
    period = 0.3

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw a box on each burning cell."""
        picture = snapshot.fire
        if picture is None:
            return
        burning = fire.FireCellState.BURNING
        robot = snapshot.pose.xy if snapshot.pose else 0j
        cells = fire.places(picture, burning, robot, MAX_FIRE_CELLS) @ (1, 1j)
        size = picture.resolution, picture.resolution, fire.FLAME_HEIGHT
        centres = snapshot.on_ground(cells, fire.FLAME_HEIGHT / 2).tolist()
        flames: list[Shape] = [Box(each, size, picture.origin[2]) for each in centres]
        self.solids("flames", flames, fire.COLOURS[burning])


class MissionLayer(Layer):
    """The base, and a ball over each finding."""

    label = "Mission"
    needs = ("world", "overview")
    optional = False

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw one mesh for each state of a finding."""
        overview = snapshot.overview
        if overview is None:
            return
        base = snapshot.on_ground(overview.base, 0.005).tolist()
        self.solids("base", [Box(base, (0.9, 0.9, 0.02))], GOAL_COLOUR)
        for state, colour in STATE_COLOURS.items():
            points = np.array([each.point for each in overview.findings if each.state is state])
            centres = snapshot.on_ground(points, 0.9).tolist()
            self.solids(state, [Sphere(centre, 0.18) for centre in centres], colour)


class JetLayer(Layer):
    """The water, while the pump runs."""

    label = "Jet"
    needs = ("jet",)
    optional = False

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw an arc from the robot to where it lands."""
        points = np.empty((0, 3))
        if snapshot.jet is not None and snapshot.pose:
            points = np.linspace(snapshot.pose.position, snapshot.on_ground(snapshot.jet), 12)
            points[:, 2] += 0.3 * np.sin(np.linspace(0, math.pi, 12))
        self.line(points, WATER_COLOUR, 5)


class ScanLayer(Layer):
    """The lidar's latest returns."""

    label = "Scan"
    needs = ("scan",)
    period = 0.1

    def draw(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        """Draw the returns as points."""
        if snapshot.scan is None or not len(snapshot.scan):
            return self.set_node("hits", None)
        style: Any = {"point_size": 0.015, "point_shape": "circle", "precision": "float32"}
        path = f"{self.path}/hits"
        self.set_node(
            "hits", self.scene.add_point_cloud(path, snapshot.scan, rgb(SCAN_COLOUR), **style)
        )


class RobotLayer(Layer):
    """Each link is a frame inside its parent's, so a joint's move is one small message."""

    label = "Robot"
    needs = ("pose", "angles")
    optional = False

    def __init__(self, scene: SceneApi, hexapod: Hexapod) -> None:
        super().__init__(scene, hexapod)
        self._segments = segments(hexapod.robot)
        paths = {"": self.path}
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
        """Place the body and turn each joint."""
        if snapshot.pose is None:
            return
        base = self._links[self._segments[0].name]
        base.visible = True
        _place(base, snapshot.pose)
        for segment in self._segments:
            angle = snapshot.angles.get(joint_name(segment.name), math.nan)
            if math.isfinite(angle):
                x, y, z, w = segment.pose(angle).rotation
                self._links[segment.name].wxyz = w, x, y, z


LAYERS: list[type[Layer]] = [
    TerrainLayer,
    ArrowLayer,
    ObstaclesLayer,
    KeepOutLayer,
    FireLayer,
    MissionLayer,
    JetLayer,
    PlanLayer,
    TrailLayer,
    GoalLayer,
    ScanLayer,
    RobotLayer,
]


def _place(handle: Any, pose: Transform) -> None:
    x, y, z, w = pose.rotation
    handle.position = pose.position
    handle.wxyz = (w, x, y, z)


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
