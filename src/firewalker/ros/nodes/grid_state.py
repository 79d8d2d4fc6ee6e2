"""Turns the map, the keep-out mask and the lidar into the costmap and the paper's state matrix."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs.msg import Point32, PolygonStamped
from numpy.typing import NDArray

from firewalker.errors import FirewalkerError, FrameError
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.decoding import (
    read_grid,
    read_layer,
    read_scan,
    read_status,
    to_nanoseconds,
)
from firewalker.navigation.footsteps import Footsteps
from firewalker.navigation.mapper import Mapper
from firewalker.navigation.status import NavStatus
from firewalker.ros import topics
from firewalker.ros.localiser import Localiser
from firewalker.ros.messages import grid_message, header, image_message
from firewalker.ros.node import Node, failed, ready, waiting
from firewalker.ros.settings import GridStateSettings
from firewalker.ros.stop_keeper import StopKeeper
from firewalker.ros.tf import HAS_TF, TF_STATIC, Broadcaster, Link
from firewalker.ros.topics import Topic


class GridStateNode(Node[GridStateSettings]):
    """Publishes a costmap only when it has changed."""

    name = "grid_state"
    status_topic = topics.GRID_STATUS

    def __init__(self) -> None:
        super().__init__()
        self._localiser = Localiser(self, self.settings, history=15)
        self._grids: dict[Topic, GridMap] = {}
        self._layers: dict[str, NDArray[np.float32]] = {}
        self._problems: dict[Topic, str] = {}
        self._mapper: Mapper | None = None
        self._published: Costmap | None = None
        self._footsteps = Footsteps()
        self._matrix_readers = 0
        self._origin: Link | None = None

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
        self.listen(topics.SCAN, self._on_scan)
        self.listen(topics.NAV_STATUS, lambda m: self._footsteps.hear(read_status(NavStatus, m)))
        self._stop_keeper = StopKeeper(self)
        self.offer("clear_costmap", self._forget)
        self.every(0.1, self._track)

    def fit(self, settings: GridStateSettings) -> GridStateSettings:
        return settings.fitted()

    def status(self) -> tuple[bytes, Any]:
        if problem := next(iter(self._problems.values()), self.complaint):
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
        mapper = self._mapper or Mapper(settings.hexapod)
        mapper.rebuild(replace(grid, layers=layers), settings, self._grids.get(topics.KEEPOUT))
        if self._mapper is None:  # the first map may have been refused under other settings
            self._problems.pop(topics.MAP, None)
        self._mapper = mapper

        footprint = PolygonStamped(header=header(settings.robot_base_frame, self._localiser.stamp))
        ring = settings.robot_radius * np.exp(1j * np.linspace(0, math.tau, 16, endpoint=False))
        footprint.polygon.points = [Point32(x=p.real, y=p.imag) for p in ring.tolist()]
        self._footprint.publish(footprint)
        head = header(settings.global_frame, self._localiser.stamp)
        for name, publisher in self._terrain.items():
            layer = self._mapper.static.layers.get(name, np.empty((0, 0)))
            publisher.publish(image_message(layer, head))
        self._static.publish(self._message(self._mapper.static))
        self._publish(self._mapper.costmap)

    def _watch(self, topic: Topic, callback: Callable[[Topic, Any], None]) -> None:
        """Listen, and hold an input's problem in the status until a good message comes."""
        key = topic._replace(latched=True)

        def on_message(message: Any) -> None:
            try:
                callback(key, message)
                self._problems.pop(key, None)
            except FirewalkerError as error:
                self._problems[key] = str(error)

        self.listen(topic, on_message)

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
        self._localiser.update()
        mount = self._localiser.mount(message.header.frame_id, self.settings.hexapod.robot.lidar)
        pose = self._localiser.pose_at(to_nanoseconds(message.header.stamp))
        if self._mapper and pose:
            self._mapper.see(read_scan(message), pose, mount)
            self._publish(self._mapper.costmap)

    def _forget(self) -> str:
        if self._mapper:
            self._mapper.forget()
            self._publish(self._mapper.costmap)
        return "The lidar's marks are dropped."

    def _message(self, costmap: Costmap) -> Any:
        head = header(self.settings.global_frame, self._localiser.stamp)
        return grid_message(costmap, costmap.levels, head)

    def _publish(self, costmap: Costmap) -> None:
        if costmap is not self._published:
            self._published = costmap
            self._costmap.publish(self._message(costmap))

    def _track(self) -> None:
        localiser, readers = self._localiser, self._matrix.get_subscription_count()
        localiser.update()
        if self._tf and localiser.origin != self._origin:
            self._origin = localiser.origin
            self._tf.send([localiser.origin], localiser.stamp)
        if self._published is None:
            return
        changed = self._footsteps.update(self._published, localiser.pose_to_plan_from)
        if readers and (changed or readers != self._matrix_readers):
            head = header(self.settings.global_frame, localiser.stamp)
            self._matrix.publish(image_message(self._footsteps.matrix(), head))
        self._matrix_readers = readers
