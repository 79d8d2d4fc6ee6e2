"""Tells from the IMU when the ground calls for careful steps."""

import math

from firewalker.hexapod.gaits import CONTROL_PERIOD, FootworkName

MEMORY = 1.5
"""Seconds over which the ground is judged."""
TELLING_SLOPE = math.radians(3)
"""A slope of this much doubles the weight of a jolt."""
ROUGH, SMOOTH = math.radians(9), math.radians(3.5)
"""The weighted jolt at which careful steps begin, and at which they end."""


class RoughnessEstimator:
    """Bumps on the flat, and smooth slopes, are taken at full speed; bumps on a slope are not."""

    def __init__(self) -> None:
        self.footwork: FootworkName = "brisk"
        self._slope = self._recent = 0j
        self._jolt_squared = 0.0

    def feel(self, ground: complex) -> None:
        """Take the tilt of the planted feet's plane in the world, once a period while walking."""
        share = CONTROL_PERIOD / MEMORY
        self._slope += share * (ground - self._slope)
        self._recent += 4 * share * (ground - self._recent)
        self._jolt_squared += share * (abs(ground - self._recent) ** 2 - self._jolt_squared)
        unease = math.sqrt(self._jolt_squared) * (1 + abs(self._slope) / TELLING_SLOPE)
        if unease > ROUGH:
            self.footwork = "careful"
        elif unease < SMOOTH:
            self.footwork = "brisk"

    def stand_on(self, ground: complex) -> None:
        """Take that tilt while standing, so that setting off is no jolt."""
        self._slope = self._recent = ground
