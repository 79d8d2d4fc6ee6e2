"""`firewalker reproduce`: the rooms tutorial, or the paper."""

import argparse
from pathlib import Path

import numpy as np

from firewalker.cli.arguments import add_options, given
from firewalker.cli.commands.compare import where
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.cli.tables import table
from firewalker.errors import FirewalkerError
from firewalker.experiments import paper
from firewalker.experiments.comparison import Comparison, table_outputs
from firewalker.experiments.rooms import RoomsOptions, learn_rooms, read_rooms, tutorial
from firewalker.experiments.runs import RunOptions
from firewalker.experiments.trials import Method
from firewalker.file_types import expecting
from firewalker.job import Job
from firewalker.outputs import Output, beginning_with, check_outputs, write_outputs
from firewalker.view.plots.picture_file import encode_picture, picture_output, save_picture
from firewalker.view.plots.rooms import rooms_figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `reproduce`."""
    sources = parser.add_subparsers(required=True, dest="source", metavar="SOURCE")
    rooms = sources.add_parser("rooms", help="Q-learning on the tutorial's six rooms, or on yours")
    rooms.add_argument(
        "rewards", nargs="?", type=Path, metavar="R.csv", help="a square table; -1 is no door"
    )
    add_options(rooms, RoomsOptions)
    article = sources.add_parser("paper", help="Q-learning against the DQN, as in the paper")
    article.add_argument("--episodes", type=int, metavar="N", help="default: the paper's 2000")
    article.add_argument("--device", help="where torch runs (default: cpu)")
    add_options(article, RunOptions)
    for name, source in (("rooms", rooms), ("paper", article)):
        source.add_argument(
            "--out",
            type=Path,
            default=f"results/{name}",
            metavar="DIR",
            help="default: %(default)s",
        )


def run(args: argparse.Namespace) -> Result:
    """Reproduce the chosen source."""
    return _rooms(args) if args.source == "rooms" else _paper(args)


def _rooms(args: argparse.Namespace) -> Result:
    picture = args.out / "rooms.png"
    output = picture_output(picture, makes_folder=True)
    check_outputs([output], [args.rewards])
    rooms = tutorial()
    if args.rewards:
        with expecting("a table of rewards in CSV", args.rewards):
            rooms = read_rooms(args.rewards)
    options = RoomsOptions.parse(given(args, RoomsOptions))
    with progress_bar("learning", delay=2) as show:
        learned = learn_rooms(rooms, options, Job(progress=show))
    names = rooms.names
    routes = {name: learned.routes(room) for room, name in enumerate(names)}
    figure = rooms_figure(names, rooms.doors, learned.normalised, learned.best, learned.goal)
    save_picture(figure, output)

    matrices = {
        "R": rooms.reward,
        f"Q after {learned.episodes:,} episodes": learned.q,
        "Q scaled to 100": learned.normalised,
    }
    parts = [f"{title}\n{_matrix(names, values)}" for title, values in matrices.items()]
    lines = [f"Best routes to room {names[learned.goal]}"]
    for name, ways in routes.items():
        spelt = (" → ".join(names[room] for room in way) for way in ways)
        lines.append(f"  from {name}: {'  or  '.join(spelt) or 'none through the best doors'}")
    data = {
        "rooms": names,
        "r": rooms.reward.tolist(),
        "q": _rounded(learned.q),
        "q_normalised": _rounded(learned.normalised),
        "paths": routes,
        "episodes": learned.episodes,
        "figure": str(picture),
    }
    return Result("\n\n".join([*parts, "\n".join(lines), f"The graph is in {picture}."]), data)


def _rounded(values: np.ndarray) -> list[list[float]]:
    """To the ten digits that have converged."""
    return [[float(f"{value:.10g}") for value in row] for row in values]


def _matrix(names: list[str], values: np.ndarray) -> str:
    rows = ((name, *(f"{v:.5g}" for v in row)) for name, row in zip(names, values, strict=True))
    return table(("", *names), rows)


def _paper(args: argparse.Namespace) -> Result:
    options = RunOptions.parse(given(args, RunOptions))
    changes = {
        key: vars(args)[key] for key in ("episodes", "device") if vars(args)[key] is not None
    }
    methods = [Method.named(name, **changes) for name in paper.METHODS]
    problems = paper.problems()
    pictures = {
        name: picture_output(args.out / f"{name}.png", makes_folder=True)
        for name in paper.figure_names(problems)
    }
    claims_kind = beginning_with("a table of claims", b"Medians over the seeds")
    claims_file = Output(args.out / "claims.md", claims_kind, makes_folder=True)
    check_outputs([*table_outputs(args.out), *pictures.values(), claims_file])
    with progress_bar("reproducing") as show:
        job = Job(progress=show)
        comparison = Comparison.run(methods, problems, args.out, options, job)
    for _, outcome in comparison.runs:
        if not outcome.curve:
            raise FirewalkerError(outcome.error)
    files = comparison.tables(args.out) | dict.fromkeys(pictures.values())
    with busy("drawing"):
        for name, figure in paper.figures(comparison).items():
            files[pictures[name]] = encode_picture(figure, pictures[name])

    readings = {p.name: paper.readings_on(comparison, p) for p in comparison.problems}
    measured = table(
        ("Map", "Method", "Steps settle", "Return above 0", "Final return", "Shortest path"),
        (
            (
                *(name, method, r.steps_settle or "never", r.return_turns_positive or "never"),
                *(f"{r.final_return:+.2f}", f"{r.shortest} of {r.runs}"),
            )
            for name, on_map in readings.items()
            for method, r in on_map.items()
        ),
    )
    judged = table(
        ("The paper", "Method", "Ours, 10x10", "Holds"),
        ((*claim[:3], "yes" if claim.holds else "NO") for claim in paper.claims(readings["10x10"])),
    )
    if (args.episodes or paper.EPISODES) < paper.EPISODES:
        judged = f"The paper's claims are judged only after its {paper.EPISODES:,} episodes."
    text = f"Medians over the seeds ({options.seeds}).\n\n{measured}\n\n{judged}\n"
    write_outputs(files | {claims_file: text.encode()})
    return Result(f"{text}\n{where(comparison, args.out)}", paper.entries(comparison))
