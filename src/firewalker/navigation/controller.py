"""The gait controller: the pilot's velocity, walked."""

from collections.abc import Sequence

from firewalker.hexapod.gaits import GaitName
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.walker import Walker
from firewalker.navigation.interlock import Doubt
from firewalker.navigation.pilot import Clocks, Legwork, Pilot, PilotOptions
from firewalker.transform import Transform


class ControllerOptions(PilotOptions):
    """How the robot walks."""

    gait: GaitName = "tripod"
    """tripod, ripple or wave. A walking robot comes to a stand, changes and goes on."""
    levelling: bool = True
    """Keep the body level, by the IMU."""
    sit: bool = False
    """Sit down, and stay down."""


class Controller:
    """Commands nothing until it has been told where the joints are."""

    def __init__(self, hexapod: Hexapod, options: ControllerOptions, started: Clocks) -> None:
        self.hexapod = hexapod
        self.options = options
        self.pilot = Pilot(hexapod, options, started)
        self.walker: Walker | None = None
        self._lean = 0j

    def set_options(self, options: ControllerOptions) -> None:
        self.options = self.pilot.options = options

    def start_from(self, angles: Floats) -> None:
        """Take over the legs as they are measured."""
        self.walker = Walker(self.hexapod, angles, self.options.gait)

    def let_go(self) -> None:
        """Something else has moved the legs, so what we knew of them is void."""
        self.walker = None

    def hear_attitude(self, attitude: Transform) -> None:
        """Take the rotation of `base_link` in a level frame."""
        self._lean = attitude.lean
        self.pilot.hear_tilt(attitude.tilt)

    def step(
        self,
        now: Clocks,
        of_body: Sequence[Doubt | None] = (),
        of_senses: Sequence[Doubt | None] = (),
    ) -> Floats | None:
        """The joint angles for this control period."""
        walker, options = self.walker, self.options
        if walker is None:
            awaited = Doubt("Waiting for joint_states.", awaited=True)
            self.pilot.step(now, Legwork(0.0), [*of_body, awaited], of_senses)
            return None
        walker.wanted_gait, walker.wants_to_sit = options.gait, options.sit
        if options.sit:
            of_body = [*of_body, Doubt("The parameter 'sit' is set.")]
        legs = Legwork(walker.top_speed, walker.velocity, walker.stepping, walker.ready)
        velocity = self.pilot.step(now, legs, of_body, of_senses)
        # A lean is used once: without news from the IMU the body holds its tilt.
        lean, self._lean = self._lean, 0j
        return walker.step(velocity, lean if options.levelling else -walker.posture.tilt)
