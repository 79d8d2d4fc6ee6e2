"""What the commands that start a whole stack share."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from firewalker.cli.arguments import add_options
from firewalker.errors import BadInput
from firewalker.optional import require_extra
from firewalker.stack.description import Stack
from firewalker.stack.network import free_domain, keep_to_loopback
from firewalker.stack.settings import NODES
from firewalker.stack.supervisor import Supervisor

if TYPE_CHECKING:
    from firewalker.ros.client.connection import Client


def add_stack_options(parser: argparse.ArgumentParser, kind: type[Stack]) -> None:
    """The stack's own options, then each node's in a group."""
    shown = {*kind.unused, *(name for node in NODES.values() for name in node.model_fields)}
    add_options(parser, kind, skip=shown)
    shown = set(kind.unused)
    for name in ("body", "planner", "grid_state", "gait_controller", "viewer", "recorder"):
        add_options(parser.add_argument_group(name), NODES[name], skip=shown)
        shown |= set(NODES[name].model_fields)


def check_viewer_and_recorder(stack: Stack, has_ros: bool) -> None:
    """Refuse at once a viewer or a recorder that could not start."""
    if not has_ros and (stack.view or stack.record):
        raise BadInput("--view and --record need ROS; use ./run, or install [standalone].")
    if stack.view:
        require_extra("--view", "viser")
    if stack.record:
        require_extra("--record", "mcap")
        stack.new_recording()


@contextmanager
def start_up(stack: Stack) -> "Iterator[Client]":
    """The nodes of a run that ends by itself, and a client that gives up if one of them ends."""
    from firewalker.ros.client.connection import connect, refuse_a_second_stack

    keep_to_loopback()
    if os.environ.get("ROS_DOMAIN_ID"):
        refuse_a_second_stack(stack.namespace, NODES)
    else:
        os.environ["ROS_DOMAIN_ID"] = str(free_domain())
    domain = os.environ["ROS_DOMAIN_ID"]
    print(f"Starting ROS 2 (domain {domain}) and {stack.simulator}.", file=sys.stderr)
    with (
        Supervisor(stack.nodes(), stack.namespace, log_level="fatal") as nodes,
        connect(stack.namespace) as client,
    ):
        client.check = nodes.check
        yield client


def serve(stack: Stack, greeting: str) -> None:
    """Run the nodes until Ctrl-C."""
    from firewalker.ros.client.connection import refuse_a_second_stack

    keep_to_loopback()
    specs = stack.nodes()
    refuse_a_second_stack(stack.namespace, [spec.name for spec in specs])
    print(f"{greeting}; Ctrl-C ends.", file=sys.stderr)
    with Supervisor(specs, stack.namespace) as nodes, suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.2)
            for name in nodes.forget_killed():
                again = nodes.command_line(name)
                print(f"{name} has ended. Start it again with: {again}", file=sys.stderr)
            nodes.check()
