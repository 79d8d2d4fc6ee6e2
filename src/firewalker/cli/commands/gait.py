"""`firewalker gait`: train the learned gait of a robot, or measure what ground it can cross."""

import argparse
import os
import time
from pathlib import Path

from pydantic import Field

from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import add_options, given
from firewalker.cli.progress import progress_bar, say
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.hexapod.learned.policy import GaitHeader, GaitPolicy, gait_output, walking_traits
from firewalker.hexapod.robot import LocomotionName
from firewalker.job import Job
from firewalker.outputs import Output, check_outputs, write_outputs
from firewalker.stack.settings import RobotSetting
from firewalker.view.plots.gait_curve import gait_curve_figure
from firewalker.view.plots.picture_file import encode_picture, picture_output


class GaitTrainingOptions(RobotSetting):
    """Who learns to walk, and for how long."""

    steps: int = Field(4_000_000, ge=1, le=10**10)
    """Control periods of experience."""
    seed: int = Field(0, ge=0)
    """The seed of the ground, the commands and the learner."""
    threads: int = Field(0, ge=0, le=128)
    """Threads for the physics; 0 is one for each core."""
    device: str = "cpu"
    """The torch device that the networks learn on, such as cuda; the physics stays on the CPU."""


class LimitsOptions(RobotSetting):
    """Who walks, and how often."""

    locomotion: LocomotionName = "classic"
    """classic or learned."""
    gait_policy: str = ""
    """The learned gait's file; by default, the shipped one."""
    walks: int = Field(8, ge=1, le=1000)
    """Walks that must all arrive, on each ground that is tried."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The actions `train` and `limits`."""
    summary = "train a robot's gait in MuJoCo; after Ctrl-C, the same command goes on"
    verbs = parser.add_subparsers(required=True, metavar="ACTION")
    train = verbs.add_parser("train", help=summary, description=summary)
    add_options(train, GaitTrainingOptions)
    train.add_argument(
        "--out", type=Path, metavar="FILE", help="the weights (default: NAME_gait.safetensors)"
    )
    train.add_argument(
        "--curve", type=Path, metavar="FILE", help="the learning curve (default: as --out, in .png)"
    )
    train.set_defaults(action=_train)
    summary = "measure in MuJoCo what ground a robot can cross, for its file"
    limits = verbs.add_parser("limits", help=summary, description=summary)
    add_options(limits, LimitsOptions)
    limits.set_defaults(action=_limits)


def run(args: argparse.Namespace) -> Result:
    """Do the action."""
    return args.action(args)


def _limits(args: argparse.Namespace) -> Result:
    from firewalker.experiments.gait.limits import measure_limits
    from firewalker.stack.description import Stack

    options = LimitsOptions.parse(given(args, LimitsOptions))
    stack = Stack.parse(options.model_dump(exclude={"walks"}) | {"simulator": "mujoco"})
    with progress_bar("walking") as show:
        limits = measure_limits(stack, options.walks, Job(progress=show)).model_dump()
    values = ", ".join(f"{name}: {value:g}" for name, value in limits.items())
    return Result(f"For the robot's file:\nground:\n  {options.locomotion}: {{{values}}}", limits)


def _train(args: argparse.Namespace) -> Result:
    """Train, and save the weights every few seconds."""
    options = GaitTrainingOptions.parse(given(args, GaitTrainingOptions))
    path = (args.out or Path(f"{options.hexapod.robot.name}_gait.safetensors")).expanduser()
    weights = gait_output(path)
    curve = picture_output(args.curve or path.with_suffix(".png"))
    check_outputs([weights, curve], [options.robot])
    policy = _start(options, path)
    choose_simulator("mujoco")

    from firewalker.experiments.gait.training import train
    from firewalker.learning.dqn import usable_device

    device = usable_device(options.device)
    threads = options.threads or os.cpu_count() or 1
    began = time.monotonic()
    try:
        with progress_bar("training") as show:
            job = Job(progress=show)
            for stretch in train(options.hexapod, policy, options.steps, threads, device, job):
                weights.write(stretch.encode())
                policy = stretch
    except KeyboardInterrupt:
        if policy.arrays:
            _save_with_curve(policy, weights, curve)
            say(f"{path} holds {policy.header.steps:,} steps; the same command goes on from there.")
        raise
    _save_with_curve(policy, weights, curve)

    data = policy.header.curve[-1].model_dump() | {
        "seconds": time.monotonic() - began,
        "cpu_seconds": time.process_time(),
        "file": str(path),
        "curve": str(curve.path),
    }
    text = (
        "After {steps:,} steps the reward is {reward:.2f}, with {falls_per_minute:.2f} falls a "
        "minute. Saved {file} and {curve}; walk with --locomotion learned --gait-policy {file}."
    )
    return Result(text.format(**data), data)


def _start(options: GaitTrainingOptions, path: Path) -> GaitPolicy:
    """The unfinished policy at `path`, or a new one. A finished one is never trained over."""
    robot = options.hexapod.robot
    if not path.is_file():
        header = GaitHeader(robot_name=robot.name, robot=walking_traits(robot), seed=options.seed)
        return GaitPolicy(header, {})
    try:
        policy = GaitPolicy.load(path, robot)
    except BadInput as error:
        raise BadInput(f"Cannot go on: {error} First delete it, or give another --out.") from error
    if policy.header.finished:
        raise BadInput(f"{path} is a finished gait; delete it, or give another --out.")
    if policy.header.seed != options.seed:
        raise BadInput(f"{path} was begun with --seed {policy.header.seed}; give that to go on.")
    say(f"Going on from {policy.header.steps:,} steps in {path}.")
    return policy


def _save_with_curve(policy: GaitPolicy, weights: Output, curve: Output) -> None:
    picture = encode_picture(gait_curve_figure(policy.header), curve)
    write_outputs({weights: policy.encode(), curve: picture})
