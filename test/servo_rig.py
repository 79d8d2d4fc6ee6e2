"""A servo body on an emulated bus, without ROS."""

from contextlib import contextmanager
from unittest import mock

from serial import Serial

from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.body import ServoBody
from firewalker.bodies.servos.bus import open_bus
from firewalker.hexapod.gait_generator import GaitGenerator
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.locomotion import STILL
from firewalker.stack.settings import BodySettings

ROBOTS = {
    "dynamixel1": "phantomx",
    "dynamixel2": "firewalker",
    "jethexa": "jethexa",
    "hiwonder_rrc": "spiderpi",
    "pca9685": "pikit",
    "freenove": "freenove",
    "servo2040": "makeyourpet",
}
"""The shipped robot of each kind of bus that has one."""
KINDS = [*ROBOTS, "lx", "feetech"]
SERIAL = ["dynamixel1", "dynamixel2", "lx", "feetech"]


def changed(wiring, joint, **values):
    joints = wiring.joints | {joint: wiring.joints[joint].replace(**values)}
    return wiring.model_copy(update={"joints": joints})


class PromptRig(Rig):
    """The servos answer before each read, so a busy machine cannot make a reply late."""

    def __enter__(self):
        def read(port, size=1, read=Serial.read):
            if port.port == getattr(self.bus, "device", None):
                self.bus.catch_up()
            return read(port, size)

        self._patch = mock.patch.object(Serial, "read", read)
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()
        self.close()


def make_rig(kind, built=lambda wiring: wiring, **bus):
    """The settings, the wiring that the file gives, and a rig that is `built` from it."""
    robot = ROBOTS.get(kind, "firewalker")
    if kind == "lx":
        robot = "jethexa"
        bus = {"imu_rpy": None} | bus
    settings = BodySettings(robot=robot, emulate=True, headless=True, lidar=False)
    wiring = settings.wiring().model_copy(update=bus | {"kind": kind})
    return settings, wiring, PromptRig(settings.scene(settings.load_world()), built(wiring))


class Walk:
    def __init__(self, hexapod, wiring, rig):
        self.hexapod, self.rig, self.walker = hexapod, rig, None
        self.body = ServoBody(hexapod, wiring, lambda: open_bus(wiring, rig.bus))
        self.guard = self.body.guard

    @property
    def torques(self):
        return sum(motor.torque for motor in self.rig.motors.values())

    @property
    def height(self):
        return self.rig.truth.pose.position[2]

    def tick(self, velocity=None):
        """Without a velocity, the controller is silent."""
        if velocity is not None:
            self.guard.command(self.walker.step(velocity))
        self.body.move(self.guard.step())
        self.rig.step()
        self.readings = self.body.read()

    def until(self, condition, velocity=None, ticks=400):
        for count in range(ticks):
            if condition():
                return count
            self.tick(velocity)
        raise AssertionError(f"not within {ticks} ticks; {self.guard.status}")

    def stand_up(self):
        self.body.arm(at_rest=True)
        self.until(lambda: self.guard.state != "disarmed")
        self.walker = GaitGenerator(self.hexapod, self.guard.angles, GaitMode())
        self.until(lambda: self.walker.ready, STILL)
        return self


@contextmanager
def emulated(kind, built=lambda wiring: wiring, **bus):
    """The wire is made fast, unless a baud rate is given."""
    settings, wiring, rig = make_rig(kind, built, **{"baud": 4_000_000} | bus)
    with rig:
        walk = Walk(settings.hexapod, wiring, rig)
        try:
            yield walk
        finally:
            walk.body.close()
