"""Turns the map, the keep-out mask and the sensors into the costmap and the state matrix."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point32, PolygonStamped

from firewalker.decoding import read_scan, read_status
from firewalker.grid.costmap import Costmap
from firewalker.navigation.obstacle_layer import ObstacleLayer, warm_up
from firewalker.navigation.status import GridStatus, NavStatus, StopCause
from firewalker.navigation.visited_cells import VisitedCells
from firewalker.ros import topics
from firewalker.ros.depth_input import DepthInput
from firewalker.ros.e_stop_latch import EStopLatch
from firewalker.ros.map_input import MapInput
from firewalker.ros.messages.encoding import ERROR, OK, WARN, grid_message, header, image_message
from firewalker.ros.node import Node
from firewalker.ros.pose_source import PoseSource
from firewalker.ros.tf import HAS_TF, TF_STATIC, Broadcaster, FrameTransform
from firewalker.sensors.placed_scan import ScanQueue
from firewalker.stack.settings import GridStateSettings

POSES_KEPT = 25
"""Enough to place a scan that is half a second old."""
TRACKING_PERIOD = 0.1
"""Seconds between updates of the state matrix."""
FOOTPRINT_CORNERS = 16


class GridStateNode(Node[GridStateSettings]):
    """Publishes a costmap only when it has changed."""

    name = "grid_state"
    status_topic = topics.GRID_STATUS

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._pose_source = PoseSource(self, settings, POSES_KEPT)
        self._scans = ScanQueue(self._pose_source.estimate.odometry)
        self._depth = DepthInput(self, self._pose_source)
        warm_up(settings.hexapod)
        if settings.mapping or settings.require_depth:
            settings.ground_filter.warm_up()
        self._obstacle_layer: ObstacleLayer | None = None
        self._visited_cells = VisitedCells()
        self._e_stop_latch = EStopLatch(self)
        self._published: Costmap | None = None
        self._published_static: Costmap | None = None
        self._published_origin: FrameTransform | None = None
        self._matrix_readers = 0

        self._costmap = self.advertise(topics.COSTMAP)
        self._static = self.advertise(topics.STATIC_COSTMAP)
        self._terrain = {name: self.advertise(t) for name, t in topics.COSTMAP_LAYERS.items()}
        self._footprint = self.advertise(topics.FOOTPRINT)
        self._matrix = self.advertise(topics.STATE_MATRIX)
        places_odom = HAS_TF and settings.pose_source in ("auto", "odom")
        self._tf = Broadcaster(self, TF_STATIC) if places_odom else None

        grids = (topics.MAP, topics.KEEPOUT)
        self._maps = MapInput(self, settings.global_frame, grids, self._on_map, settings.mapping)
        self.subscribe(topics.SCAN, self._on_scan)
        self.subscribe(topics.NAV_STATUS, self._on_nav_status)
        self.add_trigger("clear_costmap", self._clear)
        self.add_timer(TRACKING_PERIOD, self._track)

    def fit(self, settings: GridStateSettings) -> GridStateSettings:
        """With the robot's own radius and limits of the ground, unless they were given."""
        return settings.fitted()

    def status(self) -> tuple[bytes, Any]:
        """An error stops the robot, since the costmap cannot be trusted."""
        problem = next(iter(self._maps.problems.values()), self.input_error)
        if problem:
            return ERROR, GridStatus("failed", problem, StopCause.COSTMAP)
        if self._obstacle_layer is None:
            topic = self.resolve_topic_name(topics.MAP.name)
            return WARN, GridStatus("waiting", f"Waiting for a map on {topic}.")
        status = self._obstacle_layer.status
        levels = {StopCause.NONE: OK, StopCause.STARTING: WARN}
        return levels.get(status.stop_cause, ERROR), status

    def reconfigure(self, settings: GridStateSettings) -> None:
        """Build the costmap again from the map."""
        grid = self._maps.map
        if grid is None:
            return
        layer = self._obstacle_layer or ObstacleLayer(settings.hexapod, settings.require_depth)
        layer.rebuild(grid, settings, self._maps.grids.get(topics.KEEPOUT))
        if self._obstacle_layer is None:  # the first map may have been refused under other settings
            self._maps.problems.pop(topics.MAP, None)
        self._obstacle_layer = layer
        for name, publisher in self._terrain.items():
            values = layer.static.layers.get(name, np.empty((0, 0)))
            publisher.publish(image_message(values, self._header()))
        self._publish(layer)

    def _on_map(self) -> None:
        self.reconfigure(self.settings)

    def _on_nav_status(self, message: Any) -> None:
        status = self._visited_cells.nav_status = read_status(NavStatus, message)
        if self.settings.mapping and self._obstacle_layer and status.state.is_active:
            self._obstacle_layer.make_room_for(status.goal_point)
            self._publish(self._obstacle_layer)

    def _on_scan(self, message: Any) -> None:
        self._pose_source.update()
        mount = self._pose_source.frames.of_scan(message.header.frame_id)
        self._scans.add(read_scan(message), mount)
        self._update_obstacles()

    def _update_obstacles(self) -> None:
        layer = self._obstacle_layer
        if layer is None:
            return
        before = layer.status
        layer.update(self._scans.take(), self._pose_source.estimate)
        layer.on_ground(self._depth.take(self.settings.ground_filter), self._pose_source.estimate)
        self._publish(layer)
        if layer.status != before:
            self.publish_status()

    def _clear(self) -> str:
        if self._obstacle_layer:
            self._obstacle_layer.clear()
            self._publish(self._obstacle_layer)
        return "The lidar's obstacles are dropped."

    def _header(self) -> Any:
        return header(self.settings.global_frame, self._pose_source.stamp)

    def _publish(self, layer: ObstacleLayer) -> None:
        if layer.static is not self._published_static:
            self._published_static = layer.static
            self._publish_footprint(layer.robot_radius)
            self._static.publish(grid_message(layer.static, layer.static.levels, self._header()))
        if layer.costmap is not self._published:
            self._published = layer.costmap
            self._costmap.publish(grid_message(layer.costmap, layer.costmap.levels, self._header()))

    def _publish_footprint(self, radius: float) -> None:
        head = header(self.settings.robot_base_frame, self._pose_source.stamp)
        footprint = PolygonStamped(header=head)
        angles = np.linspace(0, math.tau, FOOTPRINT_CORNERS, endpoint=False)
        corners = (radius * np.exp(1j * angles)).tolist()
        footprint.polygon.points = [Point32(x=corner.real, y=corner.imag) for corner in corners]
        self._footprint.publish(footprint)

    def _track(self) -> None:
        self._pose_source.update()
        self._publish_origin()
        self._update_obstacles()
        if self._published is not None:
            self._publish_state_matrix(self._published)

    def _publish_origin(self) -> None:
        """Where a localiser runs, that publishes map → odom."""
        source = self._pose_source
        if self._tf and source.origin and not source.estimate.localiser:
            origin = source.origin.link._replace(child=source.odom_frame)
            if origin != self._published_origin:
                self._published_origin = origin
                self._tf.send([origin], source.stamp)

    def _publish_state_matrix(self, costmap: Costmap) -> None:
        changed = self._visited_cells.update(costmap, self._pose_source.pose_to_plan_from)
        readers = self._matrix.get_subscription_count()
        if readers and (changed or readers != self._matrix_readers):
            self._matrix.publish(image_message(self._visited_cells.matrix(), self._header()))
        self._matrix_readers = readers
