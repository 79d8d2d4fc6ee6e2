"""Finds the robot's pose on the map from its odometry and its scans, and may build that map."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from rclpy.executors import Executor

from firewalker.decoding import read_scan
from firewalker.grid.geometry import GridMap
from firewalker.localisation.estimator import Estimator
from firewalker.localisation.localiser import Localiser
from firewalker.localisation.status import LocaliserState, LocaliserStatus
from firewalker.ros import topics
from firewalker.ros.map_input import MapInput
from firewalker.ros.mapping_topics import MappingTopics
from firewalker.ros.messages.encoding import ERROR, OK, WARN, header, write_pose
from firewalker.ros.node import Node
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.ros.tf import HAS_TF, TF, Broadcaster, FrameTransform
from firewalker.sensors.placed_scan import PlacedScan, ScanQueue
from firewalker.stack.settings import LocaliserSettings
from firewalker.transform import Transform

POSES_KEPT = 50
"""Enough to place a scan that is a second old."""
POLL_PERIOD = 0.05
"""Seconds."""
TRANSFORM_LIFETIME = 0.3
"""Seconds by which map → odom is dated ahead, as AMCL does, so that tf need not wait for it."""
HEIGHT_AND_TILT_STD_DEV = (0.05, 0.02, 0.02)
"""Metres, radians and radians. These come from the map's ground and the IMU, and not the scans."""
_LEVELS = {
    LocaliserState.TRACKING: OK,
    LocaliserState.DEAD_RECKONING: OK,
    LocaliserState.LOST: ERROR,
}


class LocaliserNode(Node[LocaliserSettings]):
    """A search of a large map takes seconds, so scans are worked on beside the heartbeat."""

    name = "localiser"
    status_topic = topics.LOCALISER_STATUS

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        self._source = PoseSource(self, settings.replace(pose_source="odom"), POSES_KEPT)
        self._estimate = self._source.estimate
        self._queue = ScanQueue(self._estimate.odometry)
        self._scans = PollingSubscriber(self, topics.SCAN)
        self._worker = ThreadPoolExecutor(1)
        self._localiser: Estimator | None = None
        self._status: LocaliserStatus | None = None
        self._new_map: GridMap | None = None
        self._new_origin: tuple[Transform, bool] | None = None

        self._poses = self.advertise(topics.LOCALISER_POSE)
        self._tf = Broadcaster(self, TF) if HAS_TF else None
        self._maps: MapInput | None = None
        self._mapping: MappingTopics | None = None
        if settings.mapping:
            self._mapping = MappingTopics(self, self._source)
            self._localiser = self._mapping.mapper
        else:
            self._maps = MapInput(self, settings.global_frame, [topics.MAP], self._on_map)
        if self._source.origin:
            self._source.origin.listeners.append(self._on_origin)

    def status(self) -> tuple[bytes, Any]:
        """The latest scan's, or else which input has not come."""
        if self._status:
            return _LEVELS.get(self._status.state, WARN), self._status
        for problem in self._maps.problems.values() if self._maps else ():
            return ERROR, LocaliserStatus(reason=problem)
        if self._maps and self._maps.map is None:
            return WARN, LocaliserStatus(reason="Waiting for the map.")
        if not self._estimate.odometry:
            return WARN, LocaliserStatus(reason="Waiting for odometry.")
        return WARN, LocaliserStatus(reason="Waiting for the lidar.")

    def run(self, executor: Executor) -> None:
        """Take each scan as soon as the odometry of its sweep has come."""
        while not self.closing:
            messages = self._scans.wait(POLL_PERIOD)
            self.catch_up(executor)
            self.safely(self._source.update)
            for message in messages:
                self.safely(self._on_scan, message)
            for placed in self._queue.take():
                self._localise(placed, executor)
        self._worker.shutdown()

    def _on_map(self) -> None:
        self._new_map = self._maps.map if self._maps else None

    def _on_origin(self, origin: Transform, is_passed_on: bool) -> None:
        self._new_origin = (origin, is_passed_on)

    def _on_scan(self, message: Any) -> None:
        mount = self._source.frames.of_scan(message.header.frame_id)
        self._queue.add(read_scan(message), mount)

    def _localise(self, placed: PlacedScan, executor: Executor) -> None:
        localiser = self._prepare(placed)
        if localiser is None:
            return
        self._work(executor, localiser.on_scan, placed, self._estimate.odometry_error)
        self._status = localiser.status
        self.publish_status()
        self._publish_pose(localiser, self._status, placed)
        if self._mapping:
            self._mapping.take_inputs(self.settings)
            self._work(executor, self._mapping.publish_map)

    def _work(self, executor: Executor, function: Callable[..., object], *arguments: Any) -> None:
        """Keep the heartbeat going until it returns."""
        work = self._worker.submit(function, *arguments)
        while wait([work], POLL_PERIOD).not_done:
            self.catch_up(executor)
        work.result()

    def _prepare(self, placed: PlacedScan) -> Estimator | None:
        """Pass on what has come since the last scan, now that the worker is idle."""
        told = self._estimate.correction
        if self._new_map and isinstance(self._localiser, Localiser):
            self._localiser.set_map(self._new_map)
        elif self._new_map:
            self._localiser = Localiser(self.settings.hexapod, self._new_map, told)
        self._new_map = None
        if self._localiser and self._new_origin:
            self._localiser.tell(*self._new_origin)
            self._new_origin = None
        elif self._localiser and self._status and placed.scan.end_time < self._status.time - 1:
            self._localiser.tell(told)  # a simulator has started again
        return self._localiser

    def _publish_pose(
        self, localiser: Estimator, status: LocaliserStatus, placed: PlacedScan
    ) -> None:
        frame = self.settings.global_frame
        stamp = max(round(status.time * 1e9), 0)
        message = topics.LOCALISER_POSE.type(header=header(frame, stamp))
        pose = message.pose.pose
        write_pose(pose.position, pose.orientation, status.correction @ placed.base)
        covariance = np.diag(np.square([0, 0, *HEIGHT_AND_TILT_STD_DEV, 0]))
        covariance[np.ix_([0, 1, 5], [0, 1, 5])] = localiser.covariance
        message.pose.covariance = covariance.ravel()
        self._poses.publish(message)
        if self._tf and self._tf.is_heard:
            link = FrameTransform(frame, self._source.odom_frame, status.correction)
            self._tf.send([link], stamp + round(TRANSFORM_LIFETIME * 1e9))
