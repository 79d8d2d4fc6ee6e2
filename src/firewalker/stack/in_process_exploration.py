"""Wires an `Explorer` to the stack in one process."""

import math
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap
from firewalker.navigation.explorer import Explorer
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.status import Goal
from firewalker.stack.in_process import TICKS_PER_HEARTBEAT, Simulation


class InProcessExploration:
    """For a `Simulation` that is mapping."""

    def __init__(self, simulation: Simulation, area: NDArray[np.complex128] | None) -> None:
        self.explorer = Explorer(simulation.pose.flattened(), area)
        self._simulation = simulation
        self._sent: Goal | None = None

    @property
    def map(self) -> GridMap:
        """As it is known now."""
        assert self._simulation.mapper
        return self._simulation.mapper.draw()

    @property
    def outcome(self) -> Outcome:
        """Of the whole walk, with home as its goal."""
        home = self.explorer.home
        simulation = self._simulation
        goal = (*home.position[:2], home.yaw)
        return Outcome(goal, simulation.navigator.status, score=simulation.score.summary())

    def follow(self, show: Callable[[Explorer], object], time_limit: float = math.inf) -> None:
        """Return when the exploration has ended, or after so many simulated seconds."""
        simulation = self._simulation
        explorer = self.explorer
        navigator = simulation.navigator
        first_map = simulation.map
        while explorer.state.is_active and simulation.readings.time < time_limit:
            began = time.monotonic()
            for _ in range(TICKS_PER_HEARTBEAT):
                simulation.step()
            if simulation.map is not first_map:
                costmap = simulation.obstacle_layer.costmap
                explorer.update(simulation.map, costmap, simulation.pose, navigator.status)
            goal = explorer.goals.goal
            if goal is not None and goal is not self._sent:
                self._sent = goal
                navigator.set_goal(goal, simulation.readings.time)
            show(explorer)
            simulation.keep_pace(simulation.stack.speed, began)
