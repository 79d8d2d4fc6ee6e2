"""`firewalker drive`: walk and pose a running robot by the keyboard or a gamepad."""

import argparse
import time
from contextlib import suppress

from firewalker.cli.arguments import refuse_options
from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.hand_controls import KEYS, joystick, keyboard
from firewalker.cli.progress import busy, say
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.processes import interrupt_on_signals

PERIOD = 0.04
"""Seconds between messages."""
DEFAULT_SPEED = 0.5
STICKS = """\
  left stick   walk      with LB held: shift the body    with RB held: raise it
  right stick  turn                    tilt it                         twist it
  B            e-stop    Ctrl-C ends"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The keyboard, unless a gamepad is named."""
    parser.add_argument(
        "--gamepad",
        nargs="?",
        const="/dev/input/js0",
        metavar="DEVICE",
        help="drive by a gamepad (default device: /dev/input/js0), and not by the keyboard",
    )
    parser.add_argument(
        "--speed",
        type=float,
        metavar="SHARE",
        help=f"the keyboard's share of the top speed (default: {DEFAULT_SPEED})",
    )
    add_namespace(parser)


def run(args: argparse.Namespace) -> Result:
    """Drive until Ctrl-C, or the end of the input. However it ends, the robot stands."""
    interrupt_on_signals()
    speed = DEFAULT_SPEED if args.speed is None else args.speed
    if not 0 < speed <= 1:
        raise BadInput("--speed is a share of the top speed; give one above 0, up to 1.")
    if args.gamepad:
        refuse_options(args, ("speed",), "with a gamepad, whose sticks set it")
    source = joystick(args.gamepad) if args.gamepad else keyboard(speed)
    with source as controls, connect(args) as client:
        from firewalker.ros.client.drive import DriveClient

        driver = DriveClient(client, say)
        with busy("looking for the robot"):
            driver.find_robot()
        say(f"Letting go stops the robot.\n{STICKS if args.gamepad else KEYS}")
        controls.forget_earlier_input()
        try:
            with suppress(KeyboardInterrupt):
                while not controls.has_ended:
                    controls.poll(time.monotonic())
                    driver.send(controls.axes, controls.buttons, controls.body_pose)
                    client.wait(lambda: False, PERIOD)
        finally:
            driver.let_go()
    return Result("Driving has ended.")
