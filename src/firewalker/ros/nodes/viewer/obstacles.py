"""The obstacles that are drawn on the page: keep-out discs, and a simulator's posts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from firewalker.bodies.simulator import POST_RADIUS
from firewalker.decoding import read_grid
from firewalker.errors import BadInput
from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.ros import topics
from firewalker.ros.messages.encoding import grid_message, header, pose_message
from firewalker.ros.node import BaseNode
from firewalker.transform import Transform
from firewalker.view.snapshot import Snapshot


class DrawnObstacles:
    """A tap on one removes it, and a tap elsewhere adds one. Points are in metres on the map."""

    def __init__(self, node: BaseNode, snapshot: Snapshot, frame: str) -> None:
        self._snapshot = snapshot
        self._header = header(frame, 0)
        self._keepout = node.advertise(topics.KEEPOUT)
        self._posts = node.advertise(topics.POSTS)
        self._foreign_mask: GridMap | None = None
        self._keepout_points: list[complex] = []
        self._post_points: list[complex] = []
        self._own_mask_header = header(frame, 1)
        """The header of our own masks. No clock gives this stamp, so others' can be told apart."""
        node.subscribe(topics.KEEPOUT, self._on_keepout)

    def toggle_keepout(self, point: complex) -> None:
        """Add a disc to the keep-out mask, or take one off it."""
        mask = self._foreign_mask
        if mask and not mask.holds(mask.cells_under(point)):
            raise BadInput("That lies outside the keep-out mask; enlarge the mask.")
        if not self._remove(self._keepout_points, point, mask or self._snapshot.costmap):
            self._keepout_points.append(point)
        self._publish_mask()

    def toggle_post(self, point: complex, count: int) -> None:
        """Stand one of `count` posts, which only the lidar reveals; the oldest moves."""
        pose = self._snapshot.pose
        if not self._remove(self._post_points, point, None):
            if not count:
                raise BadInput("There are no posts; start the simulator with --posts N.")
            if pose and abs(pose.xy - point) < 4 * POST_RADIUS:
                raise BadInput("That is where the robot stands; tap further away.")
            self._post_points = [*self._post_points, point][-count:]
        self._publish_posts()

    def clear(self) -> None:
        """Remove them all, also those that were drawn before a restart."""
        self._keepout_points = []
        self._post_points = []
        self._publish_mask()
        self._publish_posts()

    @staticmethod
    def _remove(points: list[complex], tapped: complex, grid: Any) -> bool:
        """On a coarse `grid`, an obstacle fills its whole cell."""
        for point in sorted(points, key=lambda point: abs(point - tapped)):
            shares_cell = grid and (grid.cells_under(point) == grid.cells_under(tapped)).all()
            if shares_cell or abs(point - tapped) <= 1.5 * POST_RADIUS:
                points.remove(point)
                return True
        return False

    def _on_keepout(self, message: Any) -> None:
        self._snapshot.keepout = read_grid(message)
        if message.header != self._own_mask_header:
            self._foreign_mask = self._snapshot.keepout
            if self._keepout_points:
                self._publish_mask()

    def _publish_mask(self) -> None:
        """A mask replaces the last, so ours is drawn over whatever another node has published."""
        base = self._foreign_mask
        if base is None:
            grid = self._snapshot.costmap
            if grid is None:
                return
            base = GridMap(np.zeros(grid.shape, np.int8), grid.resolution, grid.origin)
        mask = replace(base, occupancy=base.occupancy.copy())
        reach = math.floor(POST_RADIUS / mask.resolution + 1e-6)
        disc = np.argwhere(
            np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach + 0.4
        )
        for point in self._keepout_points:
            cells = mask.cells_under(point) + disc - reach
            mask.occupancy[*cells[mask.holds(cells)].T] = OCCUPIED
        self._keepout.publish(grid_message(mask, mask.occupancy, self._own_mask_header))

    def _publish_posts(self) -> None:
        poses = [
            pose_message(Transform.planar(p.real, p.imag), self._header) for p in self._post_points
        ]
        self._posts.publish(topics.POSTS.type(header=self._header, poses=[p.pose for p in poses]))
