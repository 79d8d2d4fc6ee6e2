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

from firewalker.decoding import (
    read_costmap,
    read_grid,
    read_layer,
    read_plan,
    read_q,
    read_scan,
    read_status,
    to_nanoseconds,
)
from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.navigation.status import NavStatus
from firewalker.ros import topics
from firewalker.ros.messages.encoding import OK
from firewalker.ros.node import Status
from firewalker.ros.nodes.background import BackgroundNode
from firewalker.ros.nodes.viewer.commands import ViewerCommands
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import ViewerSettings
from firewalker.view.live.layers import MAX_SHAPES
from firewalker.view.live.page import Page
from firewalker.view.live.server import Server
from firewalker.view.snapshot import Level, NodeState, Snapshot
from firewalker.world.ground import Ground
from firewalker.world.world import World

FRAME_PERIOD = 0.05
TRAIL_STEP = 0.04
"""Metres between the trail's points."""
TRAIL_POINTS = 5000
DIAGNOSTICS_TIMEOUT = 4.0
"""Seconds without diagnostics."""


class ViewerNode(BackgroundNode[ViewerSettings]):
    """Reads the latest of each topic twenty times a second, however fast they come."""

    name = "viewer"
    fixed: ClassVar[set[str]] = set(ViewerSettings.model_fields)

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._snapshot = snapshot = Snapshot()
        self._true_world = settings.load_world()
        self._map: GridMap | None = None
        self._elevation = np.empty((0, 0), np.float32)
        self._last_diagnostics_at: dict[str, float] = {}
        self._pose_source = PoseSource(self, settings, history=1)
        self._commands = ViewerCommands(self, snapshot, settings.global_frame)
        self._server = Server(settings.view_host, settings.view_port)
        self._page = Page(self._server, settings.hexapod, self._commands)
        self._commands.notify = self._page.notify
        self._commands.on_parameters = self._page.show_parameters

        self._readers = {
            topics.COSTMAP: lambda message: setattr(snapshot, "costmap", read_costmap(message)),
            topics.PLAN: lambda message: setattr(snapshot, "route", read_plan(message).route),
            topics.NAV_STATUS: lambda message: snapshot.update_status(
                read_status(NavStatus, message)
            ),
            topics.VIRTUAL_FIRE: lambda message: setattr(snapshot, "fire", read_grid(message)),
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
            topics.Q_VALUES: lambda message: setattr(snapshot, "q", read_q(message)),
        }
        self._subscribers = {topic: PollingSubscriber(self, topic) for topic in self._readers}
        self.add_timer(1.0, self._each_second)

    def status(self) -> tuple[bytes, Any]:
        """The page's address, and whether a browser has it open."""
        state = "watched" if self._page.browser_count else "ready"
        return OK, Status(state, f"The page is at {self._server.address}.")

    def run(self, executor: Executor) -> None:
        """Draw frames until `closing`."""
        os.nice(10)  # on a busy machine, frames give way to the robot
        print(f"Watch at {self._server.address}", file=sys.stderr, flush=True)
        if self.settings.open_browser:
            Thread(target=webbrowser.open, args=[self._server.address], daemon=True).start()
        try:
            while not self.closing:
                due = time.monotonic() + FRAME_PERIOD
                self.catch_up(executor)
                self._read()
                self._page.show(self._snapshot)
                time.sleep(max(due - time.monotonic(), 0))
        finally:
            self._server.stop()

    def _read(self) -> None:
        for topic in self._on_demand:
            if self._page.browser_count and topic not in self._subscribers:
                self._subscribers[topic] = PollingSubscriber(self, topic)
            elif not self._page.browser_count and topic in self._subscribers:
                self._subscribers.pop(topic).close()
        self.safely(self._read_pose)
        readers = self._readers | self._on_demand
        for topic, subscriber in self._subscribers.items():
            for message in subscriber.take():
                self.safely(readers[topic], message)

    def _read_pose(self) -> None:
        snapshot = self._snapshot
        if self._pose_source.update() and (pose := self._pose_source.pose):
            x, y, z = pose.position
            ground = snapshot.on_ground(pose.xy)[2]
            if z < ground + 0.01:  # planar odometry knows no height
                pose = pose._replace(
                    position=(x, y, ground + self.settings.hexapod.robot.stance.height)
                )
            snapshot.pose = pose
            if not snapshot.trail or abs(snapshot.trail[-1] - pose.xy) > TRAIL_STEP:
                snapshot.trail = (*snapshot.trail[-TRAIL_POINTS:], pose.xy)

    def _on_fire_seen(self, message: Any) -> None:
        if not self._subscribers[topics.VIRTUAL_FIRE].has_publisher:
            self._snapshot.fire = read_grid(message)

    def _on_joints(self, message: Any) -> None:
        self._snapshot.angles = dict(zip(message.name, message.position, strict=False))

    def _on_scan(self, message: Any) -> None:
        mount = self._pose_source.frames.of_scan(message.header.frame_id)
        pose = self._pose_source.pose_at(to_nanoseconds(message.header.stamp))
        if pose:
            scan = read_scan(message)
            self._snapshot.scan = scan.points(pose @ mount, scan.hits)

    def _on_diagnostics(self, message: Any) -> None:
        nodes = dict(self._snapshot.nodes)
        for status in message.status:
            name = status.name.rpartition("/")[2]
            state = next((value.value for value in status.values if value.key == "state"), "")
            nodes[name] = NodeState(Level(min(status.level[0], Level.STALE)), state, status.message)
            self._last_diagnostics_at[name] = time.monotonic()
        self._snapshot.nodes = nodes

    def _each_second(self) -> None:
        silent = NodeState(Level.STALE, "silent", "It sends no diagnostics.")
        lapsed = (
            n
            for n, at in self._last_diagnostics_at.items()
            if time.monotonic() - at > DIAGNOSTICS_TIMEOUT
        )
        self._snapshot.nodes = {**self._snapshot.nodes, **dict.fromkeys(lapsed, silent)}
        if self._page.browser_count:
            self._commands.ask_parameters()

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
        grid = self._map
        if grid is None:
            return
        if _same(self._true_world.grid, grid):
            self._snapshot.world = self._true_world
            return
        if self._elevation.shape == grid.shape:
            grid = replace(grid, layers={"elevation": self._elevation})
        edges = np.diff(np.diff(grid.occupancy == OCCUPIED, axis=0), axis=1)
        if np.count_nonzero(edges) < 4 * MAX_SHAPES:
            self._snapshot.world = World.from_map(grid)
        else:
            self._snapshot.world = World(grid, (), Ground.around(grid) if grid.layers else None)


def _same(a: GridMap, b: GridMap) -> bool:
    placed_alike = np.allclose((a.resolution, *a.origin), (b.resolution, *b.origin))
    return placed_alike and np.array_equal(a.occupancy, b.occupancy)
