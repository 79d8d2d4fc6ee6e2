"""The sensor and servo models, against geometry, statistics and the simulators' own state."""

import cmath
import math
from dataclasses import replace

import numpy as np
import pytest

import firewalker as fw
from firewalker.bodies.score import Score
from firewalker.bodies.servo_model import RealisticServos
from firewalker.bodies.simulated_robot import SimulatedRobot
from firewalker.bodies.simulator import Scene, make_simulator
from firewalker.hexapod.gait_generator import STILL, GaitGenerator, Velocity
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import servo_gains
from firewalker.sensors.imu_model import ImuNoise, NoisyImu
from firewalker.sensors.lidar_model import LidarNoise, SpinningLidar
from firewalker.stack.description import RobotStack, Stack
from firewalker.transform import ZERO, Transform, wrapped
from firewalker.world.shapes import Box, Sphere
from firewalker.world.world import World

HEXAPOD = Hexapod.load()
FLOOR = World(fw.GridMap(np.zeros((80, 100), np.int8), 0.05), ())
WALL = replace(FLOOR, obstacles=(Box((3.1, 2, 0.5), (0.2, 6, 1)),))
"""Its near face is the plane x = 3."""
both = pytest.mark.parametrize("name", ["mujoco", "gazebo"])


def realistic(name="mujoco", world=WALL, hexapod=HEXAPOD, **options):
    scene = Scene(world, hexapod, (1, 2, 0.3), sensors="realistic", **options)
    return SimulatedRobot(make_simulator(name, scene))


def walk(robot, velocity, seconds):
    """The readings and the truth of each period."""
    walker = GaitGenerator(robot.simulator.scene.hexapod, robot.read().angles, GaitMode())
    log = []
    for _ in range(round(50 * seconds)):
        robot.move(walker.step(velocity))
        log.append((robot.read(), robot.truth))
    return log


@both
def test_each_ray_of_a_turning_lidar_is_measured_at_its_own_time(name):
    robot = realistic(name)
    log = walk(robot, Velocity(0.1, 0.9), 4)
    robot.close()
    times = [truth.time for _, truth in log]
    xs = [truth.pose.xy.real for _, truth in log]
    yaws = np.unwrap([truth.pose.yaw for _, truth in log])
    swept, instant = [], []
    for readings, _ in log[50:]:
        if scan := readings.scan:
            assert scan.time + 360 * scan.time_increment == pytest.approx(readings.time)
            rays = np.arange(360)
            for misfits, step in ((swept, scan.time_increment), (instant, 0)):
                at = scan.time + step * rays
                bearings = np.interp(at, times, yaws) + scan.angle_min + scan.angle_increment * rays
                ends = np.interp(at, times, xs) + scan.ranges * np.cos(bearings)
                misfits += (ends - 3)[scan.hits & (np.abs(np.cos(bearings) - 0.8) < 0.1)].tolist()
    assert len(swept) > 500
    assert np.quantile(np.abs(swept), 0.9) < 0.03 < np.quantile(np.abs(instant), 0.5)


def test_the_lidars_errors_are_those_of_its_file():
    noise = LidarNoise(
        range_noise=0.02, range_noise_share=0.01, dropouts=0.1, spurious_returns=0.05
    )

    def ranges_at(true):
        def cast(_, directions):
            return np.full(len(directions), true)

        lidar = SpinningLidar(0.02, noise, 8.0, cast, np.random.default_rng(0))
        scans = [lidar.measure(0.02 * tick, Transform()) for tick in range(251)]
        return np.concatenate([scan.ranges for scan in scans if scan])

    for true, std_dev in ((1.0, 0.02), (5.0, 0.05)):
        ranges = ranges_at(true)
        assert len(ranges) == 50 * 360
        assert 1 - np.isfinite(ranges).mean() == pytest.approx(0.1, abs=0.01)
        assert (ranges < true - 4 * std_dev).mean() == pytest.approx(0.042, abs=0.006)
        assert np.std(ranges[abs(ranges - true) < 3 * std_dev]) == pytest.approx(std_dev, rel=0.07)
    assert np.isposinf(ranges_at(math.inf)).mean() == pytest.approx(0.855, abs=0.01)


def test_the_imu_has_its_files_errors_and_does_not_know_the_true_heading():
    noise, pose = ImuNoise(), Transform.planar(0, 0, 2.0)
    runs = []
    for seed in range(60):
        imu = NoisyImu(0.02, noise, pose.yaw, np.random.default_rng(seed))
        runs.append([imu.measure(0.02 * tick, pose, ZERO, ZERO) for tick in range(250)])
    rates = np.array([[sample.angular_rate for sample in run] for run in runs])
    assert rates.mean(axis=1).std() == pytest.approx(noise.gyro_bias, rel=0.2)
    assert rates.std(axis=1).mean() == pytest.approx(noise.gyro_noise, rel=0.05)
    assert np.mean([run[-1].acceleration for run in runs], 0) == pytest.approx(
        (0, 0, 9.81), abs=0.03
    )
    assert np.std([run[-1].attitude.lean.real for run in runs]) == pytest.approx(0.009, rel=0.3)
    assert max(abs(run[0].attitude.yaw) for run in runs) < 0.001
    headings = [run[-1].attitude.yaw for run in runs]
    assert np.std(headings) == pytest.approx(5 * noise.heading_drift, rel=0.3)


@pytest.mark.parametrize("share", [0.0, 0.5, 0.9, 1.0])
def test_a_servos_speed_falls_in_a_line_with_its_load(share):
    """The joint stands for one under a steady load: it trails its set point by the load's sag."""
    servo = HEXAPOD.robot.servo
    sag = share * servo.torque / servo_gains(HEXAPOD.robot)[0]
    servos = RealisticServos(HEXAPOD.robot, np.zeros((6, 3)))
    set_points = [np.zeros((6, 3))]
    for _ in range(30):
        set_points.append(servos.drive(np.full((6, 3), 50.0), set_points[-1] - sag))
    speed = (set_points[30] - set_points[10]) / (20 * 0.02)
    assert speed == pytest.approx(np.full((6, 3), (1 - share) * servo.speed), abs=0.01)


def test_a_servo_is_late_and_has_play():
    servo = HEXAPOD.robot.servo.replace(delay=0.04, backlash=0.02, step=0.01)
    zero = np.zeros((6, 3))
    servos = RealisticServos(HEXAPOD.robot.model_copy(update={"servo": servo}), zero)
    moves = [servos.drive(zero + 0.052, zero)[0, 0] for _ in range(4)]
    assert moves == pytest.approx([0, 0, 0.04, 0.04])
    assert servos.drive(zero + 0.052, zero + 0.045)[0, 0] == pytest.approx(0.045)


def test_one_seed_gives_one_walk_and_the_readings_are_not_the_truth():
    first, again, other = (walk(realistic(seed=seed), Velocity(0.3), 2) for seed in (1, 1, 2))
    readings, truth = first[-1]
    assert (readings.pose, readings.imu) == (again[-1][0].pose, again[-1][0].imu)
    assert np.array_equal(readings.scan.ranges, again[-1][0].scan.ranges, equal_nan=True)
    assert readings.imu != other[-1][0].imu
    assert 0 < abs(readings.pose.xy - truth.pose.xy) < 0.03
    steps = readings.angles / HEXAPOD.robot.servo.step
    assert steps == pytest.approx(steps.round())
    assert abs(truth.pose.xy - (1 + 2j)) > 0.5


def test_standing_loads_carry_the_weight_and_unread_servos_give_none():
    loads = walk(realistic(), STILL, 1)[-1][0].loads
    lever = HEXAPOD.robot.stance.reach - HEXAPOD.legs.coxa
    assert -loads[:, 1].sum() == pytest.approx(HEXAPOD.robot.mass * 9.81 * lever, rel=0.35)
    assert walk(realistic(hexapod=Hexapod.load("pikit")), STILL, 0.1)[-1][0].loads is None


def test_the_load_of_a_freely_moving_joint_does_not_show_its_speed():
    robot = realistic()
    robot.simulator.model.opt.gravity = 0
    robot.simulator.data.qpos[2] += 1
    for tick in range(10):
        robot.move(HEXAPOD.angles_at_rest() + 0.06 * tick)  # 3 rad/s
    assert abs(robot.read().loads).max() < 0.1


@both
@pytest.mark.parametrize("sensors", ["realistic", "ideal"])
def test_a_femur_is_solid(name, sensors):
    """The ball touches nothing but the middle of one femur."""
    femur = HEXAPOD.angles_at_rest()[1, 1]
    middle = 0.09 + HEXAPOD.legs.coxa + cmath.rect(HEXAPOD.legs.femur / 2, femur)
    ball = Sphere((1, 2 + middle.real, 0.13 + middle.imag + 0.018), 0.02)
    scene = Scene(replace(FLOOR, obstacles=(ball,)), HEXAPOD, (1, 2, 0), False, sensors=sensors)
    robot = SimulatedRobot(make_simulator(name, scene))
    walk(robot, STILL, 1)
    assert (robot.simulator.touched_at >= 0) == (sensors == "realistic")
    robot.close()


def test_the_score_compares_poses_at_equal_times():
    robot = realistic()
    score = Score(robot.simulator)
    assert score.summary()["pose_rms_m"] is None
    log = walk(robot, Velocity(0.3), 2)
    for _, truth in log:
        drifted = Transform.planar(0.05 * (truth.time - log[0][1].time), 0) @ truth.pose
        score.record(truth, True, Transform.planar(7, 8, 1) @ drifted)
    for error, (_, truth) in ((0.03, log[40]), (0.04, log[70])):
        score.on_believed_pose(truth.time, Transform.planar(0, error) @ truth.pose)
    figures = score.summary()
    assert figures["sensors"] == "realistic"
    assert figures["pose_rms_m"] == pytest.approx(0.05 / math.sqrt(2))
    assert figures["pose_max_error_m"] == pytest.approx(0.04)
    assert figures["odometry_error_m"] == pytest.approx(0.05 * 1.98)


@pytest.mark.parametrize("sensors", ["realistic", "ideal"])
@pytest.mark.parametrize(
    ("options", "true", "told"),
    [
        ({"start": "3,2,1"}, (3, 2, 1), (3, 2, 1)),
        ({"initial_pose": "3,2,1"}, (3, 2, 1), (3, 2, 1)),
        ({"start": "3,2,1", "initial_pose": "2,1"}, (3, 2, 1), (2, 1, 0)),
    ],
)
def test_it_stands_at_the_start_and_is_told_the_initial_pose(sensors, options, true, told):
    stack = Stack.gather(options | {"sensors": sensors, "headless": True})
    robot = SimulatedRobot(make_simulator("mujoco", stack.scene(FLOOR)), stack.odom_start)
    believed = Transform.planar(*stack.initial_pose) @ robot.read().pose
    for pose, wanted in ((robot.truth.pose, true), (believed, told)):
        assert (*pose.position[:2], wrapped(pose.yaw)) == pytest.approx(wanted, abs=0.005)


@pytest.mark.parametrize(("kind", "options"), [(Stack, {}), (RobotStack, {"emulate": True})])
def test_a_mission_starts_at_its_base_unless_it_is_told_otherwise(kind, options):
    def body_start(**more):
        stack = kind.gather(options | {"mission": "spot_fires"} | more)
        return stack.nodes(("body",))[0].parameters["start"]

    assert body_start() == list(Stack().load_mission().base)
    assert body_start(initial_pose="3,3,0") == [3, 3, 0]
