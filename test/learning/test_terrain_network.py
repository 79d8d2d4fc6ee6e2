import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import firewalker as fw
from firewalker.errors import BadInput
from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.hexapod.model import Hexapod
from firewalker.learning.terrain.network import TerrainNetwork, check_robot, shipped_weights
from firewalker.learning.terrain.patches import TAPS, Terrain
from firewalker.learning.world import STEPS

NETWORK = TerrainNetwork.load(shipped_weights())


def ground(**layers):
    shape = next(iter(layers.values())).shape
    return Terrain(fw.GridMap(np.zeros(shape, np.int8), 0.05, layers=layers))


def test_patches_of_a_plane_rise_by_its_gradient_even_at_the_edge():
    y, x = np.indices((30, 40)) * 0.05
    terrain = ground(elevation=(800 + 0.2 * x - 0.1 * y).astype(np.float32))
    for direction in (0.0, 0.7, -2.0):
        offsets = 0.3 * TAPS * np.exp(1j * direction)
        heights = 0.06 * terrain.patches([(15, 20), (0, 0), (29, 39)], direction)[..., 0]
        assert heights == pytest.approx(
            np.tile(0.2 * offsets.real - 0.1 * offsets.imag, (3, 1)), abs=1e-3
        )


def test_survey_gives_each_move_what_its_own_patch_would():
    terrain = Terrain(random_plot(7, size=(3, 2)).grid)
    tables, cells = NETWORK.predict_map(terrain, 8), np.argwhere(np.ones(terrain.shape))
    for move, step in enumerate(STEPS):
        alone = NETWORK.predict(terrain.patches(cells, np.arctan2(*step)))
        for table, values in zip(tables, alone, strict=True):
            assert table[..., move].ravel() == pytest.approx(values.ravel(), rel=0.01, abs=1e-3)


def test_a_missing_height_spoils_no_cost_far_from_it():
    elevation = random_plot(7, size=(6, 6)).grid.layers["elevation"]
    holed = elevation.copy()
    holed[60, 5] = np.nan
    whole, pace = (NETWORK.predict_map(ground(elevation=each), 4)[0] for each in (elevation, holed))
    assert np.isfinite(pace).all()
    assert pace[:, 50:] == pytest.approx(whole[:, 50:], rel=1e-3)


def test_an_unknown_class_of_cover_is_refused():
    with pytest.raises(BadInput, match="'cover' layer runs from 7 to 7"):
        ground(cover=np.full((5, 5), 7.0))


def test_the_shipped_network_knows_the_pace_on_the_flat_and_that_a_mossy_climb_is_slow():
    assert 1 / NETWORK.level_pace == pytest.approx(0.31, rel=0.2)
    slope = np.indices((40, 40))[1] * np.float32(0.05 * np.tan(np.radians(16)))
    firm, moss = (ground(elevation=slope, cover=np.full((40, 40), kind)) for kind in (0, 2))
    (_, _, on_firm, _), (_, _, on_moss, _) = (
        NETWORK.predict_map(t, 4)[0][20, 20] for t in (firm, moss)
    )
    assert on_moss > 2 * on_firm


def test_a_file_keeps_everything_and_damage_is_refused(tmp_path):
    NETWORK.save(file := tmp_path / "weights")
    loaded = TerrainNetwork.load(file)
    assert (loaded.robot, loaded.moves) == (NETWORK.robot, NETWORK.moves)
    assert loaded.level_pace == NETWORK.level_pace
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(BadInput, match=r"cut off.*'firewalker terrain'"):
        TerrainNetwork.load(file)
    replace(NETWORK, weights=NETWORK.weights | {"bias_2": np.zeros(3)}).save(file)
    with pytest.raises(BadInput, match="no terrain network"):
        TerrainNetwork.load(file)
    with pytest.raises(BadInput, match="policy for dqn"):
        TerrainNetwork.load(Path(__file__).with_name("policies") / "v2_dqn.safetensors")


def test_the_shipped_network_is_the_default_robots_whatever_its_name_or_lidar():
    robot = Hexapod.load().robot.model_dump(mode="json")
    check_robot(NETWORK.robot, robot | {"name": "mine", "lidar": None}, "file")
    with pytest.raises(BadInput, match="differs from it in tank;"):
        check_robot(NETWORK.robot, robot | {"tank": None}, "file")


def test_planning_loads_no_torch():
    code = "import sys, firewalker as f; f.make_planner('terrain_q'); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
