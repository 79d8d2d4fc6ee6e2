"""The pump's switch. It lives with the body, so a mission that dies cannot leave it on."""

from firewalker.bodies.guard import BodyState
from firewalker.hexapod.gaits import CONTROL_PERIOD

WATCHDOG = 0.5
"""Seconds for which one order to pump holds."""


class Pump:
    """On only while orders keep coming and the robot is under control."""

    def __init__(self) -> None:
        self._left = 0.0

    def command(self, on: bool) -> None:
        self._left = WATCHDOG if on else 0.0

    def step(self, state: BodyState, fault: bool = False) -> bool:
        """Whether it runs in this control period. A stop voids the order that stood."""
        if fault or state is not BodyState.ACTIVE:
            self._left = 0.0
        running, self._left = self._left > 1e-9, max(self._left - CONTROL_PERIOD, 0.0)
        return running
