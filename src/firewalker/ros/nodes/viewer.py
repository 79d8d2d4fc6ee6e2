"""Serves the live page. It only listens and asks, so the robot never waits for it."""

import os
import sys
import time
import webbrowser
from dataclasses import replace
from threading import Thread
from typing import Any, ClassVar

import numpy as np
from rclpy.executors import Executor

from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.navigation.decoding import (
    read_costmap,
    read_grid,
    read_layer,
    read_plan,
    read_q,
    read_scan,
    read_status,
    to_nanoseconds,
)
from firewalker.navigation.status import NavStatus
from firewalker.ros import topics
from firewalker.ros.localiser import Localiser
from firewalker.ros.mailbox import Mailbox
from firewalker.ros.messages import OK
from firewalker.ros.node import Status
from firewalker.ros.onlooker import Onlooker
from firewalker.ros.remote import Remote
from firewalker.ros.settings import ViewerSettings
from firewalker.view.layers import MAX_SHAPES
from firewalker.view.page import Page
from firewalker.view.server import Server
from firewalker.view.sight import NodeState, Sight
from firewalker.world.ground import Ground
from firewalker.world.world import World

FRAME_PERIOD = 0.05
TRAIL_STEP, TRAIL_POINTS = 0.04, 5000
"""Metres between the trail's points, and how many are kept."""
SILENT_AFTER = 4.0
"""Seconds without diagnostics."""


class ViewerNode(Onlooker[ViewerSettings]):
    """Reads the latest of each topic twenty times a second, however fast they come."""

    name = "viewer"
    fixed: ClassVar[set[str]] = set(ViewerSettings.model_fields)

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._sight = sight = Sight()
        self._true_world = settings.load_world()
        self._map: GridMap | None = None
        self._elevation = np.empty((0, 0), np.float32)
        self._heard_at: dict[str, float] = {}
        self._localiser = Localiser(self, settings, history=1)
        self._remote = Remote(self, sight, settings.global_frame)
        self._server = Server(settings.view_host, settings.view_port)
        self._page = Page(self._server, settings.hexapod, self._remote)
        self._remote.tell, self._remote.on_parameters = self._page.tell, self._page.show_parameters

        self._readers = {
            topics.COSTMAP: lambda message: setattr(sight, "costmap", read_costmap(message)),
            topics.PLAN: lambda message: setattr(sight, "route", read_plan(message).route),
            topics.NAV_STATUS: lambda message: sight.hear(read_status(NavStatus, message)),
            topics.VIRTUAL_FIRE: lambda message: setattr(sight, "fire", read_grid(message)),
            topics.FIRE_SEEN: self._on_fire_seen,
            topics.DIAGNOSTICS: self._on_diagnostics,
            topics.LAYERS["elevation"]: self._on_elevation,
            topics.MAP: self._on_map,
            topics.MAP._replace(latched=False, sensor=True): self._on_map,
        }
        # These cost their publishers something, so they are subscribed to only for a browser.
        self._on_demand = {
            topics.JOINT_STATES: self._on_joints,
            topics.SCAN: self._on_scan,
            topics.Q_VALUES: lambda message: setattr(sight, "q", read_q(message)),
        }
        self._mailboxes = {topic: Mailbox(self, topic) for topic in self._readers}
        self.every(1.0, self._each_second)

    def status(self) -> tuple[bytes, Any]:
        state = "watched" if self._page.watchers else "ready"
        return OK, Status(state, f"The page is at {self._server.address}.")

    def run(self, executor: Executor) -> None:
        os.nice(10)  # on a busy machine, frames give way to the robot
        print(f"Watch at {self._server.address}", file=sys.stderr, flush=True)
        if self.settings.open_browser:
            Thread(target=webbrowser.open, args=[self._server.address], daemon=True).start()
        try:
            while not self.closing:
                due = time.monotonic() + FRAME_PERIOD
                self.catch_up(executor)
                self._read()
                self._page.show(self._sight)
                time.sleep(max(due - time.monotonic(), 0))
        finally:
            self._server.stop()

    def _read(self) -> None:
        for topic in self._on_demand:
            if self._page.watchers and topic not in self._mailboxes:
                self._mailboxes[topic] = Mailbox(self, topic)
            elif not self._page.watchers and topic in self._mailboxes:
                self._mailboxes.pop(topic).close()
        self.safely(self._read_pose)
        readers = self._readers | self._on_demand
        for topic, mailbox in self._mailboxes.items():
            for message in mailbox.take():
                self.safely(readers[topic], message)

    def _read_pose(self) -> None:
        sight = self._sight
        if self._localiser.update() and (pose := self._localiser.pose):
            x, y, z = pose.position
            ground = sight.on_ground(pose.xy)[2]
            if z < ground + 0.01:  # planar odometry knows no height
                pose = pose._replace(
                    position=(x, y, ground + self.settings.hexapod.robot.stance.height)
                )
            sight.pose = pose
            if not sight.trail or abs(sight.trail[-1] - pose.xy) > TRAIL_STEP:
                sight.trail = (*sight.trail[-TRAIL_POINTS:], pose.xy)

    def _on_fire_seen(self, message: Any) -> None:
        if not self._mailboxes[topics.VIRTUAL_FIRE].has_publisher:
            self._sight.fire = read_grid(message)

    def _on_joints(self, message: Any) -> None:
        self._sight.angles = dict(zip(message.name, message.position, strict=False))

    def _on_scan(self, message: Any) -> None:
        mount = self._localiser.mount(message.header.frame_id, self.settings.hexapod.robot.lidar)
        if pose := self._localiser.pose_at(to_nanoseconds(message.header.stamp)):
            scan = read_scan(message)
            self._sight.scan = scan.points(pose @ mount, scan.hits)

    def _on_diagnostics(self, message: Any) -> None:
        nodes = dict(self._sight.nodes)
        for status in message.status:
            name = status.name.rpartition("/")[2]
            state = next((value.value for value in status.values if value.key == "state"), "")
            nodes[name] = NodeState(min(status.level[0], 3), state, status.message)
            self._heard_at[name] = time.monotonic()
        self._sight.nodes = nodes

    def _each_second(self) -> None:
        silent = NodeState(3, "silent", "Nothing is heard from it.")
        lapsed = (n for n, at in self._heard_at.items() if time.monotonic() - at > SILENT_AFTER)
        self._sight.nodes = {**self._sight.nodes, **dict.fromkeys(lapsed, silent)}
        if self._page.watchers:
            self._remote.ask_parameters()

    def _on_map(self, message: Any) -> None:
        grid = read_grid(message)
        if not (self._map and _same(self._map, grid)):
            self._map = grid
            self._build_world()

    def _on_elevation(self, message: Any) -> None:
        self._elevation = read_layer(message)
        self._build_world()

    def _build_world(self) -> None:
        """The file's trees and rocks while the published map is the file's; otherwise walls."""
        if (grid := self._map) is None:
            return
        if _same(self._true_world.grid, grid):
            self._sight.world = self._true_world
            return
        if self._elevation.shape == grid.shape:
            grid = replace(grid, layers={"elevation": self._elevation})
        edges = np.diff(np.diff(grid.occupancy == OCCUPIED, axis=0), axis=1)
        if np.count_nonzero(edges) < 4 * MAX_SHAPES:
            self._sight.world = World.from_map(grid)
        else:
            self._sight.world = World(grid, (), Ground.around(grid) if grid.layers else None)


def _same(a: GridMap, b: GridMap) -> bool:
    placed_alike = np.allclose((a.resolution, *a.origin), (b.resolution, *b.origin))
    return placed_alike and np.array_equal(a.occupancy, b.occupancy)
