"""Starts a stack's nodes as processes, without `ros2 launch`."""

import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Self

from firewalker import processes
from firewalker.errors import FirewalkerError
from firewalker.stack.description import REMAPPINGS, NodeSpec

OBSERVERS = ("viewer", "recorder")
"""The nodes that only watch. They give their result as JSON on a pipe, for `cli.observers`."""


def ros_arguments(spec: NodeSpec, namespace: str = "", log_level: str = "info") -> list[str]:
    """What follows a node's name on its command line."""
    arguments = ["--ros-args", "--log-level", log_level, "--disable-external-lib-logs"]
    for source, target in (("__ns", f"/{namespace.strip('/')}"), *REMAPPINGS):
        arguments += ["-r", f"{source}:={target}"]
    for name, value in spec.parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return arguments


class Supervisor:
    """A context in which the nodes run. None is left when it ends."""

    def __init__(
        self, specs: Sequence[NodeSpec], namespace: str = "", log_level: str = "info"
    ) -> None:
        self._commands = {
            spec.name: ["firewalker", "node", spec.name, *ros_arguments(spec, namespace, log_level)]
            for spec in specs
        }
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        for name in reversed(self._commands):  # the body takes longest
            self.start(name)
        return self

    def __exit__(self, *_: object) -> None:
        # The body goes last, so that the others can bring it to a stand.
        body = [self.running.pop("body")] if "body" in self.running else []
        try:
            processes.stop(list(self.running.values()))
        finally:
            processes.stop(body)

    def start(self, name: str) -> None:
        """Start one node, or start it again."""
        command = [sys.executable, "-m", *self._commands[name]]
        if name in OBSERVERS:
            self.running[name] = processes.start([*command, "--json"], stdout=subprocess.PIPE)
        else:
            self.running[name] = processes.start(command, stdout=2)

    def command_line(self, name: str) -> str:
        """What a user would type to start a node as we do."""
        return shlex.join(self._commands[name])

    def forget_killed(self) -> list[str]:
        """The nodes that a signal has ended, as opposed to a failure of their own."""
        codes = {name: process.poll() for name, process in self.running.items()}
        killed = [name for name, code in codes.items() if code is not None and code <= 0]
        killed = [name for name in killed if name not in OBSERVERS]
        for name in killed:
            del self.running[name]
        return killed

    def check(self) -> None:
        """Raise if a node that the robot needs has ended."""
        for name, process in self.running.items():
            if name not in OBSERVERS and process.poll() is not None:
                raise FirewalkerError(
                    f"The node {name} ended with status {process.returncode}; see above for why."
                )
