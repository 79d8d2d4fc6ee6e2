"""The servo body as the node `body` has it: with its services, the IMU and perhaps an emulator."""

import math
import time
from collections.abc import Callable
from functools import partial

from firewalker.bodies.base import Body, Readings
from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.body import ServoBody
from firewalker.bodies.servos.bus import Bus, open_bus
from firewalker.decoding import has_rotation, read_rotation
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.nodes.body.forward_controller import ForwardController
from firewalker.ros.polling import PollingSubscriber
from firewalker.sensors.imu import ImuSample
from firewalker.stack.settings import BodySettings


class Hardware(Body):
    name = ServoBody.name

    def __init__(self, node: BaseNode, settings: BodySettings) -> None:
        wiring = settings.wiring(ours=False)
        self._rig = rig = (
            Rig(settings.scene(settings.load_world()), wiring) if settings.emulate else None
        )
        self.simulator = rig.simulator if rig else None
        self.has_own_drivers = wiring.kind == "ros2_control"
        connect: Callable[[], Bus] = partial(open_bus, wiring, rig and rig.bus.device)
        if self.has_own_drivers:
            controller = ForwardController(node)
            connect = lambda: controller  # noqa: E731
        self.servos = ServoBody(settings.hexapod, wiring, connect, settings.odom_start)
        self._imu = PollingSubscriber(node, topics.IMU)
        node.add_trigger("arm", self.servos.arm)
        node.add_trigger("arm_at_rest", partial(self.servos.arm, at_rest=True))
        node.add_trigger("disarm", self.servos.disarm)

    @property
    def truth(self) -> Readings | None:
        """What the robot behind emulated servos really does."""
        return self._rig.truth if self._rig else None

    def read(self) -> Readings:
        for message in self._imu.take():
            oriented = message.orientation_covariance[0] >= 0 and has_rotation(message.orientation)
            if math.isfinite(rate := message.angular_velocity.z):
                attitude = read_rotation(message.orientation) if oriented else None
                self.servos.odometry.on_imu(ImuSample(0.0, attitude, (0.0, 0.0, rate)))
        readings = self.servos.read()
        if not self._rig:
            return readings
        devices = self._rig.devices
        return readings._replace(time=devices.truth.time, imu=devices.imu, scan=devices.scan)

    def move(self, angles: Floats) -> None:
        self.servos.move(angles)
        if self._rig:
            self._rig.step()

    def sit_down(self) -> None:
        """Returns when the torque is off."""
        self.servos.disarm()
        while self.servos.is_powered:
            due = time.monotonic() + CONTROL_PERIOD
            self.move(self.servos.guard.step())
            time.sleep(max(due - time.monotonic(), 0))

    def close(self) -> None:
        self.servos.close()
        if self._rig:
            self._rig.close()
