"""`firewalker goal`: send one goal or several, and wait for the result. Ctrl-C cancels."""

import argparse
from dataclasses import replace

from firewalker.cli.arguments import position, refuse_options
from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.goal_output import show_progress
from firewalker.cli.patrol_output import PatrolLog, make_patrol
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.outputs import check_outputs
from firewalker.processes import interrupt_on_signals
from firewalker.view.plots.picture_file import picture_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The goals, and how to wait for them."""
    parser.add_argument(
        "goals", type=position, nargs="*", metavar="X,Y[,YAW]", help="metres and radians"
    )
    parser.add_argument("--waypoints", default="", metavar="FILE", help="the goals, as CSV")
    parser.add_argument("--laps", type=int, default=1, metavar="N", help="go round N times")
    parser.add_argument("--map", default="", help="the map's file, to place latitudes on it")
    parser.add_argument(
        "--lat-lon", action="store_true", help="the goals are LATITUDE,LONGITUDE[,YAW]; needs --map"
    )
    parser.add_argument("--frame", default="", help="one goal's frame (default: the map's)")
    parser.add_argument("--no-wait", action="store_true", help="return once the planner has it")
    parser.add_argument(
        "--start-up", type=float, metavar="SECONDS", help="first wait for a stack that is starting"
    )
    parser.add_argument("--picture", metavar="FILE", help="draw the walk")
    add_namespace(parser)


def place_on_map(goals: list[tuple[float, ...]], map_path: str) -> list[tuple[float, ...]]:
    """Goals of latitude, longitude and perhaps a yaw, with x and y on a map in their place."""
    from firewalker.world.georeference import NO_GEOREFERENCE, load_georeference

    if not map_path:
        raise BadInput("--lat-lon needs the map's file to place the goals; give --map.")
    georeference = load_georeference(map_path)
    if georeference is None:
        raise BadInput(f"The goals are on the Earth, but {NO_GEOREFERENCE}.")
    points = [complex(georeference.to_map(goal[1], goal[0])) for goal in goals]
    return [(point.real, point.imag, *goal[2:]) for point, goal in zip(points, goals, strict=True)]


def run(args: argparse.Namespace) -> Result:
    """Send the goals to a running stack, and report how each walk ended."""
    interrupt_on_signals()
    if args.no_wait:
        refuse_options(args, ("picture",), "with --no-wait")
    if not (args.waypoints or args.lat_lon):
        refuse_options(args, ("map",), "without --waypoints or --lat-lon")
    goals = args.goals
    if args.lat_lon:
        refuse_options(args, ("frame", "waypoints"), "with --lat-lon")
        goals = place_on_map(goals, args.map)
    patrol = make_patrol(goals, args.waypoints, args.laps, args.map)
    if len(patrol.waypoints) > 1:
        refuse_options(args, ("no_wait",), "with several goals, which this command sends in turn")
        if args.frame != "map":
            refuse_options(args, ("frame",), "with several goals, which lie on the map")
    picture = picture_output(args.picture) if args.picture else None
    check_outputs([picture], [args.waypoints, args.map])
    log = PatrolLog(patrol)
    with connect(args) as client, show_progress() as show:
        from firewalker.ros.client.goal import GoalClient

        goal_client = GoalClient(client, show)
        if args.start_up:
            with busy("waiting for the robot"):
                goal_client.await_robot(args.start_up)
        with busy("looking for the planner"):
            goal_client.find_planner(rescore=True)
        if args.no_wait:
            goal_client.send(patrol.waypoints[0].goal.position, args.frame)
            return Result("The planner has the goal.")
        try:
            goal_client.patrol(patrol, args.frame, log.note)
        except KeyboardInterrupt:
            client.trigger("cancel", timeout=1.0)
            if len(patrol.waypoints) == 1:
                raise
            return replace(log.summarise(picture), exit_status=130)
    return log.summarise(picture)
