"""Freenove's robot shield: two PCA9685s, a switch for the servos' power, an ADC and an MPU6050."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack

from adafruit_bus_device.i2c_device import I2CDevice

from firewalker.bodies.servos.bus import RawImu, Reply
from firewalker.bodies.servos.host import Host
from firewalker.bodies.servos.mpu6050 import Mpu6050
from firewalker.bodies.servos.pca9685 import Pca9685
from firewalker.hexapod.robot import Wiring

POWER_OFF_GPIO = 4
"""High cuts the servos' power."""
ADC_ADDRESS = 0x48
BATTERY_COMMANDS = (b"\x84", b"\xa4")
"""The ADS7830's commands for its channels 0 and 4. The servos and the Pi have a battery each."""
VOLTS_PER_COUNT = 3 * 5 / 255
"""The ADC spans 5 V, behind a divider of 3."""


class Freenove(Pca9685):
    """The servos have power from the first that is engaged until the last is released."""

    def __init__(self, wiring: Wiring, host: Host) -> None:
        super().__init__(wiring, host)
        with ExitStack() as opened:
            opened.callback(super().close)
            self._power_off = host.open_output(POWER_OFF_GPIO)
            opened.callback(self._power_off.deinit)
            self._opened = opened.pop_all()
        self._adc = I2CDevice(self._i2c, ADC_ADDRESS, probe=False)
        self._imu = Mpu6050(self._i2c) if wiring.imu_rpy else None
        self._engaged: set[int] = set()
        self._servos = {wire.id for wire in wiring.wires}

    def read(self, servo: int) -> Reply | None:
        """Whether the servo's board answers, with the voltage of the weaker battery."""
        reply = super().read(servo)
        if reply is None:
            return None
        try:
            counts = min(map(self._convert, BATTERY_COMMANDS))
        except OSError:
            return Reply(alarm=f"has no battery gauge at {ADC_ADDRESS:#x}; check the shield")
        return reply._replace(volts=counts * VOLTS_PER_COUNT)

    def read_imu(self) -> RawImu | None:
        """It shares the I²C bus with the servos."""
        return self._imu.read() if self._imu else None

    def engage(self, goals: Mapping[int, float]) -> None:
        """The pulses go before the power, which would wake any that an earlier program left."""
        if self._power_off.value:
            super().send_torque_off(self._servos - set(goals))
        super().engage(goals)
        self._engaged |= set(goals)
        self._power_off.value = False

    def send_torque_off(self, servos: Collection[int]) -> None:
        """Stop their pulses; the power goes off with the last, even if I²C has failed."""
        super().send_torque_off(servos)
        self._engaged -= set(servos)
        self._power_off.value = not self._engaged

    def is_released(self, servo: int) -> bool:
        """By the power switch, or else by its channel's register."""
        return self._power_off.value or super().is_released(servo)

    def close(self) -> None:
        """The boards keep their pulses, and the pin is given up."""
        self._opened.close()

    def _convert(self, command: bytes) -> int:
        counts = bytearray(1)
        with self._adc as adc:
            adc.write_then_readinto(command, counts)
        return counts[0]
