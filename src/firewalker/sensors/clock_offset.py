"""Brings the stamps of an input onto the odometry's clock."""

from collections import deque

MAX_DELAY = 1.0
"""Seconds. An input that is always older than this on arrival keeps another clock."""
MAX_LEAD = 0.35
"""Seconds. So does one that is further ahead than the odometry could be late."""
WINDOW = 20
"""Messages over which the least delay is taken, so that it follows a drifting clock."""


class ClockOffset:
    """Some drivers count from power-on, and some hosts' clocks are not synchronised.

    For those, the message that came with the least delay is taken to have come with none.
    """

    def __init__(self) -> None:
        self._delays: deque[float] = deque(maxlen=WINDOW)

    def offset(self, stamp: float, arrival: float) -> float:
        """The seconds to add to a message's `stamp`; `arrival` is by the odometry's clock."""
        delay = arrival - stamp
        if self._delays and abs(delay - self._delays[-1]) > WINDOW * MAX_DELAY:
            self._delays.clear()  # one of the clocks has been set
        self._delays.append(delay)
        least = min(self._delays)
        return 0.0 if -MAX_LEAD <= least <= MAX_DELAY else least
