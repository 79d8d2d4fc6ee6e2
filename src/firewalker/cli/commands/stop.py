"""`firewalker stop`: press or release the e-stop, or only drop the goal."""

import argparse

from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.progress import busy
from firewalker.cli.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """With no flag, the e-stop is pressed."""
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--reset", action="store_true", help="release the e-stop")
    instead.add_argument("--cancel", action="store_true", help="drop the goal, with no e-stop")
    add_namespace(parser)


def run(args: argparse.Namespace) -> Result:
    """Return once the stack has confirmed the request."""
    with connect(args) as client, busy("waiting for an answer"):
        if args.reset or args.cancel:
            return Result(client.trigger("reset_e_stop" if args.reset else "cancel"))
        client.e_stop()
    return Result("The e-stop is on. Release it with 'firewalker stop --reset'.")
