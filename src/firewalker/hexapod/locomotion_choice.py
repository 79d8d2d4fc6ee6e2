"""Which `Locomotion` the option `locomotion` comes to, for the node and for one process alike."""

from pathlib import Path

from firewalker.errors import BadInput
from firewalker.hexapod.classic_locomotion import ClassicLocomotion
from firewalker.hexapod.learned.locomotion import LearnedLocomotion
from firewalker.hexapod.learned.policy import GaitPolicy, shipped_gait
from firewalker.hexapod.locomotion import Locomotion, LocomotionOptions
from firewalker.hexapod.model import Hexapod


def make_locomotion(hexapod: Hexapod, options: LocomotionOptions) -> Locomotion:
    """Raises `BadInput` where the learned gait is asked for and this robot has none."""
    robot = hexapod.robot
    is_classic = options.locomotion_of(robot) == "classic"
    if options.feel_edges and (is_classic or not robot.measures_joints):
        raise BadInput(
            "'feel_edges' needs locomotion 'learned', and a bus that reads the servos' loads in "
            "every period; leave it out."
        )
    if is_classic:
        if options.gait_policy:
            raise BadInput("'gait_policy' needs locomotion 'learned'; add that, or leave it out.")
        return ClassicLocomotion(hexapod)
    path = Path(options.gait_policy).expanduser() if options.gait_policy else shipped_gait(robot)
    if path is None:
        raise BadInput(
            f"No learned gait is shipped for {robot.name} as its file describes it; make one with "
            "'firewalker gait train', and give it as 'gait_policy'."
        )
    return LearnedLocomotion(hexapod, GaitPolicy.load(path, robot))
