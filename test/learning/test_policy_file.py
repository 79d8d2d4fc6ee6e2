import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import firewalker as fw
from firewalker.errors import BadInput, PlannerFailed, WriteFailed
from firewalker.learning.policy_file import FORMAT_VERSION, Policy

KEPT = Path(__file__).with_name("policies")
GRID = fw.GridMap(np.array([[0, 100, 0], [0, 100, 0], [0, 0, 0]], np.int8))
COSTMAP, START, GOAL = fw.Costmap.from_map(GRID), (0, 0), (0, 2)
TABLE = KEPT / "v1_q_learning.safetensors"


def plan(file, costmap=COSTMAP, goal=GOAL, name="q_learning", **options):
    return fw.make_planner(name, policy_file=file, **options).plan(costmap, START, goal)


@pytest.mark.parametrize("name", ["q_learning", "dqn"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_version_still_plans(version, name):
    assert plan(KEPT / f"v{version}_{name}.safetensors", name=name).moves == [1, 1, 2, 2, 3, 3]


def test_a_table_plans_without_torch():
    code = f"""
import sys, numpy as np, firewalker as fw
costmap = fw.Costmap(np.array({COSTMAP.levels.tolist()}))
path = fw.make_planner("q_learning", policy_file={str(TABLE)!r}).plan(costmap, {START}, {GOAL})
print(path.cost, "torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "6.0 False\n"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"goal": (2, 2)}, r"another goal \(2.5,0.5, not 2.5,2.5\)"),
        ({"costmap": fw.Costmap(np.zeros((3, 4)))}, r"another map or cell_size \(3×3 .* 4×3\)"),
        ({"costmap": fw.Costmap(np.zeros((3, 3)))}, "obstacles differ in 2 of"),
        ({"costmap": fw.Costmap.from_map(GRID, inflation_radius=1)}, "inflation_radius 0.5"),
        ({"name": "dqn"}, "policy for q_learning, not dqn"),
        ({"connectivity": 8}, "connectivity 4, not 8"),
    ],
)
def test_a_policy_for_something_else_says_what_differs(change, reason):
    with pytest.raises(BadInput, match=reason):
        plan(TABLE, **change)


WHOLE = TABLE.read_bytes()
NEWER = {"firewalker_policy": json.dumps({"format_version": FORMAT_VERSION + 1})}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        *((WHOLE[:length], "cut off") for length in (0, 5, 100, len(WHOLE) - 1)),
        (WHOLE[:-1] + b"\x07", "checksum"),
        (b"PK\x03\x04 a pickle in a zip", "not a safetensors"),
        (safetensors.numpy.save({"weight": np.ones(3)}), "no firewalker policy"),
        (safetensors.numpy.save({"weight": np.ones(3)}, NEWER), "newer .* upgrade"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_broken_file_is_refused_with_the_reason(tmp_path, content, reason):
    (file := tmp_path / "p").write_bytes(content)
    with pytest.raises(BadInput, match=reason):
        plan(file)


def test_a_policy_that_goes_in_a_circle_fails(tmp_path):
    policy = Policy.load(TABLE)
    q = policy.arrays["q"].copy()
    q[2, 3] = 9  # the cell above the start now points back down
    replace(policy, arrays={**policy.arrays, "q": q}).save(tmp_path / "p")
    with pytest.raises(PlannerFailed, match="circle"):
        plan(tmp_path / "p")


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    file = tmp_path / "p"
    Policy.load(TABLE).save(file)
    old = file.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WriteFailed, match="No space"):
        Policy.load(TABLE).save(file)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(file, old)]


def test_version_1s_one_hot_network_becomes_the_table_that_it_was():
    file = KEPT / "v1_dqn.safetensors"
    planner = fw.make_planner("dqn", policy_file=file)
    planner.plan(COSTMAP, START, GOAL)
    assert (planner.name, planner.policy_per_map) == ("q_learning", True)
    assert np.array_equal(planner.kept.learner.q, safetensors.numpy.load_file(file)["q"])
    with pytest.raises(BadInput, match="another goal"):
        planner.plan(COSTMAP, START, (2, 2))


@pytest.mark.parametrize("name", ["dqn", "paper_dqn"])
@pytest.mark.parametrize("file", ["v1_dqn_with_replay", "v2_paper_dqn"])
def test_a_dense_network_of_each_version_plans(name, file):
    assert plan(KEPT / f"{file}.safetensors", name=name).moves == [1, 1, 2, 2, 3, 3]


def test_version_1s_dense_network_keeps_its_values_and_can_learn_on():
    file = KEPT / "v1_dqn_with_replay.safetensors"
    policy = Policy.load(file)
    planner = fw.make_planner("paper_dqn", **policy.header.settings | {"episodes": 140})
    training = planner.resume(policy, file, COSTMAP, GOAL)
    as_version_1_gave = [-0.66461825, 0.00081500, -0.83736849, -1.20675611]
    assert training.learner.q[0] == pytest.approx(as_version_1_gave, abs=1e-5)
    training.learner.train()
    assert training.learner.episodes == 140 and training.is_optimal()
