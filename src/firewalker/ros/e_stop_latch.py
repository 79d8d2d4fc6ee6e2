"""Carries a pressed e-stop over a restart of the node that holds its latch."""

from collections.abc import Callable
from typing import Any

from firewalker.bodies.guard import THIS_PROCESS, BodyStatus
from firewalker.decoding import read_status
from firewalker.ros import topics
from firewalker.ros.node import BaseNode


class EStopLatch:
    """Latches which process was stopped, until that same process says that it has been reset."""

    def __init__(self, node: BaseNode) -> None:
        self._kept = node.advertise(topics.E_STOP_KEPT)
        self._stopped_process = ""
        node.subscribe(topics.BODY_STATUS, self._on_body_status)

    def _on_body_status(self, message: Any) -> None:
        status = read_status(BodyStatus, message)
        if status.is_pressed != (status.process == self._stopped_process):
            self._stopped_process = status.process if status.is_pressed else ""
            self._kept.publish(topics.E_STOP_KEPT.type(data=self._stopped_process))


def inherit_stop(node: BaseNode, press: Callable[[], object]) -> None:
    """Call `press` if the latch's last holder ended with the e-stop on."""
    node.subscribe(topics.E_STOP_KEPT, lambda kept: kept.data in ("", THIS_PROCESS) or press())
