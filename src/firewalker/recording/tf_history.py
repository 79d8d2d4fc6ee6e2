"""The recorded tf tree, as the robot knew it at each moment."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any

from firewalker.decoding import read_pose, to_nanoseconds
from firewalker.errors import BadInput
from firewalker.transform import Transform


def frame_name(text: str) -> str:
    """Without the leading slash that ROS 1's bridges leave."""
    return text.lstrip("/")


@dataclass
class Link:
    """A frame's poses in its parent. Each holds from its arrival until the next one's."""

    parent: str
    arrivals: list[int] = field(default_factory=list)
    """Nanoseconds, on the recorder's clock."""
    stamps: list[float] = field(default_factory=list)
    """Seconds, on the robot's clock."""
    poses: list[Transform] = field(default_factory=list)

    def add(self, arrival: int, stamp: float, pose: Transform) -> None:
        """Append a pose that arrived no earlier than the last."""
        self.arrivals.append(arrival)
        self.stamps.append(stamp)
        self.poses.append(pose)

    def at(self, arrival: float) -> Transform:
        """The pose that held then; before the first, the first."""
        return self.poses[max(bisect_right(self.arrivals, arrival) - 1, 0)]


class TfHistory:
    """Times are arrivals: a localiser stamps its transforms ahead, and a plan may have no stamp."""

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}
        """By the name of the child frame."""

    def add(self, arrival: int, message: Any) -> None:
        """Take a TransformStamped. One that is not finite, or has a second parent, is left out."""
        child = frame_name(message.child_frame_id)
        parent = frame_name(message.header.frame_id)
        try:
            pose = read_pose(message.transform.translation, message.transform.rotation)
        except BadInput:
            return
        if child not in self.links and child not in self.ancestry(parent):
            self.links[child] = Link(parent)
        if child in self.links and self.links[child].parent == parent:
            self.links[child].add(arrival, to_nanoseconds(message.header.stamp) / 1e9, pose)

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        frames = [frame]
        while frames[-1] in self.links:
            frames.append(self.links[frames[-1]].parent)
        return frames

    def connects(self, first: str, second: str) -> bool:
        """Whether the two frames are in one tree."""
        return self.ancestry(first)[-1] == self.ancestry(second)[-1]

    def lookup(self, target: str, source: str, arrival: float) -> Transform:
        """The pose of `source` in `target`, which must be connected."""
        if target == source:
            return Transform()
        return self._in_root(target, arrival).inverse() @ self._in_root(source, arrival)

    def _in_root(self, frame: str, arrival: float) -> Transform:
        pose = Transform()
        for name in self.ancestry(frame)[:-1]:
            pose = self.links[name].at(arrival) @ pose
        return pose
