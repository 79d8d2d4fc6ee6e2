"""`firewalker train`: learn a policy, for every map or for one map and goal, and save it."""

import argparse
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from firewalker.cli.arguments import add_options, position
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.cli.training_setup import prepare_training
from firewalker.errors import BadInput, Cancelled
from firewalker.grid.costmap import CostmapOptions
from firewalker.job import Job, Progress
from firewalker.kernels import compile_notice
from firewalker.learning.curve import LearningCurve
from firewalker.learning.policy_file import Policy, policy_output
from firewalker.outputs import Output, check_outputs, write_outputs
from firewalker.planners.dqn import DQNOptions
from firewalker.planners.learned import LearnerOptions
from firewalker.planners.paper_dqn import PaperDQNOptions
from firewalker.view.plots.curves import training_figure
from firewalker.view.plots.picture_file import encode_picture, picture_output

SAVE_PERIOD = 30.0
"""Seconds; a killed run loses no more."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `train`."""
    parser.add_argument(
        "map", nargs="?", help="a map file, or random:SIZE:DENSITY:SEED; dqn needs none"
    )
    parser.add_argument("--goal", type=position, metavar="X,Y", help="on that map, in metres")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the policy file")
    parser.add_argument(
        "--planner",
        default=argparse.SUPPRESS,
        metavar="NAME",
        help="dqn (default) for every map; q_learning or paper_dqn for one map and goal",
    )
    parser.add_argument("--start", type=position, metavar="X,Y", help="for --no-random-starts")
    parser.add_argument(
        "--settings", metavar="FILE", help="any of the options below, in YAML; flags override it"
    )
    parser.add_argument("--resume", action="store_true", help="go on from the policy file")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the learning curve")
    add_options(parser.add_argument_group("costmap"), CostmapOptions)
    shared = parser.add_argument_group("learning", "The defaults shown are those of dqn.")
    add_options(shared, DQNOptions, skip=LearnerOptions.not_stored)
    one_map = parser.add_argument_group(
        "learning on one map",
        "With dqn, each of these selects paper_dqn, whose defaults are shown.",
    )
    add_options(one_map, PaperDQNOptions, skip=DQNOptions.model_fields)


def run(args: argparse.Namespace) -> Result:
    """Train, save the policy, and judge it against an exact search."""
    policy_file = policy_output(args.out)
    picture = picture_output(args.plot) if args.plot else None
    check_outputs([policy_file, picture], [args.map, args.settings])
    if not args.resume:
        _keep_unfinished(args.out)
    with busy("preparing"):
        training = prepare_training(args)
    learner = training.learner
    if picture and args.resume and learner.done() == 1:
        raise BadInput(f"{args.out} is trained, so there is no curve to draw; raise --episodes.")
    curve = LearningCurve() if picture else None
    began = saved = time.monotonic()

    def save_now_and_then(progress: Progress) -> None:
        nonlocal saved
        show(progress)
        if time.monotonic() - saved > SAVE_PERIOD:
            training.policy().save(args.out)
            saved = time.monotonic()

    with _interruption() as cancel:
        with compile_notice(), progress_bar("training") as show, suppress(Cancelled):
            learner.train(Job(cancel, save_now_and_then), curve)
        seconds = time.monotonic() - began
        policy = training.policy()
        files: dict[Output, bytes | None] = {policy_file: policy.encode()}
        if picture and curve:
            files[picture] = encode_picture(training_figure(curve, training.name), picture)
        write_outputs(files)

    with busy("judging"):
        verdict, figures = training.judge()
    data = {
        "planner": training.name,
        "episodes": learner.episodes,
        "steps": learner.steps,
        "seconds": seconds,
        **figures,
        "out": str(args.out),
    }
    if picture:
        data["plot"] = str(args.plot)
    if not policy.header.finished:
        error = f"Interrupted; {args.out} holds the training so far, and --resume goes on."
        return Result(data=data, error=error, exit_status=130)
    summary = f"{training.name}: {learner.episodes:,} episodes in {seconds:.2f} s"
    return Result(f"{summary}, {verdict}; {args.out}", data)


def _keep_unfinished(file: Path) -> None:
    try:
        finished = Policy.load(file).header.finished
    except BadInput:
        return
    if not finished:
        raise BadInput(f"{file} holds an interrupted training; add --resume, or remove it.")


@contextmanager
def _interruption() -> Iterator[Event]:
    """Ctrl-C and SIGTERM set an event, so that training stops between steps and can be saved."""
    cancel = Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, lambda *_: cancel.set()) for number in numbers}
    try:
        yield cancel
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
