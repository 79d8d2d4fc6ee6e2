"""The interface of anything that makes the robot walk."""

from typing import Literal, NamedTuple, Protocol

from firewalker.hexapod.gaits import FootworkName, GaitName
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import LocomotionName, Robot
from firewalker.options import Options
from firewalker.sensors.proprioception import Proprioception


class Velocity(NamedTuple):
    """A velocity in the robot's own frame."""

    linear: complex = 0j
    """Forward + i·left, in m/s."""
    angular: float = 0.0
    """Counter-clockwise, in rad/s."""

    def times(self, factor: float) -> "Velocity":
        """The same motion at another speed."""
        return Velocity(self.linear * factor, self.angular * factor)


STILL = Velocity()


class GaitState(NamedTuple):
    """What the legs can do and are doing."""

    top_speed: float
    """Metres a second, in any direction."""
    velocity: Velocity = STILL
    """That of the latest control period."""
    stepping: bool = False
    ready: bool = True
    """False while standing up, sitting or changing gait."""
    scaled_to: float = 1.0
    """Below 1, the wanted velocity was beyond the legs and was scaled down by this factor."""
    edge: complex | None = None
    """Where in `base_link` the ground is missing or too steep; given once, after stepping back."""


class LocomotionSetting(Options):
    """What walks."""

    locomotion: Literal["auto", "learned", "classic"] = "auto"
    """learned feels the ground, and classic is blind; auto follows the robot's file."""

    def locomotion_of(self, robot: Robot) -> LocomotionName:
        """What `auto` comes to."""
        return robot.locomotion if self.locomotion == "auto" else self.locomotion


class LocomotionOptions(LocomotionSetting):
    """How the robot walks."""

    gait_policy: str = ""
    """The learned gait's file, from 'firewalker gait train'; by default, the shipped one."""
    gait: GaitName = "tripod"
    """tripod, ripple or wave. A walking robot comes to a stand, changes and goes on."""
    footwork: FootworkName | Literal["auto"] = "auto"
    """brisk, or careful for high and slow steps; auto is careful on rough slopes, by the IMU."""
    levelling: bool = True
    """Keep the body level, by the IMU."""
    feel_edges: bool = False
    """The learned gait goes at half speed, tries each foothold, and steps back from a ditch."""
    sit: bool = False
    """Sit down, and stay down."""

    @property
    def chooses_classic_gait(self) -> bool:
        """Whether it asks for a gait or a footwork that only the classic locomotion has."""
        return self.gait != "tripod" or self.footwork != "auto"


class Locomotion(Protocol):
    """Once a control period, a velocity and what the robot senses go in, and 18 angles come out."""

    @property
    def state(self) -> GaitState | None:
        """None until it has taken over the legs."""

    def configure(self, options: LocomotionOptions) -> None:
        """Take settings, which may change during a walk."""

    def take_over(self, angles: Floats) -> None:
        """Start from these measured joint angles, in radians."""

    def release(self) -> None:
        """Forget where the legs are, because something else has moved them."""

    def step(self, wanted: Velocity, senses: Proprioception, settling: bool) -> Floats | None:
        """The joint angles in radians; None if it commands no joints.

        While `settling`, only a small correction at the goal is left, which should take no step.
        """
