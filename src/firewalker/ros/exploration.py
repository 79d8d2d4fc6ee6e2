"""Wires an `Explorer` to a running stack, in whichever node hosts it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.guard import BATTERY_IS_LOW, BodyStatus
from firewalker.decoding import read_costmap, read_grid, read_status
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.explorer import Explorer
from firewalker.navigation.status import Goal, NavStatus
from firewalker.ros import topics
from firewalker.ros.messages.encoding import OK, status_message
from firewalker.ros.messages.task import task_goal_message
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource


class Exploration:
    """Call `update` ten times a second or more. The planner sends the robot home if that ceases."""

    def __init__(self, node: BaseNode, source: PoseSource) -> None:
        self.explorer: Explorer | None = None
        self.nav_status: NavStatus | None = None
        self._source = source
        self._grid: GridMap | None = None
        self._costmap: Costmap | None = None
        self._sent: Goal | None = None
        self._maps = PollingSubscriber(node, topics.MAP)
        self._costmaps = PollingSubscriber(node, topics.COSTMAP)
        self._statuses = PollingSubscriber(node, topics.NAV_STATUS)
        self._body_statuses = PollingSubscriber(node, topics.BODY_STATUS)
        self._goals: Any = node.advertise(topics.TASK_GOAL)
        self._heartbeat = node.advertise(topics.TASK_STATUS)

    @property
    def missing(self) -> str:
        """What it still needs before it can start; empty if nothing."""
        needs = {
            "the planner": self.nav_status and self._goals.get_subscription_count(),
            "the map": self._grid,
            "the costmap": self._costmap,
            "the robot's pose": self._source.pose,
        }
        return next((name for name, value in needs.items() if not value), "")

    def start(self, area: NDArray[np.complex128] | None = None) -> Explorer:
        """Explore from where the robot stands, once nothing is `missing`."""
        assert self._source.pose
        self.explorer = Explorer(self._source.pose.flattened(), area)
        return self.explorer

    def update(self) -> None:
        """Read what has come, and publish the explorer's goal and its heartbeat."""
        self._source.update()
        for message in self._maps.take():
            self._grid = read_grid(message)
        for message in self._costmaps.take():
            self._costmap = read_costmap(message)
        explorer = self.explorer
        for message in self._statuses.take():
            self.nav_status = read_status(NavStatus, message)
            if explorer:
                explorer.goals.update(self.nav_status)
        pose = self._source.pose
        is_running = explorer and explorer.state.is_active
        if not (
            explorer and is_running and self._grid and self._costmap and pose and self.nav_status
        ):
            return
        for message in self._body_statuses.take():
            if read_status(BodyStatus, message).is_battery_low:
                explorer.recall(BATTERY_IS_LOW)
        explorer.update(self._grid, self._costmap, pose, self.nav_status)
        goal = explorer.goals.goal
        if goal is not None and goal is not self._sent:
            self._sent = goal
            self._goals.publish(task_goal_message(goal))
        self._heartbeat.publish(status_message("exploration", OK, explorer.status))
