"""Every use of rclpy's private parts, so that a new release of ROS is checked in one place.

rclpy has no public way to take a message without an executor, to wait on one subscription, or to
list the parameters that a node was given but has not declared.
"""

from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription


def take_message(subscription: Subscription, raw: bool) -> tuple[Any, dict[str, Any]] | None:
    """The oldest waiting message and its timestamps, if there is one; if `raw`, as CDR bytes."""
    return subscription.handle.take_message(subscription.msg_type, raw)


def parameter_overrides(node: Node) -> dict[str, Any]:
    """The values from the node's command line and parameter files, by name."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


class SubscriptionWaiter:
    """Blocks on one subscription."""

    def __init__(self, node: Node, subscription: Subscription) -> None:
        self._subscription = subscription
        # Room for one subscription, and for no guard, timer, client, service or event.
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, seconds: float) -> None:
        """Return as soon as a message waits, or the time has run out."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(max(round(seconds * 1e9), 0))
