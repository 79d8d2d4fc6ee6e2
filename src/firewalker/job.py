"""Cancellation and progress for work that takes long."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from firewalker.errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """How far a job has come."""

    fraction: float
    """An estimate, from 0 to 1."""
    episodes: int = 0
    """The episodes that a learner has finished."""
    mean_return: float | None = None
    """A learner's mean return over its latest episodes."""
    curve: tuple[tuple[int, float], ...] = ()
    """(episodes, mean return) at some points of a learner's whole training so far."""


@dataclass(frozen=True)
class Job:
    """A cancel event and a progress callback. The work calls `report` several times a second."""

    cancel: Event | None = None
    progress: Callable[[Progress], None] | None = None

    def check(self) -> None:
        """Raise `Cancelled` if the caller has given up."""
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled("The job was cancelled.")

    def report(self, progress: Progress) -> None:
        """Pass on `progress`, then `check`."""
        if self.progress is not None:
            self.progress(progress)
        self.check()
