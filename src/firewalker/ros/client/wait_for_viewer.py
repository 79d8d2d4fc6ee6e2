"""Holds a walk back until those who would see it are there."""

from collections.abc import Container
from typing import Any

from firewalker.errors import FirewalkerError
from firewalker.ros import topics
from firewalker.ros.client.connection import Client
from firewalker.stack.description import START_UP_TIMEOUT, Stack


def wait_for_viewer(client: Client, stack: Stack, browser: bool, ended: Container[str]) -> None:
    """Wait for the recorder and the viewer, if they were asked for, and for an open page.

    `ended` holds the names of the nodes that are not worth waiting for any longer.
    """
    states: dict[str, str] = {}

    def on_diagnostics(message: Any) -> None:
        for status in message.status:
            values = {value.key: value.value for value in status.values}
            states[status.name.rpartition("/")[2]] = values.get("state", "")

    wanted = {name for name, asked in stack.optional_nodes.items() if asked}
    subscription = client.subscribe(topics.DIAGNOSTICS, on_diagnostics)
    if not client.wait(
        lambda: all(name in states or name in ended for name in wanted), START_UP_TIMEOUT
    ):
        raise FirewalkerError(f"The {' and '.join(wanted - set(states))} did not start.")
    if browser:
        client.wait(lambda: "viewer" in ended or states["viewer"] == "watched", float("inf"))
    client.destroy_subscription(subscription)
