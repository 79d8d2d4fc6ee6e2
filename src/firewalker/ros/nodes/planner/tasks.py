"""The part of `planner` that serves tasks: their goals, their deadlines and their watchdog."""

from collections.abc import Callable, Sequence
from typing import Any

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_status
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.status import Goal
from firewalker.navigation.task import CHECK_PERIOD, TaskStatus, TaskWatchdog
from firewalker.ros import topics
from firewalker.ros.messages.task import read_deadlines, read_task_goal
from firewalker.ros.node import BaseNode


class TaskInputs:
    """Knows no task by name. `set_goal` hands the navigator a goal."""

    def __init__(
        self,
        node: BaseNode,
        navigator: Navigator,
        routers: Sequence[DeadlineRouter],
        set_goal: Callable[[Goal], None],
    ) -> None:
        self.watchdog = TaskWatchdog()
        self._node = node
        self._navigator = navigator
        self._routers = routers
        self._set_goal = set_goal
        node.subscribe(topics.TASK_GOAL, lambda message: set_goal(read_task_goal(message)))
        node.subscribe(topics.TASK_STATUS, self._on_task_status)
        node.subscribe(topics.FIRE_DEADLINES, self._on_deadlines)
        node.subscribe(topics.BODY_STATUS, self._on_body_status)
        node.add_timer(CHECK_PERIOD, self._check_watchdog)

    def _on_task_status(self, message: Any) -> None:
        self.watchdog.on_task_status(read_status(TaskStatus, message))

    def _on_deadlines(self, message: Any) -> None:
        deadlines = read_deadlines(message)
        for router in self._routers:
            router.deadlines = deadlines

    def _on_body_status(self, message: Any) -> None:
        if not read_status(BodyStatus, message).accepts_commands:
            self.watchdog.reset()

    def _check_watchdog(self) -> None:
        silent = self.watchdog.check(self._navigator.status)
        if silent:
            name, home = silent
            self._node.report_error(f"{name} has fallen silent; the robot is sent to the base.")
            self._set_goal(home)
