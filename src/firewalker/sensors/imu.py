"""What an inertial measurement unit reports."""

from typing import NamedTuple

from firewalker.transform import ZERO, Transform, Vector

GRAVITY = 9.81
"""M/s²."""


class ImuSample(NamedTuple):
    """One reading, in `base_link`."""

    time: float
    """Seconds."""
    attitude: Transform | None
    """The rotation of `base_link` in a level frame whose heading may drift; None if unknown."""
    angular_rate: Vector = ZERO
    """Rad/s."""
    acceleration: Vector | None = None
    """M/s², with the reaction to gravity: about 9.81 upward at rest."""
