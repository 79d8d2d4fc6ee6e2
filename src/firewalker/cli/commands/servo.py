"""`firewalker servo`: scan, calibrate and test a real robot's servos. It needs no ROS."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import compress
from typing import Any

import numpy as np

from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.bringup import IMU_IS_SILENT, NOTICEABLE, POSITIVE, Bench, agrees
from firewalker.bodies.servos.bus import UNPLUGGED, Reply, check_baud, open_bus, wiring_of
from firewalker.bodies.servos.calibration_file import save_calibration
from firewalker.cli.arguments import add_options, given, refuse_options
from firewalker.cli.progress import progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput, FirewalkerError
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import JOINTS, LEGS, LINKS, Wire
from firewalker.job import Progress
from firewalker.outputs import UPDATED_FILE, Output, check_outputs
from firewalker.resources import find, share
from firewalker.stack.settings import BodySettings, BusSettings

ON_A_BOX = "Rest the chassis level on a box, with the legs hanging free; then press Enter."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The three actions, each with the options that name a robot and its bus."""
    verbs = parser.add_subparsers(required=True, metavar="ACTION")
    for action, summary in (
        (_scan, "list the servos that answer, and those that do not"),
        (_calibrate, "find each joint's offset and direction, and save them"),
        (_test, "move one joint gently and back, or each in turn for you to confirm"),
    ):
        verb = verbs.add_parser(action.__name__[1:], help=summary, description=summary)
        verb.set_defaults(action=action)
        add_options(verb, BusSettings)
    verbs.choices["scan"].add_argument("--all", action="store_true", help="try every other ID too")
    verbs.choices["calibrate"].add_argument("--leg", choices=LEGS, help="only this leg")
    verbs.choices["test"].add_argument(
        "joint",
        nargs="?",
        choices=JOINTS,
        metavar="JOINT",
        help=f"such as {JOINTS[0]}; all 18 if left out",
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

    def lift_nose(self, request: str, angle: float) -> None:
        self.answer(f"{request} Then press Enter.")
        if self._rig:
            self._rig.lift_nose(angle)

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
        bus = opened.enter_context(closing(open_bus(wiring, rig.bus if rig else None)))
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
        sensor_lines, sensors = _scan_sensors(bench)
    missing = sorted(servo for servo in ours if not replies[servo])
    strangers = [servo for servo in others if replies[servo]]
    lines = [
        f"{servo:4}  {ours.get(servo, 'not in the file'):20}{_describe(replies[servo])}"
        for servo in [*ours, *strangers]
    ]
    found = sorted(set(ours) - set(missing))
    lines.append(f"Found {len(found)} of 18." if readable else "Only the boards can answer.")
    lines += sensor_lines
    data = {"found": found, "missing": missing, "unexpected": strangers} | sensors
    if not missing:
        alarms = [
            f"ID {servo} {reply.alarm}"
            for servo, reply in replies.items()
            if servo in ours and reply and reply.alarm
        ]
        if alarms:
            return Result("\n".join(lines), data, f"{'; '.join(alarms)}.", 1)
        if sensors.get("imu") is False:
            return Result("\n".join(lines), data, IMU_IS_SILENT, 1)
        return Result("\n".join(lines), data)
    advice = "the cables and the IDs" if found else f"the servos' power, and {wiring.baud} baud"
    error = f"No answer from ID {', '.join(map(str, missing))}; check {advice}."
    return Result("\n".join(lines), data, error, 1)


def _scan_sensors(bench: Bench) -> tuple[list[str], dict[str, Any]]:
    """Lines and JSON keys for those of the board's own sensors that the file names."""
    lines = []
    data: dict[str, Any] = {}
    if bench.wiring.imu_rpy:
        data["imu"] = bench.gravity() is not None
        lines.append("The IMU answers." if data["imu"] else "The IMU is silent.")
    contacts = bench.bus.read_contacts()
    if contacts is not None:
        data["pressed"] = list(compress(LEGS, contacts))
        lines.append(f"Foot switches pressed: {', '.join(data['pressed']) or 'none'}.")
    return lines, data


def _describe(reply: Reply | None) -> str:
    if reply is None:
        return "missing"
    if reply.angle is None:
        supply = "" if reply.volts is None else f", on {reply.volts:.1f} V"
        return reply.alarm or f"its board answers{supply}"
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
        owner.answer(ON_A_BOX)
        imu_rpy = None
        if bench.wiring.imu_rpy and not args.leg:
            imu_rpy = bench.calibrate_imu(owner)
        for leg in legs:
            wires |= bench.calibrate(owner, leg)
            # After each leg, so that an interruption loses little. An emulator vouches for nothing.
            is_complete = len(wires) == len(JOINTS) and not settings.emulate
            save_calibration(path, wires, is_complete, imu_rpy)
    lines = [
        f"{name:20}direction {w.direction:2}  offset {w.offset:6.3f}" for name, w in wires.items()
    ]
    data = {name: wire.model_dump() for name, wire in wires.items()}
    if imu_rpy:
        degrees = ", ".join(str(round(math.degrees(angle))) for angle in imu_rpy)
        lines.append(f"{'IMU':20}roll, pitch and yaw {degrees}°")
    return Result("\n".join([*lines, f"Saved in {path}."]), {"joints": data, "imu_rpy": imu_rpy})


def _test(args: argparse.Namespace, settings: BodySettings) -> Result:
    check_baud(settings.wiring())
    with _bench(settings) as (bench, owner):
        if args.joint:
            return _test_joint(bench, owner, settings.hexapod, args.joint)
        owner.answer(ON_A_BOX)
        wrong = []
        for joint in JOINTS:
            result = _test_joint(bench, owner, settings.hexapod, joint)
            if not agrees(owner, f"{result.text} Is that what you saw?") or result.error:
                wrong.append(joint)
    text = f"{len(JOINTS) - len(wrong)} of 18 joints move as they should."
    data = {"confirmed": [joint for joint in JOINTS if joint not in wrong], "wrong": wrong}
    if wrong:
        advice = "if another joint moved, mend the IDs; if it went the wrong way, calibrate"
        return Result(text, data, f"Check {', '.join(wrong)}: {advice}.", 1)
    return Result(text, data)


def _test_joint(bench: Bench, owner: _Terminal, hexapod: Hexapod, joint: str) -> Result:
    index = JOINTS.index(joint)
    rest = float(hexapod.angles_at_rest(hexapod.sit_height).flat[index])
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
