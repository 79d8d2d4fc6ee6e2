"""The JetHexa's expansion board: LX servos on one wire that GPIO turns round, and an MPU6050."""

import time
from contextlib import ExitStack

from firewalker.bodies.servos.bus import RawImu
from firewalker.bodies.servos.host import Host
from firewalker.bodies.servos.lx import LX
from firewalker.bodies.servos.mpu6050 import Mpu6050
from firewalker.hexapod.robot import Wiring

RECEIVE_GPIO = 17
TRANSMIT_GPIO = 27
SPIN_TIME = 0.001
"""Seconds before the turn from which we spin: a sleep may overrun the start of the reply."""


class JetHexa(LX):
    """Each of the two pins connects its line of the UART to the servos while it is high."""

    def __init__(self, wiring: Wiring, host: Host) -> None:
        super().__init__(wiring, host)
        with ExitStack() as opened:
            opened.callback(super().close)
            self._receive = host.open_output(RECEIVE_GPIO)
            opened.callback(self._receive.deinit)
            self._transmit = host.open_output(TRANSMIT_GPIO)
            opened.callback(self._transmit.deinit)
            self._imu = Mpu6050(host.open_i2c()) if wiring.imu_rpy else None
            self._opened = opened.pop_all()

    def read_imu(self) -> RawImu | None:
        """Over I²C, so it takes no time from the servos' wire."""
        return self._imu.read() if self._imu else None

    def close(self) -> None:
        """Close the serial port, and give the pins up."""
        self._wait_until_sent()
        self._opened.close()

    def _send(self, data: bytes) -> None:
        self._receive.value = False
        self._transmit.value = True
        super()._send(data)

    def _listen(self) -> None:
        self._wait_until_sent()
        self._receive.value = True
        self._transmit.value = False

    def _wait_until_sent(self) -> None:
        """By the clock, since Linux tells that a UART has drained only milliseconds later."""
        time.sleep(max(self._sent_by - SPIN_TIME - time.monotonic(), 0))
        while time.monotonic() < self._sent_by:
            pass
