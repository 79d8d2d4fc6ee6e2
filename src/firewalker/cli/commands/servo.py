"""`firewalker servo`: scan, calibrate and test a real robot's servos. It needs no ROS."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.bringup import NOTICEABLE, POSITIVE, Bench
from firewalker.bodies.servos.bus import UNPLUGGED, Reply, check_baud, open_bus, wiring_of
from firewalker.bodies.servos.calibration_file import save_calibration
from firewalker.cli.arguments import add_options, given, refuse_options
from firewalker.cli.progress import progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput, FirewalkerError
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import JOINTS, LEGS, LINKS, Wire
from firewalker.job import Progress
from firewalker.outputs import UPDATED_FILE, Output, check_outputs
from firewalker.resources import find, share
from firewalker.stack.settings import BodySettings, BusSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The three actions, each with the options that name a robot and its bus."""
    verbs = parser.add_subparsers(required=True, metavar="ACTION")
    for action, summary in (
        (_scan, "list the servos that answer, and those that do not"),
        (_calibrate, "find each joint's offset and direction, and save them"),
        (_test, "move one joint gently, and back"),
    ):
        verb = verbs.add_parser(action.__name__[1:], help=summary, description=summary)
        verb.set_defaults(action=action)
        add_options(verb, BusSettings)
    verbs.choices["scan"].add_argument("--all", action="store_true", help="try every other ID too")
    verbs.choices["calibrate"].add_argument("--leg", choices=LEGS, help="only this leg")
    verbs.choices["test"].add_argument(
        "joint", choices=JOINTS, metavar="JOINT", help=f"such as {JOINTS[0]}"
    )


def run(args: argparse.Namespace) -> Result:
    """Any signal ends it as Ctrl-C does, so that a driven servo is switched off."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    settings = BodySettings.parse(given(args, BusSettings) | {"headless": True, "lidar": False})
    result: Result = args.action(args, settings)
    return result


class _Terminal:
    """The owner, at the keyboard. An emulated robot poses itself."""

    def __init__(self, rig: Rig | None) -> None:
        self._rig = rig

    def pose(self, request: str, leg: str, angle: float) -> None:
        self.answer(f"{request} Then press Enter.")
        if self._rig:
            self._rig.hold(np.outer([each == leg for each in LEGS], [angle] * 3))

    def answer(self, question: str) -> str:
        print(question, end=" ", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise BadInput("This asks questions, and got no answer; run it in a terminal.")
        return line.strip()


@contextmanager
def _bench(settings: BodySettings) -> Iterator[tuple[Bench, _Terminal]]:
    wiring = settings.wiring()
    rig = None

    def pause() -> None:
        time.sleep(CONTROL_PERIOD)

    with ExitStack() as opened:
        if settings.emulate:
            rig = opened.enter_context(Rig(settings.scene(settings.load_true_world()), wiring))
        bus = opened.enter_context(closing(open_bus(wiring, rig and rig.bus.device)))
        try:
            yield Bench(bus, wiring, rig.step if rig else pause), _Terminal(rig)
        except UNPLUGGED as error:
            raise FirewalkerError(f"Stopped by {error}; is the adapter plugged in?") from None


def _scan(args: argparse.Namespace, settings: BodySettings) -> Result:
    replies: dict[int, Reply | None] = {}
    with _bench(settings) as (bench, _), progress_bar("scanning") as show:
        wiring = bench.wiring
        readable = bench.bus.readable
        if not readable:
            refuse_options(args, ("all",), "for PWM servos, which cannot answer")
        ours = {wiring.joints[joint].id: joint for joint in JOINTS}
        others = [servo for servo in range(254) if args.all and servo not in ours]
        for servo in [*ours, *others]:
            replies[servo] = bench.bus.inspect(servo, tries=3 if servo in ours else 1)
            show(Progress(len(replies) / (len(ours) + len(others))))
    missing = sorted(servo for servo in ours if not replies[servo])
    strangers = [servo for servo in others if replies[servo]]
    lines = [
        f"{servo:4}  {ours.get(servo, 'not in the file'):20}{_describe(replies[servo])}"
        for servo in [*ours, *strangers]
    ]
    found = sorted(set(ours) - set(missing))
    lines.append(f"Found {len(found)} of 18." if readable else "Only the boards can answer.")
    data = {"found": found, "missing": missing, "unexpected": strangers}
    if not missing:
        alarms = [
            f"ID {servo} {reply.alarm}"
            for servo, reply in replies.items()
            if servo in ours and reply and reply.alarm
        ]
        if alarms:
            return Result("\n".join(lines), data, f"{'; '.join(alarms)}.", 1)
        return Result("\n".join(lines), data)
    advice = "the cables and the IDs" if found else f"the servos' power, and {wiring.baud} baud"
    error = f"No answer from ID {', '.join(map(str, missing))}; check {advice}."
    return Result("\n".join(lines), data, error, 1)


def _describe(reply: Reply | None) -> str:
    if reply is None:
        return "missing"
    if reply.angle is None:
        return reply.alarm or "its board answers"
    state = f"{math.degrees(reply.angle):7.1f}°  {reply.volts:4.1f} V  {reply.celsius:3} °C"
    return f"{state}  {reply.alarm}".rstrip()


def _calibrate(args: argparse.Namespace, settings: BodySettings) -> Result:
    path = find("robot", settings.robot)
    wires: dict[str, Wire] = {}
    if path.resolve().is_relative_to((share() / "config").resolve()):
        raise BadInput(
            f"{path.stem} is shipped; make it yours with 'firewalker robot {path.stem} --copy "
            "my.yaml', and give --robot my.yaml."
        )
    if settings.emulate and wiring_of(settings.hexapod.robot).calibrated:
        raise BadInput(
            f"{path} holds a real calibration; rehearse on a copy with 'calibrated: false'."
        )
    check_baud(settings.wiring())
    check_outputs([Output(path, UPDATED_FILE)])
    legs = [args.leg] if args.leg else LEGS
    with _bench(settings) as (bench, owner):
        owner.answer("Rest the chassis on a box, with the legs hanging free; then press Enter.")
        for leg in legs:
            wires |= bench.calibrate(owner, leg)
            # After each leg, so that an interruption loses little. An emulator vouches for nothing.
            save_calibration(path, wires, len(wires) == len(JOINTS) and not settings.emulate)
    lines = [
        f"{name:20}direction {w.direction:2}  offset {w.offset:6.3f}" for name, w in wires.items()
    ]
    data = {name: wire.model_dump() for name, wire in wires.items()}
    return Result("\n".join([*lines, f"Saved in {path}."]), {"joints": data})


def _test(args: argparse.Namespace, settings: BodySettings) -> Result:
    hexapod = settings.hexapod
    joint = args.joint
    index = JOINTS.index(joint)
    rest = float(hexapod.angles_at_rest(hexapod.sit_height).flat[index])
    check_baud(settings.wiring())
    with _bench(settings) as (bench, owner):
        if not bench.bus.readable:
            owner.answer(f"{joint} will jump to its rest pose; keep clear, and press Enter.")
        asked, turned = bench.wiggle(joint, rest, hexapod.robot.links[index % 3].limits)
    way = "" if asked > 0 else "the opposite of: "
    text = f"{joint} was asked for {math.degrees(asked):.0f}° ({way}{POSITIVE[LINKS[index % 3]]})"
    if math.isnan(turned):
        return Result(f"{text}.", {"joint": joint, "asked": asked})
    text += f" and turned {math.degrees(turned):.0f}°."
    data = {"joint": joint, "asked": asked, "turned": turned}
    if abs(turned - asked) > NOTICEABLE:
        return Result(text, data, f"{joint} did not follow; check that the leg is free.", 1)
    return Result(text, data)
