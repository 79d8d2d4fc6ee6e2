"""Tells from the IMU when the ground calls for careful steps."""

import math

from firewalker.hexapod.gaits import CONTROL_PERIOD, FootworkName

TIME_CONSTANT = 1.5
"""Seconds over which the ground is judged."""
DOUBLING_SLOPE = math.radians(3)
"""A slope of this much doubles the weight of a jolt."""
ROUGH = math.radians(9)
"""The weighted jolt at which careful steps begin."""
SMOOTH = math.radians(3.5)
"""The weighted jolt at which they end."""


class RoughnessEstimator:
    """Bumps on the flat, and smooth slopes, are taken at full speed; bumps on a slope are not.

    A slope is the direction in the world in which the planted feet's plane rises, times its angle.
    """

    def __init__(self) -> None:
        self.footwork: FootworkName = "brisk"
        self._mean_slope = 0j
        self._recent_slope = 0j
        self._jolt_squared = 0.0

    def update_walking(self, slope: complex) -> None:
        """Take the slope in radians, once a control period."""
        share = CONTROL_PERIOD / TIME_CONSTANT
        self._mean_slope += share * (slope - self._mean_slope)
        self._recent_slope += 4 * share * (slope - self._recent_slope)
        jolt = abs(slope - self._recent_slope)
        self._jolt_squared += share * (jolt**2 - self._jolt_squared)
        weight = 1 + abs(self._mean_slope) / DOUBLING_SLOPE
        weighted_jolt = weight * math.sqrt(self._jolt_squared)
        if weighted_jolt > ROUGH:
            self.footwork = "careful"
        elif weighted_jolt < SMOOTH:
            self.footwork = "brisk"

    def update_standing(self, slope: complex) -> None:
        """Take the slope in radians, so that setting off is no jolt."""
        self._mean_slope = slope
        self._recent_slope = slope
