"""Feels for ditches and drops, which lie below the lidar's beam."""

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.kinematics import Floats, Points
from firewalker.hexapod.learned.observer import Observer
from firewalker.hexapod.learned.tripod import ClockedTripod
from firewalker.hexapod.model import Hexapod

CAUTIOUS_SPEED = 0.5
"""The share of the top speed from which the robot can still halt within one step."""
LEADING = 0.3
"""A foot leads if the cosine between its direction and the way of the robot is above this."""
TOUCH_FORCE = 0.35
TOUCH_PERIODS = 2
"""A foot has landed once it bears this share of a tripod leg's load for so many periods in a row.
The leg's own inertia gives shorter pulses."""
LANDING_PERIODS = 1
"""Those by which a foot lands later than it is told to."""
REACH_STEP = 0.03
"""Leg lengths by which a foot is then lowered in each period."""
REACH_PERIODS = 12


class EdgeDetector:
    """After each swing, has the robot wait on its old feet until the leading new ones bear load."""

    def __init__(self, hexapod: Hexapod, gait: ClockedTripod, observer: Observer) -> None:
        self._legs = hexapod.legs
        self._gait = gait
        self._observer = observer
        self._awaited = np.zeros(6, bool)
        self._periods_loaded = np.zeros(6, int)
        self._periods_waited = 0

    def reset(self) -> None:
        """Wait for no foot."""
        self._awaited = np.zeros(6, bool)
        self._periods_waited = 0

    def must_wait(self) -> bool:
        """Whether a foot has yet to find the ground. Call once a period, after the observer."""
        is_loaded = self._observer.support[0] > TOUCH_FORCE
        self._periods_loaded = (self._periods_loaded + 1) * is_loaded
        if self._gait.progress[0] < 1:
            self._awaited = self._gait.is_swinging[0] & self._leading()
            self._periods_waited = 0
            return False
        self._awaited &= self._periods_loaded < TOUCH_PERIODS
        self._periods_waited += 1
        return bool(self._awaited.any())

    @property
    def lowering(self) -> Floats:
        """Metres by which to lower each foot in this period."""
        is_late = self._periods_waited > LANDING_PERIODS
        is_free = self._awaited & (self._periods_loaded == 0)
        return is_late * is_free * REACH_STEP * self._gait.leg_length

    @property
    def edge(self) -> complex | None:
        """Where in `base_link` a foot has reached down in vain."""
        if self._periods_waited <= LANDING_PERIODS + REACH_PERIODS:
            return None
        return complex(self._feet()[self._awaited][0])

    def _leading(self) -> NDArray[np.bool_]:
        along = self._feet() * self._gait.linear[0].conjugate()
        return along.real > LEADING * abs(along)

    def _feet(self) -> Points:
        return self._legs.hips + self._legs.outward * self._observer.xy[0]
