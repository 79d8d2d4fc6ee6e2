"""Where a tap on the 3D scene lands."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.view.live.layers import MAX_SHAPES
from firewalker.view.snapshot import Snapshot
from firewalker.world.mesh import shapes_mesh

INTO_OBSTACLE = 0.02
"""Metres past its surface, so that the point lies in the obstacle's cell and not beside it."""


def point_under(snapshot: Snapshot, origin: ArrayLike, direction: ArrayLike) -> complex | None:
    """The point of the map where a ray first meets the ground or an obstacle; None for the sky."""
    start = np.asarray(origin, float)
    length = np.linalg.norm(np.asarray(direction, float))
    if not length:
        return None
    heading = np.asarray(direction) / length
    to_obstacle = _distance_to_obstacle(snapshot, start, heading) + INTO_OBSTACLE
    distance = min(_distance_to_ground(snapshot, start, heading), to_obstacle)
    return complex(*(start + distance * heading)[:2]) if math.isfinite(distance) else None


def _distance_to_ground(snapshot: Snapshot, start: NDArray, heading: NDArray) -> float:
    along = np.r_[0, np.geomspace(0.01, 1e5, 2000)]
    for _ in range(2):
        points = start + along[:, None] * heading
        ground = snapshot.on_ground(points[:, 0] + 1j * points[:, 1])
        first = int((points[:, 2] < ground[:, 2]).argmax())
        if first == 0:
            return math.inf
        along = np.linspace(along[first - 1], along[first], 1000)
    return float(along[-1])


def _distance_to_obstacle(snapshot: Snapshot, start: NDArray, heading: NDArray) -> float:
    """By Möller and Trumbore's test, on every triangle that is drawn."""
    shapes = snapshot.world.obstacles if snapshot.world else ()
    if not 0 < len(shapes) <= MAX_SHAPES:
        return math.inf
    mesh = shapes_mesh(shapes)
    a, b, c = np.moveaxis(mesh.vertices[mesh.faces], 1, 0)
    normals = np.cross(b - a, c - a)
    swept = np.cross(start - a, heading)
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = -1 / (normals @ heading)
        u = ((c - a) * swept).sum(axis=1) * scale
        v = -((b - a) * swept).sum(axis=1) * scale
        distances = ((start - a) * normals).sum(axis=1) * scale
        is_hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (distances > 0)
    return float(distances[is_hit].min(initial=math.inf))
