"""`firewalker demo`: `sim`, with the paper's job as its defaults."""

import argparse
import sys

from firewalker.cli.commands import sim
from firewalker.cli.result import Result
from firewalker.stack.description import demo_defaults

add_arguments = sim.add_arguments


def run(args: argparse.Namespace) -> Result:
    """Run `sim` on the paper's map."""
    if not hasattr(args, "view"):
        print("Add --view to watch in a browser.", file=sys.stderr)
    return sim.run(args, demo_defaults())
