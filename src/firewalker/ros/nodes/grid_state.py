"""Turns the map, the keep-out mask and the lidar into the costmap and the paper's state matrix."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs.msg import Point32, PolygonStamped
from numpy.typing import NDArray

from firewalker.decoding import (
    read_grid,
    read_layer,
    read_scan,
    read_status,
    to_nanoseconds,
)
from firewalker.errors import FirewalkerError, FrameError
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.obstacle_layer import ObstacleLayer
from firewalker.navigation.status import NavStatus
from firewalker.navigation.visited_cells import VisitedCells
from firewalker.ros import topics
from firewalker.ros.e_stop_latch import EStopLatch
from firewalker.ros.messages.encoding import grid_message, header, image_message
from firewalker.ros.node import Node, failed, ready, waiting
from firewalker.ros.pose_source import PoseSource
from firewalker.ros.tf import HAS_TF, TF_STATIC, Broadcaster, FrameTransform
from firewalker.ros.topics import Topic
from firewalker.stack.settings import GridStateSettings


class GridStateNode(Node[GridStateSettings]):
    """Publishes a costmap only when it has changed."""

    name = "grid_state"
    status_topic = topics.GRID_STATUS

    def __init__(self) -> None:
        super().__init__()
        self._pose_source = PoseSource(self, self.settings, history=15)
        self._grids: dict[Topic, GridMap] = {}
        self._layers: dict[str, NDArray[np.float32]] = {}
        self._problems: dict[Topic, str] = {}
        self._obstacle_layer: ObstacleLayer | None = None
        self._published: Costmap | None = None
        self._visited_cells = VisitedCells()
        self._matrix_readers = 0
        self._origin: FrameTransform | None = None

        self._costmap = self.advertise(topics.COSTMAP)
        self._static = self.advertise(topics.STATIC_COSTMAP)
        self._terrain = {name: self.advertise(t) for name, t in topics.COSTMAP_LAYERS.items()}
        self._footprint = self.advertise(topics.FOOTPRINT)
        self._matrix = self.advertise(topics.STATE_MATRIX)
        places_odom = HAS_TF and self.settings.pose_source == "odom"
        self._tf = Broadcaster(self, TF_STATIC) if places_odom else None
        for topic in (topics.MAP, topics.KEEPOUT):
            self._watch(topic, self._on_grid)
            self._watch(topic._replace(latched=False), self._on_grid)  # as some SLAM sends it
        for topic in topics.LAYERS.values():
            self._watch(topic, self._on_layer)
        self.subscribe(topics.SCAN, self._on_scan)
        self.subscribe(
            topics.NAV_STATUS, lambda m: self._visited_cells.hear(read_status(NavStatus, m))
        )
        self._e_stop_latch = EStopLatch(self)
        self.add_trigger("clear_costmap", self._forget)
        self.add_timer(0.1, self._track)

    def fit(self, settings: GridStateSettings) -> GridStateSettings:
        return settings.fitted()

    def status(self) -> tuple[bytes, Any]:
        if problem := next(iter(self._problems.values()), self.input_error):
            return failed(problem)
        if self._published is None:
            return waiting(f"a map on {self.resolve_topic_name(topics.MAP.name)}")
        rows, cols = self._published.shape
        return ready(f"The costmap has {cols}×{rows} cells of {self._published.resolution:g} m.")

    def reconfigure(self, settings: GridStateSettings) -> None:
        grid = self._grids.get(topics.MAP)
        if grid is None:
            return
        layers = {name: layer for name, layer in self._layers.items() if layer.shape == grid.shape}
        obstacle_layer = self._obstacle_layer or ObstacleLayer(settings.hexapod)
        obstacle_layer.rebuild(
            replace(grid, layers=layers), settings, self._grids.get(topics.KEEPOUT)
        )
        if self._obstacle_layer is None:  # the first map may have been refused under other settings
            self._problems.pop(topics.MAP, None)
        self._obstacle_layer = obstacle_layer

        footprint = PolygonStamped(
            header=header(settings.robot_base_frame, self._pose_source.stamp)
        )
        ring = settings.robot_radius * np.exp(1j * np.linspace(0, math.tau, 16, endpoint=False))
        footprint.polygon.points = [Point32(x=p.real, y=p.imag) for p in ring.tolist()]
        self._footprint.publish(footprint)
        head = header(settings.global_frame, self._pose_source.stamp)
        for name, publisher in self._terrain.items():
            layer = self._obstacle_layer.static.layers.get(name, np.empty((0, 0)))
            publisher.publish(image_message(layer, head))
        self._static.publish(self._message(self._obstacle_layer.static))
        self._publish(self._obstacle_layer.costmap)

    def _watch(self, topic: Topic, callback: Callable[[Topic, Any], None]) -> None:
        """Listen, and hold an input's problem in the status until a good message comes."""
        key = topic._replace(latched=True)

        def on_message(message: Any) -> None:
            try:
                callback(key, message)
                self._problems.pop(key, None)
            except FirewalkerError as error:
                self._problems[key] = str(error)

        self.subscribe(topic, on_message)

    def _on_grid(self, topic: Topic, message: Any) -> None:
        frame, wanted = message.header.frame_id.lstrip("/"), self.settings.global_frame
        if frame not in ("", wanted):
            raise FrameError(f"'{topic.name}' is in the frame '{frame}'; global_frame is {wanted}.")
        grid, last = read_grid(message), self._grids.get(topic)
        placed_alike = last and (last.resolution, last.origin) == (grid.resolution, grid.origin)
        same = last and placed_alike and np.array_equal(last.occupancy, grid.occupancy)
        if not same or topic in self._problems:
            self._grids[topic] = grid
            self.reconfigure(self.settings)

    def _on_layer(self, topic: Topic, message: Any) -> None:
        name, layer = topic.name.rpartition("/")[2], read_layer(message)
        if layer.size or name in self._layers:
            self._layers[name] = layer
            self.reconfigure(self.settings)

    def _on_scan(self, message: Any) -> None:
        self._pose_source.update()
        mount = self._pose_source.mount(message.header.frame_id, self.settings.hexapod.robot.lidar)
        pose = self._pose_source.pose_at(to_nanoseconds(message.header.stamp))
        if self._obstacle_layer and pose:
            self._obstacle_layer.see(read_scan(message), pose, mount)
            self._publish(self._obstacle_layer.costmap)

    def _forget(self) -> str:
        if self._obstacle_layer:
            self._obstacle_layer.forget()
            self._publish(self._obstacle_layer.costmap)
        return "The lidar's marks are dropped."

    def _message(self, costmap: Costmap) -> Any:
        head = header(self.settings.global_frame, self._pose_source.stamp)
        return grid_message(costmap, costmap.levels, head)

    def _publish(self, costmap: Costmap) -> None:
        if costmap is not self._published:
            self._published = costmap
            self._costmap.publish(self._message(costmap))

    def _track(self) -> None:
        pose_source, readers = self._pose_source, self._matrix.get_subscription_count()
        pose_source.update()
        if self._tf and pose_source.origin != self._origin:
            self._origin = pose_source.origin
            self._tf.send([pose_source.origin], pose_source.stamp)
        if self._published is None:
            return
        changed = self._visited_cells.update(self._published, pose_source.pose_to_plan_from)
        if readers and (changed or readers != self._matrix_readers):
            head = header(self.settings.global_frame, pose_source.stamp)
            self._matrix.publish(image_message(self._visited_cells.matrix(), head))
        self._matrix_readers = readers
