"""A simulated robot that can be moved only through its servo bus."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np

from firewalker.bodies.base import Readings
from firewalker.bodies.simulated_robot import SimulatedDevices
from firewalker.bodies.simulator import Scene, make_simulator
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import JOINTS, Wiring

_EMULATORS = {
    "dynamixel1": ("dynamixel", "AxChain"),
    "dynamixel2": ("dynamixel", "XChain"),
    "lx": ("lx", "LxChain"),
    "pca9685": ("pca9685", "Boards"),
}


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


class Emulator(ABC):
    """The far end of a bus."""

    device: Any
    """What the driver opens."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.motors = {wire.id: Motor() for wire in wiring.wires}
        self.lost_writes = 0
        """How many of the next packets that ask for no reply are lost on the way."""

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
        self.simulator = make_simulator("mujoco", scene)
        module, name = _EMULATORS[wiring.kind]
        self.bus: Emulator = getattr(import_module(f"{__package__}.{module}"), name)(wiring)
        self.motors = {joint: self.bus.motors[wiring.joints[joint].id] for joint in JOINTS}
        self._signs = np.array([wire.direction for wire in wiring.wires])
        self._zeros = np.degrees([wire.offset for wire in wiring.wires])
        hexapod = scene.hexapod
        for height in np.linspace(hexapod.stand_height, hexapod.sit_height, 25).tolist():
            self.simulator.move(hexapod.angles_at_rest(height))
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
        before = self.truth.angles
        self.devices.step(np.radians((goals - self._zeros) / self._signs).reshape(6, 3))
        self.hold(self.truth.angles)

        servo = self.simulator.scene.hexapod.robot.servo
        speeds = self._signs * (self.truth.angles - before).ravel() / CONTROL_PERIOD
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

    def close(self) -> None:
        """End the emulator and the simulator."""
        self.bus.close()
        self.simulator.close()
