"""The mission against a virtual fire, in one process: on legs, or as a point for speed."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.bodies.pump import Pump
from firewalker.errors import FirewalkerError
from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.mission import Mission
from firewalker.fire.mission.result import MissionResult, figures, walk_figures
from firewalker.fire.mission.runner import MissionOutputs, MissionRunner
from firewalker.fire.mission.status import MissionStatus
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.search.results_folder import ResultsFolder
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import Hexapod
from firewalker.job import Job
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, RouterOptions
from firewalker.navigation.status import GaitStatus, Goal, GoalState, NavStatus, Plan, StopCause
from firewalker.stack.description import MOTION
from firewalker.stack.in_process import TICKS_PER_HEARTBEAT, Simulation
from firewalker.transform import Transform, wrapped

SPEED_ON_THE_FLAT = 0.245
"""Metres of route a second that the default robot makes through a forest in MuJoCo."""
SPEED_ON_A_SLOPE = 0.16
TURN_RATE = 1.0
"""Its radians a second on the spot."""
SETTLING_TIME = 2.0
"""The seconds that every goal takes it besides."""
OVERTIME = 300.0
"""Seconds past the mission's limit at which a run is given up."""
TICKS_PER_SECOND = round(1 / CONTROL_PERIOD)


class MissionCarrier(Protocol):
    """Whatever carries the mission, in place of the other nodes."""

    @property
    def true_pose(self) -> Transform:
        """For the virtual fire alone."""

    def report_to(self, runner: MissionRunner) -> None:
        """Give the runner the time, the believed pose, the costmap, the plan and each status."""

    def execute(self, outputs: MissionOutputs) -> float:
        """Act until the next update is due, and give the seconds for which the pump ran."""


class PointRobot:
    """Slides along the real router's routes, a second at a time, and knows where it is."""

    def __init__(
        self, config: MissionConfig, grid: FireGrid, costmap: Costmap, hexapod: Hexapod
    ) -> None:
        self.nav_status = NavStatus()
        self.gait_status = GaitStatus(not_ready_reason="", stop_cause=StopCause.NONE, is_ready=True)
        self.body_status = BodyStatus(BodyState.ACTIVE, "Sliding.")
        self._grid = grid
        self._context = PlanningContext(costmap, hexapod.radius)
        self._height = hexapod.robot.stance.height
        self._speed = SPEED_ON_A_SLOPE if grid.is_steep else SPEED_ON_THE_FLAT
        self._time = 0.0
        self._position = config.home
        self._yaw = (*config.base, 0.0)[2]
        self.true_pose = self._pose()
        self._router = DeadlineRouter(lambda: self._time)
        self._options = RouterOptions(motion=MOTION)
        self._pump = Pump()
        self._route: Route | None = None
        self._along = 0.0
        self._settled_for = 0.0

    def report_to(self, runner: MissionRunner) -> None:
        """See `MissionCarrier`."""
        runner.now = self._time
        runner.pose = self.true_pose
        runner.costmap = self._context.costmap
        runner.plan = Plan(self.nav_status.plan, self._route)
        runner.gait_status = self.gait_status
        runner.body_status = self.body_status
        runner.on_nav_status(self.nav_status)

    def execute(self, outputs: MissionOutputs) -> float:
        """See `MissionCarrier`."""
        self._router.deadlines = outputs.deadlines or self._router.deadlines
        if outputs.goal is not None:
            self._plan(outputs.goal)
        self._time += 1.0
        if self._route:
            self._slide(self._route)
        return self._run_pump(outputs.pump)

    def _run_pump(self, on: bool) -> float:
        """One update stands for a second's five, each of which would repeat the command."""
        self._pump.command(on)
        ticks = 0
        while ticks < TICKS_PER_SECOND and self._pump.step(self.body_status.state):
            ticks += 1
            if ticks % TICKS_PER_HEARTBEAT == 0:
                self._pump.command(on)
        return ticks / TICKS_PER_SECOND

    def _pose(self) -> Transform:
        ground = float(self._grid.elevation.flat[self._grid.flat_cells(self._position)])
        position = (self._position.real, self._position.imag, ground + self._height)
        return Transform(position, Transform.planar(0, 0, self._yaw).rotation)

    def _slide(self, route: Route) -> None:
        is_walking = self._along < route.length
        turn = wrapped(route.heading - self._yaw)
        max_turn = TURN_RATE / 3 if is_walking else TURN_RATE
        self._yaw += min(max(turn, -max_turn), max_turn)
        self._along += self._speed
        self._position = route.point_at(self._along)
        self.true_pose = self._pose()
        if not is_walking and abs(turn) <= max_turn / 2:
            self._settled_for += 1.0
        if self._settled_for >= SETTLING_TIME:
            self._route = None
            self.nav_status = replace(self.nav_status, state=GoalState.ARRIVED)

    def _plan(self, goal: Goal) -> None:
        self._along = 0.0
        self._settled_for = 0.0
        self.nav_status = NavStatus(
            GoalState.FOLLOWING,
            reason="",
            goal=self.nav_status.goal + 1,
            goal_x=goal.point.real,
            goal_y=goal.point.imag,
        )
        try:
            self._route = self._router.route(
                self._options, self._context, self.true_pose, goal, Job()
            )
        except FirewalkerError as error:
            self._route = None
            self.nav_status = replace(self.nav_status, state=GoalState.FAILED, reason=str(error))


class LeggedRobot:
    """The whole stack in a simulator."""

    def __init__(self, simulation: Simulation, shown: FireSimulator | None = None) -> None:
        """`shown` is a fire to draw in the simulator's window."""
        self.simulation = simulation
        self._shown = shown if simulation.stack.has_window else None
        self._began = simulation.readings.time
        self._router = DeadlineRouter(self._time)
        simulation.navigator.router = self._router
        self._walking_seconds = 0.0
        simulation.step()

    @property
    def true_pose(self) -> Transform:
        """See `MissionCarrier`."""
        return self.simulation.truth.pose

    def report_to(self, runner: MissionRunner) -> None:
        """See `MissionCarrier`."""
        simulation = self.simulation
        runner.now = self._time()
        runner.pose = simulation.pose
        runner.costmap = simulation.obstacle_layer.costmap
        runner.map = simulation.map
        runner.plan = simulation.navigator.plan
        runner.gait_status = simulation.controller.motion.status
        runner.body_status = simulation.guard.status
        runner.on_nav_status(simulation.navigator.status)

    def execute(self, outputs: MissionOutputs) -> float:
        """See `MissionCarrier`."""
        simulation = self.simulation
        self._router.deadlines = outputs.deadlines or self._router.deadlines
        if outputs.goal is not None:
            simulation.navigator.set_goal(outputs.goal, simulation.readings.time)
        if self._shown:
            simulation.body.show_fire(self._shown.picture())
        simulation.body_loop.pump.command(outputs.pump)
        pumped_ticks = 0
        for _ in range(TICKS_PER_HEARTBEAT):
            simulation.step()
            pumped_ticks += simulation.body_loop.pump_on
            if simulation.controller.motion.move >= 0:
                self._walking_seconds += CONTROL_PERIOD
        return pumped_ticks / TICKS_PER_SECOND

    def figures(self) -> dict[str, Any]:
        """The simulator's verdict on the walking."""
        score = self.simulation.score.summary()
        return walk_figures(score) | {"walking_seconds": self._walking_seconds}

    def _time(self) -> float:
        return self.simulation.readings.time - self._began


class InProcessMission:
    """Passes messages between a mission, a robot and a virtual fire, as their topics would.

    The mission learns of the fire only by images and the reported wind, and of the robot only by
    its believed pose.
    """

    def __init__(
        self,
        mission: Mission,
        virtual_fire: FireSimulator,
        robot: MissionCarrier,
        results: ResultsFolder | None = None,
    ) -> None:
        self.runner: MissionRunner = MissionRunner(
            mission.config.camera, lambda: self.runner.now, results
        )
        self.runner.adopt(mission)
        self.trail: list[complex] = []
        """Where the robot truly was at each update."""
        self._virtual_fire = virtual_fire
        self._robot = robot
        self._pumped_seconds = 0.0

    def update(self) -> MissionOutputs:
        """Burn until the robot's time, and let the mission act on a new image."""
        runner = self.runner
        true_pose = self._robot.true_pose
        self._robot.report_to(runner)
        assert runner.pose
        self.trail.append(true_pose.xy)
        self._virtual_fire.step(runner.now, true_pose.xy, self._pumped_seconds)
        runner.wind = self._virtual_fire.reported_wind
        runner.on_image(self._virtual_fire.image(true_pose), runner.pose, runner.now)
        return runner.update()

    def execute(self, outputs: MissionOutputs) -> None:
        """Let the robot act until the next update is due."""
        if outputs.nozzle is not None:
            self._virtual_fire.point_nozzle(self._robot.true_pose, outputs.nozzle)
        self._pumped_seconds = self._robot.execute(outputs)


def run_mission(
    mission: Mission,
    virtual_fire: FireSimulator,
    robot: MissionCarrier,
    on_update: Callable[[MissionStatus], object] = lambda _: None,
    until: float = math.inf,
    results: ResultsFolder | None = None,
) -> MissionResult:
    """Run a mission to its end, or for `until` seconds."""
    run = InProcessMission(mission, virtual_fire, robot, results)
    until = min(until, mission.config.time_limit + OVERTIME)
    try:
        while True:
            outputs = run.update()
            on_update(run.runner.status)
            if mission.status.state.is_over or run.runner.now >= until:
                break
            run.execute(outputs)
    finally:
        run.runner.save()
    verdict = figures(run.runner.status, virtual_fire.summary())
    return MissionResult(verdict, run.trail, virtual_fire.picture())
