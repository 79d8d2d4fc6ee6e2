"""The pump's switch. It lives with the body, so a mission that dies cannot leave it on."""

from firewalker.bodies.guard import BodyState
from firewalker.hexapod.gaits import CONTROL_PERIOD

WATCHDOG = 0.5
"""Seconds for which one command to pump holds."""


class Pump:
    """On only while commands keep coming and the robot is under control."""

    def __init__(self) -> None:
        self._seconds_left = 0.0

    def command(self, on: bool) -> None:
        """Switch it on for the next `WATCHDOG` seconds, or off."""
        self._seconds_left = WATCHDOG if on else 0.0

    def step(self, state: BodyState, fault: bool = False) -> bool:
        """Whether it runs in this control period. A stop cancels the current command."""
        if fault or state is not BodyState.ACTIVE:
            self._seconds_left = 0.0
        running = self._seconds_left > 1e-9
        self._seconds_left = max(self._seconds_left - CONTROL_PERIOD, 0.0)
        return running
