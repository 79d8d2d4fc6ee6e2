"""The servo body as the node `body` has it: with its services, the IMU and perhaps an emulator."""

import time
from collections.abc import Callable
from functools import partial

from firewalker.bodies.base import Body, Readings
from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.body import ServoBody
from firewalker.bodies.servos.bus import Bus, open_bus
from firewalker.errors import FirewalkerError
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.ros.imu_input import ImuInput
from firewalker.ros.node import BaseNode
from firewalker.ros.nodes.body.forward_controller import ForwardController
from firewalker.stack.settings import BodySettings


class Hardware(Body):
    """Real or emulated servos. An emulated IMU reaches the odometry by its topic, as a real one."""

    name = ServoBody.name

    def __init__(self, node: BaseNode, settings: BodySettings) -> None:
        wiring = settings.wiring(ours=False)
        self._rig = None
        if settings.emulate:
            self._rig = Rig(settings.scene(settings.load_true_world()), wiring)
        self.simulator = self._rig.simulator if self._rig else None
        self.has_own_drivers = not wiring.bus_kind.driver
        emulator = self._rig.bus if self._rig else None
        connect: Callable[[], Bus] = partial(open_bus, wiring, emulator)
        if self.has_own_drivers:
            connect = ForwardController(node).connect
        self.servos = ServoBody(settings.hexapod, wiring, connect, settings.odom_start)
        self._imu = None if wiring.imu_rpy else ImuInput(node, settings.robot_base_frame)
        """For an IMU with a driver of its own; `ServoBody` reads the one on a kit's board."""
        self._has_imu_driver = settings.hexapod.robot.imu is not None and not wiring.imu_rpy
        node.add_trigger("arm", self.servos.arm)
        node.add_trigger("arm_at_rest", partial(self.servos.arm, at_rest=True))
        node.add_trigger("disarm", self.servos.disarm)

    @property
    def truth(self) -> Readings | None:
        """What the robot behind emulated servos really does."""
        return self._rig.truth if self._rig else None

    @property
    def fault(self) -> str:
        """Why the servos have been disarmed."""
        return self.servos.fault

    def read(self) -> Readings:
        """Call once a control period, since it steps the odometry."""
        for sample in self._imu.take() if self._imu else ():
            self.servos.odometry.on_imu(sample)
        readings = self.servos.read()
        if not self._rig:
            return readings
        emulated = self._rig.devices.add_to(readings)
        return emulated if self._has_imu_driver else emulated._replace(imu=readings.imu)

    def move(self, angles: Floats) -> None:
        """Send the goals; an emulator then runs for one control period."""
        self.servos.move(angles)
        if self._rig:
            self._rig.step()

    def sit_down(self) -> None:
        """Returns when the torque is off, and raises if it could not be switched off."""
        self.servos.disarm()
        while self.servos.is_powered:
            due = time.monotonic() + CONTROL_PERIOD
            self.move(self.servos.guard.step())
            time.sleep(max(due - time.monotonic(), 0))
        if self.servos.still_powered:
            raise FirewalkerError(self.servos.fault)

    def close(self) -> None:
        """Close the bus, and the emulator behind it."""
        self.servos.close()
        if self._rig:
            self._rig.close()
