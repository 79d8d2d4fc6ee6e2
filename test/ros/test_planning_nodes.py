"""`grid_state` and `planner`, driven from a separate rclpy client that plays the robot."""

import math
import subprocess
import sys
import time
from itertools import pairwise

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from nav_msgs.srv import GetPlan
from rclpy.qos import qos_profile_sensor_data
from ros_probe import LATCHED, cells, grid, odometry, points, pose, private_domain, running
from sensor_msgs.msg import Image, LaserScan
from std_srvs.srv import Trigger

import firewalker as fw
from firewalker.grid.state_matrix import ROBOT
from firewalker.learning.recurrent_network import map_planes

PAPER = fw.load_map("maps/paper.txt")


@pytest.fixture(scope="module")
def stack():
    with private_domain(), running(("grid_state", "planner")) as probe:
        probe.until_said("grid_state", "Waiting for a map on /map")
        probe.watch("costmap", OccupancyGrid, LATCHED)
        yield probe


@pytest.fixture
def probe(stack):
    stack.call("cancel", Trigger)
    stack.set("planner", planner="q_sweep", connectivity=4, policy_file="")
    show(stack, PAPER.occupancy)
    stack.call("clear_costmap", Trigger)
    place(stack, 0.5, 9.5)
    return stack


def show(probe, values, resolution=1.0, origin=(0, 0, 0)):
    probe.publish("map", grid(values, resolution, origin), LATCHED)

    def arrived():
        seen = probe.last("costmap")
        return cells(seen).shape == values.shape and np.all(cells(seen)[values == 100] == 100)

    probe.until(arrived)
    let_the_planner_catch_up(probe)


def place(probe, *where):
    probe.publish("odom", odometry(*where), readers=2)
    let_the_planner_catch_up(probe)


def let_the_planner_catch_up(probe):
    """By its own heartbeats, which slow down when it does."""
    beats = len(probe.seen["nav_status"])
    time.sleep(0.1)
    probe.until(lambda: len(probe.seen["nav_status"]) > beats + 1)


def length(path):
    return sum(math.dist(*leg) for leg in pairwise(path))


def test_plan_is_the_start_the_corners_and_the_goal_with_its_heading(probe):
    path = probe.plan_to(9.5, 0.5, 1.0)
    assert (path[0], path[-1], length(path)) == ((0.5, 9.5), (9.5, 0.5), 18)
    ways = [np.sign(np.subtract(b, a)) for a, b in pairwise(path)]
    assert all(abs(way).sum() == 1 for way in ways)
    assert all((a != b).any() for a, b in pairwise(ways))
    assert probe.last("plan").poses[-1].pose.orientation.z == pytest.approx(math.sin(0.5))


@pytest.mark.parametrize("planner", ["astar", "q_learning", "dqn"])
def test_setting_the_planner_replans_with_it(probe, planner):
    probe.plan_to(9.5, 0.5)
    before = probe.status["plan"]
    assert probe.set("planner", planner=planner).successful
    probe.until(lambda: probe.status["plan"] != before)
    assert length(probe.current_plan()) == 18
    assert probe.status["planner"] == planner


def test_dqn_takes_over_and_meets_a_new_obstacle_with_no_training(probe):
    floor = np.zeros((12, 12), np.int8)
    floor[4:, 5] = 100
    show(probe, floor)
    probe.plan_to(9.5, 0.5)
    before, heard = probe.status["plan"], len(probe.seen["nav_status"])
    assert probe.set("planner", planner="dqn").successful
    probe.until(lambda: probe.status["plan"] != before)
    path = probe.current_plan()
    assert (probe.status["planner"], length(path)) == ("dqn", 18)

    x, y = path[1]
    changed = floor.copy()
    changed[int(y), int(x)] = 100
    before = probe.status["plan"]
    show(probe, changed)
    probe.until(lambda: probe.status["plan"] != before)
    detour = probe.current_plan()
    shortest = fw.make_planner().plan(fw.Costmap(changed), (9, 0), (0, 9)).cost
    assert (x, y) not in detour and length(detour) == shortest
    statuses = probe.seen["nav_status"][heard:]
    assert {v.value for each in statuses for v in each.values if v.key == "episodes"} == {"0"}


def test_an_unknown_planner_is_rejected_with_the_valid_ones(probe):
    answer = probe.set("planner", planner="rrt")
    assert not answer.successful
    assert all(name in answer.reason for name in ("rrt", "q_sweep", "dqn", "astar", "q_learning"))
    assert length(probe.plan_to(9.5, 0.5)) == 18


def test_connectivity_is_a_parameter(probe):
    assert probe.set("planner", connectivity=8).successful
    assert length(probe.plan_to(9.5, 0.5)) < 17.9


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ((10.0, 5), "not on the map"),
        ((-0.01, 5), "not on the map"),
        ((500, 500), "not on the map"),
        ((math.nan, 0), "not a finite number"),
        ((3.5, 9.5), "lies in an obstacle"),
        ((2.9, 9.5), "does not fit"),
    ],
)
def test_a_bad_goal_is_reported_and_the_next_is_served(probe, goal, words):
    probe.send_goal(*goal)
    assert words in probe.until_state("failed")["reason"]
    probe.until_said("planner", words)
    assert not probe.last("plan").poses
    assert probe.plan_to(2.5, 9.5) == [(0.5, 9.5), (2.5, 9.5)]


def test_a_goal_in_another_frame_is_transformed_or_refused(probe):
    place(probe, 0.5, 9.5, math.pi / 2)
    assert probe.plan_to(0, -2, frame="base_link")[-1] == (2.5, 9.5)
    probe.send_goal(2.5, 9.5, frame="camera")
    assert "'camera'" in probe.until_state("failed")["reason"]


def test_training_never_blocks_the_node_and_a_new_goal_cancels_it(probe):
    winding = np.zeros((255, 255), np.int8)  # one corridor of 32 km, far too long to learn here
    winding[1::4, 1:] = winding[3::4, :-1] = 100
    show(probe, winding)
    place(probe, 0.5, 0.5)
    probe.set("planner", planner="q_learning")
    probe.send_goal(0.5, 254.5)
    probe.until(lambda: int(probe.status["episodes"]) > 0)
    answer = probe.call("get_plan", GetPlan, start=pose(0.5, 0.5), goal=pose(0.5, 0.5))
    assert points(answer.plan) == [(0.5, 0.5)]
    assert probe.status["state"] == "planning"
    assert probe.plan_to(0.55, 0.5) == [(0.5, 0.5), (0.55, 0.5)]


def test_a_saved_policy_is_followed_and_one_for_another_goal_is_refused(probe, tmp_path):
    file = str(tmp_path / "policy.safetensors")
    train = ["train", "maps/paper.txt", "--goal", "9.5,0.5", "--planner", "q_learning"]
    subprocess.run([sys.executable, "-m", "firewalker", *train, "--out", file], check=True)
    probe.set("planner", planner="q_learning", policy_file=file)
    assert length(probe.plan_to(9.5, 0.5)) == 18
    probe.send_goal(8.5, 0.5)
    assert "goal" in probe.until_state("failed")["reason"]


def test_get_plan_moves_nothing_and_is_empty_where_there_is_no_path(probe):
    goal = probe.status["goal"]
    answer = probe.call("get_plan", GetPlan, start=pose(9.5, 0.5), goal=pose(0.5, 9.5))
    assert length(points(answer.plan)) == 18
    assert not probe.call("get_plan", GetPlan, start=pose(9.5, 0.5), goal=pose(3.5, 9.5)).plan.poses
    assert (probe.status["goal"], probe.last("plan").poses) == (goal, [])


def test_cancel_empties_the_plan(probe):
    probe.plan_to(9.5, 0.5)
    assert probe.call("cancel", Trigger).success
    probe.until_state("cancelled")
    probe.until(lambda: not probe.last("plan").poses)


def test_the_state_matrix_is_the_input_of_the_dqn(probe):
    probe.watch("state_matrix", Image)
    probe.plan_to(9.5, 2.5)  # no other test's goal, so the matrix shows when it has been heard
    expected = map_planes(fw.Costmap.from_map(PAPER).cost, (2, 9))[0]
    expected[9, 0] = ROBOT  # the network is given the robot's cell beside the matrix

    def matrix():
        image = probe.last("state_matrix")
        assert image.encoding == "32FC1"
        return np.frombuffer(image.data, np.float32).reshape(image.height, image.width)

    probe.until(lambda: np.array_equal(matrix(), expected))
    place(probe, 2.5, 9.5)
    probe.until(lambda: matrix()[9, :3].tolist() == [-0.25, -0.25, 1.0])


def test_the_costmap_on_the_topic_is_the_one_in_python(probe):
    values = np.zeros((60, 50), np.int8)
    values[30, 20], values[:5] = 100, -1
    show(probe, values, 0.05)
    whole_number = 1
    assert probe.set("grid_state", robot_radius=whole_number, inflation_radius=1.2).successful
    expected = fw.Costmap.from_map(fw.GridMap(values, 0.05), robot_radius=1, inflation_radius=1.2)
    probe.until(lambda: np.array_equal(cells(probe.last("costmap")), expected.levels))
    assert not probe.set("grid_state", robot_radius=-1).successful
    assert probe.set("grid_state", robot_radius=0.32, inflation_radius=0.5).successful


def test_the_origins_yaw_is_honoured(probe):
    show(probe, np.zeros((3, 4), np.int8), 1.0, (0, 0, math.pi / 2))
    place(probe, -0.5, 0.5)
    assert probe.plan_to(-0.5, 2.5) == [(-0.5, 0.5), (-0.5, 2.5)]


def test_the_goal_holds_while_slam_grows_and_refines_the_map(probe):
    show(probe, np.zeros((20, 20), np.int8), 0.2)
    place(probe, 0.5, 2.1)
    assert length(probe.plan_to(3.5, 2.1)) == pytest.approx(3)
    grown = np.zeros((60, 80), np.int8)
    grown[20:32, 30] = 100  # a wall at x = 2, from y = 1.5 to 2.7
    show(probe, grown, 0.1, (-1, -0.5, 0))
    probe.until(lambda: length(probe.current_plan()) > 4)
    assert probe.current_plan()[-1] == (3.5, 2.1)


def test_a_jump_of_the_pose_gives_a_plan_from_the_new_one(probe):
    show(probe, np.zeros((40, 40), np.int8), 0.1)
    place(probe, 0.55, 0.55)
    probe.plan_to(3.55, 0.55)
    place(probe, 0.55, 1.05)
    probe.until(lambda: probe.current_plan()[0] == (0.55, 1.05))


def test_a_scan_blocks_the_plan_and_an_unknown_frame_is_reported(probe):
    show(probe, np.zeros((80, 80), np.int8), 0.05)
    place(probe, 0.525, 2.025)
    assert len(probe.plan_to(3.525, 2.025)) == 2
    scan = LaserScan(angle_increment=0.01, range_min=0.1, range_max=4.0, ranges=[1.5] * 3)
    scan.header.frame_id = "somewhere"
    probe.publish("scan", scan, qos_profile_sensor_data)
    probe.until_said("grid_state", "unknown frame 'somewhere'")
    scan.header.frame_id = "laser"
    probe.publish("scan", scan)
    probe.until(lambda: len(probe.current_plan()) > 2)
    assert cells(probe.last("costmap"))[40, 40] == 100
    probe.until_said("grid_state", "80×80")


def test_a_keepout_mask_is_planned_around(probe):
    show(probe, np.zeros((40, 40), np.int8), 0.1)
    place(probe, 0.55, 2.05)
    probe.publish("keepout_filter_mask", grid([[100]], 1.0, (1.5, 1.5, 0)), LATCHED)
    probe.until(lambda: (cells(probe.last("costmap")) == 100).sum() == 100)
    assert length(probe.plan_to(3.55, 2.05)) > 4.5
    probe.publish("keepout_filter_mask", grid([[0]]))
    probe.until(lambda: length(probe.current_plan()) == pytest.approx(3))  # clearly better


def test_a_broken_map_is_reported_and_a_volatile_one_arrives(probe):
    broken = grid(np.zeros((3, 3)))
    broken.info.width = 4
    probe.publish("map", broken)
    probe.until_said("grid_state", "came with 9 values")
    volatile = probe.node.create_publisher(OccupancyGrid, "map", 1)
    message = grid(np.zeros((7, 7)))
    message.info.origin.orientation.w = 0.0
    probe.until(lambda: volatile.publish(message) or probe.last("costmap").info.width == 7)
    assert probe.last("costmap").info.origin.orientation.w == 1.0


def test_initialpose_places_the_robot_even_for_a_restarted_planner(probe):
    place(probe, 3, 4, 1.0)
    placement = PoseWithCovarianceStamped(header=pose(0, 0).header)
    placement.pose.pose = pose(0.5, 9.5).pose
    probe.publish("initialpose", placement, readers=2)
    let_the_planner_catch_up(probe)
    assert probe.plan_to(2.5, 9.5) == [(0.5, 9.5), (2.5, 9.5)]

    probe.nodes.running["planner"].kill()
    probe.nodes.running["planner"].wait()
    probe.nodes.start("planner")
    probe.until(lambda: probe.status["goal"] == "0")
    probe.until(
        lambda: place(probe, 3, 4, 1.0) or probe.diagnostics["planner"] == "Waiting for a goal."
    )
    assert probe.plan_to(2.5, 9.5) == [(0.5, 9.5), (2.5, 9.5)]
