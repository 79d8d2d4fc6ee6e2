"""`firewalker sim` and `demo`, as a user runs them."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from PIL import Image

FIREWALKER = (sys.executable, "-m", "firewalker")
ON_PAPER = ("sim", "--map", "maps/paper.txt", "--headless", "--sensors", "ideal", "--start")


def firewalker(*words, command=FIREWALKER, **more):
    done = subprocess.run(
        [*command, *words, "--json"], capture_output=True, text=True, check=False, **more
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout), done.stderr


def test_the_demo_walks_a_learned_path_through_gazebo_whatever_ros_is_sourced(tmp_path):
    (tmp_path / "rclpy.py").write_text("raise SystemExit('the sourced ROS was used')")
    sourced = dict.fromkeys(("PYTHONPATH", "AMENT_PREFIX_PATH", "GZ_CONFIG_PATH"), str(tmp_path))
    sourced |= {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", "ROS_DISTRO": "humble"}
    run = (os.path.realpath("run"),)
    status, result, said = firewalker(
        "demo",
        "--headless",
        "--sensors=ideal",
        command=run,
        cwd=tmp_path.parent,
        env=os.environ | sourced,
    )
    assert (status, result["simulator"], result["planner"]) == (0, "gazebo", "dqn")
    assert (result["arrived"], result["collisions"], result["falls"]) == (True, 0, 0)
    assert result["final_error_m"] < 0.05
    assert result["max_cross_track_m"] < 0.05
    assert result["distance_m"] == pytest.approx(18, abs=0.5)
    assert result["distance_m"] / result["sim_seconds"] > 0.25
    assert "training dqn" in said
    assert Image.open(result["picture"]).width > 500


def test_without_ros_the_same_objects_walk_in_one_process():
    hidden = "import sys; sys.modules['rclpy'] = None"
    hidden += "; from firewalker.cli.main import main; exit(main())"
    command = (sys.executable, "-c", hidden)
    status, result, said = firewalker(*ON_PAPER, "0.5,9.5", "--goal", "2.5,8.5", command=command)
    assert (status, result["arrived"], result["simulator"]) == (0, True, "mujoco")
    assert "ROS is not installed" in said


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        (("0.5,9.5", "--goal", "-1,-2"), 2, "The goal (-1, -2) is not on the map"),
        (("0.5,9.5", "--goal", "3.5,9.5"), 2, "lies in an obstacle"),
        (("3.5,9.5",), 2, "lies in an obstacle"),
        (("2.9,9.5",), 2, "within 0.29 m of an obstacle"),
        (("0.5,9.5", "--goal", "nan,0"), 2, "finite numbers"),
        (("0.5,9.5", "--planner", "rrt"), 2, "choose one of"),
        (("0.5,9.5", "--policy", "nowhere.safetensors"), 2, "nowhere.safetensors"),
        (("0.5,9.5", "--policy", "any.safetensors", "--planner", "astar"), 2, "uses no policy"),
        (("0.5,9.5", "--map", "nowhere.yaml"), 2, "nowhere.yaml"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(words, status, reason):
    code, result, said = firewalker(*ON_PAPER, *words)
    assert (code, reason in result["error"], "Starting" in said) == (status, True, False)


def test_no_path_is_a_failed_job(tmp_path):
    (tmp_path / "wall.txt").write_text("0 1 0\n")
    code, result, _ = firewalker(
        *ON_PAPER, "0.5,0.5", "--goal", "2.5,0.5", "--map", f"{tmp_path}/wall.txt"
    )
    assert (code, "No path" in result["error"]) == (1, True)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(how):
    words = (*ON_PAPER, "0.5,9.5", "--goal", "9.5,0.5", "--speed", "1", "--no-lidar")
    with subprocess.Popen([*FIREWALKER, *words], stderr=subprocess.PIPE, process_group=0) as sim:
        said = b""
        while b"walking" not in said:
            said += (more := sim.stderr.read1())
            assert more, said
        children = psutil.Process(sim.pid).children(recursive=True)
        assert len(children) == 5
        os.killpg(sim.pid, how)
        assert b"Traceback" not in sim.stderr.read()
        assert sim.wait() == (130 if how == signal.SIGINT else -how)
    deadline = time.monotonic() + 20
    while any(child.is_running() and child.status() != "zombie" for child in children):
        assert time.monotonic() < deadline
        time.sleep(0.1)
