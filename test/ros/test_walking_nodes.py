"""The whole stack with a simulated robot, in a namespace: what stops it, and what restarts it."""

import json
import math
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray, Twist, TwistStamped
from nav_msgs.msg import Odometry
from ros_probe import LATCHED, Probe, pose, private_domain, running
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Bool, Float64MultiArray, Int8, String
from std_srvs.srv import Trigger

from firewalker.hexapod.model import Hexapod

NAMESPACE = "ant"
SIMULATION = {"simulator": "mujoco", "headless": True, "speed": 3, "posts": 1}
SIMULATION |= {"sensors": "ideal"}


@pytest.fixture(scope="module")
def stack():
    with private_domain(), running(namespace=NAMESPACE, **SIMULATION) as probe:
        for topic, kind in (("odom", Odometry), ("joint_states", JointState), ("move", Int8)):
            probe.watch(topic, kind, 1 if kind is not Int8 else 50)
        yield probe


@pytest.fixture
def probe(stack):
    await_readiness(stack)
    yield stack
    stack.call("cancel", Trigger)
    stack.call("reset_e_stop", Trigger)
    score = json.loads(stack.call("score", Trigger).message)
    assert (score["collisions"], score["falls"]) == (0, 0)


def await_readiness(probe):
    probe.diagnostics.clear()
    probe.until_said("body", "Following the joint commands")
    probe.until(lambda: {"grid_state", "planner", "gait_controller"} <= set(probe.diagnostics))
    time.sleep(0.3)


def here(probe):
    position = probe.last("odom").pose.pose.position
    return complex(position.x, position.y)


def now(probe):
    stamp = probe.last("odom").header.stamp
    return stamp.sec + stamp.nanosec / 1e9


def pass_time(probe, seconds):
    until = now(probe) + seconds
    probe.until(lambda: now(probe) >= until)


def set_off(probe):
    """Start a long walk, and return at full speed."""
    start = here(probe)
    probe.send_goal(math.copysign(9, -start.real), start.imag)
    probe.until(lambda: abs(here(probe) - start) > 0.2)


def assert_stands(probe, settling=1.2):
    """Still, with all six feet on the ground."""
    pass_time(probe, settling)
    start = here(probe)
    pass_time(probe, 0.7)
    assert abs(here(probe) - start) < 0.003
    _, heights = Hexapod.load().legs.forward(
        np.reshape(probe.last("joint_states").position, (6, 3))
    )
    assert np.ptp(heights) < 0.005


def firewalker(*words):
    command = [sys.executable, "-m", "firewalker", *words, "--namespace", NAMESPACE, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, json.loads(done.stdout)


def test_it_walks_the_papers_moves_to_a_goal_and_its_heading(probe):
    probe.seen["move"].clear()
    status, result = firewalker("goal", "-0.5,0.6,-1")
    assert (status, result["arrived"]) == (0, True)
    assert result["final_error_m"] < 0.03
    assert result["final_yaw_error_deg"] < 3
    assert {message.data for message in probe.seen["move"]} == {-1, 0, 1}
    assert probe.last("move").data == -1


def test_it_describes_itself(probe):
    probe.watch("robot_description", String, LATCHED)
    urdf = probe.last("robot_description").data
    assert all(f'joint name="{name}"' in urdf for name in probe.last("joint_states").name)


def test_the_e_stop_latches_and_its_release_starts_nothing(probe):
    set_off(probe)
    assert firewalker("stop")[0] == 0
    assert "e-stop" in probe.until_state("failed")["reason"]
    probe.publish("e_stop", Bool(data=False))
    probe.send_goal(0, 5)
    assert "e-stop" in probe.until_state("failed")["reason"]
    assert_stands(probe)
    status, found = firewalker("doctor")
    assert status == 1
    assert any(line.startswith("body: The e-stop is on") for line in found["problems"])
    assert firewalker("stop", "--reset")[0] == 0
    assert_stands(probe)
    set_off(probe)


def test_one_cmd_vel_cancels_the_goal_and_holds_for_half_a_second(probe):
    set_off(probe)
    twist = Twist()
    twist.linear.y = 5.0
    probe.watch("gait_status", DiagnosticStatus)
    probe.publish("cmd_vel", twist)
    probe.until_state("cancelled")
    probe.until(lambda: any("scaled down" in each.message for each in probe.seen["gait_status"]))
    assert_stands(probe, settling=1.5)  # it holds for 0.5 s, and braking takes 0.4 s more
    start = here(probe)
    probe.publish("cmd_vel", twist)
    assert_stands(probe, settling=1.5)
    assert 0.08 < abs(here(probe) - start) < 0.17


def test_the_gait_changes_while_walking(probe):
    set_off(probe)
    assert firewalker("param", "gait_controller", "gait", "ripple") == (0, {"gait": "ripple"})
    pass_time(probe, 2.5)
    start, began = here(probe), now(probe)
    pass_time(probe, 2)
    assert abs(here(probe) - start) / (now(probe) - began) == pytest.approx(0.156, rel=0.15)
    assert probe.set("gait_controller", gait="tripod").successful


def test_it_walks_round_a_post_that_appears(probe):
    start = here(probe)
    probe.send_goal(start.real, start.imag - 2.4)
    probe.until_state("following")
    probe.publish("posts", PoseArray(poses=[pose(start.real, start.imag - 1.5).pose]))
    status = probe.until_state("arrived", "failed")
    assert (status["state"], int(status["replans"]) > 0) == ("arrived", True)
    probe.publish("posts", PoseArray())


def test_malformed_joint_commands_are_ignored(probe):
    probe.publish("joint_commands", Float64MultiArray(data=[math.nan] * 18))
    probe.until(
        lambda: (
            probe.publish("joint_commands", Float64MultiArray(data=[0.0]))
            or "18 finite angles" in probe.diagnostics["body"]
        )
    )
    assert_stands(probe)


@pytest.mark.parametrize(
    ("node", "how"),
    [
        ("gait_controller", signal.SIGKILL),
        ("gait_controller", signal.SIGINT),
        ("planner", signal.SIGKILL),
        ("planner", signal.SIGTERM),
        ("grid_state", signal.SIGKILL),
    ],
)
def test_a_node_that_ends_leaves_it_standing_until_a_new_goal(probe, node, how):
    set_off(probe)
    process = probe.nodes.running[node]
    process.send_signal(how)
    assert process.wait() == (-how if how == signal.SIGKILL else 0)
    probe.until(lambda: probe.last("move").data == -1 or node == "gait_controller")
    assert_stands(probe)
    start = here(probe)
    probe.nodes.start(node)
    await_readiness(probe)
    assert_stands(probe)
    assert abs(here(probe) - start) < 0.01
    set_off(probe)


def restart_body(probe):
    probe.nodes.running["body"].kill()
    probe.nodes.running["body"].wait()
    probe.diagnostics.clear()
    probe.nodes.start("body")


def test_the_e_stop_outlives_the_body(probe):
    probe.watch("e_stop_kept", String, LATCHED)
    probe.publish("e_stop", Bool(data=True))
    probe.until(lambda: probe.last("e_stop_kept").data)
    restart_body(probe)
    probe.until_said("body", "The e-stop is on")
    assert probe.call("reset_e_stop", Trigger).success
    await_readiness(probe)


def test_a_second_stack_under_the_same_names_is_refused(probe):
    status, result = firewalker("sim", "--goal", "1,0", "--headless")
    assert (status, "already running" in result["error"]) == (2, True)
    again = subprocess.run(
        [sys.executable, "-m", *shlex.split(probe.nodes.command_line("planner"))],
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert (again.returncode, "planner is already running" in again.stderr) == (2, True)


def test_the_doctor_checks_the_sensors_of_a_robots_file_with_no_stack():
    command = [sys.executable, "-m", "firewalker", "doctor", "--json", "--robot", "jethexa"]
    with (
        Probe("/bench") as driver,
        subprocess.Popen([*command, "--namespace", "/bench"], stdout=subprocess.PIPE) as doctor,
    ):
        scans = driver.node.create_publisher(LaserScan, "scan", 1)
        scan = LaserScan()
        scan.header.frame_id = "base_laser"
        while doctor.poll() is None:
            scan.header.stamp.sec += 1
            scans.publish(scan)
            time.sleep(0.1)
        found = json.loads(doctor.stdout.read())
    assert found["sensors"] == {"scan": {"hertz": 1.0, "frame": "base_laser"}}
    problems = " ".join(found["problems"])
    for words in ("scan comes at 1.0 Hz", "unknown frame 'base_laser'", "Nothing comes on imu"):
        assert words in problems


def test_the_doctor_names_a_publisher_of_the_wrong_type_and_a_node_that_hangs(probe):
    with Probe(NAMESPACE) as teleop, paused(probe.nodes.running["map_publisher"]):
        teleop.node.create_publisher(TwistStamped, "cmd_vel", 1)
        problems = " ".join(firewalker("doctor")[1]["problems"])
    assert "gait_controller cannot hear probe on /ant/cmd_vel" in problems
    assert "map_publisher runs but is silent" in problems


@contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_the_doctor_points_to_a_stack_in_another_namespace(probe):
    command = [sys.executable, "-m", "firewalker", "doctor"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert f"ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']} and --namespace /ant." in said


def test_a_restarted_simulator_turns_the_clock_back_and_drops_the_goal(probe):
    set_off(probe)
    restart_body(probe)
    probe.until_state("failed")
    await_readiness(probe)
    assert_stands(probe)
    assert abs(here(probe)) < 0.01
    set_off(probe)


def test_a_second_robot_walks_beside_it_on_the_wall_clock(probe):
    start = here(probe)
    with running(namespace="bee", use_sim_time=False, **SIMULATION) as other:
        other.watch("odom", Odometry, 1)
        await_readiness(other)
        other.send_goal(0.4, 0)
        assert other.until_state("arrived", "failed")["state"] == "arrived"
        assert abs(here(other) - 0.4) < 0.03
        assert now(other) == pytest.approx(time.time(), abs=5)
    assert abs(here(probe) - start) < 0.1
