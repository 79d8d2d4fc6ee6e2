"""The stack on emulated servos, on ros2_control's topics, and on a robot with its own gait."""

import cmath
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist
from namespaces import two_hosts
from nav_msgs.msg import Odometry
from ros_probe import ALL_NODES, Probe, odometry, private_domain
from sensor_msgs.msg import JointState, LaserScan
from servo_rig import ROBOTS, make_rig
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger

from firewalker import processes
from firewalker.errors import BadInput
from firewalker.hexapod.model import Hexapod
from firewalker.resources import find, share
from firewalker.stack.description import RobotStack
from firewalker.stack.supervisor import Supervisor

FIREWALKER = (sys.executable, "-m", "firewalker")


@contextmanager
def robot(names=ALL_NODES, **options):
    specs = RobotStack.gather({"headless": True} | options).nodes(names)
    with private_domain(), Supervisor(specs, log_level="warn") as nodes, Probe() as probe:
        probe.nodes = nodes
        probe.until(lambda: set(nodes.running) <= set(probe.diagnostics), 120)
        yield probe


def await_readiness(probe):
    """Until the gait controller lacks nothing."""
    probe.watch("gait_status", DiagnosticStatus)
    probe.until(
        lambda: KeyValue(key="not_ready_reason", value="") in probe.last("gait_status").values, 60
    )


def libraries(process):
    return Path(f"/proc/{process.pid}/maps").read_text()


@contextmanager
def every_period(action):
    """Stands in for a driver or for the world, on the wall clock."""
    done = threading.Event()

    def loop():
        while not done.wait(0.02):
            action()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("kind", ["dynamixel1", "dynamixel2", "jethexa", "pca9685"])
def test_the_whole_stack_walks_to_a_goal_through_the_bus(kind):
    with robot(robot=ROBOTS[kind], emulate=True, speed=0, start="1,2,0.5") as probe:
        probe.watch("odom", Odometry, 1)
        probe.until_said("body", "disarmed")
        assert probe.call("arm", Trigger).success == (kind != "pca9685")
        assert probe.call("arm_at_rest", Trigger).success
        probe.until_said("body", "Following the joint commands")
        await_readiness(probe)
        probe.send_goal(1.3, 2.2, 0.3)
        status = probe.until_state("arrived", "failed", seconds=120)
        assert status["state"] == "arrived", status["reason"]
        score = json.loads(probe.call("score", Trigger).message)
        assert score["pose"] == pytest.approx([1.3, 2.2, 0.3], abs=0.04)
        assert (score["falls"], score["collisions"]) == (0, 0)
        assert score["max_cross_track_m"] < 0.04
        assert 0.005**2 < probe.last("odom").pose.covariance[0] < 0.05**2
        assert not any("libtorch" in libraries(node) for node in probe.nodes.running.values())


def test_an_emulated_robot_starts_where_it_is_told_and_publishes_a_real_ones_senses():
    with robot(["body"], emulate=True, initial_pose="3,3,1", pose_source="odom") as probe:
        for topic, kind in (
            ("ground_truth", Odometry),
            ("odom", Odometry),
            ("scan", LaserScan),
            ("joint_states", JointState),
        ):
            probe.watch(topic, kind, 1)
        probe.until(lambda: probe.call("arm", Trigger).success)
        probe.until(lambda: len(probe.last("joint_states").effort) == 18)
        truth, odom, scan = map(probe.last, ("ground_truth", "odom", "scan"))
        place = truth.pose.pose.position
        assert (truth.header.frame_id, place.x, place.y) == pytest.approx(("map", 3, 3), abs=0.02)
        assert abs(odom.pose.pose.position.x) + abs(odom.pose.pose.position.y) < 0.02
        assert (scan.scan_time, 360 * scan.time_increment) == pytest.approx((0.1, 0.1))
        assert json.loads(probe.call("score", Trigger).message)["pose_max_error_m"] < 0.02


def test_a_body_that_cannot_switch_the_torque_off_ends_with_an_error(tmp_path):
    _, _, rig = make_rig("dynamixel2")
    file = tmp_path / "mine.yaml"
    file.write_text(find("robot", "firewalker").read_text().replace("ed: false", "ed: true"))
    with (
        rig,
        every_period(rig.step),
        robot(["body"], robot=str(file), port=rig.bus.device) as probe,
    ):
        probe.until(lambda: probe.call("arm", Trigger).success)
        probe.until(lambda: all(motor.torque for motor in rig.motors.values()))
        rig.bus.lost_writes = 10**6
        body = probe.nodes.running["body"]
        body.terminate()
        assert body.wait(60) == 1


def test_on_a_real_port_diagnostics_name_a_faulty_joint_and_exit_sits_first(tmp_path):
    settings, _, rig = make_rig("dynamixel2")
    file, heights = tmp_path / "mine.yaml", []
    file.write_text(find("robot", "firewalker").read_text().replace("ed: false", "ed: true"))
    standing = settings.hexapod.angles_at_rest().ravel().tolist()

    def step():
        rig.step()
        if rig.motors["left_front_femur"].torque:
            heights.append(rig.truth.pose.position[2])

    def stand_up():
        probe.until(lambda: probe.call("arm", Trigger).success)
        command = Float64MultiArray(data=standing)
        probe.until(
            lambda: probe.publish("joint_commands", command) or (heights and heights[-1] > 0.11)
        )

    with rig, every_period(step), robot(["body"], robot=str(file), port=rig.bus.device) as probe:
        stand_up()
        rig.motors["left_rear_tibia"].celsius = 74
        probe.until_said("body", "left_rear_tibia (ID 9) is overheating at 74 °C")
        probe.until(lambda: "overheating" in probe.call("arm", Trigger).message)
        rig.motors["left_rear_tibia"].celsius = 40
        stand_up()
        body = probe.nodes.running["body"]
        assert "mujoco" not in libraries(body)
        body.terminate()
        assert body.wait(30) == 0
        probe.until(lambda: not any(motor.torque for motor in rig.motors.values()))
        assert heights[-1] < 0.05


def test_ros2_control_gets_guarded_commands_in_the_order_of_its_configuration(tmp_path):
    config = yaml.safe_load((share() / "config" / "ros2_control.yaml").read_text())
    joints = config["forward_position_controller"]["ros__parameters"]["joints"]
    file, hexapod = tmp_path / "mine.yaml", Hexapod.load()
    shipped = find("robot", "firewalker").read_text()
    file.write_text(shipped.partition("\nbus:")[0] + "\nbus: {kind: ros2_control}\n")
    commands, rest = "forward_position_controller/commands", hexapod.angles_at_rest(0.08).ravel()

    def broadcast():
        angles = list(probe.seen[commands][-1].data if probe.seen[commands] else rest)
        probe.publish("joint_states", JointState(name=joints[::-1], position=angles[::-1]))

    with robot(["gait_controller", "body"], robot=str(file)) as probe:
        assert "missing from joint_states" in probe.call("arm", Trigger).message
        probe.watch(commands, Float64MultiArray, 1)
        probe.watch("odom", Odometry, 1)
        with every_period(broadcast):
            probe.until(lambda: probe.call("arm", Trigger).success)
            assert np.array(probe.last(commands).data) == pytest.approx(rest, abs=0.2)
            forward = Twist()
            forward.linear.x = 0.2
            probe.until(
                lambda: (
                    probe.publish("cmd_vel", forward)
                    or probe.last("odom").pose.pose.position.x > 0.1
                )
            )
        probe.until_said("body", "missing from joint_states")


def test_a_robot_with_its_own_gait_is_driven_by_a_twist_and_latches_the_e_stop():
    here = [0j, 0.0]

    def walk():
        if probe.seen["base_cmd_vel"]:
            twist = probe.seen["base_cmd_vel"][-1]
            here[0] += 0.02 * complex(twist.linear.x, twist.linear.y) * cmath.rect(1, here[1])
            here[1] += 0.02 * twist.angular.z
        probe.publish("odom", odometry(here[0].real, here[0].imag, here[1]))

    with robot(own_gait=True, lidar=False, pose_timeout=2) as probe, every_period(walk):
        assert "body" not in probe.nodes.running
        probe.watch("base_cmd_vel", Twist, 1)
        await_readiness(probe)
        probe.send_goal(5, 0)
        probe.until(lambda: here[0].real > 0.05)
        probe.publish("e_stop", Bool(data=True), readers=1)
        probe.publish("e_stop", Bool(data=False))
        probe.until_state("failed")
        probe.send_goal(5, 0)
        assert "e-stop" in probe.until_state("failed")["reason"]
        assert probe.last("base_cmd_vel") == Twist()

        assert probe.call("reset_e_stop", Trigger).success
        await_readiness(probe)
        probe.send_goal(0.3, 0.2, 0.4)
        assert probe.until_state("arrived", "failed")["state"] == "arrived"
        assert (here[0], here[1]) == pytest.approx((0.3 + 0.2j, 0.4), abs=0.05)


@pytest.mark.parametrize(
    "options",
    [{"use_sim_time": True}, {"emulate": True, "port": "x"}, {"own_gait": 1, "port": "x"}],
)
def test_options_that_contradict_each_other_are_refused(options):
    with pytest.raises(BadInput, match="leave"):
        RobotStack.gather(options).nodes()


@pytest.mark.extended
def test_cutting_the_link_to_the_planner_stops_the_robot_until_it_is_told_to_go_on():
    """The robot's stamps start at 0 and the planner's clock is the wall's: decades apart."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("ROS_", "FAST"))}
    env["FIREWALKER_NETWORK"] = "open"
    ask_score = (
        "from firewalker.ros.client.connection import connect\n"
        "with connect() as client: print(client.trigger('score'))"
    )

    def on(host, *words):
        done = subprocess.run(host.command(*words), env=env, capture_output=True, check=False)
        return json.loads(done.stdout.splitlines()[-1])

    def where():
        return complex(*on(walker, sys.executable, "-c", ask_score)["pose"][:2])

    with two_hosts() as (walker, desk):
        run = walker.command(*FIREWALKER, "robot", "run", "--emulate", "--headless")
        started = [
            processes.start([*run, "--remote-planner"], env),
            processes.start(desk.command(*FIREWALKER, "node", "planner"), env),
        ]
        try:
            assert any(on(desk, *FIREWALKER, "robot", "arm", "--json") == {} for _ in range(10))
            go = on(desk, *FIREWALKER, "goal", "9,0", "--no-wait", "--start-up", "60", "--json")
            assert go == {}
            assert any(where().real > 0.2 for _ in range(30))
            desk.set_link(up=False)
            cut_at = where()
            time.sleep(3)
            stopped_at = where()
            assert abs(stopped_at - cut_at) < 0.5
            desk.set_link(up=True)
            subprocess.run(["ip", "-n", desk.name, "route", "add", "224.0.0.0/4", "dev", "link0"])
            assert on(desk, *FIREWALKER, "param", "body", "--json").get("error") is None
            time.sleep(3)
            assert abs(where() - stopped_at) < 0.005
            goal = f"{stopped_at.real + 0.3},0"
            assert on(desk, *FIREWALKER, "goal", goal, "--json")["arrived"]
        finally:
            processes.stop(started, timeout=20)
