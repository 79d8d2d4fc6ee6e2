"""The whole stack in one process, without ROS: the same objects that the nodes wire together."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, Self

from firewalker.bodies.base import Readings
from firewalker.bodies.body_loop import BodyLoop
from firewalker.bodies.guard import Guard
from firewalker.bodies.score import Score
from firewalker.bodies.simulated_robot import SimulatedRobot
from firewalker.bodies.simulator import make_simulator
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.locomotion_choice import make_locomotion
from firewalker.localisation.estimator import Estimator
from firewalker.localisation.localiser import Localiser
from firewalker.localisation.mapping.mapper import Mapper
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.pose_estimate import PoseEstimate
from firewalker.navigation.control.gait_controller import GaitController
from firewalker.navigation.control.stop_conditions import Clocks
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.obstacle_layer import ObstacleLayer
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.patrol import Patrol
from firewalker.navigation.router import PlanningContext
from firewalker.navigation.status import Goal, NavStatus
from firewalker.sensors.ground_view import GroundView
from firewalker.sensors.placed_scan import ScanQueue
from firewalker.sensors.proprioception import Proprioception
from firewalker.stack.description import Stack
from firewalker.transform import Transform
from firewalker.world.world import World

TICKS_PER_HEARTBEAT = 10
POSES_KEPT = 50


class SynchronousExecutor(Executor):
    """Planning takes no simulated time, so one seed gives one result."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        """Call it now."""
        future: Future = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Simulation:
    """A context in which `walk` takes the robot to a goal, or `step` runs one control period."""

    def __init__(
        self,
        stack: Stack,
        world: World | None = None,
        worker: Executor | None = None,
        grid: GridMap | None = None,
    ) -> None:
        """`world` replaces the stack's map, and `grid` what the robot is told of it.

        `worker` plans while simulated time goes on.
        """
        stack = self.stack = stack.fitted()
        hexapod = stack.hexapod
        locomotion = make_locomotion(hexapod, stack)
        if world is None:
            world = stack.load_true_world()
            grid = grid or (stack.load_map() if stack.world and not stack.mapping else None)
        grid = grid or world.grid
        self.body = make_simulator(stack.simulator, stack.scene(world))
        self.robot = SimulatedRobot(self.body, stack.odom_start)
        self.readings = self.robot.read()
        """What the robot senses; its pose is in `odom`."""
        self.guard = Guard(hexapod, self.readings.angles, armed=True)
        self.score = Score(self.body)
        self.body_loop = BodyLoop(self.robot, self.guard, self.score)

        told = Transform.planar(*stack.initial_pose)
        has_localiser = stack.chosen_pose_source == "lidar"
        self.mapper = Mapper(hexapod, told) if stack.mapping else None
        self.localiser: Estimator | None = self.mapper
        if self.mapper:
            grid = self.mapper.draw()
        elif has_localiser:
            self.localiser = Localiser(hexapod, grid, told)
        self.map = grid
        """What the robot knows of the world."""
        options = stack.replace(**stack.expected_sensors | stack.model_dump(exclude_unset=True))
        self.estimate = PoseEstimate(told, POSES_KEPT, is_corrected=has_localiser)
        self._scans = ScanQueue(self.estimate.odometry)
        self.obstacle_layer = ObstacleLayer(hexapod, options.require_depth)
        self.obstacle_layer.rebuild(grid, stack)
        self.navigator = Navigator(
            stack, worker or SynchronousExecutor(), clear_obstacles=self.obstacle_layer.clear
        )
        self.controller = GaitController(hexapod, locomotion, options, self.now)
        self._ticks = 0
        self._sense()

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
    def pose(self) -> Transform:
        """Where the robot believes that it is on the map; at first, where it was told."""
        return self.estimate.correction @ self.estimate.odometry.latest

    @property
    def now(self) -> Clocks:
        """Both clocks keep simulated time, so one seed gives one result."""
        return Clocks(self.readings.time, self.readings.time)

    def walk(
        self,
        goal: tuple[float, ...],
        time_limit: float = math.inf,
        on_status: Callable[[NavStatus], object] = lambda _: None,
        speed: float = 0.0,
    ) -> Outcome:
        """Walk to (x, y) or (x, y, yaw), at `speed` times real time, or as fast as it can for 0.

        `on_status` is called five times a simulated second; `time_limit` is in those seconds.
        """
        navigator = self.navigator
        began = self.readings.time
        outcome = Outcome(goal, tolerance=self.stack.xy_goal_tolerance)
        plan = navigator.plan
        navigator.set_goal(Goal.at(goal), began)
        while navigator.status.state.is_active:
            wall = time.monotonic()
            for _ in range(TICKS_PER_HEARTBEAT):
                self.step()
                if plan is not navigator.plan:
                    plan = navigator.plan
                    outcome.note(plan)
            on_status(navigator.status)
            self.keep_pace(speed, wall)
            if self.readings.time - began > time_limit:
                navigator.cancel(f"The robot has not arrived after {time_limit:g} s.")
        outcome.status = navigator.status
        outcome.pose_error = self.controller.motion.error_at_goal
        outcome.costmap = self.obstacle_layer.costmap
        outcome.score = self.score.summary()
        return outcome

    def patrol(
        self,
        patrol: Patrol,
        on_visit: Callable[[Outcome], object] = lambda _: None,
        on_status: Callable[[NavStatus], object] = lambda _: None,
        speed: float = 0.0,
    ) -> None:
        """Run a patrol to its end, by `walk`. `on_visit` gets the outcome of each walk."""

        def follow(status: NavStatus) -> None:
            patrol.on_status(status)
            on_status(status)

        patrol.on_status(self.navigator.status)
        patrol.run(lambda goal: self.walk(goal, on_status=follow, speed=speed), on_visit)

    def step(self) -> None:
        """Decide, move and sense, once."""
        motion = self.controller.motion
        is_heartbeat = self._ticks % TICKS_PER_HEARTBEAT == 0
        if is_heartbeat or motion.costmap is not self.obstacle_layer.costmap:
            self._navigate()
        self._ticks += 1
        self._control()
        self.body_loop.step(motion.move >= 0)
        self.readings = self.body_loop.readings
        self._sense()
        if self.estimate.has_pose:
            self.score.on_believed_pose(self.readings.time, self.pose)

    def keep_pace(self, speed: float, began: float) -> None:
        """Wait out the heartbeat that `began` then on the wall clock, at `speed` times real time.

        A robot that waits for a planner on another thread does so at real time.
        """
        if not speed and self.navigator.is_searching and self.navigator.plan.route is None:
            speed = 1.0
        if speed:
            due = began + TICKS_PER_HEARTBEAT * CONTROL_PERIOD / speed
            time.sleep(max(due - time.monotonic(), 0))

    def _sense(self) -> None:
        """What the nodes `localiser` and `grid_state` do, and the controller's inputs."""
        readings = self.readings
        estimate = self.estimate
        motion = self.controller.motion
        stated = readings.std_dev
        error = OdometryError(stated.position, stated.yaw) if stated else OdometryError()
        estimate.on_odometry(readings.time, readings.pose, error)
        lidar = self.stack.hexapod.robot.lidar
        depth = self.stack.hexapod.robot.depth
        if readings.scan and lidar:
            self._scans.add(readings.scan, lidar.mount)
            motion.on_scan(readings.scan, lidar.mount, self.now)
        scans = list(self._scans.take())
        if self.mapper and scans:
            self.mapper.on_joints(readings.angles, readings.pose)
        if self.localiser and scans:
            for scan in scans:
                self.localiser.on_scan(scan, error)
            status = self.localiser.status
            estimate.on_localiser(status)
            motion.stop_conditions.on_localiser(status, self.now)
        views = []
        if readings.depth and depth:
            base = estimate.odometry.at(readings.depth.time)
            views.append(self.stack.ground_filter.view(readings.depth, depth.mount, base))
        if self.mapper:
            self._map(self.mapper, views)
        self.obstacle_layer.update(scans, estimate)
        self.obstacle_layer.on_ground(views, estimate)
        if estimate.has_pose:
            motion.on_pose(self.pose, self.now, estimate.std_dev, estimate.correction_age)

    def _map(self, mapper: Mapper, views: list[GroundView]) -> None:
        for view in views:
            mapper.on_ground(view)
        grid = mapper.take_map()
        if grid:
            self.map = grid
            self.obstacle_layer.rebuild(grid, self.stack)

    def _control(self) -> None:
        readings = self.readings
        senses = Proprioception(readings.angles, readings.loads)
        if readings.imu:
            imu = readings.imu
            senses = senses._replace(attitude=imu.attitude, angular_rate=imu.angular_rate)
        self.controller.on_body_status(self.guard.status)
        angles = self.controller.step(self.now, senses)
        if angles is not None:
            self.guard.command(angles)

    def _navigate(self) -> None:
        navigator = self.navigator
        layer = self.obstacle_layer
        motion = self.controller.motion
        now = self.now
        if self.mapper and navigator.status.state.is_active:
            layer.make_room_for(navigator.status.goal_point)
        if motion.costmap is not layer.costmap:
            motion.costmap = layer.costmap
            robot = self.stack.hexapod.robot
            navigator.context = PlanningContext(
                layer.costmap, layer.robot_radius, layer.static, robot, grows=bool(self.mapper)
            )
        motion.stop_conditions.on_grid_status(layer.status, now)
        navigator.pose = self.estimate.pose
        navigator.on_gait_status(motion.status, now.wall)
        navigator.update(now.wall)
        motion.on_nav_status(navigator.status, now)
        if motion.plan is not navigator.plan:
            motion.plan = navigator.plan
            self.score.follow(motion.plan.route)
