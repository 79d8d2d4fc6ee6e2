"""The state machine that decides whether the robot may move.

    IDLE ── order ──► MOVING ── a doubt ──► STOPPED
     ▲                 │  ▲                    │
     └───── release ───┘  └──── a new order ───┘

A doubt that passes restarts nothing: only a new order does.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Doubt(NamedTuple):
    """A reason not to move."""

    reason: str
    awaited: bool = False
    """Something has not begun yet, as opposed to having gone wrong; an order may wait for it."""


@dataclass
class Pulse:
    """An input that must keep coming. Its age is measured on our own clock, from its arrival."""

    name: str
    timeout: float
    required: bool = True
    """If not, it matters only once it has been heard."""
    heard_at: float | None = None

    def doubt(self, now: float) -> Doubt | None:
        if self.heard_at is None:
            return Doubt(f"Waiting for {self.name}.", awaited=True) if self.required else None
        if now < self.heard_at:
            return Doubt(f"The clock jumped back, so {self.name} cannot be trusted.")
        if now - self.heard_at > self.timeout:
            return Doubt(f"Nothing has come from {self.name} for over {self.timeout:g} s.")
        return None


class State(Enum):
    IDLE = auto()
    MOVING = auto()
    STOPPED = auto()


class Interlock:
    """Call `permits` before every step."""

    def __init__(self) -> None:
        self.state = State.IDLE
        self.doubt: Doubt | None = None
        """Why it is stopped, or else the gravest doubt of the moment."""

    def order(self) -> None:
        """Someone has just asked the robot to move."""
        self.state, self.doubt = State.MOVING, None

    def release(self) -> None:
        """The order is done or withdrawn."""
        if self.state is State.MOVING:
            self.state = State.IDLE

    def stop(self, reason: str) -> None:
        """Void the order."""
        self.state, self.doubt = State.STOPPED, Doubt(reason)

    def permits(self, doubts: Iterable[Doubt | None]) -> bool:
        """Whether the robot may move now."""
        if self.state is State.STOPPED:
            return False
        self.doubt = min(filter(None, doubts), key=lambda doubt: doubt.awaited, default=None)
        if self.state is State.MOVING and self.doubt and not self.doubt.awaited:
            self.stop(self.doubt.reason)
        return self.state is State.MOVING and self.doubt is None
