"""The paper's experiment: its three learners on its two sizes of map, and its claims, judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from firewalker.experiments.comparison import Comparison, flatten, summarise
from firewalker.experiments.statistics import running_mean
from firewalker.experiments.trials import Problem, TrialResult
from firewalker.grid.costmap import Costmap
from firewalker.grid.files import load_map
from firewalker.learning.curve import BIN_EDGES
from firewalker.learning.world import far_corners
from firewalker.resources import share
from firewalker.view.plots import curves, policies

METHODS = ("paper_q_learning", "paper_q_learning_slow", "paper_dqn")
EPISODES = 2000
WINDOW = 50
"""The episodes over which a curve is averaged before it is read."""
SETTLED = 1.25
"""Steps have settled when their running mean first comes within this factor of the fewest."""
ABOUT = 1.5
"""An episode number agrees with the paper's if it is within this factor of it."""


def problems() -> list[Problem]:
    """A 5×5 and a 10×10 map, each from the top left to the bottom right."""
    maps = {"5x5": "random:5:0.24:3", "10x10": str(share() / "maps" / "paper.txt")}
    bare = {
        name: Costmap.from_map(load_map(source), robot_radius=0, inflation_radius=0)
        for name, source in maps.items()
    }
    return [Problem(name, costmap, *far_corners(costmap)) for name, costmap in bare.items()]


@dataclass(frozen=True)
class Reading:
    """What the paper reads off its plots, as medians over the seeds; None is never."""

    steps_settle: int | None
    return_turns_positive: int | None
    final_return: float
    shortest: int
    """The runs whose greedy path is a shortest one at the end."""
    runs: int

    @classmethod
    def of(cls, outcomes: Sequence[TrialResult]) -> "Reading":
        """From one method's runs on one map."""
        means = [running_mean(np.reshape(run.curve, (-1, 2)), WINDOW) for run in outcomes]
        fewest = outcomes[0].best_cost
        return cls(
            _median_episode([mean[:, 1] <= SETTLED * fewest for mean in means]),
            _median_episode([mean[:, 0] > 0 for mean in means]),
            float(np.median([mean[-1, 0] for mean in means])),
            sum(run.excess_cost == 0 for run in outcomes),
            len(outcomes),
        )


def _median_episode(masks: Sequence[NDArray[np.bool_]]) -> int | None:
    """The median over the runs of the first episode at which a mask is true."""
    median = np.median([BIN_EDGES[m.argmax() + 1] if m.any() else np.inf for m in masks])
    return round(median) if np.isfinite(median) else None


class Claim(NamedTuple):
    """One of the paper's claims, beside what we measured."""

    paper: str
    method: str
    ours: str
    holds: bool


def claims(readings: dict[str, Reading]) -> list[Claim]:
    """Judge the paper's claims by the readings of its three methods on one map."""
    *tables, dqn = METHODS
    network = readings[dqn]

    def when(episode: int | None) -> str:
        return "never" if episode is None else f"episode {episode:,}"

    def settle_near(paper: int) -> Callable[[Reading], tuple[str, bool]]:
        return lambda r: (when(r.steps_settle), 1 / ABOUT <= (r.steps_settle or 0) / paper <= ABOUT)

    def negative(r: Reading) -> tuple[str, bool]:
        return f"{r.final_return:+.2f}", r.final_return < 0

    def positive(r: Reading) -> tuple[str, bool]:
        episode = r.return_turns_positive
        return when(episode), episode is not None and episode <= 1000

    def slower(r: Reading) -> tuple[str, bool]:
        ours = f"DQN: {when(network.steps_settle)}; table: {when(r.steps_settle)}"
        return ours, (network.steps_settle or np.inf) < (r.steps_settle or np.inf)

    def shortest(r: Reading) -> tuple[str, bool]:
        return f"{r.shortest} of {r.runs} runs", r.shortest == r.runs

    tests = (
        ("Q-learning's steps settle near episode 1,700", tables, settle_near(1700)),
        ("Q-learning's return is negative at the end", tables, negative),
        ("The DQN's steps settle soon after episode 200", [dqn], settle_near(200)),
        ("The DQN's return turns positive by episode 1,000", [dqn], positive),
        ("The DQN settles sooner than Q-learning", tables, slower),
        ("The path found is a shortest one", METHODS, shortest),
    )
    return [Claim(text, m, *test(readings[m])) for text, methods, test in tests for m in methods]


def readings_on(comparison: Comparison, problem: Problem) -> dict[str, Reading]:
    """Each method's reading on one map."""
    return {m.label: Reading.of(comparison.of(m, problem)) for m in comparison.methods}


def entries(comparison: Comparison) -> dict[str, Any]:
    """For each method, its figures on each map."""
    return {
        method.label: {
            problem.name: vars(Reading.of(runs)) | flatten(summarise(runs))
            for problem in comparison.problems
            for runs in [comparison.of(method, problem)]
        }
        for method in comparison.methods
    }


def figure_names(problems: Sequence[Problem]) -> list[str]:
    """Every key that `figures` may give."""
    kinds = ("paths", "actions", "curves")
    return ["maps", *(f"{kind}_{problem.name}" for problem in problems for kind in kinds)]


def figures(comparison: Comparison) -> dict[str, Figure]:
    """The paper's figures; the paths and the actions are those of each method's best run."""
    maps = {p.name: (p.costmap.blocked, p.start, p.goal) for p in comparison.problems}
    drawn = {"maps": policies.maps_figure(maps)}
    for problem in comparison.problems:
        name = problem.name
        best = {
            m.label: min(comparison.of(m, problem), key=lambda run: run.cost or np.inf)
            for m in comparison.methods
        }
        paths = {label: run.cells for label, run in best.items()}
        drawn[f"paths_{name}"] = policies.paths_figure(*maps[name], paths)
        network = best[METHODS[-1]]
        if network.cells:
            actions = policies.actions_figure(*maps[name], network.cells, network.path_q)
            drawn[f"actions_{name}"] = actions
        seeds = len(comparison.of(comparison.methods[0], problem))
        title = f"{name} map, {seeds} seed{'s' * (seeds > 1)}"
        figure = curves.curves_figure(comparison.curves(problem), title, network.best_cost)
        drawn[f"curves_{name}"] = figure
    return drawn
