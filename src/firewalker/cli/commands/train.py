"""`firewalker train`: learn a policy for one map and goal, and save it."""

import argparse
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import Any

from firewalker.cli.arguments import add_options, given, position, refuse_finer_cells
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput, Cancelled, UnknownName
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.grid.files import load_map
from firewalker.job import Job, Progress
from firewalker.kernels import compile_notice
from firewalker.learning.policy_file import Policy, policy_output
from firewalker.options import read_yaml
from firewalker.outputs import check_outputs
from firewalker.planners.dqn import DQN, DQNOptions
from firewalker.planners.learned import Training
from firewalker.planners.q_learning import QLearning
from firewalker.resources import find

LEARNERS = {learner.name: learner for learner in (QLearning, DQN)}
FREE_ON_RESUME = ("episodes", "max_steps", "learning_rate", "device")
SAVE_PERIOD = 30.0
"""Seconds; a killed run loses no more."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", help="a map file, or random:SIZE:DENSITY:SEED")
    parser.add_argument("--goal", type=position, required=True, metavar="X,Y")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the policy file")
    parser.add_argument(
        "--planner", default=argparse.SUPPRESS, metavar="NAME", help="q_learning or dqn (default)"
    )
    parser.add_argument("--start", type=position, metavar="X,Y", help="for --no-random-starts")
    parser.add_argument(
        "--settings", metavar="FILE", help="any of the options below, in YAML; flags override it"
    )
    parser.add_argument("--resume", action="store_true", help="go on from the policy file")
    add_options(parser.add_argument_group("costmap"), CostmapOptions)
    learning = parser.add_argument_group("learning", "The defaults shown are those of dqn.")
    add_options(learning, DQNOptions, skip=("planner", "policy_file"))


def run(args: argparse.Namespace) -> Result:
    check_outputs([policy_output(args.out)], [args.map, args.settings])
    if not args.resume:
        _keep_unfinished(args.out)
    with busy("preparing"):
        training, costmap_options = _prepare(args)
    learner = training.learner
    began = saved = time.monotonic()

    def save_now_and_then(progress: Progress) -> None:
        nonlocal saved
        show(progress)
        if time.monotonic() - saved > SAVE_PERIOD:
            training.policy(costmap_options).save(args.out)
            saved = time.monotonic()

    with _interruption() as cancel:
        with compile_notice(), progress_bar("training") as show, suppress(Cancelled):
            learner.train(Job(cancel, save_now_and_then))
        seconds = time.monotonic() - began
        policy = training.policy(costmap_options)
        policy.save(args.out)

    name = training.planner.name
    episodes = learner.explorer.episodes
    optimal = training.is_optimal()
    data = {
        "planner": name,
        "episodes": episodes,
        "steps": learner.explorer.steps,
        "seconds": seconds,
        "optimal": optimal,
        "out": str(args.out),
    }
    if not policy.header.finished:
        error = f"Interrupted; {args.out} holds the training so far, and --resume goes on."
        return Result(data=data, error=error, exit_status=130)
    where = "the start" if training.start else "every cell"
    verdict = f"{'optimal' if optimal else 'not optimal'} from {where}"
    return Result(f"{name}: {episodes:,} episodes in {seconds:.2f} s, {verdict}; {args.out}", data)


def _keep_unfinished(file: Path) -> None:
    try:
        finished = Policy.load(file).header.finished
    except BadInput:
        return
    if not finished:
        raise BadInput(f"{file} holds an interrupted training; add --resume, or remove it.")


def _prepare(args: argparse.Namespace) -> tuple[Training, dict[str, Any]]:
    source = find("learner", args.settings) if args.settings else None
    values = read_yaml(source) if source else {}
    values |= given(args, CostmapOptions) | given(args, DQNOptions)
    policy = Policy.load(args.out) if args.resume else None
    if policy:
        header = policy.header
        stored = {"planner": header.planner} | header.settings | (header.costmap_options or {})
        values = stored | values
    name = str(values.pop("planner", DQN.name))
    if name not in LEARNERS:
        raise UnknownName("planner that trains", name, LEARNERS)
    if policy and name != policy.header.planner:
        raise BadInput(f"{args.out} is a policy for {policy.header.planner}; leave out --planner.")

    for_costmap = {key: values.pop(key) for key in CostmapOptions.model_fields if key in values}
    costmap_options = CostmapOptions.parse(for_costmap, source).model_dump()
    options = LEARNERS[name].options_class.parse(values, source or f"The planner {name}")
    planner = LEARNERS[name](**options.model_dump())
    costmap = Costmap.from_map(load_map(args.map), **costmap_options)
    refuse_finer_cells(args, costmap.resolution)
    goal = costmap.to_cell(*args.goal[:2])
    start = costmap.to_cell(*args.start[:2]) if args.start else None
    if not policy:
        return planner.begin(costmap, start, goal), costmap_options

    for key, value in options.model_dump(mode="json").items():
        if key not in FREE_ON_RESUME and value != (was := policy.header.settings.get(key, value)):
            raise BadInput(f"{args.out} was trained with {key} {was}, which --resume must keep.")
    return planner.resume(policy, args.out, costmap, goal), costmap_options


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
