"""The JetHexa's expansion board."""

from firewalker.bodies.emulators.i2c import I2cBus, Mpu6050Chip
from firewalker.bodies.emulators.lx import LxChain
from firewalker.bodies.emulators.rig import OutputPin
from firewalker.hexapod.robot import Wiring


class JetHexaBoard(LxChain):
    """Servos hear only while GPIO 27 is high, and are heard only while GPIO 17 is.

    A reply waits for the turn, however long that takes. A real one does not.
    """

    def __init__(self, wiring: Wiring) -> None:
        self._unheard = b""
        self._receive = OutputPin(self.catch_up, self._on_turn)
        self._transmit = OutputPin(self.catch_up, self._on_turn)
        super().__init__(wiring)
        self.pins = {17: self._receive, 27: self._transmit}
        self._i2c = I2cBus(400_000)
        self._i2c.chips[0x68] = Mpu6050Chip(self.inertia)

    def open_i2c(self) -> I2cBus:
        """The bus that the IMU is on."""
        return self._i2c

    def handle(self, packet: bytes) -> None:
        """Only a packet that reaches the wire counts."""
        self._unheard = b""
        if self._transmit.value:
            super().handle(packet)

    def send(self, packet: bytes) -> None:
        """Keep a reply until the wire is turned round."""
        self._unheard += packet

    def _on_turn(self) -> None:
        with self._lock:
            if self._plugged and self._receive.value and not self._transmit.value:
                super().send(self._unheard)
                self._unheard = b""
