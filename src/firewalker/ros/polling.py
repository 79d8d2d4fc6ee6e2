"""Subscriptions that are read when wanted.

rclpy's executor spends a quarter of a millisecond on each message, which is more than a whole
control step takes. So the fast topics bypass it.
"""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from firewalker.ros.topics import Topic


class _NeverExecuted(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


def subscribe(node: Node, topic: Topic, callback: Any, **options: Any) -> Any:
    """Without warnings of mismatched QoS: we listen to some topics in two ways on purpose."""
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        topic.type, topic.name, callback, topic.qos(True), event_callbacks=events, **options
    )


class PollingSubscriber:
    """Holds the topic's latest `depth` messages."""

    def __init__(self, node: Node, topic: Topic) -> None:
        self._subscription = subscribe(node, topic, lambda _: None, callback_group=_NeverExecuted())
        self._node, self._depth = node, topic.depth
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def take(self) -> list[Any]:
        """The messages that have come since the last call, oldest first."""
        handle, kind = self._subscription.handle, self._subscription.msg_type
        messages: list[Any] = []
        while len(messages) < self._depth and (taken := handle.take_message(kind, False)):
            messages.append(taken[0])
        return messages

    def wait(self, seconds: float) -> list[Any]:
        """`take`, as soon as there is a message or the time has run out."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(max(round(seconds * 1e9), 0))
        return self.take()

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    @property
    def has_publisher(self) -> bool:
        return bool(self._subscription.get_publisher_count())
