"""Talks to a running stack, for the commands."""

import json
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
from firewalker.decoding import read_costmap, read_plan, read_status
from firewalker.errors import BadInput, FirewalkerError
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.status import GaitStatus, GoalState, NavStatus
from firewalker.ros import topics
from firewalker.ros.main import ros
from firewalker.ros.messages.encoding import header, pose_message
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack import node_lock
from firewalker.transform import Transform

RESPONSE_TIMEOUT = 10.0
"""Seconds to wait for a node to be found, or to answer."""
DISCOVERY_TIMEOUT = 5.0
"""Seconds in which a node that is not on the roll is found and heard, at Fast DDS's own pace."""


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
        stopped: list[bool] = []
        publisher = self.advertise(topics.E_STOP)
        self.subscribe(
            topics.BODY_STATUS,
            lambda message: stopped.append(
                read_status(BodyStatus, message).state is BodyState.E_STOP
            ),
        )
        self.add_timer(0.02, lambda: publisher.publish(topics.E_STOP.type(data=True)))
        if not self.wait(lambda: any(stopped), RESPONSE_TIMEOUT):
            raise FirewalkerError(
                "The e-stop was sent, but no body has confirmed it; cut the power."
            )

    def arm(self, at_rest: bool = False) -> str:
        """Return once `body` takes commands, so that a goal may follow at once."""
        answer = self.trigger("arm_at_rest" if at_rest else "arm")
        heard: list[BodyStatus] = []
        self.subscribe(topics.BODY_STATUS, lambda m: heard.append(read_status(BodyStatus, m)))
        if not self.wait(lambda: heard and heard[-1].accepts_commands, RESPONSE_TIMEOUT):
            raise FirewalkerError(heard[-1].reason if heard else "The body has fallen silent.")
        return answer

    def parameters(self, node: str) -> dict[str, Any]:
        names = sorted(self.call(ListParameters, f"{node}/list_parameters").result.names)
        values = self.call(GetParameters, f"{node}/get_parameters", names=names).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=True))

    def set_remote(self, node: str, name: str, value: Any) -> None:
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        result = self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[
            0
        ]
        if not result.successful:
            raise BadInput(result.reason)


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


class GoalClient:
    """Sends one goal and follows it to its end."""

    def __init__(self, client: Client, on_status: Callable[[NavStatus], None]) -> None:
        self._client, self._on_status = client, on_status
        self._status: NavStatus | None = None
        self._heard_at = 0.0
        self._report: GaitStatus | None = None
        self.outcome = Outcome()
        self._goals = client.advertise(topics.GOAL)
        self._costmap = PollingSubscriber(client, topics.COSTMAP)
        client.subscribe(topics.NAV_STATUS, self._hear)
        client.subscribe(
            topics.GAIT_STATUS, lambda m: setattr(self, "_report", read_status(GaitStatus, m))
        )
        client.subscribe(topics.PLAN, lambda message: self.outcome.note(read_plan(message)))

    def await_robot(self, seconds: float) -> None:
        """Wait until a stack that is starting could walk."""
        if not self._client.wait(
            lambda: self._report and not self._report.not_ready_reason, seconds
        ):
            reason = (
                self._report.not_ready_reason if self._report else "The gait controller is silent."
            )
            raise FirewalkerError(f"The robot is not ready after {seconds:g} s. {reason}")

    def send(self, goal: tuple[float, ...], frame: str = "map", rescore: bool = False) -> None:
        """Return once the planner has the goal. `rescore` starts a simulator's figures anew."""
        client = self._client
        if not client.wait(
            lambda: self._status and self._goals.get_subscription_count(), RESPONSE_TIMEOUT
        ):
            raise FirewalkerError(
                "No planner is running; start the stack, or check ROS_DOMAIN_ID and --namespace."
            )
        if rescore and client.offers("restart_score"):
            client.trigger("restart_score")
        message = pose_message(Transform.planar(*goal), header(frame, 0))
        if len(goal) == 2:
            message.pose.orientation.w = 0.0
        before = self.outcome.status.goal_id
        self.outcome = Outcome(goal, self.outcome.status)
        for _ in range(5):  # the planner may not have found our publisher yet
            self._goals.publish(message)
            if client.wait(lambda: self.outcome.status.goal_id != before, RESPONSE_TIMEOUT / 5):
                return
        raise FirewalkerError("The planner does not take the goal; see 'firewalker doctor'.")

    def follow(self) -> Outcome:
        """Wait for the goal to end, and ask a simulator for its verdict."""
        client, outcome = self._client, self.outcome
        ours = outcome.status.goal_id
        while outcome.status.state.is_active and outcome.status.goal_id == ours:
            client.wait(lambda: not outcome.status.state.is_active, 0.5)
            if time.monotonic() - self._heard_at > RESPONSE_TIMEOUT:
                raise FirewalkerError("The planner has fallen silent; see 'firewalker doctor'.")
        if outcome.status.goal_id != ours:
            outcome.status = NavStatus(GoalState.CANCELLED, "Another goal took its place.")
        outcome.tolerance = self._report.tolerance if self._report else 0.0
        for message in self._costmap.take():
            outcome.costmap = read_costmap(message)
        if client.offers("score"):
            outcome.score = json.loads(client.trigger("score"))
        return outcome

    def _hear(self, message: Any) -> None:
        self._status = self.outcome.status = status = read_status(NavStatus, message)
        self._heard_at = time.monotonic()
        if self.outcome.goal:
            self._on_status(status)
