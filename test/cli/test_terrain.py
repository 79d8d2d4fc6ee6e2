import json
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import firewalker as fw
from firewalker.experiments.terrain.experience_files import recorded_rollout
from firewalker.learning.terrain.network import TerrainNetwork, shipped_weights
from firewalker.world.world import World, save_world


def test_an_owner_trains_for_another_robot_and_no_plot_is_walked_twice(run, tmp_path):
    weights, kept = tmp_path / "weights", tmp_path / "experience"
    words = "terrain", "--out", weights, "--experience", kept, "--plots", 2, "--updates", 20
    status, first = run(*words, "--robot", "phantomx", "--seconds", 40)
    assert status == 0
    assert first["metres"] > 5
    network = TerrainNetwork.load(weights)
    assert network.robot["name"] == "phantomx"
    with mock.patch("firewalker.cli.commands.terrain.explore", side_effect=AssertionError):
        assert run(*words, "--robot", "phantomx")[1]["moves"] == first["moves"]
    assert TerrainNetwork.load(weights).level_pace == network.level_pace

    assert "belongs to the robot phantomx" in run(*words)[1]["error"]
    assert "belongs to the robot phantomx" in run(*words[:3], "--resume", weights)[1]["error"]
    ends = "--start", "0.5,9.5", "--goal", "9.5,0.5"
    assert run("plan", "maps/paper.txt", *ends, "--policy", weights)[1]["planner"] == "terrain_q"


def test_bad_requests_are_refused_before_any_walking(run, tmp_path):
    (text := tmp_path / "notes.txt").write_text("no recording")
    out = "--out", tmp_path / "weights"
    for words, reason in [
        (("--out", tmp_path / "missing" / "weights"), "its folder does not exist"),
        ((text, "--out", text), "is an input of this command"),
        ((text, *out, "--plots", 3), "Recordings replace the simulator"),
        ((text, *out), "an MCAP file"),
        ((*out, "--experience", text), "not a file of experience"),
        ((*out, "--experience", shipped_weights()), "not a file of experience"),
    ]:
        status, answer = run("terrain", *words)
        assert (status, reason in answer["error"]) == (2, True), answer
    assert text.read_text() == "no recording"


def test_over_ros_it_goes_round_moss_and_then_learns_from_the_recording(run, tmp_path):
    y, x = np.indices((50, 70), np.float32) * np.float32(0.1)
    cover = np.float32(2) * ((abs(x - 3.5) < 1.5) & (abs(y - 2.5) < 0.6))
    grid = fw.GridMap(
        np.zeros(x.shape, np.int8), 0.1, layers={"elevation": 0.287 * x, "cover": cover}
    )
    save_world(World.from_map(grid), tmp_path / "bank.yaml")
    recording = tmp_path / "walk.mcap"
    command = [sys.executable, "-m", "firewalker", "sim", "--map", tmp_path / "bank.yaml"]
    command += ["--start", "0.55,2.55", "--goal", "6.45,2.55", "--planner", "terrain_q"]
    command += ["--sensors", "ideal"]
    command += [
        "--simulator",
        "mujoco",
        "--headless",
        "--no-lidar",
        "--record",
        recording,
        "--json",
    ]
    walked = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert walked["arrived"]

    shipped = TerrainNetwork.load(shipped_weights())
    seen, moves = recorded_rollout(recording, shipped.robot)
    assert np.array_equal(seen.layers["cover"], cover)
    assert not cover[(moves["y"] * 10).astype(int), (moves["x"] * 10).astype(int)].any()
    pace = moves["seconds"].sum() / moves["length"].sum()
    assert pace == pytest.approx(walked["sim_seconds"] / walked["distance_m"], rel=0.25)

    words = "terrain", recording, "--out", tmp_path / "weights", "--updates", 20
    assert run(*words)[1]["moves"] == len(moves)
    assert TerrainNetwork.load(tmp_path / "weights").moves == shipped.moves + len(moves)
    assert run(*words, "--robot", "jethexa")[0] == 2
