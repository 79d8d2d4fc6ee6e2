"""Messages as real drivers send them, to a robot with its own gait that moves as it is told."""

import cmath
import math
import threading
import time
from collections import deque
from contextlib import contextmanager

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from nav_msgs.msg import OccupancyGrid
from ros_probe import LATCHED, Probe, cells, grid, odometry, points, pose, private_domain
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from firewalker.stack.description import RobotStack
from firewalker.stack.supervisor import Supervisor

BEARINGS = np.exp(2j * np.pi * np.arange(360) / 360)
HALF_SIDES = (4.0, 3.0)
"""Of the room, about the origin. A pillar that is on the map breaks its symmetry."""
PILLAR = (2.5 + 2j, 0.3)
START = (-1.0, 0.0, 0.0)


def room():
    y, x = (np.indices((140, 180)) + 0.5) * 0.05 - np.array([3.5, 4.5])[:, None, None]
    solid = (abs(x) > HALF_SIDES[0]) | (abs(y) > HALF_SIDES[1])
    solid |= abs(x + 1j * y - PILLAR[0]) < PILLAR[1]
    return grid(100 * solid, 0.05, (-4.5, -3.5, 0))


class Robot:
    """Publishes planar odometry, whose origin is at START, and scans of the room."""

    def __init__(self, probe):
        self.probe, self.here, self.yaw = probe, complex(*START[:2]), 0.0
        self.behave()
        self._odometry = deque(maxlen=20)
        self._odom = probe.node.create_publisher(type(odometry(0, 0)), "odom", 10)
        self._scan = probe.node.create_publisher(LaserScan, "scan", 10)
        probe.watch("base_cmd_vel", Twist, 1)

    def behave(self):
        self.post, self.scan_clock, self.late_ticks = None, 0.0, 0
        self.covered = self.lost_track = False

    def run(self, done):
        tick, last = 0, time.time()
        while not done.wait(0.02):
            now, tick = time.time(), tick + 1
            for twist in self.probe.seen["base_cmd_vel"][-1:]:
                self.here += complex(twist.linear.x, twist.linear.y) * cmath.rect(
                    now - last, self.yaw
                )
                self.yaw += twist.angular.z * (now - last)
            last = now
            self._odometry.appendleft(stamped(self._measure_odometry(), now))
            self._odom.publish(self._odometry[min(self.late_ticks, len(self._odometry) - 1)])
            if tick % 5 == 0:
                self._scan.publish(stamped(self._measure_scan(), now + self.scan_clock))

    def _measure_odometry(self):
        if self.lost_track:
            message = odometry(0, 0)
            message.pose.covariance[::7] = 9999.0
            return message
        return odometry(self.here.real - START[0], self.here.imag, self.yaw)

    def _measure_scan(self):
        ways = BEARINGS * cmath.rect(1, self.yaw + 1e-6)
        to_x = (np.sign(ways.real) * HALF_SIDES[0] - self.here.real) / ways.real
        to_y = (np.sign(ways.imag) * HALF_SIDES[1] - self.here.imag) / ways.imag
        ranges = np.minimum(to_x, to_y)
        for centre, radius in [PILLAR, *([(self.post, 0.15)] if self.post else [])]:
            in_ray = (centre - self.here) / ways
            half_chords = np.sqrt(np.maximum(radius**2 - in_ray.imag**2, 0))
            ranges = np.where(
                (half_chords > 0) & (in_ray.real > 0), in_ray.real - half_chords, ranges
            )
        message = LaserScan(angle_increment=math.tau / 360, range_min=0.1, range_max=12.0)
        message.header.frame_id = "laser"
        message.ranges = [math.inf] * 360 if self.covered else ranges.tolist()
        return message


def stamped(message, seconds):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
    return message


@contextmanager
def driving(probe):
    robot, done = Robot(probe), threading.Event()
    thread = threading.Thread(target=robot.run, args=[done])
    thread.start()
    try:
        yield robot
    finally:
        done.set()
        thread.join()


@pytest.fixture(scope="module")
def stack():
    # The timeouts are long, for a busy machine; the robot is told a pose that is half a metre off.
    options = {
        "own_gait": True,
        "mapping": False,
        "initial_pose": "-1.3,0.4,0.1",
        "pose_timeout": 1,
        "scan_timeout": 2,
    }
    specs = [spec for spec in RobotStack.gather(options).nodes() if spec.name != "map_publisher"]
    with private_domain(), Supervisor(specs, "", "warn") as nodes, Probe() as probe:
        probe.nodes = nodes
        probe.watch("costmap", OccupancyGrid, LATCHED)
        probe.watch("gait_status", DiagnosticStatus)
        probe.watch("localiser/pose", PoseWithCovarianceStamped, 1)
        probe.publish("map", room(), LATCHED)
        with driving(probe) as robot:
            yield robot


@pytest.fixture
def robot(stack):
    until_ready(stack.probe)
    yield stack
    stack.behave()
    stack.probe.call("cancel", Trigger)
    stack.probe.call("clear_costmap", Trigger)


def until_ready(probe):
    probe.seen["gait_status"].clear()
    probe.until(lambda: values(probe.last("gait_status"))["is_ready"] == "True", 120)


def values(status):
    return {each.key: each.value for each in status.values}


def believed(probe):
    position = probe.last("localiser/pose").pose.pose.position
    return complex(position.x, position.y)


def set_off(robot):
    start = robot.here
    robot.probe.send_goal(math.copysign(3, -start.real), -1)
    robot.probe.until(lambda: abs(robot.here - start) > 0.1)


def test_the_localiser_corrects_a_rough_pose_and_publishes_it_with_map_to_odom(robot):
    probe = robot.probe
    assert believed(probe) == pytest.approx(robot.here, abs=0.03)
    assert 0 < probe.last("localiser/pose").pose.covariance[0] < 0.03**2
    probe.watch("tf", TFMessage)
    (link,) = probe.last("tf").transforms
    assert (link.header.frame_id, link.child_frame_id) == ("map", "odom")
    assert link.transform.translation.x == pytest.approx(START[0], abs=0.03)


@pytest.mark.parametrize("trouble", [{"scan_clock": -1.7e9}, {"late_ticks": 5}], ids=str)
def test_a_post_is_marked_in_its_place_while_the_robot_turns(robot, trouble):
    probe = robot.probe
    vars(robot).update(trouble)
    probe.seen["localiser/pose"].clear()
    probe.until(lambda: len(probe.seen["localiser/pose"]) > 3)
    robot.post = robot.here + 2 - 1j
    probe.seen["costmap"].clear()
    probe.send_goal(robot.here.real, robot.here.imag, robot.yaw + 2.5)
    status = probe.until_state("arrived", "failed")
    assert (status["state"], status["replans"], status["recoveries"]) == ("arrived", "0", "0")
    marked = np.any([cells(each) == 100 for each in probe.seen["costmap"]], axis=0)
    rows, cols = np.nonzero(marked & (cells(room()) == 0))
    places = (cols + 0.5) * 0.05 - 4.5 + 1j * ((rows + 0.5) * 0.05 - 3.5)
    assert len(places) and abs(places - robot.post).max() < 0.3


@pytest.mark.parametrize("frame", ["base_footprint", "laser"])
def test_a_goal_in_one_of_the_robots_frames_is_transformed(robot, frame):
    expected = robot.here + cmath.rect(0.5, robot.yaw)
    robot.probe.send_goal(0.5, 0, frame=frame)
    robot.probe.until(lambda: points(robot.probe.last("plan")))
    status = robot.probe.status
    assert complex(float(status["goal_x"]), float(status["goal_y"])) == pytest.approx(
        expected, abs=0.08
    )


@pytest.mark.parametrize(
    ("trouble", "cause", "words"),
    [("lost_track", "no_pose", "odometry"), ("covered", "blind", "lidar is blind")],
)
def test_a_sensor_that_fails_without_falling_silent_stops_the_robot(robot, trouble, cause, words):
    set_off(robot)
    setattr(robot, trouble, True)
    failed_at = robot.here
    status = robot.probe.until_state("failed")
    assert (status["stop_cause"], words in status["reason"]) == (cause, True)
    assert abs(robot.here - failed_at) < 0.7


def test_a_wrong_initialpose_and_a_restart_both_end_at_the_true_pose(robot):
    probe = robot.probe
    told = PoseWithCovarianceStamped()
    told.pose.pose = pose(robot.here.real + 0.6, robot.here.imag - 0.6, robot.yaw + 0.3).pose
    probe.publish("initialpose", told)
    process = probe.nodes.running["localiser"]
    process.kill()
    process.wait()
    probe.until(lambda: "localiser" in values(probe.last("gait_status"))["not_ready_reason"])
    probe.seen["localiser/pose"].clear()
    probe.nodes.start("localiser")
    until_ready(probe)
    assert believed(probe) == pytest.approx(robot.here, abs=0.04)


def test_a_huge_cmd_vel_is_scaled_down(robot):
    twist = Twist()
    twist.linear.x = twist.linear.y = 1.7e308
    robot.probe.seen["base_cmd_vel"].clear()
    robot.probe.publish("cmd_vel", twist)
    sent = robot.probe.until(
        lambda: [m for m in robot.probe.seen["base_cmd_vel"] if m.linear.y > 0.2]
    )
    assert sent[0].linear.x == pytest.approx(sent[0].linear.y)
    assert sent[0].linear.x < 0.3
    robot.probe.until(lambda: robot.probe.last("base_cmd_vel").linear.y == 0)
