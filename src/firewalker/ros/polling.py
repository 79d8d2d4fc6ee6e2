"""Subscriptions that are read when wanted.

rclpy's executor spends a quarter of a millisecond on each message, which is more than a whole
control step takes. So the fast topics bypass it.
"""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node

from firewalker.ros.rclpy_internals import SubscriptionWaiter, take_message
from firewalker.ros.topics import Topic


class _NeverExecuted(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        """The executor leaves the messages where they are."""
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
        self._node = node
        self._depth = topic.depth
        self._subscription = subscribe(node, topic, lambda _: None, callback_group=_NeverExecuted())
        self._waiter = SubscriptionWaiter(node, self._subscription)

    def take(self) -> list[Any]:
        """The messages that have come since the last call, oldest first."""
        return [message for message, _ in self._take(raw=False)]

    def take_raw(self) -> list[tuple[bytes, dict[str, Any]]]:
        """The same, undecoded: each one's CDR bytes, with the times of its sending and arrival."""
        return self._take(raw=True)

    def wait(self, seconds: float) -> list[Any]:
        """`take`, as soon as there is a message or the time has run out."""
        self._waiter.wait(seconds)
        return self.take()

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self._subscription)

    @property
    def has_publisher(self) -> bool:
        """Whether a publisher of the topic has been found."""
        return bool(self._subscription.get_publisher_count())

    def _take(self, raw: bool) -> list[tuple[Any, dict[str, Any]]]:
        messages: list[tuple[Any, dict[str, Any]]] = []
        while len(messages) < self._depth:
            taken = take_message(self._subscription, raw)
            if taken is None:
                break
            messages.append(taken)
        return messages
