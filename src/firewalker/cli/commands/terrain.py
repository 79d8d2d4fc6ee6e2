"""`firewalker terrain`: gather experience, and train the network of `terrain_q` on it."""

import argparse
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from firewalker.cli.arguments import add_options, given
from firewalker.cli.progress import progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.experiments.terrain.experience_files import (
    EXPERIENCE,
    load_rollouts,
    recorded_rollout,
    save_rollouts,
)
from firewalker.experiments.terrain.rollouts import ROLLOUT_SECONDS, explore
from firewalker.job import Job, Progress
from firewalker.learning.policy_file import policy_output
from firewalker.learning.terrain.experience import Rollout
from firewalker.learning.terrain.network import (
    PLANNER,
    TerrainNetwork,
    TrainingOptions,
    check_robot,
    shipped_weights,
)
from firewalker.optional import require_extra
from firewalker.outputs import check_outputs
from firewalker.stack.settings import RobotSetting

RESUME_DEFAULTS = {"updates": 1000, "learning_rate": 0.003}
"""Gentler defaults, for a network that has learned already."""


class GatheringOptions(RobotSetting):
    """Who walks, and for how long."""

    plots: int = Field(240, ge=1, le=1000)
    """Forest plots to walk in MuJoCo, about four seconds of CPU each."""
    seconds: float = Field(ROLLOUT_SECONDS, ge=5, le=3600)
    """Simulated time on each plot."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `terrain`."""
    parser.add_argument(
        "recordings",
        nargs="*",
        type=Path,
        metavar="RECORDING",
        help="MCAP files from --record, to go on learning from in place of the simulator",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the new weights")
    parser.add_argument(
        "--resume",
        type=Path,
        metavar="FILE",
        help="weights to go on from (default: the shipped ones with recordings, or else none)",
    )
    parser.add_argument(
        "--experience",
        type=Path,
        metavar="FILE",
        help="keeps the simulator's experience; plots that it already holds are not walked again",
    )
    add_options(parser, GatheringOptions)
    add_options(parser.add_argument_group("training"), TrainingOptions)


def run(args: argparse.Namespace) -> Result:
    """Gather or read experience, train on it, and save the network."""
    gathering = GatheringOptions.parse(given(args, GatheringOptions))
    robot = gathering.hexapod.robot.model_dump(mode="json")
    resumed = args.resume or (shipped_weights() if args.recordings else None)
    options = TrainingOptions.parse(
        (RESUME_DEFAULTS if resumed else {}) | given(args, TrainingOptions)
    )
    _check_files(args, gathering.robot)
    start = TerrainNetwork.load(resumed) if resumed else None
    if start:
        check_robot(start.robot, robot, resumed)

    if args.recordings:
        require_extra("Reading a recording", "mcap", "rosbags")
        rollouts = []
        for file in args.recordings:
            with progress_bar(f"reading {file.name}") as show:
                rollouts.append(recorded_rollout(file, robot, Job(progress=show)))
    else:
        rollouts = _gather(gathering, robot, args.experience)

    from firewalker.experiments.terrain.training import train

    began = time.process_time()
    with progress_bar("training") as show:
        network = train(rollouts, robot, options, start, Job(progress=show))
    network.save(args.out)
    data = {
        "moves": sum(len(each.moves) for each in rollouts),
        "metres": sum(float(each.moves["length"].sum()) for each in rollouts),
        "falls": sum(int(each.moves["fell"].sum()) for each in rollouts),
        "seconds": time.process_time() - began,
        "file": str(args.out),
    }
    text = (
        "Learned from {moves:,} moves ({metres:,.0f} m, {falls} falls) in {seconds:.0f} s, and "
        "saved {file}; give it to terrain_q as its policy file."
    )
    return Result(text.format(**data), data)


def _check_files(args: argparse.Namespace, robot: str) -> None:
    """Refuse now what would otherwise fail, or lose something, after minutes of walking."""
    if args.recordings and (args.experience or {"plots", "seconds"} & vars(args).keys()):
        raise BadInput(
            "Recordings replace the simulator; leave out --plots, --seconds and --experience."
        )
    experience = policy_output(args.experience, EXPERIENCE) if args.experience else None
    check_outputs([policy_output(args.out, PLANNER), experience], [*args.recordings, robot])


def _gather(
    options: GatheringOptions, robot: Mapping[str, Any], file: Path | None
) -> list[Rollout]:
    rollouts = []
    if file and file.exists():
        with progress_bar("loading") as show:
            rollouts = load_rollouts(file, robot, Job(progress=show))
    with progress_bar("walking") as show:
        for seed in range(len(rollouts), options.plots):
            rollouts.append(explore(options.robot, seed, options.seconds))
            if file:  # after each plot, so that an interruption loses only one
                save_rollouts(file, rollouts, robot)
            show(Progress(len(rollouts) / options.plots))
    return rollouts[: options.plots]
