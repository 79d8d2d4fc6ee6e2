"""Talks to a running stack, for the commands."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.decoding import read_status
from firewalker.errors import BadInput, FirewalkerError
from firewalker.ros import topics
from firewalker.ros.main import ros
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack import node_lock

RESPONSE_TIMEOUT = 10.0
"""Seconds to wait for a node to be found, or to answer."""
DISCOVERY_TIMEOUT = 5.0
"""Seconds in which a node on another host is found and heard, at Fast DDS's own pace."""


class Client(BaseNode):
    """`check` is called while waiting, and may raise to give up."""

    def __init__(self, namespace: str = "") -> None:
        name = f"firewalker_client_{uuid4().hex[:8]}"
        super().__init__(name, namespace=namespace, start_parameter_services=False)
        self.check: Callable[[], None] = lambda: None
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Spin until `condition` holds; false if the time ran out."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.check()
            self._executor.spin_once(0.05)
        return True

    def call(self, kind: Any, name: str, timeout: float = RESPONSE_TIMEOUT, **request: Any) -> Any:
        """A service's response."""
        client = self.create_client(kind, name)
        try:
            if self.wait(client.service_is_ready, timeout):
                answer = client.call_async(kind.Request(**request))
                if self.wait(answer.done, RESPONSE_TIMEOUT):
                    return answer.result()
            raise FirewalkerError(
                f"Nothing answers at {self.resolve_service_name(name)}; start the stack, "
                "or check ROS_DOMAIN_ID and --namespace."
            )
        finally:
            self.destroy_client(client)

    def offers(self, service: str) -> bool:
        """Whether a node that has been found so far serves it."""
        return bool(self.count_services(self.resolve_service_name(service)))

    def trigger(self, name: str, timeout: float = RESPONSE_TIMEOUT) -> str:
        """A Trigger service's answer; a refusal is raised."""
        response = self.call(Trigger, name, timeout)
        if not response.success:
            raise FirewalkerError(response.message)
        return str(response.message)

    def e_stop(self) -> None:
        """Press the e-stop until `body` confirms it."""
        publisher = self.advertise(topics.E_STOP)
        statuses = self._collect_body_statuses()
        self.add_timer(0.02, lambda: publisher.publish(topics.E_STOP.type(data=True)))
        if not self.wait(
            lambda: any(each.state is BodyState.E_STOP for each in statuses), RESPONSE_TIMEOUT
        ):
            raise FirewalkerError(
                "The e-stop was sent, but no body has confirmed it; cut the power."
            )

    def arm(self, at_rest: bool = False) -> str:
        """Return once `body` takes commands, so that a goal may follow at once."""
        answer = self.trigger("arm_at_rest" if at_rest else "arm")
        statuses = self._collect_body_statuses()
        if not self.wait(lambda: statuses and statuses[-1].accepts_commands, RESPONSE_TIMEOUT):
            raise FirewalkerError(
                statuses[-1].reason if statuses else "The body has fallen silent."
            )
        return answer

    def parameters(self, node: str) -> dict[str, Any]:
        """Another node's parameters, by name."""
        names = sorted(self.call(ListParameters, f"{node}/list_parameters").result.names)
        values = self.call(GetParameters, f"{node}/get_parameters", names=names).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=True))

    def set_remote(self, node: str, name: str, value: Any) -> None:
        """Set another node's parameter; its refusal is raised as `BadInput`."""
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        response = self.call(SetParameters, f"{node}/set_parameters", parameters=parameters)
        result = response.results[0]
        if not result.successful:
            raise BadInput(result.reason)

    def _collect_body_statuses(self) -> list[BodyStatus]:
        """A list that grows while the client waits."""
        statuses: list[BodyStatus] = []
        self.subscribe(topics.BODY_STATUS, lambda m: statuses.append(read_status(BodyStatus, m)))
        return statuses


@contextmanager
def connect(namespace: str = "") -> Iterator[Client]:
    """A client, with ROS started and shut down around it."""
    with ros():
        client = Client(namespace)
        try:
            yield client
        finally:
            client.destroy_node()


def refuse_a_second_stack(namespace: str, nodes: Iterable[str]) -> None:
    """Two stacks on the same names would drive each other's robot, which may be a real one."""
    node_lock.refuse_taken(namespace, nodes)
    if not node_lock.is_complete():
        with connect(namespace) as client:
            if PollingSubscriber(client, topics.GAIT_STATUS).wait(DISCOVERY_TIMEOUT):
                raise BadInput(
                    f"A stack is already running on this network; {node_lock.ALREADY_RUNNING_HINT}"
                )
