"""Leg odometry against MuJoCo's truth."""

import numpy as np
import pytest

from firewalker.bodies.simulated_robot import SimulatedRobot
from firewalker.bodies.simulator import make_simulator
from firewalker.hexapod.gait_generator import STILL, GaitGenerator, Velocity
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.leg_odometry import LegOdometry
from firewalker.sensors.imu import ImuSample
from firewalker.stack.settings import BodySettings
from firewalker.transform import Transform, wrapped
from firewalker.world.forest import ForestOptions, make_forest


def simulated(world=None, **options):
    settings = BodySettings(headless=True, lidar=False, **options)
    scene = settings.scene(world or settings.load_world())
    return settings.hexapod, SimulatedRobot(make_simulator("mujoco", scene))


@pytest.mark.parametrize(
    ("robot", "gait", "imu"),
    [("firewalker", "tripod", "none"), ("phantomx", "ripple", "gyro"), ("pikit", "tripod", "full")],
)
def test_it_drifts_little_and_its_spread_is_honest(robot, gait, imu):
    hexapod, body = simulated(robot=robot)
    random = np.random.default_rng(1)
    odometry = LegOdometry(hexapod, scale=hexapod.robot.bus.odometry_scale)
    walker = GaitGenerator(hexapod, body.read().angles, GaitMode(gait))
    distance = 0.0
    speed_errors = []
    for tick in range(-100, 1000):
        if tick >= 0 and tick % 200 == 0:
            velocity = Velocity(0.3 * np.exp(1j * random.uniform(-1, 1)), random.uniform(-0.3, 0.3))
        body.move(walker.step(velocity if tick >= 0 else STILL))
        readings, truth = body.read(), body.truth
        if imu != "none":  # an IMU's own north is arbitrary
            attitude = Transform.planar(0, 0, 2.0) @ readings.imu.attitude
            odometry.on_imu(readings.imu._replace(attitude=attitude if imu == "full" else None))
        guess = odometry.step(readings.angles, readings.loads)
        distance += 0.02 * abs(walker.velocity.linear)
        speed_errors.append((guess.linear[0] - truth.linear[0]) / guess.std_dev.linear)
        assert abs(guess.pose.xy - truth.pose.xy) < 3 * guess.std_dev.position
        assert abs(wrapped(guess.pose.yaw - truth.pose.yaw)) < 3 * guess.std_dev.yaw
    assert abs(guess.pose.xy - truth.pose.xy) < 0.03 * distance
    assert guess.std_dev.position < (0.15 if imu == "none" else 0.05) * distance
    assert 0.3 < np.sqrt(np.mean(np.square(speed_errors))) < 1.5


@pytest.mark.parametrize("robot", ["firewalker", "phantomx"])
@pytest.mark.parametrize("ground", [{"slope": 12}, {"slope": 18, "roughness": 0}])
def test_on_a_slope_it_slips_and_knows_it(robot, ground):
    bare = ForestOptions(size=(6, 6), trees=0, logs=0, rocks=0, seed=11, **ground)
    hexapod, body = simulated(make_forest(bare), robot=robot, start=(2, 2, 0.8))
    walker = GaitGenerator(hexapod, body.read().angles, GaitMode(footwork="careful"))
    for _ in range(900):
        body.move(walker.step(Velocity(0.3), body.read().pose.lean))
    error = abs(body.read().pose.xy - body.truth.pose.xy)
    assert error > 0.04
    assert 0.3 < error / body.read().std_dev.position < 2


def test_it_learns_a_gyros_bias_while_it_stands():
    hexapod = Hexapod.load()
    odometry = LegOdometry(hexapod)
    walker = GaitGenerator(hexapod, hexapod.angles_at_rest(), GaitMode())
    for tick in range(1000):
        odometry.on_imu(ImuSample(0, None, (0, 0, 0.02)))
        guess = odometry.step(walker.step(Velocity(0.2) if tick > 500 else STILL))
    assert abs(guess.pose.yaw) < 0.15 * 0.02 * 10


def test_it_takes_the_imus_tilt_but_not_its_drift_and_outlives_it():
    hexapod = Hexapod.load()
    odometry, angles = LegOdometry(hexapod), hexapod.angles_at_rest()
    for tick in range(100):
        odometry.on_imu(
            ImuSample(0, Transform.from_rpy((0, 0, 0), 0.1, -0.2, 0.0004 * tick), (0, 0, 0.02))
        )
        guess = odometry.step(angles)
    assert guess.pose.rotation == pytest.approx(Transform.from_rpy((0, 0, 0), 0.1, -0.2, 0)[1])
    walker = GaitGenerator(hexapod, angles, GaitMode())
    for _ in range(100):
        guess = odometry.step(walker.step(Velocity(0j, 0.5)))
    assert guess.pose.yaw > 0.6
    assert guess.pose.tilt == 0
