"""The goal, the plan and the trail in Gazebo's window.

They are markers, which exist only in the window's process, so no sensor sees them.
"""

import math
from collections import deque
from importlib import import_module
from threading import Event, Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.navigation.route import Route
from firewalker.world.world import World

PERIOD = 0.3
"""Seconds between drawings."""
TIMEOUT_MS = 500
STEP = 0.05
"""Metres between the points of a line, so that it follows the ground."""
MAX_POINTS = 1500
GOAL_RADIUS = 0.3
"""Metres."""
STYLES = {
    "trail": ((0.12, 0.75, 0.27), 0.04, 0.012),
    "plan": ((1.0, 1.0, 1.0), 0.02, 0.018),
    "goal": ((0.12, 0.37, 0.95), 0.06, 0.024),
}
"""Each line's colour, its width in metres, and its height above the ground."""


class Markers:
    """Draws on a thread of its own, so the simulation never waits for the window."""

    def __init__(self, world: World, node: Any, msgs: str) -> None:
        """`node` is a Gazebo transport node, and `msgs` the name of its messages' module."""
        self._world = world
        self._node = node
        self._request = import_module(f"{msgs}.marker_v_pb2").Marker_V
        self._answer = import_module(f"{msgs}.boolean_pb2").Boolean
        self._trail: deque[complex] = deque(maxlen=MAX_POINTS)
        self._lines = dict.fromkeys(STYLES, np.empty(0, complex))
        self._drawn = dict(self._lines)
        self._closing = Event()
        self._thread = Thread(target=self._keep_drawing, daemon=True)
        self._thread.start()

    def show_route(self, route: Route | None) -> None:
        """Without a route, the last goal stays."""
        if route is None:
            self._lines["plan"] = np.empty(0, complex)
            return
        along = np.linspace(0, route.length, min(int(route.length / STEP), MAX_POINTS) + 1)
        self._lines["plan"] = np.interp(np.union1d(along, route.marks), route.marks, route.points)
        self._lines["goal"] = route.goal + GOAL_RADIUS * np.exp(1j * np.linspace(0, math.tau, 41))

    def show_robot(self, place: complex) -> None:
        """Add the robot's true place to the trail."""
        if not self._trail or abs(place - self._trail[-1]) >= STEP:
            self._trail.append(place)
            self._lines["trail"] = np.array(self._trail)

    def close(self) -> None:
        """End the thread."""
        self._closing.set()
        self._thread.join()

    def _keep_drawing(self) -> None:
        while not self._closing.wait(PERIOD):
            lines = self._lines.items()
            changed = {name: points for name, points in lines if points is not self._drawn[name]}
            if not changed:
                continue
            request = self._request()
            for name, points in changed.items():
                self._fill(request.marker.add(), name, points)
            kinds = (self._request, self._answer)
            if self._node.request("/marker_array", request, *kinds, TIMEOUT_MS)[0]:
                self._drawn |= changed

    def _fill(self, marker: Any, name: str, points: NDArray[np.complex128]) -> None:
        colour, width, lift = STYLES[name]
        marker.ns = name
        marker.id = 1
        marker.action = marker.ADD_MODIFY
        marker.type = marker.TRIANGLE_LIST
        for part in (marker.material.ambient, marker.material.diffuse, marker.material.emissive):
            part.r, part.g, part.b = colour
            part.a = 1.0
        # A marker that is sent no points keeps its old ones.
        corners = ribbon(points, width) if len(points) > 1 else np.zeros(3, complex)
        heights = self._world.height(corners.real, corners.imag) + lift
        for corner, z in zip(corners.tolist(), heights.tolist(), strict=True):
            marker.point.add(x=corner.real, y=corner.imag, z=z)


def ribbon(points: NDArray[np.complex128], width: float) -> NDArray[np.complex128]:
    """The corners of triangles that face up, along a line. Gazebo's own lines are a pixel wide."""
    starts = points[:-1]
    ends = points[1:]
    left = 0.5j * width * np.exp(1j * np.angle(ends - starts))
    corners = (starts - left, ends - left, ends + left, starts - left, ends + left, starts + left)
    return np.column_stack(corners).ravel()
