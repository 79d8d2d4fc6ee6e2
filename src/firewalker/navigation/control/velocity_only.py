"""The controller of a robot that walks by itself, and takes only a velocity."""

from collections.abc import Sequence

from firewalker.hexapod.gait_generator import STILL
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.control.gait_controller import ControllerOptions, GaitController
from firewalker.navigation.control.interlock import StopReason
from firewalker.navigation.control.motion_controller import Clocks, GaitState


class VelocityController(GaitController):
    """`step` gives no angles, and sets `velocity`. It asks for no more than our gait gives."""

    def __init__(self, hexapod: Hexapod, options: ControllerOptions, started: Clocks) -> None:
        super().__init__(hexapod, options, started)
        self.velocity = STILL
        self._foot_radius = float(abs(hexapod.home).max())
        self.set_options(options)

    def set_options(self, options: ControllerOptions) -> None:
        super().set_options(options)
        self._top_speed = self.hexapod.top_speed(GaitMode(options.gait))

    def step(
        self,
        now: Clocks,
        of_body: Sequence[StopReason | None] = (),
        of_senses: Sequence[StopReason | None] = (),
    ) -> None:
        legs = GaitState(self._top_speed, self.velocity, stepping=self.velocity != STILL)
        wanted = self.motion.step(now, legs, of_body, of_senses)
        foot_speed = abs(wanted.linear) + abs(wanted.angular) * self._foot_radius
        self.velocity = wanted.times(self._top_speed / max(foot_speed, self._top_speed))
