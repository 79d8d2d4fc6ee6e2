"""The whole stack in one process, without ROS: the same objects that the nodes wire together."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, Self

from firewalker.bodies.base import Readings
from firewalker.bodies.body_loop import BodyLoop
from firewalker.bodies.guard import Guard
from firewalker.bodies.score import Score
from firewalker.bodies.simulated_robot import SimulatedRobot
from firewalker.bodies.simulator import make_simulator
from firewalker.hexapod.classic_locomotion import ClassicLocomotion
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.navigation.control.gait_controller import GaitController
from firewalker.navigation.control.stop_conditions import Clocks
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.obstacle_layer import ObstacleLayer
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.router import PlanningContext
from firewalker.navigation.status import Goal, NavStatus
from firewalker.sensors.proprioception import Proprioception
from firewalker.stack.description import Stack
from firewalker.transform import Transform
from firewalker.world.world import World

TICKS_PER_HEARTBEAT = 10


class SynchronousExecutor(Executor):
    """Planning takes no simulated time, so one seed gives one result."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Simulation:
    """A context in which `walk` takes the robot to a goal, or `step` runs one control period."""

    def __init__(
        self, stack: Stack, world: World | None = None, worker: Executor | None = None
    ) -> None:
        """`world` replaces the stack's map; `worker` plans while simulated time goes on."""
        self.stack, hexapod = stack.fitted(), stack.hexapod
        world = world or stack.load_world()
        self.body = make_simulator(stack.simulator, stack.scene(world))
        self.robot = SimulatedRobot(self.body, stack.odom_start)
        self.odom_origin = Transform.planar(*stack.initial_pose)
        self.readings = self.robot.read()
        """What the robot senses; its pose is in `odom`."""
        self.pose = self.odom_origin @ self.readings.pose
        """Where the robot believes that it is on the map."""
        self.guard = Guard(hexapod, self.readings.angles, armed=True)
        self.score = Score(self.body)
        self.body_loop = BodyLoop(self.robot, self.guard, self.score)
        self.obstacle_layer = ObstacleLayer(hexapod)
        self.obstacle_layer.rebuild(world.grid, self.stack)
        self.navigator = Navigator(
            stack, worker or SynchronousExecutor(), clear_obstacles=self.obstacle_layer.forget
        )
        self.controller = GaitController(hexapod, ClassicLocomotion(hexapod), stack, self.now)
        self._ticks = 0
        self._poses: deque[Transform] = deque(maxlen=15)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.navigator.cancel()
        self.body.close()

    @property
    def truth(self) -> Readings:
        """What the robot really does, for judging alone."""
        return self.robot.truth

    @property
    def now(self) -> Clocks:
        return Clocks(self.readings.time, self.readings.time)

    def walk(
        self,
        goal: tuple[float, ...],
        time_limit: float = math.inf,
        on_status: Callable[[NavStatus], object] = lambda _: None,
        speed: float = 0.0,
    ) -> Outcome:
        """Walk to (x, y) or (x, y, yaw). `on_status` is called five times a simulated second."""
        navigator, began = self.navigator, self.readings.time
        outcome, plan = Outcome(goal, tolerance=self.stack.xy_goal_tolerance), navigator.plan
        navigator.set_goal(Goal(complex(*goal[:2]), goal[2] if goal[2:] else None), began)
        while navigator.status.state.is_active:
            wall = time.monotonic()
            for _ in range(TICKS_PER_HEARTBEAT):
                self.step()
                if plan is not (plan := navigator.plan):
                    outcome.note(plan)
            on_status(navigator.status)
            if pace := (speed if plan.route or speed else float(navigator.is_searching)):
                took = time.monotonic() - wall
                time.sleep(max(TICKS_PER_HEARTBEAT * CONTROL_PERIOD / pace - took, 0))
            if self.readings.time - began > time_limit:
                navigator.cancel(f"The robot has not arrived after {time_limit:g} s.")
        outcome.status, outcome.costmap = navigator.status, self.obstacle_layer.costmap
        outcome.score = self.score.summary()
        return outcome

    def step(self) -> None:
        """Sense, decide and move, once."""
        readings, now, controller = self.readings, self.now, self.controller
        motion, lidar = controller.motion, self.stack.hexapod.robot.lidar
        self._poses.appendleft(self.pose)
        if readings.scan and lidar:
            late = round((readings.time - readings.scan.time) / CONTROL_PERIOD)
            self.obstacle_layer.see(
                readings.scan, self._poses[min(late, len(self._poses) - 1)], lidar.mount
            )
            motion.on_scan(readings.scan, lidar.mount, now)
        if (
            self._ticks % TICKS_PER_HEARTBEAT == 0
            or motion.costmap is not self.obstacle_layer.costmap
        ):
            self._navigate(now)
        self._ticks += 1

        controller.on_body_status(self.guard.status)
        motion.on_pose(self.pose, now)
        senses = Proprioception(readings.angles, readings.loads, attitude=readings.pose)
        angles = controller.step(now, senses)
        if angles is not None:
            self.guard.command(angles)
        self.body_loop.step(motion.move >= 0)
        self.readings = self.body_loop.readings
        self.pose = self.odom_origin @ self.readings.pose
        self.score.on_believed_pose(self.readings.time, self.pose)

    def _navigate(self, now: Clocks) -> None:
        navigator, obstacle_layer, motion = (
            self.navigator,
            self.obstacle_layer,
            self.controller.motion,
        )
        if motion.costmap is not obstacle_layer.costmap:
            motion.costmap = obstacle_layer.costmap
            navigator.context = PlanningContext(
                obstacle_layer.costmap,
                self.stack.robot_radius,
                obstacle_layer.static,
                self.stack.hexapod.robot,
            )
        navigator.pose = self.pose
        navigator.on_gait_status(motion.status, now.wall)
        navigator.update(now.wall)
        motion.on_nav_status(navigator.status, now)
        if motion.plan is not navigator.plan:
            motion.plan = navigator.plan
            self.score.follow(motion.plan.route)
