"""A simulator behind the servos and sensors of a real robot.

joint commands ─► servo model ─► simulator ─► sensor models ─► leg odometry ─► readings
                                     └─► truth, for the score alone
"""

import numpy as np

from firewalker.bodies.base import Body, Readings
from firewalker.bodies.servo_model import IdealServos, RealisticServos
from firewalker.bodies.simulator import Simulator
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.localisation.leg_odometry import LegOdometry
from firewalker.sensors.imu_model import IdealImu, ImuNoise, NoisyImu
from firewalker.sensors.lidar_model import SpinningLidar
from firewalker.transform import Transform


class SimulatedDevices:
    """The servos and the sensors of a simulated robot, as its scene asks for them."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.truth = simulator.read()
        """What the robot really does, with its pose on the map."""
        scene = simulator.scene
        robot = scene.hexapod.robot
        self.servos = IdealServos(robot, self.truth.angles)
        self._imu = IdealImu(CONTROL_PERIOD)
        self._lidar: SpinningLidar | None = None
        self._depth_random: np.random.Generator | None = None
        if scene.is_realistic:
            imu_random, lidar_random, self._depth_random = np.random.default_rng(scene.seed).spawn(
                3
            )
            self.servos = RealisticServos(robot, self.truth.angles)
            imu_noise = robot.imu or ImuNoise()
            self._imu = NoisyImu(CONTROL_PERIOD, imu_noise, self.truth.pose.yaw, imu_random)
            if scene.lidar:
                self._lidar_mount = scene.lidar.mount
                self._lidar = SpinningLidar(
                    CONTROL_PERIOD,
                    scene.lidar,
                    scene.lidar.max_range,
                    simulator.cast_rays,
                    lidar_random,
                )
        self._sense()

    def step(self, goals: Floats) -> None:
        """Drive the servos toward `goals` for one control period, and renew what is sensed."""
        self.simulator.move(self.servos.drive(goals, self.truth.angles))
        self.truth = self.simulator.read()
        self._sense()

    def add_to(self, readings: Readings) -> Readings:
        """The readings of the joints and the odometry, with the simulated time and sensors."""
        return readings._replace(
            time=self.truth.time, imu=self.imu, scan=self.scan, depth=self.depth
        )

    def _sense(self) -> None:
        truth = self.truth
        self.imu = self._imu.measure(truth.time, truth.pose, truth.linear, truth.angular)
        self.scan = truth.scan
        if self._lidar:
            self.scan = self._lidar.measure(truth.time, truth.pose @ self._lidar_mount)
        self.depth = None
        sensor = self.simulator.scene.depth
        frame = self.simulator.take_depth() if sensor else None
        if sensor and frame:
            self.depth = sensor.cloud(*frame, self._depth_random)


class SimulatedRobot(Body):
    """Its readings hold only what a real robot has; with ideal sensors, `odom` is the truth."""

    def __init__(self, simulator: Simulator, odom_start: tuple[float, ...] | None = None) -> None:
        """`odom_start` is its first pose in `odom`, as (x, y, yaw); by default, the true one."""
        scene = simulator.scene
        robot = scene.hexapod.robot
        odom_start = odom_start or scene.start
        self.name = simulator.name
        self.simulator = simulator
        self._devices = SimulatedDevices(simulator)
        self._goals = self.truth.angles
        self._measures_joints = not scene.is_realistic or robot.measures_joints
        self._odometry: LegOdometry | None = None
        if scene.is_realistic:
            scale = robot.bus.odometry_scale if robot.bus else 1.0
            self._odometry = LegOdometry(scene.hexapod, odom_start, scale)
        self._map_in_odom: Transform | None = None
        if odom_start != scene.start:
            true_start = Transform.planar(*scene.start)
            self._map_in_odom = Transform.planar(*odom_start) @ true_start.inverse()
        self._readings = self._measure()

    @property
    def truth(self) -> Readings:
        """What the robot really does, with its pose on the map. It is for judging alone."""
        return self._devices.truth

    def read(self) -> Readings:
        """What was measured at the end of the latest control period."""
        return self._readings

    def move(self, angles: Floats) -> None:
        """Run for one control period."""
        self._goals = angles
        self._devices.step(angles)
        self._readings = self._measure()

    def close(self) -> None:
        """End the simulator."""
        self.simulator.close()

    def _measure(self) -> Readings:
        devices = self._devices
        truth = devices.truth
        angles = self._goals
        loads = None
        if self._measures_joints:
            angles = devices.servos.measure(truth.angles)
            loads = devices.servos.loads(truth.angles)

        if self._odometry:
            self._odometry.on_imu(devices.imu)
            pose, linear, angular, std_dev = self._odometry.step(angles, loads)
        else:
            pose = self._map_in_odom @ truth.pose if self._map_in_odom else truth.pose
            linear = truth.linear
            angular = truth.angular
            std_dev = None
        readings = Readings(truth.time, angles, pose, linear, angular, std_dev=std_dev, loads=loads)
        return devices.add_to(readings)
