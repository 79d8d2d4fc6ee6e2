"""What the commands that start a whole stack share."""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from firewalker.cli.arguments import add_options, refuse_options
from firewalker.cli.observers import Observers
from firewalker.cli.progress import say
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.hexapod.locomotion_choice import make_locomotion
from firewalker.optional import require_extra
from firewalker.outputs import Output, check_outputs
from firewalker.stack.description import CLASSIC_ONLY, NodeSpec, Stack
from firewalker.stack.network import free_domain, keep_to_loopback
from firewalker.stack.settings import NODES
from firewalker.stack.supervisor import Supervisor
from firewalker.view.plots.picture_file import picture_output

if TYPE_CHECKING:
    from firewalker.ros.client.connection import Client

INPUT_FIELDS = (
    "map",
    "world",
    "robot",
    "mission",
    "params_file",
    "policy_file",
    "gait_policy",
    "waypoints",
)
"""The options of a stack that may name a file to read."""
_SIMULATION_ONLY = ("start", "speed", "world", "sensors", "sensor_seed")
_ROS_ONLY = (
    *("namespace", "use_sim_time", "slam", "posts"),
    *("global_frame", "robot_base_frame", "enable_stamped_cmd_vel"),
)


def add_stack_options(parser: argparse.ArgumentParser, kind: type[Stack]) -> None:
    """The stack's own options, then each node's in a group."""
    shown = {*kind.unused, *(name for node in NODES.values() for name in node.model_fields)}
    add_options(parser, kind, skip=shown)
    shown = set(kind.unused)
    for name in ("body", "planner", "grid_state", "gait_controller", "viewer", "recorder"):
        add_options(parser.add_argument_group(name), NODES[name], skip=shown)
        shown |= set(NODES[name].model_fields)


def refuse_ineffective_options(args: argparse.Namespace, stack: Stack, has_ros: bool) -> None:
    """Refuse the flags that no part of this stack would read."""
    if not has_ros:
        remedy = (
            "leave out --no-ros" if find_spec("rclpy") else "use ./run, or install [standalone]"
        )
        if stack.view or stack.record:
            flag = "--view" if stack.view else "--record"
            raise BadInput(f"{flag} needs ROS, and this run has none; {remedy}.")
        refuse_options(args, _ROS_ONLY, "without ROS")
    if not stack.view:
        refuse_options(
            args, ("view_host", "view_port", "open_browser", "maps_folder"), "without --view"
        )
    if stack.planner != "dqn" or stack.policy_file:
        refuse_options(args, ("from_scratch",), "with a policy, or with any planner but dqn")
    if not stack.mission:
        refuse_options(args, ("virtual_fire", "findings"), "without --mission")
    if not (stack.is_simulated or stack.emulate):
        refuse_options(args, _SIMULATION_ONLY, "on a real robot, without --emulate")
    if stack.own_gait:
        refuse_options(
            args,
            (*CLASSIC_ONLY, "sit", "locomotion", "gait_policy", "feel_edges"),
            "with --own-gait",
        )
    if stack.locomotion == "learned":
        refuse_options(args, CLASSIC_ONLY, "with --locomotion learned")
    make_locomotion(stack.hexapod, stack)  # refuses a wrong file before any node starts
    if not stack.lidar and not stack.require_scan:
        refuse_options(args, ("scan_timeout",), "with --no-lidar")
    if stack.motion == "smooth" and stack.connectivity == 4:
        refuse_options(args, ("connectivity",), "with smooth motion, which always plans with 8")


def refuse_a_blocked_start(stack: Stack, world: Costmap) -> None:
    """Refuse to set a simulated robot down inside an obstacle, or off its world."""
    x, y = stack.start[:2]
    body_radius = stack.hexapod.body_radius
    clearance = world.clearance(x, y, body_radius)
    if (
        stack.mapping and stack.world
    ):  # otherwise the planner refuses these two, with its own errors
        world.end_cells((x, y), (x, y))
        clearance = max(clearance, 1e-9)
    if 0 < clearance < body_radius:
        raise BadInput(
            f"The start is within {body_radius:.2f} m of an obstacle; move it further away."
        )


def check_stack_outputs(stack: Stack) -> Output | None:
    """Refuse now a page, recording or picture that would fail later. Returns the picture."""
    picture = picture_output(stack.picture) if stack.picture else None
    recording = None
    if stack.view:
        require_extra("--view", "viser")
    if stack.record:
        require_extra("--record", "mcap")
        recording = stack.recording_output()
    options = stack.model_dump(include=set(INPUT_FIELDS))
    check_outputs([picture, recording], options.values())
    return picture


@contextmanager
def start_stack(stack: Stack, observers: Observers) -> "Iterator[Client]":
    """The nodes of a run that ends by itself, and a client that gives up if the robot loses one."""
    from firewalker.ros.client.connection import connect

    keep_to_loopback()
    specs = stack.nodes()
    if os.environ.get("ROS_DOMAIN_ID"):
        _refuse_a_second_stack(stack, specs)
    else:
        os.environ["ROS_DOMAIN_ID"] = str(free_domain())
    say(f"Starting ROS 2 (domain {os.environ['ROS_DOMAIN_ID']}) and {stack.simulator}.")
    with (
        Supervisor(specs, stack.namespace, log_level="fatal") as nodes,
        connect(stack.namespace) as client,
    ):

        def check_nodes() -> None:
            observers.check(nodes)
            nodes.check()

        client.check = check_nodes
        yield client
        observers.check(nodes)


def serve(stack: Stack, observers: Observers, greeting: str) -> None:
    """Run the nodes until Ctrl-C."""
    keep_to_loopback()
    specs = stack.nodes()
    _refuse_a_second_stack(stack, specs)
    say(f"{greeting}; Ctrl-C ends.")
    with Supervisor(specs, stack.namespace) as nodes, suppress(KeyboardInterrupt):
        while True:
            observers.check(nodes)
            for name in nodes.forget_killed():
                say(f"{name} has ended. Start it again with: {nodes.command_line(name)}")
            nodes.check()
            time.sleep(0.2)


def _refuse_a_second_stack(stack: Stack, specs: list[NodeSpec]) -> None:
    from firewalker.ros.client.connection import refuse_a_second_stack

    refuse_a_second_stack(stack.namespace, [spec.name for spec in specs])
