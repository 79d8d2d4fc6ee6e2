"""The page's long jobs. Exploring and saving run as the shipped commands, in a process each."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from firewalker import processes
from firewalker.errors import BadInput
from firewalker.navigation.explorer import polygon
from firewalker.navigation.patrol import Patrol
from firewalker.navigation.status import NavStatus
from firewalker.ros import topics
from firewalker.ros.messages.encoding import OK, status_message
from firewalker.ros.messages.task import task_goal_message
from firewalker.ros.node import HEARTBEAT_PERIOD, BaseNode


class PatrolHost:
    """Runs a patrol in this node, so it goes on when the tab is closed."""

    def __init__(self, node: BaseNode) -> None:
        self.patrol: Patrol | None = None
        self._goals = node.advertise(topics.TASK_GOAL)
        self._heartbeat = node.advertise(topics.TASK_STATUS)
        self._announced_at: float | None = None

    def start(self, patrol: Patrol) -> None:
        """Begin at the next `update`."""
        self.patrol = patrol
        self._announced_at = 0.0

    def end(self, reason: str) -> None:
        """Send no more goals."""
        if self.patrol:
            self.patrol.end(reason)

    def update(self, status: NavStatus) -> None:
        """Call with each status of the navigator, and at least five times a second."""
        patrol = self.patrol
        if patrol is None or self._announced_at is None:
            return
        patrol.on_status(status)
        goal = patrol.take_goal()
        if goal or patrol.is_done or time.monotonic() - self._announced_at > HEARTBEAT_PERIOD:
            self._heartbeat.publish(status_message("viewer", OK, patrol.status))
            self._announced_at = None if patrol.is_done else time.monotonic()
        if goal:
            self._goals.publish(task_goal_message(goal))


class MapCommand:
    """`firewalker map` or `explore`, saving into a new folder under `folder`."""

    def __init__(self, words: Sequence[str], folder: str, namespace: str) -> None:
        self._out = Path(folder).expanduser().absolute() / time.strftime("%Y-%m-%d_%H-%M-%S")
        self._answer = TemporaryFile()  # noqa: SIM115
        options = ["--out", str(self._out), "--namespace", namespace.strip("/"), "--json"]
        command = [sys.executable, "-m", "firewalker", *words, *options]
        self._process = processes.start(command, stdout=self._answer, stderr=subprocess.DEVNULL)

    @classmethod
    def explore(cls, corners: Sequence[complex], folder: str, namespace: str) -> "MapCommand":
        """With no corners, the robot's surroundings."""
        if len(corners) == 1:
            raise BadInput("Tap two opposite corners of the area, or all of them in order.")
        area = polygon([(each.real, each.imag) for each in corners]).tolist() if corners else []
        words = ["--area"] * bool(area) + [f"{each.real:.3f},{each.imag:.3f}" for each in area]
        return cls(["explore", "--running", *words], folder, namespace)

    def report(self, notify: Callable[[str], None]) -> bool:
        """Whether it has ended; if so, `notify` is told what came of it."""
        if self._process.poll() is None:
            return False
        result = {"error": "The map was not saved, as its command was ended."}
        with self._answer, suppress(ValueError):
            self._answer.seek(0)
            result = json.load(self._answer)
        saved = f"The map is saved as {result['map']}." if "map" in result else ""
        notify(f"{result.get('error', '')} {saved}".strip())
        return True

    def kill(self) -> None:
        """End it before it can send a goal."""
        self._process.kill()
        self._process.wait()
        self._answer.close()
