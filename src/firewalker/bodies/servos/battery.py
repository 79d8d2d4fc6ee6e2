"""The battery, as the servos or their board measure it."""

from firewalker.bodies.base import Battery

AVERAGED_READINGS = 50
"""One to three seconds' worth, over which the sag of each step averages out."""


class BatteryGauge:
    """Once low, it stays low until `reset`: a battery that rests recovers volts, but no charge."""

    def __init__(self, low_voltage: float) -> None:
        self.state: Battery | None = None
        """None until there is a reading."""
        self._low_voltage = low_voltage
        self._readings = 0

    def update(self, volts: float) -> None:
        """Take one reading."""
        self._readings = min(self._readings + 1, AVERAGED_READINGS)
        last = self.state or Battery(volts, is_low=False)
        mean = last.volts + (volts - last.volts) / self._readings
        is_low = self._readings == AVERAGED_READINGS and mean < self._low_voltage
        self.state = Battery(mean, last.is_low or is_low)

    def reset(self) -> None:
        """Forget all, since the battery may have been changed."""
        self.state = None
        self._readings = 0
