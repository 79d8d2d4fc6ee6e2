"""The state machine that decides whether the robot may move.

    IDLE ── request ──► MOVING ── a stop condition ──► STOPPED
     ▲                   │  ▲                             │
     └───── release ─────┘  └──────── a new request ──────┘

A stop condition that passes restarts nothing: only a new motion request does.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from firewalker.navigation.status import StopCause


class StopReason(NamedTuple):
    """A stop condition that holds."""

    cause: StopCause
    reason: str
    """The same, as a sentence for people."""
    awaited: bool = False
    """Something is still to come, as opposed to having gone wrong; a request may wait for it."""


class MotionState(Enum):
    """The states in the diagram above."""

    IDLE = auto()
    MOVING = auto()
    STOPPED = auto()


class Interlock:
    """Call `permits` before every step."""

    def __init__(self) -> None:
        self.state = MotionState.IDLE
        self.stop_reason: StopReason | None = None
        """Why it is stopped, or else the gravest stop condition of the moment."""

    def request(self) -> None:
        """Someone has just asked the robot to move."""
        self.state = MotionState.MOVING
        self.stop_reason = None

    def release(self) -> None:
        """The request is done or withdrawn."""
        if self.state is MotionState.MOVING:
            self.state = MotionState.IDLE

    def stop(self, stop_reason: StopReason) -> None:
        """Cancel the request."""
        self.state = MotionState.STOPPED
        self.stop_reason = stop_reason

    def permits(self, stop_reasons: Iterable[StopReason]) -> bool:
        """Whether the robot may move now."""
        if self.state is MotionState.STOPPED:
            return False
        gravest = min(stop_reasons, key=lambda each: each.awaited, default=None)
        self.stop_reason = gravest
        if self.state is MotionState.MOVING and gravest and not gravest.awaited:
            self.stop(gravest)
        return self.state is MotionState.MOVING and gravest is None
