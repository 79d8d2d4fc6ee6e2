"""The locomotion of a robot that walks by itself, and takes only a velocity."""

from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.locomotion import STILL, GaitState, LocomotionOptions, Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.sensors.proprioception import Proprioception


class VelocityOnly:
    """A `Locomotion` that gives no angles, and sets `velocity` for the robot's own gait."""

    def __init__(self, hexapod: Hexapod) -> None:
        self.velocity = STILL
        self._hexapod = hexapod
        self._foot_radius = float(abs(hexapod.home).max())
        self._top_speed = 0.0

    @property
    def state(self) -> GaitState:
        """The robot is taken to do as it is told."""
        return GaitState(self._top_speed, self.velocity, stepping=self.velocity != STILL)

    def configure(self, options: LocomotionOptions) -> None:
        """It asks for no more speed than our own gait of that name gives."""
        self._top_speed = self._hexapod.top_speed(GaitMode(options.gait))

    def take_over(self, angles: Floats) -> None:
        """The joints stay the robot's own."""

    def release(self) -> None:
        """The joints stay the robot's own."""

    def step(self, wanted: Velocity, senses: Proprioception, settling: bool) -> None:
        """Set `velocity` to `wanted`, within the top speed of the feet."""
        foot_speed = abs(wanted.linear) + abs(wanted.angular) * self._foot_radius
        self.velocity = wanted.times(self._top_speed / max(foot_speed, self._top_speed))
