"""Keeps a snapshot's statuses true: what a node said counts only while it keeps saying it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from firewalker.decoding import read_body_status, read_status
from firewalker.fire.mission.status import MissionStatus
from firewalker.navigation.status import GaitStatus, NavStatus
from firewalker.navigation.task import TaskStatus
from firewalker.ros import topics
from firewalker.ros.topics import Topic
from firewalker.view.snapshot import Level, NodeState, Snapshot

HEARTBEAT_TIMEOUT = 1.5
"""Seconds without a status, which comes five times a second."""
SLOW_TIMEOUT = 4.0
"""The same for `diagnostics`, a task's status and the battery's, which may take a second."""
MISSION_TIMEOUT = 12.0
"""Seconds for which a silent mission may only be busy, so that a tap still asks first."""
_SILENT = NodeState(Level.STALE, "silent", "It sends no diagnostics.")


class Heartbeats:
    """Give each topic's messages to its function in `readers`, and then call `expire`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._heard_at: dict[str, float] = {}
        self._diagnostics_at: dict[str, float] = {}
        self.readers: dict[Topic, Callable[[Any], None]] = {
            topics.NAV_STATUS: self._on_nav_status,
            topics.GAIT_STATUS: partial(self._on_status, "gait_controller", "gait", GaitStatus),
            topics.MISSION_STATUS: partial(
                self._on_status, "fire_mission", "mission", MissionStatus
            ),
            topics.BODY_STATUS: self._on_body_status,
            topics.TASK_STATUS._replace(depth=10): self._on_task_status,
            topics.BATTERY: self._on_battery,
            topics.DIAGNOSTICS: self._on_diagnostics,
        }

    def expire(self) -> None:
        """Forget what the silent nodes have said."""
        snapshot = self._snapshot
        now = time.monotonic()
        silent = {
            name
            for name, heard_at in self._heard_at.items()
            if now - heard_at > (SLOW_TIMEOUT if name in ("task", "battery") else HEARTBEAT_TIMEOUT)
        }
        snapshot.silent = frozenset(silent)
        fields = {
            "gait_controller": "gait",
            "body": "body",
            "battery": "battery",
        }
        for name in silent & fields.keys():
            setattr(snapshot, fields[name], None)
        if now - self._heard_at.get("fire_mission", now) > MISSION_TIMEOUT:
            snapshot.mission = None
        task = snapshot.task
        if "task" in silent and task and task.is_active:
            snapshot.task = TaskStatus(task.name, False, "Its command has fallen silent.")
        silent |= {name for name, at in self._diagnostics_at.items() if now - at > SLOW_TIMEOUT}
        snapshot.nodes = {
            **snapshot.nodes,
            **dict.fromkeys(silent & snapshot.nodes.keys(), _SILENT),
        }

    def _hear(self, name: str) -> None:
        self._heard_at[name] = time.monotonic()

    def _on_status(self, node: str, field: str, kind: type, message: Any) -> None:
        setattr(self._snapshot, field, read_status(kind, message))
        self._hear(node)

    def _on_nav_status(self, message: Any) -> None:
        self._on_status("planner", "status", NavStatus, message)
        self._snapshot.has_planner = True

    def _on_body_status(self, message: Any) -> None:
        self._snapshot.body = read_body_status(message)
        self._heard_at["body"] = 0.0 if self._snapshot.body.is_shut_down else time.monotonic()

    def _on_task_status(self, message: Any) -> None:
        if not message.name.endswith("fire_mission"):  # it has a status of its own
            self._on_status("task", "task", TaskStatus, message)

    def _on_battery(self, message: Any) -> None:
        has_share = 0 <= message.percentage <= 1
        text = f"{message.percentage:.0%}" if has_share else f"{message.voltage:.1f} V"
        self._snapshot.battery = text if has_share or message.voltage > 0 else None
        self._hear("battery")

    def _on_diagnostics(self, message: Any) -> None:
        nodes = dict(self._snapshot.nodes)
        for status in message.status:
            name = status.name.rpartition("/")[2]
            state = next((value.value for value in status.values if value.key == "state"), "")
            nodes[name] = NodeState(Level(min(status.level[0], Level.STALE)), state, status.message)
            self._diagnostics_at[name] = time.monotonic()
        self._snapshot.nodes = nodes
