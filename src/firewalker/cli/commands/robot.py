"""`firewalker robot`: check a robot's file; or run, arm or disarm the real robot."""

import argparse
import math
from pathlib import Path

from firewalker.cli.arguments import given
from firewalker.cli.connection import add_namespace, connect, prepare_ros
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.hexapod.gaits import GAITS, GaitMode
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import urdf_tree
from firewalker.markup import to_text
from firewalker.processes import interrupt_on_signals
from firewalker.resources import find


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "robot",
        nargs="?",
        default="firewalker",
        help=f"a YAML file or a shipped robot's name, to check; or one of {', '.join(VERBS)}",
    )
    parser.add_argument("--urdf", type=Path, metavar="FILE", help="export the URDF")
    parser.add_argument("--copy", type=Path, metavar="FILE", help="copy the file, to make it yours")


def _add_run(parser: argparse.ArgumentParser) -> None:
    from firewalker.cli.stack_runner import add_stack_options
    from firewalker.stack.description import RobotStack

    add_stack_options(parser, RobotStack)


def _run(args: argparse.Namespace) -> Result:
    from firewalker.cli.stack_runner import check_viewer_and_recorder, serve
    from firewalker.stack.description import RobotStack

    interrupt_on_signals()
    stack = RobotStack.gather(given(args, RobotStack))
    prepare_ros()
    check_viewer_and_recorder(stack, has_ros=True)
    then = (
        "Send goals with 'firewalker goal'"
        if stack.own_gait
        else "Arm it with 'firewalker robot arm'"
    )
    serve(stack, f"Starting {stack.hexapod.robot.name}. {then}")
    return Result(data={"robot": stack.hexapod.robot.name, "planner": stack.planner})


def _add_arm(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--at-rest", action="store_true", help="for PWM servos: the robot lies in its rest pose"
    )
    add_namespace(parser)


def _arm(args: argparse.Namespace) -> Result:
    with connect(args) as client, busy("waiting for the body"):
        return Result(client.arm(args.at_rest))


def _disarm(args: argparse.Namespace) -> Result:
    with connect(args) as client, busy("waiting for the body"):
        return Result(client.trigger("disarm"))


VERBS = {
    "run": (_add_run, _run),
    "arm": (_add_arm, _arm),
    "disarm": (add_namespace, _disarm),
}


def run(args: argparse.Namespace) -> Result:
    hexapod = Hexapod.load(args.robot)
    robot, speeds = hexapod.robot, {gait: hexapod.top_speed(GaitMode(gait)) for gait in GAITS}
    levelling = math.degrees(hexapod.max_levelling)
    lines = [
        f"{robot.name} can walk.",
        "  top speed   " + ", ".join(f"{gait} {speed:.2f} m/s" for gait, speed in speeds.items()),
        f"  mass        {robot.mass:.2f} kg",
        f"  radius      {hexapod.radius:.2f} m",
        f"  torque      {hexapod.needed_torque:.2f} of the servos' {robot.servo.torque:g} N·m",
        f"  stability   {100 * hexapod.stability_margin:.1f} cm on three legs",
        f"  levelling   up to {levelling:.0f}°",
    ]
    if args.urdf:
        args.urdf.write_text(to_text(urdf_tree(robot)), encoding="utf-8")
        lines.append(f"  URDF        {args.urdf}")
    if args.copy:
        if args.copy.exists():
            raise BadInput(f"{args.copy} exists already; remove it, or copy to another file.")
        args.copy.write_bytes(find("robot", args.robot).read_bytes())
        lines.append(f"  copy        {args.copy}")
    data = {
        "name": robot.name,
        "top_speed": speeds,
        "mass": robot.mass,
        "robot_radius": hexapod.radius,
        "needed_torque": hexapod.needed_torque,
        "stability_margin": hexapod.stability_margin,
        "max_levelling_deg": levelling,
    }
    return Result("\n".join(lines), data)
