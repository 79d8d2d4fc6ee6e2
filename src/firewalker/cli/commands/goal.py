"""`firewalker goal`: send a goal and wait for the result. Ctrl-C cancels it."""

import argparse

from firewalker.cli.arguments import position, refuse_options
from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.goal_output import show_progress, summarise_walk
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.outputs import check_outputs
from firewalker.processes import interrupt_on_signals
from firewalker.view.plots.picture_file import picture_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The goal, and how to wait for it."""
    parser.add_argument("goal", type=position, metavar="X,Y[,YAW]", help="metres and radians")
    parser.add_argument("--frame", default="", help="the goal's frame (default: the map's)")
    parser.add_argument("--no-wait", action="store_true", help="return once the planner has it")
    parser.add_argument(
        "--start-up", type=float, metavar="SECONDS", help="first wait for a stack that is starting"
    )
    parser.add_argument("--picture", metavar="FILE", help="draw the walk")
    add_namespace(parser)


def run(args: argparse.Namespace) -> Result:
    """Send the goal to a running stack, and report how the walk ended."""
    interrupt_on_signals()
    if args.no_wait:
        refuse_options(args, ("picture",), "with --no-wait")
    picture = picture_output(args.picture) if args.picture else None
    check_outputs([picture])
    with connect(args) as client, show_progress() as show:
        from firewalker.ros.client.goal import GoalClient

        goal_client = GoalClient(client, show)
        if args.start_up:
            with busy("waiting for the robot"):
                goal_client.await_robot(args.start_up)
        with busy("looking for the planner"):
            goal_client.send(args.goal, args.frame, rescore=True)
        if args.no_wait:
            return Result("The planner has the goal.")
        try:
            outcome = goal_client.follow()
        except KeyboardInterrupt:
            client.trigger("cancel", timeout=1.0)
            raise
    return summarise_walk(outcome, picture)
