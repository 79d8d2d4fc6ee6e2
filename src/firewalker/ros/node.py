"""What every node has: parameters, diagnostics, and callbacks that bad input cannot kill."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import rclpy.node
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.executors import Executor, TimeoutException
from std_srvs.srv import Trigger

from firewalker.errors import FirewalkerError
from firewalker.options import Options
from firewalker.ros import topics
from firewalker.ros.messages.encoding import ERROR, OK, WARN, header, status_message
from firewalker.ros.polling import subscribe
from firewalker.ros.rclpy_internals import parameter_overrides
from firewalker.ros.topics import Topic
from firewalker.stack import node_lock
from firewalker.stack.settings import FIXED_AT_START, NODES, ROS_OWN

S = TypeVar("S", bound=Options)

HEARTBEAT_PERIOD = 0.2
"""Seconds."""
DIAGNOSTICS_PERIOD = 1.0
"""Seconds."""
CATCH_UP_PERIOD = 0.015
"""Seconds between turns of the executor in a node that has a loop of its own."""
INPUT_ERROR_DURATION = 3.0
"""Seconds for which a bad message stays in the diagnostics."""


@dataclass(frozen=True)
class Status:
    """The least that a node tells of itself."""

    state: str
    reason: str


class BaseNode(rclpy.node.Node):
    """A node that knows our topics, and survives a bad message."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._input_error = ""
        self._input_error_at = -INPUT_ERROR_DURATION

    def advertise(self, topic: Topic) -> Any:
        """A publisher with the topic's QoS."""
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(
            topic.type, topic.name, topic.qos(False), event_callbacks=events
        )

    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> Any:
        """A subscription with the topic's QoS, whose `callback` is called `safely`."""
        return subscribe(self, topic, lambda message: self.safely(callback, message))

    def add_timer(self, seconds: float, callback: Callable[[], object]) -> None:
        """A timer on the wall clock, which neither stops nor jumps."""
        self.create_timer(seconds, lambda: self.safely(callback), clock=self._steady)

    def add_trigger(self, name: str, action: Callable[[], str]) -> None:
        """A Trigger service; `action` gives the answer, or raises the refusal."""

        def serve(_: Any, response: Any) -> Any:
            try:
                response.message = action()
                response.success = True
            except FirewalkerError as refusal:
                response.message = str(refusal)
            return response

        self.create_service(Trigger, name, serve)

    def safely(self, callback: Callable[..., object], *arguments: Any) -> None:
        """Bad input is reported; any other exception would end the spin."""
        try:
            callback(*arguments)
        except FirewalkerError as error:
            self.report_error(str(error))

    def report_error(self, reason: str) -> None:
        """Log bad input once, and show it in the diagnostics for a while."""
        if reason != self.input_error:
            self.get_logger().error(reason)
        self._input_error = reason
        self._input_error_at = time.monotonic()

    @property
    def input_error(self) -> str:
        """What has lately been wrong with the input."""
        is_recent = time.monotonic() - self._input_error_at < INPUT_ERROR_DURATION
        return self._input_error if is_recent else ""


class Node(BaseNode, Generic[S]):
    """A node of the stack. A subclass names itself and gives its `status`."""

    name: ClassVar[str]
    status_topic: ClassVar[Topic | None] = None
    fixed: ClassVar[set[str]] = FIXED_AT_START

    def __init__(self) -> None:
        super().__init__(self.name)
        node_lock.acquire(self.get_namespace(), self.get_name())
        self.closing = False
        """Set by SIGINT and SIGTERM."""
        self.settings: S = self._declare_settings()
        self.add_on_set_parameters_callback(self._on_parameters)
        self._diagnostics = self.advertise(topics.DIAGNOSTICS)
        self._heartbeat = self.status_topic and self.advertise(self.status_topic)
        self._last_summary: tuple[Any, ...] = ()
        self._diagnostics_at = self._caught_up_at = 0.0
        self.add_timer(HEARTBEAT_PERIOD, self.publish_status)

    def status(self) -> tuple[bytes, Any]:
        """The diagnostic level, and a dataclass with a `state` and a `reason`."""
        raise NotImplementedError

    def fit(self, settings: S) -> S:
        """Fill in the defaults that depend on other settings."""
        return settings

    def reconfigure(self, settings: S) -> None:
        """Take changed settings, or raise to refuse them."""

    def run(self, executor: Executor) -> None:
        """Work until `closing`, then leave the robot safe."""
        while not self.closing:
            executor.spin_once(0.1)

    def catch_up(self, executor: Executor) -> None:
        """Run the callbacks that are ready, unless that has just been done."""
        if time.monotonic() - self._caught_up_at < CATCH_UP_PERIOD:
            return
        with suppress(TimeoutException):
            while True:
                handler = executor.wait_for_ready_callbacks(timeout_sec=0)[0]
                handler()
                handler.result()
        self._caught_up_at = time.monotonic()

    def publish_status(self) -> None:
        """Publish the status now. `diagnostics` gets it each second, and at each change."""
        level, status = self.status()
        message = status_message(self.get_fully_qualified_name(), level, status)
        if self._heartbeat:
            self._heartbeat.publish(message)
        if self.input_error and level != ERROR:
            message.level = ERROR
            message.message = self.input_error
        summary = (message.level, status.state, message.message)
        has_changed = summary != self._last_summary
        if has_changed and not self.input_error:
            self._log(message.level, message.message)
        if has_changed or time.monotonic() - self._diagnostics_at > DIAGNOSTICS_PERIOD:
            self._last_summary = summary
            self._diagnostics_at = time.monotonic()
            head = header("", self.get_clock().now().nanoseconds)
            self._diagnostics.publish(DiagnosticArray(header=head, status=[message]))

    def _log(self, level: bytes, text: str) -> None:
        if level == ERROR:  # rclpy ties a severity to a line of code
            self.get_logger().error(text)
        else:
            self.get_logger().info(text)

    def _declare_settings(self) -> S:
        kind: Any = NODES[self.name]
        given = parameter_overrides(self)
        # A wildcard section may hold the other nodes' parameters, but none that nobody has.
        known = {name for other in NODES.values() for name in other.model_fields}
        foreign = (known - set(kind.model_fields)) | set(ROS_OWN)
        ours = {name: value for name, value in given.items() if name.split(".")[0] not in foreign}
        settings = self.fit(kind.parse(ours, f"The node {self.name}"))
        for name, value in settings.model_dump(mode="json").items():
            descriptor = ParameterDescriptor(
                description=kind.model_fields[name].description,
                dynamic_typing=True,  # or a float parameter would refuse 1
                read_only=name in self.fixed,
            )
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        return settings

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name not in ROS_OWN}
        try:
            settings = self.settings.replace(**changes)
            if changes:
                self.reconfigure(settings)
        except FirewalkerError as refusal:
            return SetParametersResult(successful=False, reason=str(refusal))
        self.settings = settings
        return SetParametersResult(successful=True)


def waiting(what: str) -> tuple[bytes, Status]:
    """The status of a node that lacks an input."""
    return WARN, Status("waiting", f"Waiting for {what}.")


def ready(reason: str) -> tuple[bytes, Status]:
    """The status of a node that works."""
    return OK, Status("ready", reason)


def failed(error: object) -> tuple[bytes, Status]:
    """The status of a node that cannot work."""
    return ERROR, Status("failed", str(error))
