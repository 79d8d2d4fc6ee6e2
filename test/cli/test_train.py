import json
import shutil
import signal
import subprocess
import sys

import pytest
from PIL import Image

from firewalker.cli.main import main
from firewalker.learning.policy_file import Policy

TASK = ("random:10:0.25:1", "--goal", "9.5,0.5")


@pytest.fixture
def train(tmp_path, capfd):
    def train(*words, task=TASK):
        status = main(["train", *task, "--out", str(tmp_path / "p"), *map(str, words), "--json"])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return train


def test_flags_override_the_file_and_all_is_stored(train, tmp_path):
    settings = tmp_path / "s.yaml"
    settings.write_text("planner: dqn\nhidden: [16, 16]\nseed: 3\ninflation_radius: 1\n")
    task = ("random:5:0.2:1", "--goal", "4.5,0.5")
    status, result = train("--settings", settings, "--seed", 4, task=task)
    assert (status, result["optimal"], result["planner"]) == (0, True, "paper_dqn")
    header = Policy.load(tmp_path / "p").header
    assert (header.settings["hidden"], header.settings["seed"]) == ([16, 16], 4)
    assert (header.settings["epsilon"], header.costmap_options["inflation_radius"]) == (0.1, 1)


def test_the_policy_is_not_written_over_an_input(train, tmp_path):
    (settings := tmp_path / "s.yaml").write_text("planner: q_learning\n")
    assert train("--settings", settings, "--out", settings)[0] == 2
    assert settings.read_text() == "planner: q_learning\n"


def test_resume_goes_on_from_a_policy_that_is_not_yet_optimal(train):
    assert train("--planner", "q_learning", "--episodes", 20)[1]["optimal"] is False
    assert "seed 0, which --resume must keep" in train("--resume", "--seed", 1)[1]["error"]
    resumed = train("--resume", "--episodes", 900)[1]
    unbroken = train("--planner", "q_learning", "--episodes", 900)[1]
    assert resumed["optimal"] and resumed["steps"] == unbroken["steps"]


def test_the_papers_settings_train_from_a_start(train):
    assert "give a start" in train("--settings", "paper_q_learning")[1]["error"]
    assert train("--settings", "paper_q_learning", "--start", "0.5,9.5")[1]["episodes"] == 2000


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (("--planner", "astar"), "choose one of q_learning, dqn"),
        (("--planner", "q_learning", "--hidden", "8"), "'hidden' is not a known option"),
        (("--epsilon", "2"), "'epsilon' is '2'"),
        (("--resume",), "There is no policy file"),
        (("--out", "no/such/folder/p"), "Cannot write"),
        (("--goal", "50,1"), "not on the map"),
        (("--start", "0.5,9.5"), "--start would do nothing"),
        (("--double-q", "--target-every", "1"), "'double_q' would do nothing"),
        (("--move-reward", "0"), "'move_reward' is '0'"),
        (("--plot", "curve.txt"), "not a kind of picture"),
        (("--robot-radius", "9"), "does not fit at the goal"),
    ],
)
def test_bad_input(train, words, reason):
    status, result = train(*words)
    assert status == 2 and reason in result["error"]


def test_ctrl_c_saves(train, tmp_path):
    words = ("--planner", "q_learning", "--episodes", str(10**12), "--out", tmp_path / "p")
    command = [sys.executable, "-m", "firewalker", "train", *TASK, *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            while b"episodes" not in process.stderr.read1():  # the progress bar
                assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert b"--resume goes on" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert "add --resume" in train()[1]["error"]
    status, result = train("--resume", "--episodes", 1)
    assert status == 0 and result["optimal"] and result["episodes"] > 1000


@pytest.fixture
def plan(tmp_path, capfd):
    def plan(map, start, goal, *words):
        request = ["--start", start, "--goal", goal, "--policy", str(tmp_path / "p"), "--json"]
        main(["plan", map, *request, *words])
        return json.loads(capfd.readouterr().out.splitlines()[-1])

    return plan


def test_dqn_trains_with_no_map_and_plans_on_any(train, plan, tmp_path):
    status, result = train("--planner", "dqn", "--plot", tmp_path / "curve.png", task=())
    assert (status, result["success"], result["optimal_share"]) == (0, 1, 1)
    assert result["episodes"] >= 120_000 and result["seconds"] > 0
    assert Image.open(result["plot"]).width > 500
    assert plan("maps/paper.txt", "0.5,9.5", "9.5,0.5")["cost"] == 18
    assert plan("random:40:0:1", "0.5,0.5", "39.5,0.5", "--connectivity", "8")["cost"] == 39


def test_dqn_is_judged_on_its_map_and_keeps_that_maps_options(train, tmp_path):
    status, result = train("--episodes", 1, "--inflation-radius", 2)
    assert (status, result["planner"], result["optimal"]) == (0, "dqn", False)
    assert result["success"] < 0.5
    assert train("--resume", "--episodes", 1500)[1]["episodes"] in range(1500, 2500)
    assert Policy.load(tmp_path / "p").header.costmap_options["inflation_radius"] == 2


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (("--planner", "q_learning"), "q_learning learns one map"),
        (("--double-q",), "'double_q' is its setting"),
        (("--goal", "1,1"), "'goal' would do nothing without a map"),
        (("--robot-radius", "1"), "'robot_radius' would do nothing without a map"),
        (("maps/paper.txt",), "needs a --goal"),
    ],
)
def test_bad_input_about_the_map(train, words, reason):
    status, result = train(*words, task=())
    assert status == 2 and reason in result["error"]


def test_free_moves_are_optimal_only_by_the_shortest_way(train, plan):
    words = ("--move-reward", 0, "--discount", 0.9, "--episodes", 3000, "--planner", "q_learning")
    assert train(*words, task=("maps/paper.txt", "--goal", "9.5,0.5"))[1]["optimal"]
    assert plan("maps/paper.txt", "0.5,9.5", "9.5,0.5")["length_m"] == 18


def test_a_network_that_goes_in_a_circle_is_not_called_optimal(train, plan):
    words = ("--move-reward", 0, "--discount", 0.9, "--episodes", 20, "--planner", "dqn")
    result = train(*words, task=("maps/paper.txt", "--goal", "9.5,0.5"))[1]
    assert (result["planner"], result["optimal"]) == ("paper_dqn", False)
    assert "circle" in plan("maps/paper.txt", "0.5,9.5", "9.5,0.5")["error"]


def test_double_q_changes_the_weights(train, tmp_path):
    weights = []
    for flag in ("--double-q", "--no-double-q"):
        assert train(flag, "--episodes", 20)[1]["planner"] == "paper_dqn"
        weights.append(Policy.load(tmp_path / "p").arrays["network.layers.0.weight"])
    assert (weights[0] != weights[1]).any()


def test_a_version_1_dqn_plans_and_resumes_under_its_old_name(train, plan, tmp_path):
    shutil.copy("test/learning/policies/v1_dqn.safetensors", tmp_path / "p")
    (tmp_path / "map.txt").write_text("...\n.#.\n.#.\n")
    name = str(tmp_path / "map.txt")
    assert plan(name, "0.5,0.5", "2.5,0.5", "--planner", "dqn")["cost"] == 6
    task = (name, "--goal", "2.5,0.5")
    result = train("--resume", "--planner", "dqn", "--episodes", 5000, task=task)[1]
    assert (result["planner"], result["episodes"], result["optimal"]) == ("q_learning", 5000, True)
