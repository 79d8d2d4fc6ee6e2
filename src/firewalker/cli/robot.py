"""`firewalker robot`: what is wrong with a robot's file, or how fast it can walk."""

import argparse
import math
from pathlib import Path

from firewalker.cli.result import Result
from firewalker.hexapod.gaits import GAITS, Pace
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import urdf_tree
from firewalker.markup import to_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "robot", nargs="?", default="firewalker", help="a YAML file, or a shipped robot's name"
    )
    parser.add_argument("--urdf", type=Path, metavar="FILE", help="export the URDF")


def run(args: argparse.Namespace) -> Result:
    hexapod = Hexapod.load(args.robot)
    robot, speeds = hexapod.robot, {gait: hexapod.top_speed(Pace(gait)) for gait in GAITS}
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
