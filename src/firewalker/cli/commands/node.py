"""`firewalker node`: one node, as `ros2 run firewalker NAME` starts it."""

import argparse

from firewalker.cli.connection import prepare_ros
from firewalker.cli.result import Result
from firewalker.stack.settings import NODES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The node's name, then ROS's own arguments."""
    parser.add_argument("name", choices=NODES)
    parser.add_argument("ros_arguments", nargs=argparse.REMAINDER, metavar="--ros-args ...")


def run(args: argparse.Namespace) -> Result:
    """Run the node until SIGINT or SIGTERM."""
    prepare_ros()
    from firewalker.ros.main import run_node

    run_node(args.name, args.ros_arguments)
    return Result()
