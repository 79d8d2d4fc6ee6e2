"""Drives a running robot as a gamepad would, and says why it does not move."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_status
from firewalker.errors import FirewalkerError
from firewalker.navigation.gamepad import B_BUTTON, Sticks
from firewalker.navigation.status import GaitStatus, StopCause
from firewalker.ros import topics
from firewalker.ros.client.connection import RESPONSE_TIMEOUT, Client
from firewalker.ros.messages.encoding import header, write_pose
from firewalker.transform import Transform

LINK_TIMEOUT = 2.0
"""Seconds without the gait controller's status."""
DELIVERY_TIME = 0.15
"""Seconds for the last message to leave."""


class DriveClient:
    """`tell` gets a sentence whenever what keeps the robot from moving changes."""

    def __init__(self, client: Client, tell: Callable[[str], object]) -> None:
        self._client = client
        self._tell = tell
        self._gait: GaitStatus | None = None
        self._heard_at = 0.0
        self._body_problem = ""
        self._told = ""
        self._joy = client.advertise(topics.JOY)
        self._body_pose = client.advertise(topics.BODY_POSE)
        self._e_stop = client.advertise(topics.E_STOP)
        client.subscribe(topics.GAIT_STATUS, self._on_gait_status)
        client.subscribe(topics.BODY_STATUS, self._on_body_status)

    def find_robot(self) -> None:
        """Return once the gait controller listens."""
        client = self._client
        if not client.wait(
            lambda: self._gait and self._joy.get_subscription_count(), RESPONSE_TIMEOUT
        ):
            raise FirewalkerError(
                "No gait controller is running; start the stack, or check ROS_DOMAIN_ID and "
                "--namespace."
            )

    def send(
        self, axes: Sequence[float], buttons: Sequence[int], body_pose: Transform | None = None
    ) -> None:
        """Publish the controls. The e-stop goes straight to the body as well."""
        if buttons[B_BUTTON]:
            self._e_stop.publish(topics.E_STOP.type(data=True))
        head = header(self._client.get_name(), 0)
        self._joy.publish(topics.JOY.type(header=head, axes=axes, buttons=buttons))
        if body_pose:
            message = topics.BODY_POSE.type()
            write_pose(message.position, message.orientation, body_pose)
            self._body_pose.publish(message)
        problem = self._problem()
        if problem != self._told:
            self._told = problem
            self._tell(problem or "The robot can be driven again.")

    def let_go(self) -> None:
        """Have the robot stand now, and not only when the last command has run out."""
        self.send(Sticks().axes, [0, 0])
        self._client.wait(lambda: False, DELIVERY_TIME)

    def _problem(self) -> str:
        if time.monotonic() - self._heard_at > LINK_TIMEOUT:
            return "The robot is not heard any more. One that does not hear us stands."
        gait = self._gait or GaitStatus()
        is_unable = gait.stop_cause in (StopCause.TILT, StopCause.SITTING)
        return self._body_problem or (gait.not_ready_reason if is_unable else "")

    def _on_gait_status(self, message: Any) -> None:
        self._gait = read_status(GaitStatus, message)
        self._heard_at = time.monotonic()

    def _on_body_status(self, message: Any) -> None:
        body = read_status(BodyStatus, message)
        self._body_problem = "" if body.accepts_commands else body.reason
