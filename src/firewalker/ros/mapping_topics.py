"""What `localiser` reads and publishes besides, when it builds the map."""

from typing import Any

from firewalker.decoding import read_joints, to_nanoseconds
from firewalker.localisation.mapping.mapper import Mapper
from firewalker.ros import topics
from firewalker.ros.depth_input import DepthInput
from firewalker.ros.map_output import MapOutput
from firewalker.ros.node import Node
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import LocaliserSettings


class MappingTopics:
    """The service `publish_map` has a large map, which comes seldom, published at the next scan."""

    def __init__(self, node: Node[LocaliserSettings], source: PoseSource) -> None:
        self.mapper = Mapper(node.settings.hexapod, source.estimate.correction)
        node.settings.ground_filter.warm_up()
        self._node = node
        self._source = source
        self._depth = DepthInput(node, source)
        self._joints = PollingSubscriber(node, topics.JOINT_STATES)
        self._output = MapOutput(node)
        self._is_asked_for = False
        node.add_trigger("publish_map", self._ask_for_map)

    def take_inputs(self, settings: LocaliserSettings) -> None:
        """Give the mapper the joint angles and the depth sensor's frames that have come."""
        for message in self._joints.take():
            if not settings.own_gait:
                self._node.safely(self._on_joints, message)
        for view in self._depth.take(settings.ground_filter):
            self.mapper.on_ground(view)

    def publish_map(self) -> None:
        """If it is time for a new one."""
        grid = self.mapper.draw() if self._is_asked_for else self.mapper.take_map()
        self._is_asked_for = False
        if grid:
            self._output.publish(grid, self._node.settings.global_frame, self._source.stamp)

    def _on_joints(self, message: Any) -> None:
        angles, _ = read_joints(message)
        time = to_nanoseconds(message.header.stamp) / 1e9
        self.mapper.on_joints(angles, self._source.estimate.odometry.at(time))

    def _ask_for_map(self) -> str:
        self._is_asked_for = True
        return "The map will be published after the next scan."
