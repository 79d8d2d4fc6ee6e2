"""What real IMU drivers send, through real topics. SciPy's rotations are the oracle."""

import math
import time

import numpy as np
import pytest
import rclpy
from ros_probe import private_domain
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu

from firewalker.hexapod.model import Hexapod
from firewalker.localisation.leg_odometry import LegOdometry
from firewalker.ros import topics
from firewalker.ros.imu_input import ImuInput
from firewalker.ros.messages.encoding import header, write_vector
from firewalker.ros.node import BaseNode
from firewalker.ros.tf import TF_STATIC, Broadcaster, FrameTransform
from firewalker.transform import Transform

TILTED = Rotation.from_euler("xyz", (0.2, -0.1, 2.0))
MOUNTS = {
    "base_link": Rotation.identity(),
    "upside_down": Rotation.from_euler("x", math.pi),
    "askew": Rotation.from_euler("xyz", (1.0, 0.4, -2.0)),
}


@pytest.fixture(scope="module")
def context():
    with private_domain():
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        yield context
        context.shutdown()


class Driver:
    """Sends one message at a time, and waits until it has been taken or refused."""

    def __init__(self, node):
        links = [
            FrameTransform("base_link", frame, Transform((0.1, 0, 0), tuple(mount.as_quat())))
            for frame, mount in MOUNTS.items()
            if frame != "base_link"
        ]
        self._broadcaster = Broadcaster(node, TF_STATIC)
        self._broadcaster.send(links, 0)
        self._publisher = node.advertise(topics.IMU)
        self.input = ImuInput(node)

    def send(self, message):
        self.input.problem = ""
        self._publisher.publish(message)
        deadline = time.monotonic() + 20
        samples = self.input.take()
        while not (samples or self.input.problem):
            assert time.monotonic() < deadline
            samples = self.input.take()
        if "unknown frame" in self.input.problem and message.header.frame_id in MOUNTS:
            time.sleep(0.05)  # tf_static is still on its way
            return self.send(message)
        return samples[0] if samples else None


@pytest.fixture
def driver(context):
    node = BaseNode("imu_test", context=context)
    yield Driver(node)
    node.destroy_node()


def turning(seconds, frame="base_link", unit=1.0):
    """The message of a tilted robot that turns at 1 rad/s about the vertical."""
    imu = Rotation.from_euler("z", seconds) * TILTED * MOUNTS[frame]
    message = Imu(header=header(frame, round(1e9 * (5 + seconds))))
    orientation = message.orientation
    orientation.x, orientation.y, orientation.z, orientation.w = imu.as_quat().tolist()
    write_vector(message.angular_velocity, imu.inv().apply((0, 0, 1.0)))
    write_vector(message.linear_acceleration, imu.inv().apply((0, 0, 9.81 / unit)))
    return message


def as_it_is(message):
    pass


def default_quaternion(message):
    message.orientation = Imu().orientation


def zero_quaternion(message):
    default_quaternion(message)
    message.orientation.w = 0.0


def nan_quaternion(message):
    message.orientation.x = math.nan


def flagged_orientation(message):
    message.orientation.x = 5.0
    message.orientation_covariance[0] = -1


def useless_orientation(message):
    message.orientation.x = 5.0
    message.orientation_covariance[0] = 9999


def flagged_gyro(message):
    message.angular_velocity.z = -3.0
    message.angular_velocity_covariance[0] = -1


@pytest.mark.parametrize(
    ("frame", "spoil", "unit"),
    [
        ("base_link", as_it_is, 1),
        ("upside_down", as_it_is, 1),
        ("askew", flagged_gyro, 1),
        ("base_link", default_quaternion, 1),
        ("upside_down", default_quaternion, 9.81),
        ("askew", zero_quaternion, 9.81),
        ("askew", nan_quaternion, 1),
        ("base_link", flagged_orientation, 1),
        ("base_link", useless_orientation, 1),
    ],
)
def test_a_turn_of_one_radian_is_one_in_odom_and_the_tilt_is_right(driver, frame, spoil, unit):
    hexapod = Hexapod.load()
    odometry = LegOdometry(hexapod)
    for seconds in np.linspace(0, 1, 51).tolist():
        message = turning(seconds, frame, unit)
        spoil(message)
        sample = driver.send(message)
        odometry.on_imu(sample)
        pose = odometry.step(hexapod.angles_at_rest()).pose
    up = TILTED.inv().apply((0, 0, 1))
    assert pose.yaw == pytest.approx(1, abs=0.01)
    assert pose.lean == pytest.approx(complex(*up[:2]), abs=0.005)
    assert sample.angular_rate == pytest.approx(up, abs=0.01)
    assert sample.acceleration == pytest.approx(9.81 * up, abs=0.01)


def test_the_heading_does_not_jump_when_the_orientation_starts_to_come(driver):
    headings = []
    for tick in range(20):
        message = turning(0.02 * tick)
        if tick < 10:
            default_quaternion(message)
        headings.append(driver.send(message).attitude.yaw)
    assert np.abs(np.diff(headings)).max() < 0.021


def test_without_gravity_a_raw_imu_claims_no_attitude(driver):
    message = turning(0, unit=1000)
    default_quaternion(message)
    sample = driver.send(message)
    assert (sample.attitude, sample.acceleration) == (None, None)
    assert math.hypot(*sample.angular_rate) == pytest.approx(1)


def test_a_raw_imu_with_no_stamps_is_timed_by_its_arrival(driver):
    message = Imu()
    message.angular_velocity.z = 1.0
    message.linear_acceleration.z = 9.81
    driver.send(message)
    began = time.monotonic()
    while time.monotonic() - began < 0.3:
        sample = driver.send(message)
    assert sample.attitude.yaw == pytest.approx(time.monotonic() - began, abs=0.1)


def test_what_cannot_be_used_is_refused_with_its_reason(driver):
    message = turning(0)
    message.header.frame_id = "imu_link"
    assert driver.send(message) is None
    assert "unknown frame 'imu_link'" in driver.input.problem

    message = turning(0)
    message.angular_velocity.z = 57.3
    assert driver.send(message) is None
    assert "rad/s" in driver.input.problem

    nan_quaternion(message)
    message.angular_velocity.z = math.nan
    assert driver.send(message) is None
    assert "neither" in driver.input.problem
    assert driver.send(turning(0)).attitude.yaw == pytest.approx(2.0)
