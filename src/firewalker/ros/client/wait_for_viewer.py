"""Holds a walk back until those who would see it are there."""

from collections.abc import Container
from typing import Any

from firewalker.errors import FirewalkerError
from firewalker.ros import topics
from firewalker.ros.client.connection import Client
from firewalker.stack.description import START_UP_TIMEOUT, Stack


class PageWatch:
    """Follows each node's state on `diagnostics`, while the client waits."""

    def __init__(self, client: Client) -> None:
        self.states: dict[str, str] = {}
        self.was_opened = False
        """Whether a browser has had the page open; a phone that sleeps closes it for a while."""
        self.subscription = client.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            values = {value.key: value.value for value in status.values}
            self.states[status.name.rpartition("/")[2]] = values.get("state", "")
        self.was_opened |= self.states.get("viewer") == "watched"


def wait_for_viewer(client: Client, stack: Stack, browser: bool, ended: Container[str]) -> None:
    """Wait for the recorder and the viewer, if they were asked for, and for an open page.

    `ended` holds the names of the nodes that are not worth waiting for any longer.
    """
    page = PageWatch(client)
    wanted = {name for name, asked in stack.optional_nodes.items() if asked}
    if not client.wait(
        lambda: all(name in page.states or name in ended for name in wanted), START_UP_TIMEOUT
    ):
        raise FirewalkerError(f"The {' and '.join(wanted - set(page.states))} did not start.")
    if browser:
        client.wait(lambda: "viewer" in ended or page.was_opened, float("inf"))
    client.destroy_subscription(page.subscription)
