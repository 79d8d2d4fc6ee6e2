"""firewalker forest: make a plot from a seed, a tree survey, a point cloud or a terrain model."""

import argparse
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from firewalker.cli.arguments import add_options, given, refuse_options
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.file_types import FileType, identify
from firewalker.grid.costmap import Costmap
from firewalker.grid.ground_limits import GroundLimits
from firewalker.grid.map_writer import map_output
from firewalker.hexapod.locomotion import LocomotionSetting
from firewalker.job import Job
from firewalker.outputs import check_outputs, write_outputs
from firewalker.stack.description import Stack
from firewalker.stack.settings import RobotSetting
from firewalker.view.plots.picture_file import FOREST_DPI, encode_picture, picture_output
from firewalker.world.forest import ForestOptions, make_forest, survey_offset
from firewalker.world.geodata.site import Site, SiteOptions, make_site
from firewalker.world.georeference import parse_crs
from firewalker.world.start_and_goal import start_and_goal
from firewalker.world.survey import read_survey
from firewalker.world.world import world_files

SPARE_ROOM = 0.03
"""Metres beyond the robot's radius, so that the crossing that we suggest is no tight squeeze."""


class Walker(RobotSetting, LocomotionSetting):
    """Whose limits decide what is walkable."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The survey, the folder, and what the plot is like."""
    parser.add_argument(
        "stems",
        nargs="?",
        type=Path,
        help="a survey in CSV, with columns such as x_m,y_m,dbh_cm, or a point cloud in LAS or LAZ",
    )
    parser.add_argument(
        "--dbh-unit", choices=("mm", "cm", "m", "in"), help="of a survey that states none"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to save it")
    parser.add_argument("--plot", action="store_true", help="also draw it, as DIR/forest.png")
    add_options(parser.add_argument_group("who is to cross it"), Walker)
    add_options(parser, ForestOptions)
    add_options(parser, SiteOptions)


def run(args: argparse.Namespace) -> Result:
    """Make the plot, save it, and suggest a walk across it."""
    options = ForestOptions.parse(given(args, ForestOptions))
    site_options = SiteOptions.parse(given(args, SiteOptions))
    if not (args.stems or site_options.dem):
        refuse_options(args, SiteOptions.model_fields, "without a file")
    if "slope" not in args:
        refuse_options(args, ("uphill",), "without --slope")
    if not args.stems:
        refuse_options(args, ("dbh_unit",), "without a survey")
    if options.trees is not None:
        refuse_options(args, ("density",), "with --trees")
    path = args.out.expanduser().absolute() / "forest.yaml"
    picture = picture_output(path.with_suffix(".png"), makes_folder=True)
    check_outputs(
        [map_output(path), picture if args.plot else None], [args.stems, site_options.dem]
    )

    walker = given(args, Walker)
    crossing_options = _crossing_options(walker)

    notes: list[str] = []
    stems = None
    is_cloud = bool(args.stems) and identify(args.stems.expanduser()) is FileType.LAS
    if is_cloud:
        refuse_options(args, ("dbh_unit",), "with a point cloud")
    elif args.stems:
        with busy("reading the survey"):
            stems = read_survey(args.stems, args.dbh_unit, notes.append)
    with progress_bar("planting") as progress:
        job = Job(progress=progress)
        if is_cloud or site_options.model_fields_set:
            trees = args.stems.expanduser() if is_cloud else stems
            site = make_site(options, site_options, trees, notes.append, job)
        else:
            moved_by = 0j if stems is None else complex(*survey_offset(stems))
            site = Site(make_forest(options, stems, job), moved_by, 0.0, None)
    world = site.world
    offset = [site.offset.real, site.offset.imag]
    moved = _where_it_lies(site, "the survey" if stems is not None else "the file")
    with busy("saving"):
        costmap = Costmap.from_map(world.grid, **crossing_options)
        ends = start_and_goal(costmap)
        files = world_files(
            world, path, f"Made by firewalker forest with {options}\n{moved}", site.georeference
        )
        files[picture] = None  # that of an earlier plot would mislead
        if args.plot:
            from firewalker.view.plots.forest import forest_figure

            figure = forest_figure(world, costmap, ends or ())
            files[picture] = encode_picture(figure, picture, FOREST_DPI)
        write_outputs(files)

    kinds = Counter(shape.kind for shape in world.obstacles)
    counts = {"trees": kinds["trunk"], "logs": kinds["log"], "rocks": kinds["rock"]}
    counts["debris"] = kinds["debris"]
    height, width = (round(cells * costmap.resolution, 3) for cells in costmap.shape)
    walkable = 1 - float(costmap.blocked.mean())
    lines = [
        f"Saved {path}: {width:g} × {height:g} m in {costmap.resolution:g} m cells, "
        f"{walkable:.0%} of them walkable.",
        f"Trees: {counts['trees']:,}; logs: {counts['logs']:,}; rocks: {counts['rocks']:,}.",
    ]
    if stems is not None and len(stems) > counts["trees"]:
        notes.append(f"Stems outside --size, left out: {len(stems) - counts['trees']:,}.")
    if options.debris:
        lines.append(f"Sticks, roots and low logs that are on no map: {options.debris:,}.")
    lines += notes
    if walkable < 0.6 and abs(options.slope) > 15:
        lines.append("Much is too steep or rough; --hills 0 and --roughness 0 smooth it.")
    lines += [moved, _advice(path, ends, walker)]
    start, goal = ends or (None, None)
    data = {
        "map": str(path),
        "start": start,
        "goal": goal,
        "size_m": (width, height),
        "resolution": costmap.resolution,
        "walkable_share": walkable,
        "survey_offset": offset,
        "height_offset": site.height_offset,
        "crs": site.georeference and site.georeference.crs,
        "notes": notes,
        **counts,
    }
    return Result("\n".join(filter(None, lines)), data)


def _where_it_lies(site: Site, source: str) -> str:
    place = f"({site.offset.real:.3f}, {site.offset.imag:.3f})"
    if site.georeference:
        east, north = site.georeference.offset
        return (
            f"Map (0, 0) is ({east:.3f}, {north:.3f}) in {parse_crs(site.georeference.crs).name}."
        )
    return f"Map (0, 0) is {place} in {source}." if site.offset else ""


def _crossing_options(walker: dict[str, str]) -> dict[str, Any]:
    """The costmap's options as `firewalker sim` would take them, with a little more room."""
    stack = Stack.parse(walker).fitted()
    return stack.model_dump(include=set(GroundLimits.model_fields)) | {
        "robot_radius": stack.robot_radius + SPARE_ROOM,
        "inflation_radius": stack.inflation_radius + 3 * SPARE_ROOM,
    }


def _advice(
    path: Path, ends: tuple[tuple[float, float], ...] | None, walker: dict[str, str]
) -> str:
    if ends is None:
        robot = walker.get("robot", "the default robot")
        return f"All of it is too steep, rough, slippery or crowded for {robot}."
    start, goal = (f"{x},{y}" for x, y in ends)
    command = ["firewalker", "sim", "--map", str(path), "--start", start, "--goal", goal]
    for name, value in walker.items():
        command += [f"--{name}", value]
    return f"Walk it with:\n  {shlex.join(command)}"
