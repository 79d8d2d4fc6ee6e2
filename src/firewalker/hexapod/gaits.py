"""The gaits, and the curve that a foot follows through the air."""

from typing import Literal, NamedTuple

import numpy as np

from firewalker.hexapod.kinematics import Floats

CONTROL_PERIOD = 0.02
"""Seconds between two joint commands."""

GaitName = Literal["tripod", "ripple", "wave"]


class Gait(NamedTuple):
    """The order in which legs step."""

    swings_per_cycle: int
    """A cycle's length, in units of the time that one foot spends in the air."""
    lift_off: tuple[int, ...]
    """When each leg of `LEGS` lifts, in sixths of the cycle."""

    @property
    def duty_factor(self) -> float:
        """The share of a cycle for which a foot is planted."""
        return 1 - 1 / self.swings_per_cycle


GAITS: dict[GaitName, Gait] = {
    "tripod": Gait(2, (0, 3, 0, 3, 0, 3)),
    "ripple": Gait(3, (4, 2, 0, 1, 5, 3)),
    "wave": Gait(6, (2, 1, 0, 5, 4, 3)),
}


def swing_curve(phase: Floats) -> tuple[Floats, Floats]:
    """The share of its step that a foot has covered, and of its lift that it has, at 0 to 1.

    Both start and end at rest against the ground, so a foot neither scuffs nor stamps. The foot
    rises sooner than it advances, to clear rough ground.
    """
    return phase * phase * (3 - 2 * phase), np.abs(np.sin(np.pi * phase)) ** 1.25
