import json
import signal
import subprocess
import sys

import pytest

from firewalker.cli.main import main
from firewalker.learning.policy_file import Policy

TASK = ("random:10:0.25:1", "--goal", "9.5,0.5")


@pytest.fixture
def train(tmp_path, capfd):
    def train(*words):
        status = main(["train", *TASK, "--out", str(tmp_path / "p"), *map(str, words), "--json"])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return train


def test_flags_override_the_file_and_all_is_stored(train, tmp_path):
    settings = tmp_path / "s.yaml"
    settings.write_text("planner: dqn\nhidden: [16, 16]\nseed: 3\ninflation_radius: 1\n")
    status, result = train("--settings", settings, "--seed", 4)
    assert (status, result["optimal"]) == (0, True)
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
