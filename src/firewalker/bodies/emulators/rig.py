"""A simulated robot that can be moved only through its servo bus."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, Self, cast

import numpy as np

from firewalker.bodies.base import Readings
from firewalker.bodies.servos.host import Host, Pin
from firewalker.bodies.simulated_robot import SimulatedDevices
from firewalker.bodies.simulator import Scene, make_simulator
from firewalker.errors import BadInput
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import JOINTS, Pwm, Wiring
from firewalker.sensors.imu import GRAVITY, ImuSample
from firewalker.sensors.imu_conditioner import rate_between
from firewalker.transform import ZERO, Transform

if TYPE_CHECKING:
    from firewalker.bodies.mujoco.simulator import MuJoCo

GYRO_OFFSET = (1.5, -2.5, 3.5)
"""Degrees a second that the raw gyro on a board shows at rest."""


@dataclass
class Motor:
    """One servo. Angles are in degrees from its centre. Set a field to inject a fault."""

    angle: float = 0.0
    goal: float = 0.0
    torque: bool = False
    speed: float = 0.0
    """Degrees a second."""
    duty: float = 0.0
    """The signed share of the supply's voltage that drives it."""
    celsius: int = 35
    volts: float = 11.8
    lost: bool = False
    corrupt: int = 0
    """How many of its next replies have a flipped bit."""
    late: int = 0
    """How many of its next replies come after the driver has given up."""

    def follow_pulse(self, microseconds: float, pwm: Pwm) -> None:
        """As a hobby servo does. With a width of 0, or if it is lost, it is limp."""
        self.torque = microseconds > 0 and not self.lost
        if self.torque:
            per_degree = (pwm.pulse[1] - pwm.pulse[0]) / math.degrees(pwm.travel)
            self.goal = (microseconds - sum(pwm.pulse) / 2) / per_degree


class Inertia(NamedTuple):
    """What the IMU on a board feels, in its own axes."""

    gs: Floats
    degrees_a_second: Floats


class OutputPin:
    """A GPIO pin, which calls `before` and `after` as it changes."""

    def __init__(
        self, before: Callable[[], None] = lambda: None, after: Callable[[], None] = lambda: None
    ) -> None:
        self._value = False
        self._before = before
        self._after = after

    @property
    def value(self) -> bool:
        """Whether it is high."""
        return self._value

    @value.setter
    def value(self, value: bool) -> None:
        if value != self._value:
            self._before()
            self._value = value
            self._after()

    def deinit(self) -> None:
        """It keeps its level."""


class Emulator(Host, ABC):
    """The far end of a bus, which a driver is given in place of the computer."""

    def __init__(self, wiring: Wiring) -> None:
        self.name = f"{os.getpid()}.{id(self)}"
        self.wiring = wiring
        has_two_cells = 0 < wiring.min_voltage < 7.5
        volts = 7.8 if has_two_cells else 11.8
        self.motors = {wire.id: Motor(volts=volts) for wire in wiring.wires}
        self.pins: dict[int, OutputPin] = {}
        self.imu = ImuSample(0.0, None, ZERO, (0.0, 0.0, GRAVITY))
        """What an IMU in `base_link` would feel."""
        self.contacts = [False] * 6
        """For each leg, whether its foot touches something."""
        self.lost_writes = 0
        """How many of the next packets that ask for no reply are lost on the way."""
        self._imu_mount = Transform.from_rpy(ZERO, *(wiring.imu_rpy or ZERO))

    @property
    def battery_volts(self) -> float:
        """What a board measures: the least of the servos' `volts`."""
        return min(motor.volts for motor in self.motors.values())

    def inertia(self) -> Inertia:
        """`imu`, as the chip on the board has it."""
        acceleration = self._imu_mount.unrotate(self.imu.acceleration or ZERO)
        rate = self._imu_mount.unrotate(self.imu.angular_rate)
        return Inertia(np.array(acceleration) / GRAVITY, np.degrees(rate) + GYRO_OFFSET)

    def open_output(self, gpio: int) -> Pin:
        """One of `pins`; any other is connected to nothing."""
        return self.pins.get(gpio) or OutputPin()

    def loses_write(self) -> bool:
        """Whether this packet is one of `lost_writes`."""
        is_lost = self.lost_writes > 0
        self.lost_writes -= is_lost
        return is_lost

    @abstractmethod
    def tick(self) -> None:
        """Finish with what has been sent, and let a control period pass."""

    @abstractmethod
    def plug(self) -> None:
        """Connect the adapter."""

    @abstractmethod
    def unplug(self) -> None:
        """Pull the adapter out."""

    def close(self) -> None:
        """Free whatever the emulator holds."""
        self.unplug()


class Rig:
    """It starts limp, on its belly. `wiring` is how it is really built, whatever a file says."""

    def __init__(self, scene: Scene, wiring: Wiring) -> None:
        if not wiring.bus_kind.emulator:
            raise BadInput(f"The bus {wiring.kind} has no emulator; leave --emulate out.")
        self.simulator = cast("MuJoCo", make_simulator("mujoco", scene))
        self.bus: Emulator = resolve_name(wiring.bus_kind.emulator)(wiring)
        self.motors = {joint: self.bus.motors[wiring.joints[joint].id] for joint in JOINTS}
        self._signs = np.array([wire.direction for wire in wiring.wires])
        self._zeros = np.degrees([wire.offset for wire in wiring.wires])
        hexapod = scene.hexapod
        for height in np.linspace(hexapod.stand_height, hexapod.sit_height, 25).tolist():
            self.simulator.move(hexapod.angles_at_rest(height))
        self._held_pitch: float | None = None
        self.devices = SimulatedDevices(self.simulator)
        self.hold(self.truth.angles)

    @property
    def truth(self) -> Readings:
        """What the robot really does."""
        return self.devices.truth

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self) -> None:
        """One control period. A limp servo's goal is wherever it is."""
        self.bus.tick()
        goals = [each.goal if each.torque else each.angle for each in self.motors.values()]
        before = self.truth
        self.devices.step(np.radians((goals - self._zeros) / self._signs).reshape(6, 3))
        self.hold(self.truth.angles)
        self.bus.imu = self._filtered_imu(before)
        self.bus.contacts = self.simulator.feet_in_contact()

        servo = self.simulator.scene.hexapod.robot.servo
        speeds = self._signs * (self.truth.angles - before.angles).ravel() / CONTROL_PERIOD
        loads = self._signs * self.devices.servos.loads(self.truth.angles).ravel()
        duties = loads / servo.torque + speeds / servo.speed
        for motor, speed, duty in zip(
            self.motors.values(), speeds.tolist(), duties.tolist(), strict=True
        ):
            motor.speed = math.degrees(speed)
            motor.duty = min(max(duty, -1.0), 1.0)

    def hold(self, angles: Floats) -> None:
        """Show the servos these joint angles, as a hand would, until the next step."""
        turned = self._zeros + self._signs * np.degrees(angles.ravel())
        for motor, angle in zip(self.motors.values(), turned.tolist(), strict=True):
            motor.angle = angle

    def lift_nose(self, angle: float) -> None:
        """From now on, show the IMU a chassis whose nose a hand has lifted by these radians."""
        self._held_pitch = angle

    def _filtered_imu(self, before: Readings) -> ImuSample:
        """A chip filters its gyro, so it gives the period's mean rate, not the last instant's."""
        if self._held_pitch is not None:
            up = GRAVITY * math.sin(self._held_pitch), 0.0, GRAVITY * math.cos(self._held_pitch)
            return ImuSample(self.truth.time, None, ZERO, up)
        sample = self.devices.imu
        noise = np.subtract(sample.angular_rate, self.truth.angular)
        x, y, z = (noise + rate_between(before.pose, self.truth.pose, CONTROL_PERIOD)).tolist()
        return sample._replace(angular_rate=(x, y, z))

    def close(self) -> None:
        """End the emulator and the simulator."""
        self.bus.close()
        self.simulator.close()
