"""`firewalker demo`: `sim`, with the paper's job as its defaults."""

import argparse

from firewalker.cli import sim
from firewalker.cli.result import Result
from firewalker.ros.stack import demo_defaults

add_arguments = sim.add_arguments


def run(args: argparse.Namespace) -> Result:
    return sim.run(args, demo_defaults())
