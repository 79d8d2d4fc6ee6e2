"""Keeps track of the viewer and the recorder, whose end must not end the robot's job."""

import json
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from firewalker.cli.progress import say
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.stack.description import Stack
from firewalker.stack.supervisor import OBSERVERS, Supervisor


class Observers:
    """Reports the loss of either node at once, and again in the command's result."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._has_started = False
        self.losses: dict[str, str] = {}
        """What was lost, by the name of the node that has ended."""

    def check(self, nodes: Supervisor) -> None:
        """Take an observer that has ended off `nodes`. Raise only if it refused its settings."""
        self._has_started = True
        for name in OBSERVERS:
            process = nodes.running.get(name)
            if process is None:
                continue
            self._processes[name] = process
            if process.poll() is None:
                continue
            del nodes.running[name]
            del self._processes[name]
            if process.returncode == BadInput.exit_status:
                raise BadInput(f"The {name} did not start. {_cause(name, process)}")
            self._lose(name, _cause(name, process))
            if name == "viewer":
                say(f"Start it again with: {nodes.command_line(name)}")

    def add_to(self, result: Result) -> Result:
        """The job's result with what was lost. Call it once the nodes have been stopped."""
        wanted = {"live page": self._stack.view, "recording": self._stack.record}
        if not any(wanted.values()):
            return result
        if not self._has_started:
            missing = " and no ".join(name for name, is_wanted in wanted.items() if is_wanted)
            loss = f"The robot never set out, so there is no {missing}."
            return result.with_line(loss, losses=[loss])
        if self._stack.record:
            result = self._with_recording(result)
        if "viewer" in self.losses:
            result = result.with_line(self.losses["viewer"])
        return replace(result, data=result.data | {"losses": list(self.losses.values())})

    def _with_recording(self, result: Result) -> Result:
        file = Path(self._stack.record).expanduser()
        recorder = self._processes.pop("recorder", None)
        if recorder and recorder.returncode:  # it failed while it closed the file
            self.losses["recorder"] = self._describe("recorder", _cause("recorder", recorder))
        elif "recorder" not in self.losses and not file.exists():
            self.losses["recorder"] = f"The recording {file} was moved or removed during the run."
        loss = self.losses.get("recorder")
        data = {"recording": str(file.resolve()), "recording_complete": not loss}
        result = replace(result, data=result.data | data)
        return result.with_failure(loss) if loss else result

    def _lose(self, name: str, cause: str) -> None:
        self.losses[name] = self._describe(name, cause)
        say(f"{self.losses[name]} The robot goes on.")

    def _describe(self, name: str, cause: str) -> str:
        if name == "viewer":
            return f"The live page was lost. {cause}"
        return f"The recording {self._stack.record} was cut short; the rest is lost. {cause}"


def _cause(name: str, process: "subprocess.Popen[bytes]") -> str:
    """Why a node has ended: the error in its JSON result, or else its exit status."""
    output, _ = process.communicate()
    with suppress(ValueError, KeyError):  # a node that crashed gave no result
        return str(json.loads(output.partition(b"\n")[0])["error"])
    if process.returncode < 0:
        return f"The {name} was ended by {signal.Signals(-process.returncode).name}."
    if process.returncode == 0:
        return f"The {name} was asked to end by another program."
    return f"The {name} crashed with status {process.returncode}."
