"""What the commands that talk to a running stack share."""

import argparse
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from firewalker.errors import BadInput
from firewalker.stack.network import keep_to_loopback

if TYPE_CHECKING:
    from firewalker.ros.client.connection import Client


def add_namespace(parser: argparse.ArgumentParser) -> None:
    """Add `--namespace`, which chooses among several running stacks."""
    parser.add_argument("--namespace", default="", help="the stack's namespace")


def prepare_ros() -> None:
    """Call before anything that imports rclpy."""
    if not find_spec("rclpy"):
        raise BadInput("This needs ROS 2; source yours, or install firewalker[standalone].")
    keep_to_loopback()


def connect(args: argparse.Namespace) -> "AbstractContextManager[Client]":
    """A client of the stack in `args.namespace`."""
    prepare_ros()
    from firewalker.ros.client import connection

    return connection.connect(args.namespace)
