import subprocess
import sys

import pytest
from PIL import Image

from firewalker.resources import share

PAPER = str(share() / "maps" / "paper.txt")
ACROSS = ("--start", "0.5,9.5", "--goal", "9.5,0.5")


def test_a_plan_in_metres(run, tmp_path):
    status, result = run("plan", PAPER, *ACROSS, "--plot", tmp_path / "plan.png")
    assert (status, result["planner"], result["length_m"], result["cost"]) == (0, "q_sweep", 18, 18)
    assert (result["path"][0], result["path"][-1]) == ([0.5, 9.5], [9.5, 0.5])
    assert sorted(result["moves"]) == [2] * 9 + [3] * 9
    assert Image.open(tmp_path / "plan.png").width > 500


def test_diagonals_and_costmap_flags(run):
    flags = ("--planner", "astar", "--connectivity", "8", "--cell-size", "2")
    _, result = run("plan", "random:10:0:1", *ACROSS, *flags)
    assert (result["length_m"], result["moves"]) == (pytest.approx(8 * 2**0.5), None)


@pytest.mark.parametrize(
    ("flags", "status", "reason"),
    [
        (("--goal", "-0.01,5"), 2, "The goal (-0.01, 5) is not on the map"),
        (("--goal", "3.5,9.5"), 2, "The goal lies in an obstacle"),
        (("--goal", "nan,0"), 2, "finite numbers"),
        (("--planner", "rrt"), 2, "q_sweep"),
        (("--robot-radius", "wide"), 2, "'robot_radius'"),
        (("--plot", "plan.doc"), 2, "not a kind of picture"),
        (("--policy", "gone.safetensors"), 2, "no policy file"),
    ],
)
def test_bad_input(run, flags, status, reason):
    found, result = run("plan", PAPER, *ACROSS, *flags)
    assert found == status
    assert reason in result["error"]


def test_no_path_is_a_failed_job(run, tmp_path):
    (tmp_path / "wall.txt").write_text(".#.")
    status, result = run("plan", tmp_path / "wall.txt", "--start", "0.5,0.5", "--goal", "2.5,0.5")
    assert (status, result["error"][:7]) == (1, "No path")


def test_a_policy_brings_its_planner_and_its_costmap_settings(run, tmp_path):
    policy, inflated = tmp_path / "policy.safetensors", ("--inflation-radius", "1.2")
    run("train", PAPER, *ACROSS[2:], "--planner", "q_learning", "--out", policy, *inflated)
    _, learned = run("plan", PAPER, *ACROSS, "--policy", policy)
    _, exact = run("plan", PAPER, *ACROSS, *inflated)
    assert (learned["planner"], learned["cost"]) == ("q_learning", exact["cost"])
    assert (
        "another goal"
        in run("plan", PAPER, *ACROSS, "--policy", policy, "--goal", "0.5,0.5")[1]["error"]
    )
    assert (
        "no policy"
        in run("plan", PAPER, *ACROSS, "--policy", policy, "--planner", "astar")[1]["error"]
    )


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["--help"], {"numba", "torch"}),
        (["plan", PAPER, *ACROSS], {"torch", "matplotlib", "rclpy"}),
    ],
)
def test_only_what_is_used_is_imported(words, unused):
    command = [sys.executable, "-X", "importtime", "-m", "firewalker", *words]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "firewalker.errors" in imported
    assert not imported & unused
