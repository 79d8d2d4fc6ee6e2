"""An MPU6050 on I²C, as on the boards of Freenove and of the JetHexa."""

import math
import struct
from contextlib import suppress
from typing import Any

from adafruit_bus_device.i2c_device import I2CDevice

from firewalker.bodies.servos.bus import RawImu
from firewalker.sensors.imu import GRAVITY

ADDRESS = 0x68
WAKE_ON_GYRO_CLOCK = b"\x6b\x01"
CONFIGURE = b"\x1a\x04\x08\x08"
"""From register 0x1A on: a filter of 20 Hz, since we sample at 50; ±500°/s; and ±4 g."""
FIRST_MEASUREMENT = b"\x3b"
GYRO_STEP = math.radians(1 / 65.5)
ACCELERATION_STEP = GRAVITY / 8192
_MEASUREMENTS = struct.Struct(">3h2x3h")  # the temperature lies between the two


class Mpu6050:
    """One transfer reads all six axes of one instant, and nothing here waits for the chip."""

    def __init__(self, i2c: Any) -> None:
        self._chip = I2CDevice(i2c, ADDRESS, probe=False)
        self._is_awake = False

    def read(self) -> RawImu | None:
        """None while the chip is silent, or asleep as it is after losing power."""
        data = bytearray(_MEASUREMENTS.size)
        with suppress(OSError), self._chip as chip:
            if self._is_awake:
                chip.write_then_readinto(FIRST_MEASUREMENT, data)
            else:
                chip.write(WAKE_ON_GYRO_CLOCK)
                chip.write(CONFIGURE)
                self._is_awake = True
                return None
        if not any(data):
            self._is_awake = False
            return None
        ax, ay, az, gx, gy, gz = _MEASUREMENTS.unpack(data)
        return RawImu(
            (gx * GYRO_STEP, gy * GYRO_STEP, gz * GYRO_STEP),
            (ax * ACCELERATION_STEP, ay * ACCELERATION_STEP, az * ACCELERATION_STEP),
        )
