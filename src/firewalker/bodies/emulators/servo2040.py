"""A Servo 2040 with the Chica firmware, wired as on Make Your Pet's hexapod."""

from firewalker.bodies.emulators.chain import Chain
from firewalker.hexapod.robot import Wiring


class ChicaBoard(Chain):
    """The relay lies between the battery and the board's terminals."""

    header = b""

    def __init__(self, wiring: Wiring) -> None:
        self.amperes = 2.0
        """That the servos draw while the relay is on."""
        self.is_relay_on = False
        self._last_pulses = [0] * 18
        self._is_pulsing = [False] * 18
        super().__init__(wiring)

    def size(self, start: bytes) -> int:
        """Only a command has the top bit set."""
        return {0xD3: 3 + 2 * start[2], 0xC7: 3}.get(start[0], 1)

    def tick(self) -> None:
        """Each servo heads for the angle of its pulse, if it has one and power."""
        super().tick()
        for servo, motor in self.motors.items():
            has_pulse = self.is_relay_on and self._is_pulsing[servo]
            motor.follow_pulse(has_pulse * self._last_pulses[servo], self.wiring.pwm)

    def handle(self, packet: bytes) -> None:
        """Set or get a run of values."""
        if packet[0] == 0xD3:
            for index in range(packet[2]):
                self._set(packet[1] + index, packet[3 + 2 * index] + 128 * packet[4 + 2 * index])
        elif packet[0] == 0xC7:
            values = map(self._get, range(packet[1], packet[1] + packet[2]))
            self.send(packet + b"".join(bytes([value % 128, value // 128]) for value in values))

    def _set(self, number: int, value: int) -> None:
        if number < 18:
            self._is_pulsing[number] = value > 0
            if value:
                self._last_pulses[number] = min(max(value, 500), 2500)
        elif number == 26:
            self.is_relay_on = value > 0
            self._is_pulsing = [self.is_relay_on] * 18
            if self.is_relay_on:  # a channel that has never had a pulse starts in the middle
                self._last_pulses = [pulse or 1500 for pulse in self._last_pulses]

    def _get(self, number: int) -> int:
        if number < 18:
            return self._last_pulses[number]
        if number < 24:
            touching = dict(zip(self.wiring.foot_switches or (), self.contacts, strict=False))
            return 1024 * touching.get(number - 17, False)
        if number == 24:
            return 512 + round(self.is_relay_on * self.amperes / 0.0814)
        return round(self.is_relay_on * self.battery_volts * 1024 / 3.3)
