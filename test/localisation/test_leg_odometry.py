"""Leg odometry against MuJoCo's truth."""

import numpy as np
import pytest

from firewalker.bodies.simulator import make_simulator
from firewalker.hexapod.gait_generator import GaitGenerator
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.locomotion import Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.leg_odometry import LegOdometry
from firewalker.sensors.imu import ImuSample
from firewalker.stack.settings import BodySettings
from firewalker.transform import Transform, wrapped


@pytest.mark.parametrize(
    ("robot", "gait", "imu"),
    [("firewalker", "tripod", "none"), ("phantomx", "ripple", "gyro"), ("pikit", "tripod", "full")],
)
def test_it_drifts_little_and_its_spread_is_honest(robot, gait, imu):
    settings = BodySettings(robot=robot, headless=True, lidar=False, sensors="ideal")
    hexapod, random = settings.hexapod, np.random.default_rng(1)
    simulator = make_simulator("mujoco", settings.scene(settings.load_world()))
    odometry = LegOdometry(hexapod, scale=hexapod.robot.bus.odometry_scale)
    walker, distance, speed_errors = (
        GaitGenerator(hexapod, simulator.read().angles, GaitMode(gait)),
        0.0,
        [],
    )
    for tick in range(1000):
        if tick % 200 == 0:
            velocity = Velocity(0.3 * np.exp(1j * random.uniform(-1, 1)), random.uniform(-0.3, 0.3))
        simulator.move(angles := walker.step(velocity))
        truth = simulator.read()
        if imu != "none":  # an IMU's own north is arbitrary
            attitude = Transform.planar(0, 0, 2.0) @ truth.pose
            odometry.on_imu(ImuSample(0, attitude if imu == "full" else None, truth.angular))
        guess = odometry.step(angles)
        distance += 0.02 * abs(walker.velocity.linear)
        speed_errors.append((guess.linear[0] - truth.linear[0]) / guess.std_dev.linear)
        assert abs(guess.pose.xy - truth.pose.xy) < 3 * guess.std_dev.position
        assert abs(wrapped(guess.pose.yaw - truth.pose.yaw)) < 3 * guess.std_dev.yaw
    assert abs(guess.pose.xy - truth.pose.xy) < 0.03 * distance
    assert guess.std_dev.position < (0.15 if imu == "none" else 0.05) * distance
    assert 0.3 < np.sqrt(np.mean(np.square(speed_errors))) < 1.5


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
