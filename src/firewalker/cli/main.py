"""Parses the command line, runs one command and reports its result or its error.

A command is a module with `add_arguments(parser)` and `run(args) -> Result`. Its `VERBS` may name
more such pairs, each for a second word.
"""

import argparse
import atexit
import gc
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import NoReturn, TextIO

from firewalker.cli.result import Result
from firewalker.errors import BadInput, FirewalkerError

COMMANDS = {
    "demo": "train the DQN on a map like the paper's and walk its path",
    "sim": "run the stack with a simulated robot",
    "mission": "put out the fires of a mission file, in simulation",
    "explore": "map a place that the robot does not know, and come home",
    "map": "build a map from a recording, or save a running stack's",
    "plan": "plan a path on a map",
    "train": "train a policy and save it",
    "terrain": "teach terrain_q what the ground costs a robot",
    "gait": "train a robot's learned gait",
    "compare": "compare planners over maps and seeds",
    "reproduce": "reproduce the rooms tutorial or the paper",
    "forest": "make a forest plot from a seed or a tree survey",
    "report": "turn a recording into a web page or an animation",
    "robot": "check a robot's file; or run, arm or disarm a real robot",
    "servo": "scan, calibrate or test a real robot's servos",
    "node": "run one ROS node",
    "goal": "send goals or waypoints to a running stack",
    "drive": "drive a running robot by the keyboard or a gamepad",
    "param": "read or set a parameter of a running node",
    "stop": "stop a running robot, or release its e-stop",
    "doctor": "say why a stack is not moving, or what an installation lacks",
}


class Parser(argparse.ArgumentParser):
    """Takes -1,-2 for a value, and reports mistakes as every other bad input is."""

    def parse_known_args(self, args=None, namespace=None):  # type: ignore[no-untyped-def]
        """As argparse's, which alone would take a negative position for a flag."""
        self._negative_number_matcher = re.compile(r"-\.?\d")
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        """Raise `BadInput`, where argparse would print and exit."""
        raise BadInput(f"{message}; see '{self.prog} --help'.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments, with the command to call as `run`."""
    parser = Parser(prog="firewalker", description="Navigation for a fire-fighting hexapod.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{name}: {summary}")
        if name in argv[:1]:  # only the chosen command is imported
            module = import_module(f"firewalker.cli.commands.{name}")
            add_arguments = module.add_arguments
            run = module.run
            verbs = getattr(module, "VERBS", {})
            if argv[1:] and argv[1] in verbs:
                add_arguments, run = verbs[argv[1]]
                command.prog = f"{command.prog} {argv[1]}"
                argv = [name, *argv[2:]]
            add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(run=run)
    return parser.parse_args([word for word in argv if word != "--json"])


def _reserve_stdout() -> TextIO:
    """Standard output for us alone: Fast DDS and Gazebo write to the descriptor themselves."""
    sys.stdout.flush()
    reserved = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return reserved


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Looking for garbage among the modules, then and at exit, is a third of a short command."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 the job failed, 2 bad input, 130 interrupted."""
    is_whole_program = argv is None
    argv = sys.argv[1:] if argv is None else argv
    # Our matrices are small, and idle BLAS threads spin on the cores that the other nodes need.
    for threads in ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(threads, "1")
    json_out = _reserve_stdout() if "--json" in argv else None
    try:
        with _no_garbage_collection() if is_whole_program else nullcontext():
            args = parse(argv)
        result: Result = args.run(args)
    except FirewalkerError as error:
        result = Result(error=str(error), exit_status=error.exit_status)
    except OSError as error:
        result = Result(error=f"{error}.", exit_status=BadInput.exit_status)
    except KeyboardInterrupt:
        result = Result(error="Interrupted.", exit_status=130)

    if result.text:
        with suppress(BrokenPipeError):  # as under `| head`
            print(result.text, flush=True)
    if result.error:
        print(f"firewalker: {result.error}", file=sys.stderr)
    if json_out:
        with json_out:
            error_entry = {"error": result.error} if result.error else {}
            print(json.dumps(result.data | error_entry), file=json_out)
            os.dup2(json_out.fileno(), 1)
    return result.exit_status
