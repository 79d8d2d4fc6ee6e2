"""Policies from other libraries, by way of ONNX."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import firewalker as fw
from firewalker.errors import BadInput, PlannerFailed

COSTMAP = fw.Costmap(np.array([[0, 100, 0], [0, 0, 0]], np.int8))
START, GOAL = (0, 0), (0, 2)
LEFT, UP, RIGHT, DOWN = range(4)
AROUND = np.eye(4, dtype="f4")[[UP, UP, UP, RIGHT, RIGHT, DOWN]]  # a score for each cell and move


def save(file, nodes, name, kind, shape, **constants):
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info(name, kind, shape)],
        [helper.make_empty_tensor_value_info("out")],
        [numpy_helper.from_array(value, key) for key, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), file)
    return file


def by_position(folder, table):
    nodes = [helper.make_node("Gather", ["table", "x"], ["out"])]
    return save(folder / "p.onnx", nodes, "x", TensorProto.INT64, ["batch"], table=table)


def by_matrix(folder, name="x", cells=6):
    """Finds the robot as the matrix's largest entry."""
    nodes = [
        helper.make_node("ArgMax", [name], ["cell"], axis=1, keepdims=0),
        helper.make_node("Gather", ["table", "cell"], ["out"]),
    ]
    return save(folder / "p.onnx", nodes, name, TensorProto.FLOAT, [1, cells], table=AROUND)


def plan(file, name="onnx"):
    return fw.make_planner(name, policy_file=file).plan(COSTMAP, START, GOAL).moves


@pytest.mark.parametrize("name", ["onnx", "dqn"])
def test_scores_or_actions_from_each_flat_observation(tmp_path, name):
    way = [UP, RIGHT, RIGHT, DOWN]
    assert plan(by_position(tmp_path, AROUND), name) == way
    assert plan(by_position(tmp_path, AROUND.argmax(axis=1)), name) == way
    assert plan(by_matrix(tmp_path), name) == way


def test_the_inputs_name_chooses_the_observation(tmp_path):
    """This policy goes up while it sees no visited cell, and otherwise as `AROUND`."""
    weights = 10 * AROUND
    weights[0, RIGHT] = -100
    weights[1] = weights[2] = 0
    weights[3] = weights[4] = 0, 0.1, 0, 0
    weights[3, DOWN], weights[4, DOWN] = 0, -100
    weights[5, DOWN] = 1000
    nodes = [helper.make_node("MatMul", ["x", "weights"], ["out"])]
    seeing = save(tmp_path / "a.onnx", nodes, "x", TensorProto.FLOAT, [1, 6], weights=weights)
    assert plan(seeing) == [UP, RIGHT, RIGHT, DOWN]
    name = "matrix_unvisited"
    nodes = [helper.make_node("MatMul", [name, "weights"], ["out"])]
    blind = save(tmp_path / "b.onnx", nodes, name, TensorProto.FLOAT, [1, 6], weights=weights)
    with pytest.raises(PlannerFailed, match="circle"):
        plan(blind)


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (np.full(6, LEFT), "circle"),
        (np.array([UP, 0, 0, DOWN, 0, 0]), "circle"),
        (np.full(6, 7), "from 0 to 3"),
        (np.full((6, 4), np.nan, "f4"), "from 0 to 3"),
        (np.zeros((6, 3), "f4"), "from 0 to 3"),
        (np.full(2, UP), "cannot run"),
    ],
)
def test_a_bad_policy_gives_no_path(tmp_path, table, reason):
    with pytest.raises(PlannerFailed, match=reason):
        plan(by_position(tmp_path, table))


def test_a_bad_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"\[1, 25\], but .* 3×2 costmap"):
        plan(by_matrix(tmp_path, cells=25))
    (tmp_path / "text.onnx").write_text("PK not a model")
    with pytest.raises(BadInput, match=r"text\.onnx is no ONNX model"):
        plan(tmp_path / "text.onnx")
    for file in ("", tmp_path / "absent.onnx"):
        with pytest.raises(BadInput, match=r"needs an \.onnx file"):
            plan(file)


def test_the_docs_go_from_ppo_to_a_walking_robot(tmp_path, monkeypatch):
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    page = (Path(__file__).parents[2] / "docs" / "own_policy.md").read_text()
    (tmp_path / "train_ppo.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    training, planning, walking = (shlex.split(x) for x in re.findall(r"(?m)^\./run (.*)", page))
    subprocess.run([sys.executable, *training[1:]], cwd=tmp_path, check=True)

    def run(*words):
        command = [sys.executable, "-m", *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    planned = run(*planning)
    assert (planned["planner"], planned["cost"]) == ("onnx", 8)
    walked = run(*walking, "--headless", "--simulator", "mujoco", "--sensors", "ideal")
    assert (walked["planner"], walked["arrived"], walked["collisions"]) == ("onnx", True, 0)
