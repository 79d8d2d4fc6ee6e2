"""Where a depth sensor's points enter."""

from typing import Any

from firewalker.decoding import read_cloud
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.sensors.clock_offset import ClockOffset
from firewalker.sensors.ground_view import GroundFilter, GroundView


class DepthInput:
    """Call `take` after the pose source's `update`."""

    def __init__(self, node: BaseNode, source: PoseSource) -> None:
        self._node = node
        self._source = source
        self._clock = ClockOffset()
        self._clouds = PollingSubscriber(node, topics.DEPTH)

    def take(self, ground_filter: GroundFilter) -> list[GroundView]:
        """What the frames that have come show of the ground, in `odom`."""
        views: list[GroundView] = []

        def read(message: Any) -> None:
            odometry = self._source.estimate.odometry
            cloud = read_cloud(message)
            mount = self._source.frames.of_depth(message.header.frame_id)
            time = cloud.time + self._clock.offset(cloud.time, odometry.latest_time)
            if time >= odometry.earliest_time:
                views.append(ground_filter.view(cloud, mount, odometry.at(time)))

        for message in self._clouds.take():
            if self._source.estimate.odometry:
                self._node.safely(read, message)
        return views
