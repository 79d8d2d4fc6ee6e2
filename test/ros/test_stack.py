import subprocess
import sys

import pytest
from ros_probe import private_domain

from firewalker.errors import BadInput
from firewalker.stack.description import Stack
from firewalker.stack.settings import MapPublisherSettings


def parameters(**given):
    return {spec.name: spec.parameters for spec in Stack.gather(given).nodes()}


def test_each_option_goes_to_the_nodes_that_have_it():
    nodes = parameters(map="a.yaml", robot="jethexa", planner="dqn", goal="1,2", headless=True)
    assert nodes["map_publisher"] == {"yaml_filename": "a.yaml"}
    assert nodes["planner"]["planner"] == "dqn"
    assert all(
        nodes[name]["robot"] == "jethexa" for name in ("body", "grid_state", "gait_controller")
    )
    assert nodes["body"]["speed"] == 0
    assert parameters(headless=True)["body"]["speed"] == 1


def test_options_override_the_parameter_file():
    nodes = parameters(params_file="config/params.yaml", planner="astar")
    assert nodes["planner"]["planner"] == "astar"
    assert nodes["gait_controller"]["xy_goal_tolerance"] == 0.03


def test_a_nodes_own_section_overrides_the_wildcard_and_other_nodes_are_passed_over(tmp_path):
    (file := tmp_path / "all.yaml").write_text(
        "/ant/planner: {ros__parameters: {planner: dqn}}\n"
        "/**: {ros__parameters: {planner: astar, gait: wave}}\n"
        "bee: {planner: {ros__parameters: {planner: q_learning}}}\n"
        "body: {ros__parameters: {use_sim_time: false, start_type_description_service: true}}\n"
        "planner_server: {ros__parameters: {planner_plugins: [GridBased]}}\n"
    )
    nodes = parameters(params_file=str(file), namespace="ant")
    assert (nodes["planner"]["planner"], nodes["gait_controller"]["gait"]) == ("dqn", "wave")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("planner: {ros__parameters: {planer: dqn}}", "'planer' is not a known option"),
        ("/**: {ros__parameters: {robot_radius: .nan}}", "'robot_radius'"),
        ("planner: {planner: dqn}", "must lie under a node's 'ros__parameters'"),
        ("planer: {ros__parameters: {planner: dqn}}", "did you mean 'planner'"),
        ("grid_state_node: {ros__parameters: {robot_radius: 1}}", "did you mean 'grid_state'"),
        ("amcl: {ros__parameters: {alpha1: 0.2}}", "check their names"),
        ("planner: {ros__parameters: {}, planner: dqn}", "must lie under"),
        ("planner: {ros__parameters: dqn}", "must be lines"),
        ("gait_controller: {ros__parameters: {pose_timeout: 300}}", "'pose_timeout' is 300"),
        ("gait_controller: {ros__parameters: {yaw_goal_tolerance: 10}}", "'yaw_goal_tolerance'"),
        ("body: {ros__parameters: {start: [1, 2, 90]}}", "'start'.* radians"),
        ("body: {ros__parameters: {speed: 1,\n speed: 2}}", "line 1 and again on line 2"),
        ("{body: {ros__parameters: {robot: a}}, planner: {ros__parameters: {robot: b}}}", "share"),
    ],
)
def test_a_mistake_in_a_parameter_file_is_named(tmp_path, text, words):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(BadInput, match=f"mine.yaml.*{words}"):
        parameters(params_file=str(tmp_path / "mine.yaml"))


def test_no_file_puts_a_simulation_on_real_servos(tmp_path):
    (file := tmp_path / "robot.yaml").write_text("body: {ros__parameters: {servos: true}}")
    with pytest.raises(BadInput, match="for a real robot"):
        parameters(params_file=str(file))


def test_a_mission_brings_its_ground_and_its_base():
    stack = Stack.gather({"mission": "spot_fires"})
    config, published = stack.load_mission(), parameters(mission="spot_fires")["map_publisher"]
    assert (stack.start, stack.goal) == (config.base, None)
    grid = MapPublisherSettings(**published).load_map()
    assert (grid.occupancy == config.load_world().grid.occupancy).all()


def test_a_node_refuses_a_misspelt_parameter():
    command = [
        sys.executable,
        "-m",
        "firewalker",
        "node",
        "planner",
        "--ros-args",
        "-p",
        "planer:=x",
    ]
    with private_domain():
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (done.returncode, "'planer' is not a known option" in done.stderr) == (2, True)
