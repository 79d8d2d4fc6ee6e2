"""`firewalker doctor`: what an installation lacks, and why a running stack is not moving."""

import argparse
from importlib.util import find_spec
from typing import Any

from firewalker.bodies.simulator import gazebo_release
from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.hexapod.model import Hexapod

_PARTS = {
    "rclpy": "the nodes need it; source ROS 2, or pip install '.[standalone]'",
    "gazebo": "the default simulator; ./run brings it",
    "mujoco": "the embedded simulator; pip install '.[mujoco]'",
    "torch": "dqn needs it; pip install torch",
    "tf2_msgs": "tf for RViz and pose_source: tf need it; it comes with a full ROS 2",
    "nav2_msgs": "Nav2's actions need it; apt install ros-$ROS_DISTRO-nav2-msgs",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The stack to examine."""
    add_namespace(parser)
    parser.add_argument(
        "--robot", help="check the sensors against this robot's file, even with no stack running"
    )


def run(args: argparse.Namespace) -> Result:
    """List the optional parts that are installed, each node's state, the sensors and problems."""
    robot = Hexapod.load(args.robot).robot if args.robot else None
    installed = {
        name: bool(gazebo_release() if name == "gazebo" else find_spec(name)) for name in _PARTS
    }
    lines = ["Installation"]
    lines += [
        f"  {name:<16}{'found' if found else f'missing: {_PARTS[name]}'}"
        for name, found in installed.items()
    ]
    nodes: dict[str, str] = {}
    problems: list[str] = []
    sensors: dict[str, Any] = {}
    if installed["rclpy"] or robot:
        with connect(args) as client, busy("listening"):
            from firewalker.ros.client.connection import DISCOVERY_TIMEOUT
            from firewalker.ros.client.doctor import diagnose
            from firewalker.ros.client.sensor_check import SensorCheck

            check = SensorCheck(client, robot)
            nodes, problems = diagnose(client)
            if robot and not nodes:
                client.wait(lambda: False, DISCOVERY_TIMEOUT)
            is_listened_to = bool(robot or nodes)
            sensors = check.reports() if is_listened_to else {}
            sensor_problems = list(check.problems()) if is_listened_to else []
        lines += ["Stack", *(f"  {name:<16}{state}" for name, state in nodes.items())]
        if not (nodes or problems):
            lines.append("  None is running here; if one should be, check ROS_DOMAIN_ID.")
        problems += sensor_problems
    if sensors:
        lines.append("Sensors")
        lines += [f"  {name:<16}{hz:.1f} Hz in {frame}" for name, (hz, frame) in sensors.items()]
    if problems:
        lines += ["Problems", *(f"  {problem}" for problem in problems)]
    data = {"installed": installed, "nodes": nodes, "problems": problems}
    data["sensors"] = {name: report._asdict() for name, report in sensors.items()}
    return Result("\n".join(lines), data, exit_status=1 if problems else 0)
