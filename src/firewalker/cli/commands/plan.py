"""`firewalker plan`: a path on a map, with no robot and no ROS."""

import argparse
import time
from itertools import groupby
from pathlib import Path
from typing import Any

from firewalker.cli.arguments import (
    add_options,
    given,
    policy_settings,
    position,
    refuse_finer_cells,
    refuse_options,
)
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.grid.files import load_map
from firewalker.grid.geometry import MOVE_NAMES, Cell
from firewalker.job import Job
from firewalker.kernels import compile_notice
from firewalker.outputs import check_outputs
from firewalker.planners.base import Planner
from firewalker.planners.options import PlannerOptions
from firewalker.planners.registry import DEFAULT_PLANNER, make_planner, planner_names
from firewalker.view.plots.picture_file import picture_output, save_picture

MAX_TABLE_CELLS = 3_000 * 3_000
"""A larger map is drawn without its Q-table, which would take a gigabyte."""
_MAX_LEGS_SHOWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The map, the two ends, and the options of the planner and the costmap."""
    parser.add_argument("map", help="a map file, or random:SIZE:DENSITY:SEED")
    parser.add_argument("--start", type=position, required=True, metavar="X,Y", help="in metres")
    parser.add_argument("--goal", type=position, required=True, metavar="X,Y", help="in metres")
    parser.add_argument(
        "--planner",
        metavar="NAME",
        help=f"{', '.join(planner_names())} (default: the policy's, or {DEFAULT_PLANNER})",
    )
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="from 'firewalker train'; it sets the defaults"
    )
    add_options(parser, PlannerOptions, skip=("policy_file",))
    parser.add_argument("--plot", type=Path, metavar="FILE", help="save a .png, .svg or .pdf")
    parser.add_argument(
        "--no-values", action="store_true", help="plot without the planner's values and arrows"
    )
    add_options(parser.add_argument_group("costmap"), CostmapOptions)


def run(args: argparse.Namespace) -> Result:
    """Plan once, and describe the path."""
    with busy("loading the planner"):
        planner, costmap_options = _prepare(args)
    if planner.name != "dqn" or args.policy:
        refuse_options(args, ("from_scratch",), "with a policy, or with any planner but dqn")
    if not args.plot:
        refuse_options(args, ("no_values",), "without --plot")
    picture = picture_output(args.plot) if args.plot else None
    check_outputs([picture], [args.map, args.policy])
    with compile_notice():
        with busy("reading the map"):
            grid = load_map(args.map)
            costmap = Costmap.from_map(grid, **costmap_options)
        refuse_finer_cells(args, grid.resolution)
        start, goal = costmap.end_cells(args.start, args.goal)
        began = time.perf_counter()
        with progress_bar("planning") as show:
            path = planner.plan(costmap, start, goal, progress=show)
        seconds = time.perf_counter() - began

        length = path.length * costmap.resolution
        corners = costmap.centres(path.corners).round(6)
        summary = f"{planner.name}: {length:,.2f} m, cost {path.cost:,.2f}"
        if picture:
            q_table = None if args.no_values else _q_table(planner, costmap, goal)
            with busy("drawing"):
                from firewalker.view.plots.figures import path_figure

                save_picture(path_figure(costmap, corners, None, summary, q_table), picture)

    moves = path.moves if planner.options.connectivity == 4 else None
    data = {
        "planner": planner.name,
        "length_m": length,
        "cost": path.cost,
        "path": costmap.centres(path.cells).round(6).tolist(),
        "corners": corners.tolist(),
        "moves": moves,
        "seconds": seconds,
    }
    if moves is None:
        legs = [f"({x:g}, {y:g})" for x, y in corners]
    else:
        legs = [f"{MOVE_NAMES[move]} {len(list(run))}" for move, run in groupby(moves)]
    if len(legs) > _MAX_LEGS_SHOWN:
        legs[_MAX_LEGS_SHOWN:] = ["... (--json gives all)"]
    turns = max(len(corners) - 2, 0)
    headline = f"{summary}, {turns:,} turn{'s' * (turns != 1)}, in {seconds:.3f} s"
    return Result(f"{headline}\n{', '.join(legs)}".strip(), data)


def _prepare(args: argparse.Namespace) -> tuple[Planner, dict[str, Any]]:
    """The planner and the costmap's options: the flags, over those of a policy's training."""
    chosen = given(args, PlannerOptions) | given(args, CostmapOptions)
    if args.policy:
        chosen = policy_settings(args.policy, args.planner) | chosen | {"policy_file": args.policy}
    name = args.planner or chosen.get("planner", DEFAULT_PLANNER)
    of_planner = {key: chosen[key] for key in PlannerOptions.model_fields if key in chosen}
    of_costmap = {key: chosen[key] for key in CostmapOptions.model_fields if key in chosen}
    return make_planner(name, **of_planner), of_costmap


def _q_table(planner: Planner, costmap: Costmap, goal: Cell) -> Any:
    """The values to draw under the path, or None."""
    if costmap.levels.size > MAX_TABLE_CELLS or costmap.blocked[goal]:
        return None
    try:
        with progress_bar("sweeping") as show:
            return planner.q_table(costmap, goal, job=Job(progress=show))
    except BadInput:  # this planner has none
        return None
