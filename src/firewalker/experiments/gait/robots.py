"""Many simulated robots, each on a course of its own and a little unlike its file."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from firewalker.bodies.mujoco.simulator import MuJoCo
from firewalker.bodies.servo_model import RealisticServos
from firewalker.bodies.simulator import PHYSICS_STEPS, Scene
from firewalker.experiments.gait.courses import (
    HALF_SIDE,
    SURFACE_SAMPLES,
    SURFACE_SPACING,
    random_course,
)
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.learned.observer import Measurements
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import servo_gains
from firewalker.sensors.imu import GRAVITY
from firewalker.sensors.imu_model import TILT_CORRELATION_TIME, ImuNoise

NEW_COURSE_SHARE = 0.15
"""The share of episodes that get a new course, which costs as much as 100 periods."""
FRICTIONS = (0.3, 1.5)
"""Drawn evenly, and then limited to firm soil's 1."""
MAX_SLOPE = math.radians(28)
FRICTION_ANGLE_SHARE = 0.7
"""A slope is at most this share of the one on which a standing robot slides."""
SLOPE_SHARE_AT_BARRIERS = 0.4
SLOPE_SHARE_BY_ROUGHNESS = ((0.015, 0.04, 0.055), (1.0, 0.65, 0.2))
"""RMS metres, and the share of the slope that goes with them. Ground on which every policy falls
teaches nothing, and drowns the other rewards in noise."""
STRENGTHS = (0.68, 1.2)
"""The servos' torque and stiffness, as a share of the file's."""
LIMP_SHARE = 0.03
"""The share of episodes in which one servo gives no torque."""
EXTRA_DELAYS = (-0.4, 1.0)
"""Periods beyond the servos' own delay; a draw below 0 is none."""
MISSED_SHARE = 0.03
"""The share of periods in which no new measurement arrives."""
LOAD_GAINS = (0.85, 1.15)
LOAD_NOISE = 0.015
"""As a share of the stall torque."""


def weaken(model: Any, hexapod: Hexapod, strengths: Floats) -> None:
    """Give the 18 servos of an `MjModel` these shares of their torque and stiffness."""
    stiffness, _ = servo_gains(hexapod.robot)
    model.actuator_gainprm[:, 0] = stiffness * strengths
    model.actuator_biasprm[:, 1] = -stiffness * strengths
    model.jnt_actfrcrange[1:] = np.outer(hexapod.robot.servo.torque * strengths, (-1, 1))


class _Servos(RealisticServos):
    """The simulators' servo model, whose arrays here have a first axis that counts robots."""

    def restart(self, row: int, angles: Floats) -> None:
        for history in (*self._goals, self._motor_angles, self._set_points, self._angles_before):
            history[row] = angles


class RobotBatch:
    """Each robot is a `MuJoCo` simulator with realistic servos. All take each period together.

    The IMU has the errors of `NoisyImu`, drawn here for all robots at once.
    """

    def __init__(
        self, hexapod: Hexapod, count: int, random: np.random.Generator, threads: int
    ) -> None:
        self._hexapod = hexapod
        self._random = random
        self._imu = hexapod.robot.imu or ImuNoise()
        self._rest = hexapod.angles_at_rest()
        self._pool = ThreadPoolExecutor(threads)
        self._rows_of_thread = [range(first, count, threads) for first in range(threads)]
        self._simulators: dict[int, MuJoCo] = {}
        self._surfaces = np.zeros((count, SURFACE_SAMPLES, SURFACE_SAMPLES), np.float32)

        self.has_barriers = np.zeros(count, bool)
        self.roughness = np.zeros(count)
        """As in `Course`."""
        self.positions = np.zeros((count, 7 + 18))
        """MuJoCo's `qpos`."""
        self.velocities = np.zeros((count, 6 + 18))
        """MuJoCo's `qvel`."""
        self.contact_torques = np.zeros((count, 6 + 18))
        """MuJoCo's `qfrc_constraint`."""
        self.up = np.zeros((count, 3))
        """The unit vector against gravity, in the course's frame."""
        self.friction = np.ones(count)
        self.strengths = np.ones((count, 6, 3))
        self._goals = np.tile(self._rest, (count, 1, 1))
        self._servos = _Servos(hexapod.robot, self._goals.copy())
        self._extra_delay = np.zeros((count, 1, 1))
        self._load_gain = np.ones((count, 6, 3))
        self._gyro_bias = np.zeros((count, 3))
        self._tilt_error = random.normal(0, self._imu.tilt_noise, (count, 2))
        self._measured: Measurements | None = None
        self._is_new = np.ones(count, bool)

    @property
    def angles(self) -> Floats:
        """The joints' true radians, as [robot, leg, joint]."""
        return self.positions[:, 7:].reshape(-1, 6, 3)

    @property
    def torques(self) -> Floats:
        """The servos' true N·m, as [robot, leg, joint]."""
        return self.strengths * self._servos.loads(self.angles)

    @property
    def rotations(self) -> Floats:
        """The matrices that take a vector from `base_link` to the course's frame."""
        return Rotation.from_quat(self.positions[:, 3:7], scalar_first=True).as_matrix()

    def surface(self, places: ArrayLike) -> NDArray[np.float32]:
        """Each course's height in metres near `places`, which are given as [robot, place]."""
        cells = (np.stack([np.imag(places), np.real(places)]) + HALF_SIDE) / SURFACE_SPACING
        rows, cols = np.rint(cells).astype(int).clip(0, SURFACE_SAMPLES - 1)
        return self._surfaces[np.arange(len(rows))[:, None], rows, cols]

    def restart(self, row: int) -> None:
        """Stand one robot at a start, with its slope, friction, mass and servos drawn anew."""
        if row not in self._simulators or self._random.random() < NEW_COURSE_SHARE:
            self._build_course(row)
        simulator = self._simulators[row]
        self._draw_ground(row, simulator.model)
        self._draw_robot(row, simulator.model)

        start = (0.0, self._random.uniform(-1, 1), self._random.uniform(-math.pi, math.pi))
        pose = Scene(simulator.scene.world, self._hexapod, start).spawn_pose()
        mujoco.mj_resetData(simulator.model, simulator.data)
        self.positions[row] = *pose.position, *np.roll(pose.rotation, 1), *self._rest.flat
        self.velocities[row] = 0
        simulator.data.qpos[:] = self.positions[row]
        self._goals[row] = self._rest
        self._servos.restart(row, self._rest)
        self._is_new[row] = True

    def move(self, goals: Floats) -> None:
        """Drive every robot's servos toward its `goals` for one control period."""
        delayed = goals + self._extra_delay * (self._goals - goals)
        self._goals = goals.copy()
        set_points = self._servos.drive(delayed, self.angles).reshape(-1, 18)

        def simulate(rows: range) -> None:
            for row in rows:
                simulator = self._simulators[row]
                data = simulator.data
                data.ctrl = set_points[row]
                mujoco.mj_step(simulator.model, data, PHYSICS_STEPS)
                self.positions[row] = data.qpos
                self.velocities[row] = data.qvel
                self.contact_torques[row] = data.qfrc_constraint

        list(self._pool.map(simulate, self._rows_of_thread))

    def measure(self) -> Measurements:
        """What the servos and the IMUs read. Call once a period."""
        normal = self._random.normal
        count = len(self.positions)
        memory = math.exp(-CONTROL_PERIOD / TILT_CORRELATION_TIME)
        tilt_step = self._imu.tilt_noise * math.sqrt(1 - memory**2)
        self._tilt_error = memory * self._tilt_error + normal(0, tilt_step, (count, 2))
        lean = np.einsum("ni,nij->nj", self.up, self.rotations)[:, :2] + self._tilt_error
        load_noise = normal(0, LOAD_NOISE * self._hexapod.robot.servo.torque, (count, 6, 3))
        gyro_error = self._gyro_bias + normal(0, self._imu.gyro_noise, (count, 3))
        measured = Measurements(
            angles=self._servos.measure(self.angles),
            loads=self._load_gain * self.torques + load_noise,
            lean=lean[:, 0] + 1j * lean[:, 1],
            angular_rate=self.velocities[:, 3:6] + gyro_error,
        )
        is_missed = (self._random.random(count) < MISSED_SHARE) & ~self._is_new
        for new, old in zip(measured, self._measured or measured, strict=True):
            new[is_missed] = old[is_missed]
        self._measured = measured
        self._is_new[:] = False
        return measured

    def close(self) -> None:
        """End the threads."""
        self._pool.shutdown()

    def _build_course(self, row: int) -> None:
        hexapod = self._hexapod
        course = random_course(self._random, hexapod.legs.femur + hexapod.legs.tibia)
        scene = Scene(course.world, hexapod, (0.0, 0.0, 0.0), with_lidar=False, sensors="realistic")
        self._simulators[row] = MuJoCo(scene)
        self._surfaces[row] = course.surface
        self.has_barriers[row] = course.has_barriers
        self.roughness[row] = course.roughness

    def _draw_ground(self, row: int, model: Any) -> None:
        random = self._random
        self.friction[row] = min(random.uniform(*FRICTIONS), 1.0)
        model.geom_friction[:, 0] = self.friction[row]
        steepest = min(FRICTION_ANGLE_SHARE * math.atan(self.friction[row]), MAX_SLOPE)
        steepest *= float(np.interp(self.roughness[row], *SLOPE_SHARE_BY_ROUGHNESS))
        if self.has_barriers[row]:
            steepest *= SLOPE_SHARE_AT_BARRIERS
        slope = steepest * math.sqrt(max(random.uniform(-0.4, 1), 0.0))
        downhill = math.sin(slope) * np.exp(1j * random.uniform(0, math.tau))
        self.up[row] = downhill.real, downhill.imag, math.cos(slope)
        model.opt.gravity = -GRAVITY * self.up[row]

    def _draw_robot(self, row: int, model: Any) -> None:
        random = self._random
        robot = self._hexapod.robot
        water = robot.tank.litres * min(random.uniform(0, 1.5), 1.0) if robot.tank else 0.0
        model.body("base_link").mass = robot.chassis.mass * random.uniform(0.9, 1.15) + water
        strengths = np.full(18, random.uniform(*STRENGTHS))
        if random.random() < LIMP_SHARE:
            strengths[random.integers(18)] = 0.0
        weaken(model, self._hexapod, strengths)
        self.strengths[row] = strengths.reshape(6, 3)
        self._extra_delay[row] = max(random.uniform(*EXTRA_DELAYS), 0.0)
        self._load_gain[row] = random.uniform(*LOAD_GAINS, (6, 3))
        self._gyro_bias[row] = random.normal(0, self._imu.gyro_bias, 3)
