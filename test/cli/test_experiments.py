import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from firewalker.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def command(tmp_path, capfd):
    def command(*words):
        status = main([*map(str, words), "--out", str(tmp_path), "--json"])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return command


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def is_a_picture(path):
    return np.asarray(Image.open(path)).std() > 5


def test_rooms_gives_the_tutorials_table(command, tmp_path):
    _, result = command("reproduce", "rooms")
    assert (np.array(result["q"]) / 5).tolist() == [
        [0, 0, 0, 0, 80, 0],
        [0, 0, 0, 64, 0, 100],
        [0, 0, 0, 64, 0, 0],
        [0, 80, 51.2, 0, 80, 0],
        [64, 0, 0, 64, 0, 100],
        [0, 80, 0, 0, 80, 100],
    ]
    assert result["paths"]["3"] == [[3, 1, 5], [3, 4, 5]]
    assert is_a_picture(tmp_path / "rooms.png")


def test_a_short_reproduction_writes_everything(command, tmp_path):
    status, result = command("reproduce", "paper", "--seeds", 1, "--episodes", 4, "--workers", 1)
    assert status == 0 and list(result) == [
        "paper_q_learning",
        "paper_q_learning_slow",
        "paper_dqn",
    ]
    assert result["paper_dqn"]["10x10"]["steps_settle"] is None
    assert len(rows(tmp_path / "curves.csv")) == 3 * 2 * 4
    assert "judged only after" in (tmp_path / "claims.md").read_text()
    for name in ("maps", "curves_5x5", "curves_10x10", "paths_5x5", "paths_10x10"):
        assert is_a_picture(tmp_path / f"{name}.png")


def test_compare_counts_failures_and_keeps_its_runs(command, tmp_path):
    (tmp_path / "hasty.yaml").write_text("planner: q_learning\nepisodes: 1\n")
    words = ("compare", "random:8:0.2:1", "random:9:0.2:2", "--seeds", 2, "--workers", 1)
    words += ("--planners", f"astar,q_learning,{tmp_path / 'hasty.yaml'}")
    status, result = command(*words)
    assert status == 0 and [entry["success"] for entry in result.values()] == [1, 1, 0]
    assert (result["q_learning"]["excess_cost"], result["hasty"]["excess_cost"]) == (0, None)
    assert result["q_learning"]["episodes_to_converge"] > 0
    assert (len(rows(tmp_path / "runs.csv")), len(rows(tmp_path / "summary.csv"))) == (12, 3)
    assert is_a_picture(tmp_path / "curves.png")
    assert command(*words)[1] == result  # even the times, so nothing ran again


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (("--planners", "dqm"), "no planner called 'dqm'"),
        (("--planners", "astar,astar"), "named twice"),
        (("--planners", "gone.yaml"), "no learner 'gone.yaml'"),
        (("--goal", "40,1"), "random:5:0:1: "),
        (("--seeds", "0"), "'seeds'"),
    ],
)
def test_compare_refuses_bad_input(command, words, reason):
    status, result = command("compare", "random:5:0:1", *words)
    assert status == 2 and reason in result["error"]


def test_the_docs_planner_installs_and_runs(tmp_path):
    (source := tmp_path / "source").mkdir()
    page = (DOCS / "extending.md").read_text()
    for name, text in re.findall(r"```\w+\n# (\S+\.(?:py|toml))\n(.*?)```", page, re.DOTALL):
        (source / name).write_text(text)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, source], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def firewalker(words):
        command = [sys.executable, "-m", "firewalker", *words.split(), "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))

    planned = firewalker("plan random:8:0.2:1 --start 0.5,7.5 --goal 7.5,0.5 --planner wavefront")
    assert (planned["planner"], planned["cost"]) == ("wavefront", 14)
    compared = firewalker("compare random:8:0.2:1 --planners wavefront --seeds 1")["wavefront"]
    assert (compared["success"], compared["excess_cost"]) == (1, 0)
