"""`firewalker goal`: send a goal and wait for the result. Ctrl-C cancels it."""

import argparse

from firewalker.cli.arguments import position
from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.goal_output import check_picture, conclude, show_progress
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.processes import interrupt_on_signals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("goal", type=position, metavar="X,Y[,YAW]", help="metres and radians")
    parser.add_argument("--frame", default="", help="the goal's frame (default: the map's)")
    parser.add_argument("--no-wait", action="store_true", help="return once the planner has it")
    parser.add_argument(
        "--start-up", type=float, metavar="SECONDS", help="first wait for a stack that is starting"
    )
    parser.add_argument("--picture", default="", metavar="FILE", help="draw the walk")
    add_namespace(parser)


def run(args: argparse.Namespace) -> Result:
    interrupt_on_signals()
    check_picture(args.picture)
    with connect(args) as client, show_progress() as show:
        from firewalker.ros.client.connection import GoalClient

        active = GoalClient(client, show)
        if args.start_up:
            with busy("waiting for the robot"):
                active.await_robot(args.start_up)
        with busy("looking for the planner"):
            active.send(args.goal, args.frame, rescore=True)
        if args.no_wait:
            return Result("The planner has the goal.")
        try:
            outcome = active.follow()
        except KeyboardInterrupt:
            client.trigger("cancel", timeout=1.0)
            raise
    return conclude(outcome, args.picture)
