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


class SwingProfile(NamedTuple):
    """How a foot goes through the air. Times are shares of the swing.

    It starts and ends at rest against the ground, so it neither scuffs nor stamps.
    """

    stride: float
    """As a share of the robot's."""
    lift: float
    """As a share of the robot's."""
    height: float
    """Of the hips, as a share of the robot's."""
    advance: tuple[float, float]
    """When the foot starts and stops moving forward."""
    aloft: tuple[float, float]
    """When it has risen, and when it starts to come down."""
    shortest: float
    """Seconds; a quicker swing rocks the body, whatever the servos can do."""

    def curve(self, phase: Floats) -> tuple[Floats, Floats]:
        """The share of its step that the foot has covered, and its height as a share of the
        robot's lift."""
        start, stop = self.advance
        risen, sinking = self.aloft
        ahead = np.clip((phase - start) / (stop - start), 0, 1)
        up = np.clip(np.minimum(phase / risen, (1 - phase) / (1 - sinking)), 0, 1)
        return ahead * ahead * (3 - 2 * ahead), self.lift * np.sin(np.pi / 2 * up) ** 1.25


FootworkName = Literal["brisk", "careful"]

FOOTWORK: dict[FootworkName, SwingProfile] = {
    "brisk": SwingProfile(1.0, 1.0, 1.0, (0.0, 1.0), (0.5, 0.5), 0.28),
    # A bump meets a foot early. One that is still fast then throws the robot off the ground,
    # and on a slope each such hop slides it downhill. The high step clears low logs and ledges.
    "careful": SwingProfile(0.8, 1.7, 1.2, (0.12, 0.78), (0.35, 0.45), 0.56),
}


class GaitMode(NamedTuple):
    """A gait, and the footwork that it is walked with."""

    gait: GaitName = "tripod"
    footwork: FootworkName = "brisk"
