"""The mission against a virtual fire, in one process: on legs, or as a point for speed."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from firewalker.errors import FirewalkerError
from firewalker.fire.mission.config import MissionConfig
from firewalker.fire.mission.mission import Mission
from firewalker.fire.mission.result import WALK_FIGURES, MissionResult, figures
from firewalker.fire.mission.status import Command, MissionInputs, MissionStatus
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import Hexapod
from firewalker.job import Job
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, RouterOptions
from firewalker.navigation.status import Goal, GoalState, NavStatus
from firewalker.stack.description import MOTION
from firewalker.stack.in_process import TICKS_PER_HEARTBEAT, Simulation
from firewalker.transform import Transform, wrapped

SPEED_ON_THE_FLAT, SPEED_ON_A_SLOPE = 0.245, 0.16
"""Metres of route a second that the default robot makes through a forest in MuJoCo."""
TURNING, SETTLING = 1.0, 2.0
"""Its radians a second on the spot, and the seconds that every goal takes it besides."""
OVERTIME = 300.0
"""Seconds past the mission's limit at which a rehearsal is given up."""


class MissionCarrier(Protocol):
    """Whatever carries the mission."""

    def readings(self) -> MissionInputs: ...

    def obey(self, command: Command) -> None:
        """Take the command, and go on until the next update is due."""


class PointRobot:
    """Slides along the real router's routes, a second at a time."""

    def __init__(
        self, config: MissionConfig, plot: FireGrid, costmap: Costmap, hexapod: Hexapod
    ) -> None:
        self._plot, self._context = plot, PlanningContext(costmap, hexapod.radius)
        self._height = hexapod.robot.stance.height
        self._speed = SPEED_ON_A_SLOPE if plot.is_steep else SPEED_ON_THE_FLAT
        self._time, self._here, self._yaw = 0.0, config.home, (*config.base, 0.0)[2]
        self._router, self._options = (
            DeadlineRouter(lambda: self._time),
            RouterOptions(motion=MOTION),
        )
        self._goal: Goal | None = None
        self._status = NavStatus()
        self._route: Route | None = None
        self._along = self._settled = 0.0

    def readings(self) -> MissionInputs:
        ground = float(self._plot.elevation.flat[self._plot.flat_cells(self._here)])
        position = self._here.real, self._here.imag, ground + self._height
        pose = Transform(position, Transform.planar(0, 0, self._yaw).rotation)
        return MissionInputs(self._time, pose, self._context.costmap, self._status, self._route)

    def obey(self, command: Command) -> None:
        self._router.deadlines = command.deadlines
        if command.goal is not None and command.goal is not self._goal:
            self._plan(command.goal)
        self._time += 1.0
        if route := self._route:
            walking = self._along < route.length
            turn = wrapped(route.heading - self._yaw)
            most = TURNING / (3 if walking else 1)
            self._yaw += min(max(turn, -most), most)
            self._along += self._speed
            self._here = route.point_at(self._along)
            self._settled += not walking and abs(turn) <= most / 2
            if self._settled >= SETTLING:
                self._route, self._status = None, replace(self._status, state=GoalState.ARRIVED)

    def _plan(self, goal: Goal) -> None:
        self._goal, self._along, self._settled = goal, 0.0, 0.0
        point, number, pose = goal.point, self._status.goal + 1, self.readings().pose
        self._status = NavStatus(GoalState.FOLLOWING, "", number, "", point.real, point.imag)
        try:
            self._route = self._router.route(self._options, self._context, pose, goal, Job())
        except FirewalkerError as error:
            self._route = None
            self._status = replace(self._status, state=GoalState.FAILED, reason=str(error))


class LeggedRobot:
    """The whole stack in a simulator."""

    def __init__(self, simulation: Simulation, shown: FireSimulator | None = None) -> None:
        """`shown` is a fire to draw in the simulator's window."""
        self._shown = shown if simulation.stack.has_window else None
        self.simulation, self._began = simulation, simulation.readings.time
        self._router = DeadlineRouter(lambda: self.readings().time)
        simulation.navigator.router = self._router
        self._goal: Goal | None = None
        self._walking = 0.0
        simulation.step()

    def readings(self) -> MissionInputs:
        simulation = self.simulation
        body, navigator = simulation.readings, simulation.navigator
        costmap, route = simulation.obstacle_layer.costmap, navigator.plan.route
        return MissionInputs(body.time - self._began, body.pose, costmap, navigator.status, route)

    def obey(self, command: Command) -> None:
        self._router.deadlines = command.deadlines
        if command.goal is not None and command.goal is not self._goal:
            self._goal = command.goal
            self.simulation.navigator.set_goal(command.goal, self.simulation.readings.time)
        if self._shown:
            self.simulation.body.show_fire(self._shown.picture())
        for _ in range(TICKS_PER_HEARTBEAT):
            self.simulation.step()
            self._walking += CONTROL_PERIOD * (self.simulation.controller.motion.move >= 0)

    def figures(self) -> dict[str, Any]:
        """The simulator's verdict on the walking."""
        score = self.simulation.score.summary()
        kept = {key: score[key] for key in WALK_FIGURES}
        return kept | {"walking_seconds": self._walking}


def run_mission(
    mission: Mission,
    virtual_fire: FireSimulator,
    robot: MissionCarrier,
    on_update: Callable[[MissionStatus], object] = lambda _: None,
    until: float = math.inf,
) -> MissionResult:
    """Run a mission to its end. It learns of the fire only by images and the reported wind."""
    trail: list[complex] = []
    aim = None
    while True:
        readings = robot.readings()
        now, pose = readings.time, readings.pose
        trail.append(pose.xy)
        virtual_fire.step(now, pose.xy, aim)
        mission.risk.on_wind(virtual_fire.reported_wind, now)
        mission.see(virtual_fire.image(pose), pose, now)
        command = mission.update(readings)
        on_update(status := mission.status)
        if status.state.is_over or now >= min(until, mission.config.time_limit + OVERTIME):
            return MissionResult(
                figures(status, virtual_fire.summary()), trail, virtual_fire.picture()
            )
        aim = command.aim
        robot.obey(command)
