"""The robot and what is around it, drawn in 3D with no screen, GPU or browser."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.hexapod.robot import Robot
from firewalker.hexapod.urdf import joint_name, segments
from firewalker.kernels import allocating
from firewalker.transform import Transform
from firewalker.view.canvas import Canvas, blocked_colours, rgb
from firewalker.view.plots.figures import GOAL_COLOUR, PLANNED_COLOUR, ROBOT_COLOUR
from firewalker.view.robot_shapes import link_meshes
from firewalker.view.snapshot import Snapshot
from firewalker.world.mesh import shapes_mesh
from firewalker.world.shapes import Box
from firewalker.world.walls import walls

WIDTH_M = 1.7
WALL_HEIGHT_M = 0.12
"""Obstacles are drawn low, so that they never hide the robot."""
BACKGROUND = (250, 250, 248)
_AZIMUTH = math.radians(-62)
_ELEVATION = math.radians(33)
_EYE = np.r_[
    np.cos(_ELEVATION) * np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH)]), np.sin(_ELEVATION)
]
_RIGHT = np.array([-np.sin(_AZIMUTH), np.cos(_AZIMUTH), 0])
_DOWN = np.cross(_RIGHT, _EYE)
_SUN = np.array([-0.15, -0.48, 0.86])
_SHADES = 6
"""Few shades keep a GIF small."""


class CloseUp:
    """A parallel projection that follows the robot, on level ground."""

    def __init__(self, robot: Robot, size: tuple[int, int]) -> None:
        """`size` is (width, height) in pixels."""
        self._segments = segments(robot)
        self._height = robot.stance.height
        self._parts = list(link_meshes(self._segments))
        self._size = size
        self._axes = np.column_stack([_RIGHT, _DOWN]) * size[0] / WIDTH_M
        self._shift = np.zeros(2)

    def draw(self, snapshot: Snapshot, pose: Transform, ground: Canvas) -> NDArray[np.uint8]:
        """RGB pixels."""
        x, y, _ = pose.position
        self._shift = np.array(self._size) * (0.5, 0.56) - np.array([x, y, 0]) @ self._axes
        pixels = self._ground(ground)
        if snapshot.goal is not None:
            ring = snapshot.goal + 0.33 * np.exp(1j * np.linspace(0, math.tau, 48))
            cv2.fillConvexPoly(pixels, self._flat(ring), rgb(GOAL_COLOUR))
        width = max(self._size[0] // 200, 1)
        if snapshot.route:
            cv2.polylines(
                pixels, [self._flat(snapshot.route.points)], False, rgb(PLANNED_COLOUR), width
            )
        trail = self._flat(np.array([*snapshot.trail[-200:], pose.xy]))
        cv2.polylines(pixels, [trail], False, rgb(ROBOT_COLOUR), 3 * width)

        robot, colours = self._robot(pose._replace(position=(x, y, self._height)), snapshot)
        shadow = np.zeros(pixels.shape[:2], np.uint8)
        for corners in self._project(robot - robot[..., 2:] / _SUN[2] * _SUN):
            cv2.fillConvexPoly(shadow, corners, 1)
        cv2.copyTo(cv2.convertScaleAbs(pixels, alpha=0.75), shadow, pixels)
        blocks = self._walls(ground, pose.xy)
        solid = np.tile(rgb(blocked_colours(snapshot)[OCCUPIED][1]), (len(blocks), 1))
        self._fill(pixels, np.concatenate([blocks, robot]), np.concatenate([solid, colours]))
        return pixels

    def _project(self, points: NDArray[np.float64]) -> NDArray[np.int32]:
        return np.rint(points @ self._axes + self._shift).astype(np.int32)

    def _flat(self, points: NDArray) -> NDArray[np.int32]:
        return self._project(np.column_stack([points.real, points.imag, np.zeros(len(points))]))

    def _ground(self, ground: Canvas) -> NDArray[np.uint8]:
        cells = np.array([(0, 0), (0, 1), (1, 0)]) * ground.costmap.shape
        corners = self._flat(ground.costmap.centres(cells - 0.5) @ (1, 1j))
        matrix = cv2.getAffineTransform(
            *(np.float32(each) for each in (ground.place(cells), corners))
        )
        return cv2.warpAffine(ground.pixels, matrix, self._size, borderValue=BACKGROUND)

    def _robot(self, pose: Transform, snapshot: Snapshot) -> tuple[NDArray, NDArray]:
        """Triangles as [triangle, corner, (x, y, z)], and their colours."""
        poses = {"": pose}
        for link in self._segments:
            angle = snapshot.angles.get(joint_name(link.name), 0.0)
            poses[link.name] = poses[link.parent] @ link.pose(angle if math.isfinite(angle) else 0)
        triangles = [poses[link.name].apply(m.vertices)[m.faces] for link, _, m in self._parts]
        colours = np.repeat([part[1] for part in self._parts], list(map(len, triangles)), axis=0)
        return np.concatenate(triangles), colours

    def _walls(self, ground: Canvas, centre: complex) -> NDArray[np.float64]:
        grid = ground.costmap
        reach = math.ceil(1.3 * WIDTH_M / grid.resolution)
        cell = grid.cells_under(centre)
        (bottom, left) = np.maximum(cell - reach, 0)
        (top, right) = np.maximum(cell + reach + 1, 0)
        x, y = grid.centres((bottom - 0.5, left - 0.5))
        near = GridMap(grid.levels[bottom:top, left:right], grid.resolution, (x, y, grid.origin[2]))
        mesh = shapes_mesh(
            Box((*box.centre[:2], WALL_HEIGHT_M / 2), (*box.size[:2], WALL_HEIGHT_M), box.yaw)
            for box in (walls(near) if (near.occupancy == OCCUPIED).any() else ())
        )
        return mesh.vertices[mesh.faces]

    def _fill(self, pixels: NDArray[np.uint8], triangles: NDArray, colours: NDArray) -> None:
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        light = 0.55 + 0.5 * np.rint(_SHADES * np.maximum(normals @ _SUN, 0)) / _SHADES
        shaded = np.minimum(colours * light[:, None], 255).astype(np.uint8)
        corners = np.dstack([triangles @ self._axes + self._shift, triangles @ _EYE])
        facing = normals @ _EYE > 1e-3
        _nearest_colours(corners[facing], shaded[facing], pixels)


@allocating
def _nearest_colours(triangles: NDArray, colours: NDArray, pixels: NDArray) -> None:
    """Give each pixel the colour of the nearest triangle over it; corners are (x, y, nearness)."""
    height, width, _ = pixels.shape
    nearest = np.full((height, width), -np.inf)
    for index in range(len(triangles)):
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = triangles[index]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, height)):
            for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, width)):
                b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                z = az + b * (bz - az) + c * (cz - az)
                if min(b, c, 1 - b - c) >= -1e-9 and z > nearest[y, x]:
                    nearest[y, x] = z
                    for channel in range(3):
                        pixels[y, x, channel] = colours[index, channel]
