"""Methods × maps × seeds: runs them, sums them up, and writes the tables and the curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from firewalker.csv_files import encode_csv
from firewalker.errors import BadInput
from firewalker.experiments.runs import RunOptions, run_trials
from firewalker.experiments.statistics import Estimate, mean_of, pooled_curve, share_of
from firewalker.experiments.trials import Method, Problem, Trial, TrialResult
from firewalker.job import Job
from firewalker.learning.curve import BIN_EDGES
from firewalker.outputs import Output, beginning_with
from firewalker.view.plots.curves import Curve

SMOOTHING = 25
"""The episodes in a drawn curve's running mean."""
_PER_RUN = (
    *("cost", "best_cost", "excess_cost", "seconds", "episodes", "steps"),
    *("episodes_to_converge", "steps_to_converge", "error"),
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Finished trials."""

    methods: Sequence[Method]
    problems: Sequence[Problem]
    runs: Sequence[tuple[Trial, TrialResult]]
    kept: int
    """How many of the runs an earlier command had finished."""

    @classmethod
    def run(
        cls,
        methods: Sequence[Method],
        problems: Sequence[Problem],
        folder: Path,
        options: RunOptions,
        job: Job,
    ) -> "Comparison":
        """Run what `folder` does not hold yet."""
        for names in ([method.label for method in methods], [each.name for each in problems]):
            twice = [name for name in names if names.count(name) > 1]
            if twice:
                raise BadInput(f"{twice[0]} is named twice; rename one, or leave it out.")
        trials = [
            Trial(method, problem, seed)
            for seed in range(options.seeds)
            for problem in problems
            for method in methods
        ]
        outcomes, kept = run_trials(trials, folder / "runs", options, job)
        return cls(methods, problems, list(zip(trials, outcomes, strict=True)), kept)

    def of(self, method: Method, problem: Problem | None = None) -> list[TrialResult]:
        """A method's outcomes, on one map or on all."""
        return [
            outcome
            for trial, outcome in self.runs
            if trial.method is method and problem in (None, trial.problem)
        ]

    def curves(self, problem: Problem | None = None) -> dict[str, Curve]:
        """The learning curve of each method that learns."""
        curves = {}
        for method in self.methods:
            curve = pooled_curve(self.of(method, problem), SMOOTHING)
            if curve:
                anywhere = method.options.get("random_starts", True)  # so its episodes are shorter
                curves[method.label + (" (random starts)" if anywhere else "")] = curve
        return curves

    def tables(self, folder: Path) -> dict[Output, bytes | None]:
        """`runs.csv` and `curves.csv`, to write with the command's other files."""
        named = [((t.method.label, t.problem.name, t.seed), run) for t, run in self.runs]
        runs = encode_csv(
            ("method", "map", "seed", *_PER_RUN),
            ((*name, *(getattr(run, key) for key in _PER_RUN)) for name, run in named),
        )
        curves = encode_csv(
            ("method", "map", "seed", "episode", "return", "steps"),
            (
                (*name, min(episode, run.episodes or 0), *point)
                for name, run in named
                for episode, point in zip(BIN_EDGES[1:].tolist(), run.curve, strict=False)
            ),
        )
        return dict(zip(table_outputs(folder), (runs, curves), strict=True))


def table_outputs(folder: Path) -> list[Output]:
    """The files of `Comparison.tables`."""
    kind = beginning_with("a table of runs", b"method,map,seed,")
    return [Output(folder / name, kind, makes_folder=True) for name in ("runs.csv", "curves.csv")]


def summarise(outcomes: Sequence[TrialResult]) -> dict[str, Estimate]:
    """Excess cost is over the runs that succeeded, and convergence over those that converged."""
    learned = [run for run in outcomes if run.episodes is not None]
    converged = [run.steps_to_converge is not None for run in learned]
    return {
        "success": share_of(run.cost is not None for run in outcomes),
        "excess_cost": mean_of(run.excess_cost for run in outcomes),
        "seconds": mean_of(run.seconds for run in outcomes),
        "converged": share_of(converged) if learned else Estimate(),
        "episodes_to_converge": mean_of(run.episodes_to_converge for run in learned),
        "steps_to_converge": mean_of(run.steps_to_converge for run in learned),
    }


def flatten(summary: dict[str, Estimate]) -> dict[str, float | None]:
    """For JSON and CSV: `seconds`, `seconds_low`, `seconds_high` and so on."""
    return {
        name + suffix: value
        for name, estimate in summary.items()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
    }
