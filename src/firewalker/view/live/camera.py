"""Where the page looks from, and where a click lands."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from viser import CameraHandle

from firewalker.view.live.layers import ROOT
from firewalker.view.live.server import Server
from firewalker.view.snapshot import Snapshot

WHOLE = "whole map"
ABOVE = "from above"
FOLLOW = "follow the robot"
VIEWS = (WHOLE, ABOVE, FOLLOW)
MIN_SPAN_TO_FOLLOW = 15.0
"""Metres across a map from which the camera follows the robot by default."""
FIELD_OF_VIEW = 0.8
"""Radians, from top to bottom."""


class ViewCamera:
    """Moves the map under the browsers' cameras, which the users stay free to turn."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._root = server.scene.add_frame(ROOT, show_axes=False)
        self._framed: dict[int, tuple[str, float]] = {}

    def update(self, snapshot: Snapshot, view: str) -> None:
        """Centre the scene for one of `VIEWS`, and aim the cameras that have not shown it."""
        grid = snapshot.costmap
        if grid is None:
            return
        span = map_span(snapshot)
        if view == FOLLOW and snapshot.pose:
            self._root.position = -snapshot.on_ground(snapshot.pose.xy)
        else:
            middle = grid.centres(np.array(grid.shape) / 2 - 0.5) @ (1, 1j)
            self._root.position = -snapshot.on_ground(middle)
        clients = self._server.get_clients()
        self._framed = {number: self._framed.get(number, ("", 0.0)) for number in clients}
        for number, (last_view, last_span) in self._framed.items():
            # A map that SLAM grows must not keep resetting the user's camera.
            if view != last_view or span > 2 * last_span:
                self._framed[number] = view, span
                _frame(clients[number].camera, view, span)

    def ground_under(
        self, snapshot: Snapshot, origin: ArrayLike, direction: ArrayLike
    ) -> complex | None:
        """The point of the map where a ray from a browser first meets the ground."""
        start = np.asarray(origin) - self._root.position
        along: NDArray[np.float64] = np.r_[0, np.geomspace(0.01, 1e5, 2000)]
        for _ in range(2):
            points = start + along[:, None] * np.asarray(direction)
            places = points[:, 0] + 1j * points[:, 1]
            first = int((points[:, 2] < snapshot.on_ground(places)[:, 2]).argmax())
            if first == 0:
                return None
            along = np.linspace(along[first - 1], along[first], 1000)
        return complex(places[first])


def map_span(snapshot: Snapshot) -> float:
    """Metres along the costmap's longer side."""
    return max(snapshot.costmap.shape) * snapshot.costmap.resolution if snapshot.costmap else 0.0


def _frame(camera: CameraHandle, view: str, span: float) -> None:
    camera.fov = FIELD_OF_VIEW
    camera.near = max(0.05, span / 1000)
    camera.far = max(100, 20 * span)
    span *= max(1, camera.image_height / max(camera.image_width, 1))
    camera.position, camera.look_at = {
        WHOLE: ((0, -0.8 * span, 1.3 * span), (0, -0.06 * span, 0)),
        ABOVE: ((0, -0.01 * span, 1.35 * span), (0, 0, 0)),
        FOLLOW: ((-0.7, -1.7, 2.1), (0, 0, 0.15)),
    }[view]
