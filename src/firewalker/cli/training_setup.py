"""From the flags of `train` to a learner that is ready to run, or a refusal."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from firewalker.cli.arguments import given, refuse_finer_cells
from firewalker.errors import BadInput, UnknownName
from firewalker.experiments import unseen_maps
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.grid.files import load_map
from firewalker.grid.geometry import Cell
from firewalker.learning.learner import BaseLearner
from firewalker.learning.policy_file import Policy
from firewalker.options import read_yaml
from firewalker.planners.base import Planner
from firewalker.planners.dqn import DENSE_SETTINGS, DQN
from firewalker.planners.learned import LearningPlanner, check_goal
from firewalker.planners.paper_dqn import PaperDQN, PaperDQNOptions
from firewalker.planners.q_learning import QLearning
from firewalker.resources import find

LEARNERS: dict[str, type[Planner]] = {kind.name: kind for kind in (QLearning, DQN, PaperDQN)}
FREE_ON_RESUME = ("episodes", "max_steps", "learning_rate", "device")

Verdict = tuple[str, dict[str, Any]]
"""In words, and as JSON values."""


class PreparedTraining(NamedTuple):
    """A learner, with the ways to save and to judge what it has learned."""

    name: str
    learner: BaseLearner
    policy: Callable[[], Policy]
    judge: Callable[[], Verdict]


class _Task(NamedTuple):
    costmap: Costmap
    goal: Cell
    costmap_options: dict[str, Any]


def prepare_training(args: argparse.Namespace) -> PreparedTraining:
    """Flags override the settings file, and both override what `--resume` finds."""
    source = find("learner", args.settings) if args.settings else None
    values = read_yaml(source) if source else {}
    values |= given(args, CostmapOptions) | given(args, PaperDQNOptions)
    resumed = Policy.load(args.out) if args.resume else None
    kind = _choose_planner(values, resumed, args.out)
    values.pop("planner", None)
    unused = {"policy_file", "from_scratch"} & values.keys()
    if unused:
        raise BadInput(f"{source}: '{unused.pop()}' would do nothing in a training; remove it.")
    _check_map_arguments(args, kind, values)
    if resumed:
        values = resumed.header.settings | (resumed.header.costmap_options or {}) | values

    for_costmap = {key: values.pop(key) for key in CostmapOptions.model_fields if key in values}
    costmap_options = CostmapOptions.parse(for_costmap, source).model_dump()
    options = kind.options_class.parse(values, source or f"The planner {kind.name}")
    if resumed:
        _check_unchanged(options.model_dump(mode="json"), resumed, args.out)
    if args.start and getattr(options, "random_starts", True):
        raise BadInput("--start would do nothing with random starts; add --no-random-starts.")
    task = None
    if args.map:
        grid = load_map(args.map)
        refuse_finer_cells(args, grid.resolution)
        costmap = Costmap.from_map(grid, **costmap_options)
        task = _Task(costmap, costmap.to_cell(*args.goal[:2]), costmap_options)
        check_goal(costmap, task.goal)

    planner = kind(**options.model_dump())
    if isinstance(planner, DQN):
        return _for_every_map(planner, task, resumed, args.out)
    assert isinstance(planner, LearningPlanner) and task
    start = task.costmap.to_cell(*args.start[:2]) if args.start else None
    return _for_one_map(planner, task, start, resumed, args.out)


def _choose_planner(values: dict[str, Any], resumed: Policy | None, out: Path) -> type[Planner]:
    name = str(values.get("planner", resumed.header.planner if resumed else DQN.name))
    if name not in LEARNERS:
        raise UnknownName("planner that trains", name, LEARNERS)
    if not resumed:
        return LEARNERS[name].select(values | {"policy_file": ""})
    kind = LEARNERS[name].select({"policy_file": out})
    if kind.name != resumed.header.planner:
        raise BadInput(f"{out} is a policy for {resumed.header.planner}; leave out --planner.")
    return kind


def _check_map_arguments(
    args: argparse.Namespace, kind: type[Planner], values: dict[str, Any]
) -> None:
    if args.map:
        if not args.goal:
            raise BadInput("A map needs a --goal; give one as X,Y.")
        return
    if kind is not DQN:
        selecting = sorted(DENSE_SETTINGS & values.keys()) if kind is PaperDQN else []
        reason = f" ('{selecting[0]}' is its setting, not dqn's)" if selecting else ""
        raise BadInput(f"{kind.name}{reason} learns one map; give a map and a --goal.")
    about_a_map = [name for name in CostmapOptions.model_fields if name in values]
    about_a_map += [name for name in ("goal", "start") if vars(args)[name]]
    if about_a_map:
        raise BadInput(f"'{about_a_map[0]}' would do nothing without a map; leave it out.")


def _check_unchanged(settings: dict[str, Any], resumed: Policy, out: Path) -> None:
    for name, stored in resumed.header.settings.items():
        if name not in FREE_ON_RESUME and settings[name] != stored:
            raise BadInput(f"{out} was trained with {name} {stored}, which --resume must keep.")


def _for_every_map(
    planner: DQN, task: _Task | None, resumed: Policy | None, out: Path
) -> PreparedTraining:
    """A map takes no part in the training. It is judged on, and its costmap options are kept."""
    learner = planner.learner
    assert learner is not None
    costmap_options = resumed.header.costmap_options if resumed else None
    if task:
        costmap_options = task.costmap_options
    if resumed:
        expected = learner.arrays()
        if resumed.header.finished:
            expected = {name: expected[name] for name in expected if name.startswith("network.")}
        resumed.check_tensors(out, expected)
        learner.restore(resumed.arrays)

    def judge() -> Verdict:
        if learner.done() < 1:
            return "", {}
        figures: dict[str, Any] = unseen_maps.judge_on_unseen_maps(planner)
        verdict = (
            f"reached {figures['success']:.1%} of the goals on {unseen_maps.MAPS} unseen maps, "
            f"{figures['optimal_share']:.1%} by a shortest path"
        )
        if not task:
            return verdict, figures
        here, on_map = _verdict(planner.is_optimal(task.costmap, task.goal), "every cell")
        return f"{here}; {verdict}", on_map | figures

    return PreparedTraining(planner.name, learner, partial(planner.policy, costmap_options), judge)


def _for_one_map(
    planner: LearningPlanner, task: _Task, start: Cell | None, resumed: Policy | None, out: Path
) -> PreparedTraining:
    if resumed:
        if start not in (None, resumed.header.start):
            raise BadInput(f"{out} was trained from another start, which --resume must keep.")
        training = planner.resume(resumed, out, task.costmap, task.goal)
    else:
        training = planner.begin(task.costmap, start, task.goal)

    def judge() -> Verdict:
        return _verdict(training.is_optimal(), "the start" if training.start else "every cell")

    policy = partial(training.policy, task.costmap_options)
    return PreparedTraining(planner.name, training.learner, policy, judge)


def _verdict(is_optimal: bool, where: str) -> Verdict:
    return f"{'optimal' if is_optimal else 'not optimal'} from {where}", {"optimal": is_optimal}
