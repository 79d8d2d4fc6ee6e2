"""Serves the live page. It only listens and asks, so the robot never waits for it."""

import json
import sys
import time
import webbrowser
from collections.abc import Callable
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
    to_nanoseconds,
)
from firewalker.fire.mission.overview import MissionOverview
from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.navigation.status import WalkState
from firewalker.ros import topics
from firewalker.ros.messages.encoding import OK
from firewalker.ros.node import Status
from firewalker.ros.nodes.background import BackgroundNode
from firewalker.ros.nodes.viewer.commands import ViewerCommands
from firewalker.ros.nodes.viewer.heartbeats import Heartbeats
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import ViewerSettings
from firewalker.transform import Transform, wrapped
from firewalker.view.live.access import is_loopback, qr_code, secret_for
from firewalker.view.live.layers import MAX_SHAPES
from firewalker.view.live.page import Page
from firewalker.view.live.server import Server
from firewalker.view.snapshot import Snapshot
from firewalker.world.ground import Ground
from firewalker.world.world import World

FRAME_PERIOD = 0.05
TRAIL_STEP = 0.08
"""Metres between the trail's points."""
MAX_TRAIL_STEP = 2.0
"""Metres. Beyond them the robot has been placed elsewhere, and the trail starts anew."""
TRAIL_POINTS = 4000
"""Beyond these, the older half is dropped."""
MOVING_FOR = 0.7
"""Seconds since its last move, or the pump's last message, for which either counts as going on."""
MIN_MOVE = 0.03
"""Metres, and radians."""
FAREWELL_TIME = 0.25
"""Seconds for the tabs to hear that the stack is ending."""


class ViewerNode(BackgroundNode[ViewerSettings]):
    """Reads the latest of each topic twenty times a second, however fast they come."""

    name = "viewer"
    fixed: ClassVar[set[str]] = set(ViewerSettings.model_fields)

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._snapshot = snapshot = Snapshot()
        self._true_world = settings.load_world()
        self._elevation = np.empty((0, 0), np.float32)
        self._is_world_old = False
        self._moved_from = Transform()
        self._moved_at = 0.0
        self._nozzle = 0j
        self._pumped_at = 0.0
        self._pose_source = PoseSource(self, settings, history=1)
        self._heartbeats = Heartbeats(snapshot)
        self._commands = ViewerCommands(self, snapshot)
        self._server = Server(
            settings.view_host, settings.view_port, secret_for(settings.view_host)
        )
        self._page = Page(self._server, settings.hexapod, self._commands)
        self._commands.notify = self._page.notify

        def into(field: str, read: Callable[[Any], object]) -> Callable[[Any], None]:
            return lambda message: setattr(snapshot, field, read(message))

        self._readers = self._heartbeats.readers | {
            topics.COSTMAP: into("costmap", read_costmap),
            topics.PLAN: into("route", lambda message: read_plan(message).route),
            topics.LEARNING_CURVE: into("curve", _read_curve),
            topics.VIRTUAL_FIRE: into("fire", read_grid),
            topics.FIRE_SCORE: into("fire_score", lambda message: json.loads(message.data)),
            topics.SEARCHED: into("searched", read_grid),
            topics.MISSION_OVERVIEW: into("overview", lambda m: MissionOverview.from_json(m.data)),
            topics.FIRE_SEEN: self._on_fire_seen,
            topics.NOZZLE: self._on_nozzle,
            topics.PUMP_ON: self._on_pump,
            topics.LAYERS["elevation"]: self._on_elevation,
            topics.MAP: self._on_map,
            topics.MAP._replace(latched=False, sensor=True): self._on_map,
        }
        # These cost their publishers something, so they are subscribed to only for a browser.
        self._on_demand = {
            topics.JOINT_STATES: self._on_joints,
            topics.SCAN: self._on_scan,
            topics.Q_VALUES: into("q", read_q),
        }
        self._subscribers = {topic: PollingSubscriber(self, topic) for topic in self._readers}
        self.add_timer(1.0, self._ask_parameters)

    def status(self) -> tuple[bytes, Any]:
        """Whether a browser has the page open. Its secret stays out of logs and recordings."""
        state = "watched" if self._page.browser_count else "ready"
        return OK, Status(state, f"The page is at {self._server.origins[0]}.")

    def run(self, executor: Executor) -> None:
        """Draw frames until `closing`."""
        self._announce()
        try:
            while not self.closing:
                due = time.monotonic() + FRAME_PERIOD
                self.catch_up(executor)
                self._read()
                self._commands.update()
                self._snapshot.note_changes()
                self._page.show(self._snapshot)
                time.sleep(max(due - time.monotonic(), 0))
            self._page.show_end()
            time.sleep(FAREWELL_TIME if self._page.browser_count else 0)
        finally:
            self._server.stop()

    def _ask_parameters(self) -> None:
        if self._page.browser_count:
            self._commands.ask_parameters()

    def _announce(self) -> None:
        addresses = self._server.addresses
        lines = [f"Watch at {address}" for address in addresses]
        if not is_loopback(self.settings.view_host):
            lines += [qr_code(addresses[0]), "Whoever has that address can command the robot."]
        print("\n".join(lines), file=sys.stderr, flush=True)
        if self.settings.open_browser:
            Thread(target=webbrowser.open, args=addresses[:1], daemon=True).start()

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
        self._heartbeats.expire()
        self._note_activity()
        if self._is_world_old and self._page.shows_scene:
            self._is_world_old = False
            self._build_world()

    def _read_pose(self) -> None:
        snapshot = self._snapshot
        source = self._pose_source
        is_new = source.update()
        pose = source.pose_to_plan_from
        if pose is None or not (is_new or source.pose is None):
            return
        x, y, z = pose.position
        ground = snapshot.on_ground(pose.xy)[2]
        if z < ground + 0.01:  # planar odometry knows no height
            height = ground + self.settings.hexapod.robot.stance.height
            pose = pose._replace(position=(x, y, height))
        snapshot.pose = pose
        localiser = source.estimate.localiser
        snapshot.pose_error = 2 * (localiser.std_dev if localiser else source.estimate.std_dev)
        trail = snapshot.trail
        if not trail or abs(trail[-1] - pose.xy) > TRAIL_STEP:
            kept = trail[TRAIL_POINTS // 2 :] if len(trail) == TRAIL_POINTS else trail
            has_jumped = trail and abs(trail[-1] - pose.xy) > MAX_TRAIL_STEP
            snapshot.trail = (pose.xy,) if has_jumped else (*kept, pose.xy)

    def _note_activity(self) -> None:
        """Whether the robot is being driven, and where it is spraying."""
        snapshot = self._snapshot
        now = time.monotonic()
        pose = snapshot.pose or self._moved_from
        turn = wrapped(pose.yaw - self._moved_from.yaw)
        if max(abs(pose.xy - self._moved_from.xy), abs(turn)) > MIN_MOVE:
            self._moved_from = pose
            self._moved_at = now
        is_by_hand = snapshot.gait is not None and snapshot.gait.state is WalkState.BY_HAND
        snapshot.is_driven = is_by_hand and now - self._moved_at < MOVING_FOR
        is_spraying = now - self._pumped_at < MOVING_FOR
        snapshot.jet = pose.moved_points(self._nozzle) if is_spraying else None

    def _on_nozzle(self, message: Any) -> None:
        nozzle = complex(message.point.x, message.point.y)
        self._nozzle = nozzle if np.isfinite(nozzle) else 0j

    def _on_pump(self, message: Any) -> None:
        self._pumped_at = time.monotonic() if message.data else 0.0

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

    def _on_map(self, message: Any) -> None:
        grid = read_grid(message)
        last = self._snapshot.map
        if not (last and _same(last, grid)):
            self._snapshot.map = grid
            self._is_world_old = True

    def _on_elevation(self, message: Any) -> None:
        self._elevation = read_layer(message)
        self._is_world_old = True

    def _build_world(self) -> None:
        """The file's trees and rocks while the published map is the file's; otherwise walls."""
        grid = self._snapshot.map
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


def _read_curve(message: Any) -> tuple[tuple[int, float], ...]:
    pairs = zip(message.data[::2], message.data[1::2], strict=False)
    return tuple((int(at), round(value, 4)) for at, value in pairs if np.isfinite(at + value))


def _same(a: GridMap, b: GridMap) -> bool:
    placed_alike = np.allclose((a.resolution, *a.origin), (b.resolution, *b.origin))
    return placed_alike and np.array_equal(a.occupancy, b.occupancy)
