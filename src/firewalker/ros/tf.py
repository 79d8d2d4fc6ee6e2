"""`tf` and `tf_static`, wherever their message type is installed."""

import time
from collections.abc import Iterable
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
    message = TransformStamped(header=header(link.parent, stamp), child_frame_id=link.child)
    write_pose(message.transform.translation, message.transform.rotation, link.pose)
    return message


def read_link(message: TransformStamped) -> FrameTransform:
    pose = read_pose(message.transform.translation, message.transform.rotation)
    return FrameTransform(
        message.header.frame_id.lstrip("/"), message.child_frame_id.lstrip("/"), pose
    )


class Broadcaster:
    """Publishes links on `TF` or `TF_STATIC`."""

    def __init__(self, node: BaseNode, topic: Topic) -> None:
        self._publisher = node.advertise(topic._replace(depth=1 if topic.latched else 10))

    @property
    def is_heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, links: Iterable[FrameTransform], stamp: int) -> None:
        transforms = [transform_message(link, stamp) for link in links]
        self._publisher.publish(TFMessage(transforms=transforms))


class TransformTree:
    """The latest of every transform, with the time at which it arrived."""

    def __init__(self, node: BaseNode, moving: bool) -> None:
        """Without `moving`, only `tf_static` is read."""
        wanted = ([TF_STATIC, TF] if moving else [TF_STATIC]) if HAS_TF else []
        self._subscribers = {topic.latched: PollingSubscriber(node, topic) for topic in wanted}
        self._messages: dict[str, TransformStamped] = {}
        self.arrived: dict[str, float] = {}
        """For each frame that moves, when it was last heard of, on the wall clock."""

    def take(self) -> Iterable[dict[str, int]]:
        """Read what has come, pausing after each message to give its frames and their stamps."""
        for static, subscriber in self._subscribers.items():
            for message in subscriber.take():
                news = {each.child_frame_id.lstrip("/"): each for each in message.transforms}
                self._messages |= news
                if not static:
                    self.arrived |= dict.fromkeys(news, time.monotonic())
                    yield {name: to_nanoseconds(each.header.stamp) for name, each in news.items()}

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        frames = [frame]
        while frames[-1] in self._messages and len(frames) <= len(self._messages):
            frames.append(self._messages[frames[-1]].header.frame_id.lstrip("/"))
        return frames

    def lookup(self, parent: str, child: str) -> Transform:
        """The pose of `child` in `parent`; raises `FrameError` where no links join them."""
        poses, roots = [], []
        for frame in (parent, child):
            pose, (*frames, root) = Transform(), self.ancestry(frame)
            for each in frames:
                pose = read_link(self._messages[each]).pose @ pose
            poses.append(pose)
            roots.append(root)
        if roots[0] != roots[1]:
            raise FrameError(
                f"No transform leads from the frame '{child}' to '{parent}'; "
                "publish one, or check the frames' names."
            )
        return poses[0].inverse() @ poses[1]
