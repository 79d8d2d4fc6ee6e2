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


class StopReason(NamedTuple):
    """A reason not to move."""

    reason: str
    awaited: bool = False
    """Something has not begun yet, as opposed to having gone wrong; an order may wait for it."""


@dataclass
class InputWatchdog:
    """An input that must keep coming. Its age is measured on our own clock, from its arrival."""

    name: str
    timeout: float
    required: bool = True
    """If not, it matters only once it has been heard."""
    heard_at: float | None = None

    def stop_reason(self, now: float) -> StopReason | None:
        if self.heard_at is None:
            return StopReason(f"Waiting for {self.name}.", awaited=True) if self.required else None
        if now < self.heard_at:
            return StopReason(f"The clock jumped back, so {self.name} cannot be trusted.")
        if now - self.heard_at > self.timeout:
            return StopReason(f"Nothing has come from {self.name} for over {self.timeout:g} s.")
        return None


class MotionState(Enum):
    IDLE = auto()
    MOVING = auto()
    STOPPED = auto()


class Interlock:
    """Call `permits` before every step."""

    def __init__(self) -> None:
        self.state = MotionState.IDLE
        self.stop_reason: StopReason | None = None
        """Why it is stopped, or else the gravest doubt of the moment."""

    def order(self) -> None:
        """Someone has just asked the robot to move."""
        self.state, self.stop_reason = MotionState.MOVING, None

    def release(self) -> None:
        """The order is done or withdrawn."""
        if self.state is MotionState.MOVING:
            self.state = MotionState.IDLE

    def stop(self, reason: str) -> None:
        """Void the order."""
        self.state, self.stop_reason = MotionState.STOPPED, StopReason(reason)

    def permits(self, stop_reasons: Iterable[StopReason | None]) -> bool:
        """Whether the robot may move now."""
        if self.state is MotionState.STOPPED:
            return False
        self.stop_reason = min(
            filter(None, stop_reasons), key=lambda stop_reason: stop_reason.awaited, default=None
        )
        if self.state is MotionState.MOVING and self.stop_reason and not self.stop_reason.awaited:
            self.stop(self.stop_reason.reason)
        return self.state is MotionState.MOVING and self.stop_reason is None
