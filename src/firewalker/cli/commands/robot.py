"""`firewalker robot`: check a robot's file; or run, arm or disarm the real robot."""

import argparse
import math
from pathlib import Path

from firewalker.bodies.servos.bus import check_baud
from firewalker.cli.arguments import given
from firewalker.cli.connection import add_namespace, connect, prepare_ros
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.file_types import FileType, identify
from firewalker.hexapod.from_urdf import import_urdf
from firewalker.hexapod.gaits import GAITS, GaitMode
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import urdf_tree
from firewalker.markup import to_text
from firewalker.outputs import NEW_FILE, Kind, Output, check_outputs, opening_of, write_outputs
from firewalker.processes import interrupt_on_signals
from firewalker.resources import find


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of the check; `VERBS` holds those of run, arm and disarm."""
    parser.add_argument(
        "robot",
        nargs="?",
        default="firewalker",
        help=f"a YAML file, a URDF or a shipped robot's name; or one of {', '.join(VERBS)}",
    )
    parser.add_argument("--urdf", type=Path, metavar="FILE", help="export the URDF")
    parser.add_argument(
        "--copy", type=Path, metavar="FILE", help="write its YAML file, to make it yours"
    )


def _add_run(parser: argparse.ArgumentParser) -> None:
    from firewalker.cli.stack_runner import add_stack_options
    from firewalker.stack.description import RobotStack

    add_stack_options(parser, RobotStack)


def _run(args: argparse.Namespace) -> Result:
    from firewalker.cli.observers import Observers
    from firewalker.cli.stack_runner import check_stack_outputs, refuse_ineffective_options, serve
    from firewalker.stack.description import RobotStack

    interrupt_on_signals()
    stack = RobotStack.gather(given(args, RobotStack))
    prepare_ros()
    refuse_ineffective_options(args, stack, has_ros=True)
    check_stack_outputs(stack)
    name = stack.hexapod.robot.name
    next_step = "Arm it with 'firewalker robot arm'"
    if stack.own_gait:
        next_step = "Send goals with 'firewalker goal'"
    observers = Observers(stack)
    serve(stack, observers, f"Starting {name}. {next_step}")
    return observers.add_to(Result(data={"robot": name, "planner": stack.planner}))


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
    """Check that the robot can walk, give its figures, and export it."""
    source = find("robot", args.robot)
    is_urdf = identify(source) is FileType.URDF or source.suffix.lower() in (".urdf", ".xacro")
    imported = import_urdf(source) if is_urdf else None
    hexapod = imported.hexapod if imported else Hexapod.load(args.robot)
    robot = hexapod.robot
    if robot.bus:
        check_baud(robot.bus)
    speeds = {gait: hexapod.top_speed(GaitMode(gait)) for gait in GAITS}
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
    exports = {}
    if args.urdf:
        urdf = to_text(urdf_tree(robot)).encode()
        exports[Output(args.urdf, _urdf_kind(urdf))] = urdf
        lines.append(f"  URDF        {args.urdf}")
    if args.copy:
        exports[Output(args.copy, NEW_FILE)] = (
            imported.to_yaml().encode() if imported else source.read_bytes()
        )
        lines.append(f"  copy        {args.copy}")
    check_outputs(exports, [source])
    write_outputs(exports)
    data = {
        "name": robot.name,
        "top_speed": speeds,
        "mass": robot.mass,
        "robot_radius": hexapod.radius,
        "needed_torque": hexapod.needed_torque,
        "stability_margin": hexapod.stability_margin,
        "max_levelling_deg": levelling,
    }
    if imported:
        lines += imported.notes
        data["notes"] = imported.notes
    return Result("\n".join(lines), data)


def _urdf_kind(urdf: bytes) -> Kind:
    """Whatever the robot, our URDF has the same material on the three lines after its name."""
    material = urdf.splitlines()[1:4]
    return Kind("a URDF", lambda file: opening_of(file).splitlines()[1:4] == material)
