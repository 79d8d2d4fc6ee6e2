"""`tf` and `tf_static`, wherever their message type is installed."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from geometry_msgs.msg import TransformStamped

from firewalker.decoding import read_pose, to_nanoseconds
from firewalker.errors import FrameError
from firewalker.ros.messages.encoding import header, write_pose
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.topics import Topic
from firewalker.transform import Transform

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None

HAS_TF = TFMessage is not None
TF = Topic("tf", TFMessage, depth=100)
TF_STATIC = Topic("tf_static", TFMessage, latched=True, depth=100)


class FrameTransform(NamedTuple):
    """The pose of `child` in `parent`."""

    parent: str
    child: str
    pose: Transform


def transform_message(link: FrameTransform, stamp: int) -> TransformStamped:
    """The message for a transform; `stamp` is in nanoseconds."""
    message = TransformStamped(header=header(link.parent, stamp), child_frame_id=link.child)
    write_pose(message.transform.translation, message.transform.rotation, link.pose)
    return message


def read_link(message: TransformStamped) -> FrameTransform:
    """The transform in a message, with no leading slash in its frames' names."""
    pose = read_pose(message.transform.translation, message.transform.rotation)
    parent = message.header.frame_id.lstrip("/")
    return FrameTransform(parent, message.child_frame_id.lstrip("/"), pose)


class Broadcaster:
    """Publishes transforms on `TF` or `TF_STATIC`."""

    def __init__(self, node: BaseNode, topic: Topic) -> None:
        self._publisher = node.advertise(topic._replace(depth=1 if topic.latched else 10))

    @property
    def is_heard(self) -> bool:
        """Whether any node subscribes."""
        return bool(self._publisher.get_subscription_count())

    def send(self, links: Iterable[FrameTransform], stamp: int) -> None:
        """Publish them in one message; `stamp` is in nanoseconds."""
        transforms = [transform_message(link, stamp) for link in links]
        self._publisher.publish(TFMessage(transforms=transforms))


class TransformTree:
    """The latest of every transform, with the time at which it arrived."""

    def __init__(self, node: BaseNode, moving: bool) -> None:
        """Without `moving`, only `tf_static` is read."""
        self._static = PollingSubscriber(node, TF_STATIC) if HAS_TF else None
        self._moving = PollingSubscriber(node, TF) if HAS_TF and moving else None
        self._messages: dict[str, TransformStamped] = {}
        self.arrived: dict[str, float] = {}
        """For each frame that moves, when it was last heard of, on the wall clock."""

    def take(self) -> Iterator[dict[str, int]]:
        """Read what has come, pausing after each message on `tf` to give its frames' stamps."""
        self._read_static()
        for message in self._moving.take() if self._moving else ():
            news = self._keep(message)
            self.arrived |= dict.fromkeys(news, time.monotonic())
            yield {name: to_nanoseconds(each.header.stamp) for name, each in news.items()}

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        frames = [frame]
        while frames[-1] in self._messages and len(frames) <= len(self._messages):
            frames.append(self._messages[frames[-1]].header.frame_id.lstrip("/"))
        return frames

    def lookup(self, parent: str, child: str) -> Transform:
        """The pose of `child` in `parent`; raises `FrameError` where no transforms join them."""
        self._read_static()
        parents_root, parent_in_root = self._in_root(parent)
        childs_root, child_in_root = self._in_root(child)
        if parents_root != childs_root:
            raise FrameError(
                f"No transform leads from the frame '{child}' to '{parent}'; "
                "publish one, or check the frames' names."
            )
        return parent_in_root.inverse() @ child_in_root

    def _in_root(self, frame: str) -> tuple[str, Transform]:
        *frames, root = self.ancestry(frame)
        pose = Transform()
        for each in frames:
            pose = read_link(self._messages[each]).pose @ pose
        return root, pose

    def _read_static(self) -> None:
        for message in self._static.take() if self._static else ():
            self._keep(message)

    def _keep(self, message: TFMessage) -> dict[str, TransformStamped]:
        news = {each.child_frame_id.lstrip("/"): each for each in message.transforms}
        self._messages |= news
        return news
