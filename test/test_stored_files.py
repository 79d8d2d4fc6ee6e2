"""Files that a release wrote still open. Policy files are in learning/test_policy_file.py."""

import json
from pathlib import Path

import numpy as np
import pytest

import firewalker as fw
from firewalker.cli.main import main
from firewalker.fire.config import MissionConfig
from firewalker.hexapod.model import Hexapod
from firewalker.world.world import load_world

V1 = Path(__file__).with_name("stored") / "v1"


def test_a_robot_file_opens():
    robot = Hexapod.load(V1 / "robot.yaml").robot
    assert robot.mass == pytest.approx(3.08)
    assert robot.lidar.position == (0, 0, 0.135)
    assert robot.bus.joints["right_rear_femur"].offset == 0.25


def test_a_forest_world_opens():
    world = load_world(V1 / "plot" / "forest.yaml")
    assert sorted(shape.kind for shape in world.obstacles) == ["log", "rock", "trunk", "trunk"]
    assert set(world.grid.layers) == {"elevation", "cover"}
    assert len(world.cover_friction) == 3
    rise = world.height(3.5, 2.0) - world.height(0.5, 2.0)
    assert rise == pytest.approx(3 * np.tan(np.radians(5)), abs=0.15)


def test_a_mission_file_opens():
    mission = MissionConfig.load(V1 / "mission.yaml")
    assert [fire.at for fire in mission.fires] == [(8.0, 6.5), (7.0, 13.0)]
    assert mission.virtual_fire.hidden[0].radius == 0.2
    assert mission.load_world().grid.shape == (200, 200)


def test_terrain_weights_still_plan():
    costmap = fw.Costmap.from_map(fw.load_map(V1 / "plot" / "forest.yaml"))
    start, goal = costmap.end_cells((0.9, 1.9), (3.5, 1.3))
    planner = fw.make_planner("terrain_q", policy_file=str(V1 / "terrain.safetensors"))
    assert tuple(planner.plan(costmap, start, goal).cells[-1]) == goal


def test_a_recording_gives_the_figures_that_it_gave_then(tmp_path, capfd):
    arguments = ["report", str(V1 / "walk.mcap"), "--out", str(tmp_path / "walk.html"), "--json"]
    assert main(arguments) == 0
    figures = json.loads(capfd.readouterr().out.splitlines()[-1])
    assert figures["complete"] and figures["arrived"]
    assert figures["planner"] == "q_sweep"
    assert figures["seconds"] == pytest.approx(2.52)
    assert figures["distance_m"] == pytest.approx(0.2045, abs=1e-3)
