"""The websocket between each tab and the viewer.

The server sends `{"sent": TIME, "parts": {...}}` with the parts of the state that have changed, and
sends no more until the tab has answered. So a slow link gets fewer frames, and never old ones. Each
message from a tab repeats the latest `sent` as `seen`, which tells how old its request is.
"""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from websockets.exceptions import ConnectionClosed

from firewalker.errors import BadInput
from firewalker.view.live.requests import Action, Request

POLL_PERIOD = 0.01
"""Seconds."""
MAX_STICK_AGE = 0.6
"""Seconds. A link that stalls delivers its backlog later, which must not move the robot."""
MAX_REQUEST_AGE = 3.0
"""The same, for the other requests. A stop is never too old."""
MAX_MESSAGE_LENGTH = 100_000


@dataclass(eq=False)
class Tab:
    """One open page."""

    outbox: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=8))
    """Notices and questions for this tab alone."""
    has_answered: bool = True

    def notify(self, text: str) -> None:
        """Show it a notice."""
        self.outbox.append({"notice": text})


class Link:
    """`serve` runs on the server's thread; the rest is for the viewer's."""

    def __init__(self) -> None:
        self.tabs: tuple[Tab, ...] = ()
        self.requests: SimpleQueue[tuple[Tab, Request]] = SimpleQueue()
        self.on_urgent: Callable[[Tab, Request], None] = lambda *_: None
        """Gets a stop or the stick at once, on the server's thread."""
        self._parts: Mapping[str, str] = {}

    def publish(self, parts: Mapping[str, Any]) -> None:
        """Give every tab a new frame. A tab that gets none takes the link for lost."""
        self._parts = {name: _encode(part) for name, part in parts.items()}

    async def serve(self, connection: Any) -> None:
        """Talk to one tab until it is gone."""
        tab = Tab()
        self._parts = {} if not self.tabs else self._parts  # with no tab, frames are not kept fresh
        self.tabs = (*self.tabs, tab)
        sending = asyncio.create_task(self._send_frames(connection, tab))
        try:
            with suppress(ConnectionClosed):
                async for message in connection:
                    self._receive(tab, message)
        finally:
            sending.cancel()
            self.tabs = tuple(each for each in self.tabs if each is not tab)

    async def _send_frames(self, connection: Any, tab: Tab) -> None:
        last: Mapping[str, str] = {}
        with suppress(ConnectionClosed):
            while True:
                parts = self._parts
                if parts and parts is not last and tab.has_answered:
                    tab.has_answered = False
                    changed = [f'"{k}":{text}' for k, text in parts.items() if text != last.get(k)]
                    last = parts
                    outbox = [tab.outbox.popleft() for _ in range(len(tab.outbox))]
                    head = f'"sent":{time.monotonic()},"outbox":{_encode(outbox)}'
                    await connection.send(f'{{{head},"parts":{{{",".join(changed)}}}}}')
                await asyncio.sleep(POLL_PERIOD)

    def _receive(self, tab: Tab, message: str | bytes) -> None:
        try:
            request = Request.parse(json.loads(message[:MAX_MESSAGE_LENGTH]))
        except (BadInput, TypeError, ValueError, RecursionError):
            tab.notify("The robot did not understand that; load the page again.")
            return
        age = time.monotonic() - request.seen
        if request.do is Action.SEEN:
            tab.has_answered = True
        elif request.do is Action.STOP:
            self.on_urgent(tab, request)
        elif request.do is Action.STICK:
            if 0 <= age <= MAX_STICK_AGE or not any(request.stick):
                self.on_urgent(tab, request)
        elif 0 <= age <= MAX_REQUEST_AGE:
            self.requests.put((tab, request))
        else:
            tab.notify("That came too late over a slow link, and was not done.")


def _encode(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
