"""Where the robot was last told that `odom` lies on the map."""

from collections.abc import Callable
from typing import Any

from firewalker.decoding import to_nanoseconds
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.tf import FrameTransform, read_link, transform_message
from firewalker.transform import Transform, wrapped

SAME_ORIGIN = 0.01
"""Metres and radians. Nodes work the origin out from slightly different odometry."""


class OdomOrigin:
    """Each node latches it on `odom_origin`, and the latest wins.

    So a restarted node learns from any other what `initialpose` last said.
    """

    def __init__(self, node: BaseNode, link: FrameTransform, is_given: bool) -> None:
        self.link = link
        self.is_given = is_given
        """Whether anyone has told it, as opposed to its being the default."""
        self.listeners: list[Callable[[Transform, bool], None]] = []
        """Each gets a new origin, and whether another node has passed it on, perhaps long after."""
        self._count = 0
        self._publisher = node.advertise(topics.ODOM_ORIGIN)
        node.subscribe(topics.ODOM_ORIGIN, self._on_message)

    def set(self, pose: Transform) -> None:
        """Take what `initialpose` has just said."""
        self._adopt(pose, self._count + 1)
        for listener in self.listeners:
            listener(pose, False)

    def _on_message(self, message: Any) -> None:
        count = to_nanoseconds(message.header.stamp)
        if count <= self._count:
            return
        before = self.link.pose
        pose = read_link(message).pose
        self._adopt(pose, count)
        if abs(pose.xy - before.xy) + abs(wrapped(pose.yaw - before.yaw)) > SAME_ORIGIN:
            for listener in self.listeners:
                listener(pose, True)

    def _adopt(self, pose: Transform, count: int) -> None:
        """Origins are counted in the stamp, since hosts' clocks cannot be compared."""
        self.link = self.link._replace(pose=pose)
        self.is_given = True
        self._count = count
        self._publisher.publish(transform_message(self.link, count))
