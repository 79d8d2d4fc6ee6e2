"""Reads the messages of earlier recordings as today's values."""

from dataclasses import replace
from typing import Any

from firewalker.decoding import read_status
from firewalker.navigation.status import NavStatus, StopCause


def read_nav_status(message: Any) -> NavStatus:
    """A recorded `nav_status`. Version 0.1.0 wrote no `stop_cause`, and named a tilt in words."""
    status = read_status(NavStatus, message)
    has_cause = any(value.key == "stop_cause" for value in message.values)
    if not has_cause and status.error == "Stopped" and "tilted" in status.reason:
        return replace(status, stop_cause=StopCause.TILT)
    return status
