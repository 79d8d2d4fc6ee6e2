"""The part of `planner` that serves a fire mission: its deadlines, and a way home if it dies."""

import time
from collections.abc import Sequence
from typing import Any

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_status
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.status import Goal, GoalState
from firewalker.ros import topics
from firewalker.ros.messages.fire import read_deadlines
from firewalker.ros.node import BaseNode

CHECK_PERIOD, SILENT_CHECKS = 0.5, 20
"""Silence is counted in checks, so that a planner that has itself been held up blames no other."""


class MissionWatchdog:
    """A robot that stands where its mission left it stands in the fire's way."""

    def __init__(
        self, node: BaseNode, navigator: Navigator, routers: Sequence[DeadlineRouter]
    ) -> None:
        self._node, self._navigator, self._routers = node, navigator, routers
        self.under_way, self._silence = False, 0
        node.subscribe(topics.FIRE_DEADLINES, self._on_deadlines)
        node.subscribe(topics.MISSION_STATUS, self._on_mission)
        node.subscribe(topics.BODY_STATUS, self._on_body)
        node.add_timer(CHECK_PERIOD, self._check)

    def _on_deadlines(self, message: Any) -> None:
        news = read_deadlines(message)
        for router in self._routers:
            router.deadlines, router.epoch = news

    def _on_mission(self, message: Any) -> None:
        state = read_status(MissionStatus, message).state
        if state is not Phase.BRIEFING:  # as a restarted node is, which has forgotten the robot
            self.under_way, self._silence = not state.is_over, 0

    def _on_body(self, message: Any) -> None:
        self.under_way &= read_status(BodyStatus, message).accepts_commands

    def _check(self) -> None:
        self._silence += 1
        if not self.under_way or self._silence < SILENT_CHECKS:
            return
        self.under_way, deadlines = False, self._routers[0].deadlines
        status = self._navigator.status
        # After a stop, only a person may start the robot again.
        if deadlines and status.state is not GoalState.CANCELLED and status.error != "Stopped":
            self._node.report_error(
                "fire_mission has fallen silent; the robot is sent to the base."
            )
            self._navigator.set_goal(Goal(deadlines.refuge), time.monotonic())
