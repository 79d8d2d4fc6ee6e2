"""`firewalker compare`: planners × maps × seeds."""

import argparse
from collections.abc import Callable
from pathlib import Path

from firewalker.cli.arguments import (
    add_options,
    given,
    position,
    refuse_finer_cells,
    refuse_options,
)
from firewalker.cli.progress import progress_bar
from firewalker.cli.result import Result
from firewalker.cli.tables import table
from firewalker.csv_files import encode_csv
from firewalker.errors import BadInput, FirewalkerError
from firewalker.experiments.comparison import Comparison, flatten, summarise, table_outputs
from firewalker.experiments.runs import RunOptions
from firewalker.experiments.statistics import Estimate
from firewalker.experiments.trials import CONVERGENCE_RULE, Method, Problem
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.grid.files import load_map
from firewalker.job import Job
from firewalker.learning.world import far_corners
from firewalker.outputs import Output, beginning_with, check_outputs, write_outputs
from firewalker.planners.registry import make_planner
from firewalker.view.plots.curves import curves_figure
from firewalker.view.plots.picture_file import encode_picture, picture_output

_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "success": ("success, %", lambda share: f"{100 * share:.0f}"),
    "excess_cost": ("excess cost, %", lambda share: f"{100 * share:.3g}"),
    "seconds": ("time, ms", lambda s: f"{1000 * s:.3g}" if s < 0.1 else f"{1000 * s:,.0f}"),
    "converged": ("converged, %", lambda share: f"{100 * share:.0f}"),
    "episodes_to_converge": ("after episodes", "{:,.0f}".format),
    "steps_to_converge": ("after steps", "{:,.0f}".format),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `compare`."""
    parser.add_argument("maps", nargs="+", metavar="MAP", help="or random:SIZE:DENSITY:SEED")
    parser.add_argument(
        "--planners",
        default="q_sweep,q_learning,dqn",
        metavar="A,B",
        help="planners, shipped settings such as paper_dqn, or YAML files (default: %(default)s)",
    )
    parser.add_argument("--start", type=position, metavar="X,Y", help="default: the top left")
    parser.add_argument("--goal", type=position, metavar="X,Y", help="default: the bottom right")
    parser.add_argument("--connectivity", choices=("4", "8"), help="for every planner")
    parser.add_argument("--device", help="where torch runs (default: cpu)")
    parser.add_argument(
        "--out", type=Path, default="results/compare", metavar="DIR", help="default: %(default)s"
    )
    add_options(parser, RunOptions)
    add_options(parser.add_argument_group("costmap"), CostmapOptions)


def run(args: argparse.Namespace) -> Result:
    """Run the trials, write the tables and the curves, and sum them up."""
    options = RunOptions.parse(given(args, RunOptions))
    for_all = {name: vars(args)[name] for name in ("connectivity", "device") if vars(args)[name]}
    methods = [Method.named(name.strip(), **for_all) for name in args.planners.split(",")]
    if not any("device" in method.options for method in methods):
        refuse_options(args, ("device",), "for planners that do not use torch")
    problems = [_problem(name, args) for name in args.maps]
    summary_kind = beginning_with("a summary", b"method,success,")
    summary_file = Output(args.out / "summary.csv", summary_kind, makes_folder=True)
    picture = picture_output(args.out / "curves.png", makes_folder=True)
    inputs = [*args.maps, *(name.strip() for name in args.planners.split(","))]
    check_outputs([*table_outputs(args.out), summary_file, picture], inputs)
    with progress_bar("comparing") as show:
        comparison = Comparison.run(methods, problems, args.out, options, Job(progress=show))

    summaries = {method.label: summarise(comparison.of(method)) for method in methods}
    data = {label: flatten(summary) for label, summary in summaries.items()}
    header = ("method", *data[methods[0].label])
    files = comparison.tables(args.out)
    files[summary_file] = encode_csv(header, ((m, *row.values()) for m, row in data.items()))
    files[picture] = None
    curves = comparison.curves()
    if curves:
        maps = f"{len(problems)} maps" if problems[1:] else "1 map"
        figure = curves_figure(curves, f"{maps} × {options.seeds} seeds")
        files[picture] = encode_picture(figure, picture)
    write_outputs(files)

    shown = list(_COLUMNS)[: None if curves else 3]
    rows = [
        (label, *(_show(summary[key], _COLUMNS[key][1]) for key in shown))
        for label, summary in summaries.items()
    ]
    errors = {trial.method.label: run.error for trial, run in comparison.runs if run.error}
    lines = [
        table(("", *(_COLUMNS[key][0] for key in shown)), rows),
        f"Means over the runs, with 95% intervals. {CONVERGENCE_RULE if curves else ''}",
        *(f"A run of {label} failed: {error}" for label, error in errors.items()),
        where(comparison, args.out),
    ]
    return Result("\n".join(lines), data)


def where(comparison: Comparison, folder: Path) -> str:
    """Says where the results are, and how many an earlier command had made."""
    kept = f", {comparison.kept} of them from before (--fresh repeats those)"
    return (
        f"{folder} holds the results of {len(comparison.runs)} runs{kept * bool(comparison.kept)}."
    )


def _problem(name: str, args: argparse.Namespace) -> Problem:
    grid = load_map(name)
    try:
        costmap = Costmap.from_map(grid, **given(args, CostmapOptions))
        refuse_finer_cells(args, grid.resolution)
        start, goal = (
            costmap.to_cell(*point[:2]) if point else corner
            for point, corner in zip((args.start, args.goal), far_corners(costmap), strict=True)
        )
        make_planner().plan(costmap, start, goal)
        if start == goal or costmap.blocked[start]:
            raise BadInput("The start must be clear of obstacles and differ from the goal.")
    except FirewalkerError as error:
        raise type(error)(f"{name}: {error}") from None
    return Problem(name, costmap, start, goal)


def _show(estimate: Estimate, form: Callable[[float], str]) -> str:
    mean, low, high = estimate
    if mean is None:
        return "–"
    if low is None or high is None or low == high:
        return form(mean)
    return f"{form(mean)} ({form(low)}–{form(high)})"
