"""Every way a job can fail. A message is one sentence that names the cause and the remedy."""

from collections.abc import Iterable


class FirewalkerError(Exception):
    """The job failed; the root of all our errors."""

    exit_status = 1


class BadInput(FirewalkerError):
    """A file, option or request is wrong, so trying again cannot help."""

    exit_status = 2


class UnknownName(BadInput):
    """A name is not among the valid ones."""

    def __init__(self, kind: str, name: object, valid: Iterable[str]) -> None:
        super().__init__(kind, name, tuple(valid))

    def __str__(self) -> str:
        kind, name, valid = self.args
        return f"There is no {kind} called {name!r}; choose one of {', '.join(valid)}."


class OutsideMap(BadInput):
    """A position lies outside the map, or is not a number."""


class StartOutsideMap(OutsideMap):
    """The start lies outside the map."""


class GoalOutsideMap(OutsideMap):
    """The goal lies outside the map."""


class StartBlocked(BadInput):
    """The start lies in an obstacle or on unknown ground."""


class GoalBlocked(BadInput):
    """The robot does not fit at the goal."""


class NoPath(FirewalkerError):
    """Nothing connects the start to the goal."""


class PlannerFailed(FirewalkerError):
    """A planner gave no valid path, although one may exist."""


class WriteFailed(FirewalkerError):
    """A file could not be written, as on a full disk."""


class Cancelled(FirewalkerError):
    """The caller cancelled the job."""


class FrameError(BadInput):
    """A message is in a frame that cannot be placed on the map."""
