"""`firewalker map` on another robot's bag, and `explore` with the whole stack."""

import cmath
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from bag_messages import STORE, header, make, pose, tf, uncertain
from ros_probe import private_domain
from rosbags.rosbag2 import Writer
from scan_worlds import BEARINGS, HALL

import firewalker as fw
from firewalker.transform import Transform
from firewalker.world.world import World, save_world

MOUNT = (0.2, 0.0, math.pi)
START = Transform.planar(10, 8, 0)


def drive(folder, parts):
    """A circle in the hall, with a lidar that faces backwards and odometry that is 20% long."""
    truths = []
    messages = [(0, "/tf_static", tf(0, "base_link", "lidar", *MOUNT))] * ("mount" in parts)
    truth = START
    odometry = Transform()
    for at in np.arange(100) / 5:
        if at > 1:
            truth @= Transform.planar(0.08, 0, 0.06)
            odometry @= Transform.planar(0.096, 0, 0.062)
        truths.append((START.inverse() @ truth).xy)
        place = (*odometry.position[:2], odometry.yaw)
        still = make("geometry_msgs/Vector3", 0, 0, 0)
        twist = make(
            "geometry_msgs/TwistWithCovariance",
            make("geometry_msgs/Twist", still, still),
            np.zeros(36),
        )
        wheels = make(
            "nav_msgs/Odometry", header(at, "odom"), "base_link", uncertain(pose(*place)), twist
        )
        messages += [(at, "/wheel/odom", wheels)] * ("odom" in parts)
        messages += [(at, "/tf", tf(at, "odom", "base_link", *place))] * ("tf" in parts)
        lidar = truth @ Transform.planar(*MOUNT)
        ranges = np.float32(HALL.ranges(lidar.xy, BEARINGS * cmath.rect(1, lidar.yaw)))
        head = header(at + 5000 * ("own_clock" in parts), "lidar")
        scan = make(
            "sensor_msgs/LaserScan",
            head,
            0,
            6.27,
            math.tau / 360,
            0,
            0,
            0.1,
            12,
            ranges,
            np.float32([]),
        )
        messages += [(at, "/front/laser", scan)] * ("scan" in parts)
    with Writer(folder, version=9) as writer:
        topics = {topic: message.__msgtype__ for _, topic, message in messages}
        links = {
            name: writer.add_connection(name, kind, typestore=STORE)
            for name, kind in topics.items()
        }
        for at, topic, message in messages:
            writer.write(
                links[topic], round((100 + at) * 1e9), STORE.serialize_cdr(message, topics[topic])
            )
    return np.array(truths)


@pytest.mark.parametrize("parts", ["scan odom mount", "scan tf mount own_clock"])
def test_another_robots_bag_gives_a_map_that_plans_and_a_pose_for_each_scan(run, tmp_path, parts):
    truths = drive(tmp_path / "bag", parts.split())
    status, answer = run("map", tmp_path / "bag", "--out", tmp_path / "out")
    assert (status, answer["notes"], answer["lost_scans"]) == (0, [], 0)
    trajectory = np.loadtxt(answer["trajectory"])
    assert trajectory.shape == (100, 8)
    assert abs(trajectory[:, 1:3] @ (1, 1j) - truths).max() < 0.05
    assert run("plan", answer["map"], "--start", "0,0", "--goal", "3.5,3.5")[0] == 0
    assert run("plan", answer["map"], "--start", "0,0", "--goal", "2.5,-1.2")[0] != 0


def test_what_a_bag_lacks_is_named(run, tmp_path):
    def answer(name, parts):
        drive(tmp_path / name, parts)
        return run("map", tmp_path / name, "--out", tmp_path / f"{name}_map")[1]

    assert "no LaserScan" in answer("a", ["odom"])["error"]
    assert "no odometry" in answer("b", ["scan", "mount"])["error"]
    assert "No transform links 'lidar'" in answer("c", ["scan", "odom"])["notes"][0]
    assert not (tmp_path / "a_map").exists()


@pytest.fixture
def yard(tmp_path):
    """Six posts on 5 × 4 m, and a pit between the start and the far side."""
    occupancy = np.zeros((80, 100), np.int8)
    for row, col in [(6, 8), (72, 14), (8, 56), (70, 60), (14, 92), (66, 90)]:
        occupancy[row : row + 3, col : col + 3] = 100
    elevation = np.zeros(occupancy.shape, np.float32)
    elevation[32:48, 44:58] = -0.3
    grid = fw.GridMap(occupancy, 0.05, layers={"elevation": elevation})
    world = World.from_map(grid)
    save_world(world, tmp_path / "yard.yaml")
    return tmp_path / "yard.yaml"


def firewalker(*words):
    with private_domain():
        command = [sys.executable, "-m", "firewalker", *map(str, words), "--headless", "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    return json.loads(done.stdout)


def test_it_explores_round_a_pit_and_walks_on_the_saved_map_the_next_day(yard, tmp_path):
    simulated = ("--world", yard, "--simulator", "mujoco")
    explored = firewalker("explore", *simulated, "--start", "1,2", "--out", tmp_path / "out")
    assert (explored["returned"], explored["falls"], explored["collisions"]) == (True, 0, 0), (
        explored
    )
    assert explored["explored_share"] > 0.97
    built = fw.load_map(explored["map"])
    assert fw.Costmap.from_map(built).blocked.flat[built.flat_cells(2.55 + 2j)]

    ends = ("--start", "4,2,1", "--initial-pose", "3.7,2.3,0.8", "--goal", "1,2")
    walked = firewalker("sim", *simulated, "--map", explored["map"], *ends)
    assert (walked["arrived"], walked["falls"], walked["collisions"]) == (True, 0, 0), walked


def test_gazebos_depth_sensor_shows_the_pit_on_the_way_to_a_goal_beyond_the_map(yard):
    walked = firewalker("sim", "--world", yard, "--start", "1,2,3", "--goal", "4.2,2")
    assert (walked["simulator"], walked["arrived"], walked["falls"]) == ("gazebo", True, 0), walked
    assert walked["distance_m"] > 3.5
