import json
import math
import shlex

import pytest
from PIL import Image
from scipy import ndimage

from firewalker.cli.main import main
from firewalker.grid.costmap import Costmap
from firewalker.grid.files import load_map


@pytest.fixture
def forest(tmp_path, capfd):
    def forest(*words):
        status = main(["forest", *map(str, words), "--out", str(tmp_path / "my plot"), "--json"])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return forest


def assert_crossable(result, at_least):
    costmap = Costmap.from_map(load_map(result["map"]), robot_radius=0.32)
    regions, _ = ndimage.label(~costmap.blocked)
    start, goal = (costmap.to_cell(*result[end]) for end in ("start", "goal"))
    assert regions[start] == regions[goal] != 0
    assert math.dist(result["start"], result["goal"]) > at_least


@pytest.mark.parametrize("seed", range(5))
def test_the_suggested_crossing_spans_the_plot(forest, seed):
    status, result = forest("--size", "10,16", "--slope", 15, "--seed", seed)
    assert (status, result["size_m"]) == (0, [10, 16])
    assert_crossable(result, at_least=12)


def test_ground_that_is_too_steep_has_no_crossing(forest):
    status, result = forest("--slope", 35)
    assert (status, result["start"], result["walkable_share"]) == (0, None, 0)
    assert Costmap.from_map(load_map(result["map"])).blocked.all()


def test_a_utm_survey_says_where_the_map_lies(forest, tmp_path):
    (survey := tmp_path / "stems.csv").write_text("E;N;DBH\n512340,5;6712000;30\n512345;6712003;0")
    _, result = forest(survey, "--plot", "--slope", 10)
    assert (result["trees"], result["survey_offset"]) == (2, [512340.5, 6712000])
    grid = load_map(result["map"])
    assert grid.occupancy[grid.to_cell(4.5, 3)] == 100
    with Image.open(tmp_path / "my plot" / "forest.png") as picture:
        assert (0, 0, 255, 255) in {colour for _, colour in picture.getcolors(10**6)}  # the goal


def test_the_printed_command_can_be_pasted(tmp_path, capsys):
    main(["forest", "--out", str(tmp_path / "it's a plot")])
    words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert words[:4] == ["firewalker", "sim", "--map", str(tmp_path / "it's a plot/forest.yaml")]


def test_bad_input_writes_nothing(forest, tmp_path):
    status, result = forest("--size", "-3,4")
    assert status == 2
    assert "size" in result["error"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "side"), [("finpines", 10), ("longleaf", 200)])
def test_real_surveys_can_be_crossed(forest, data, name, side):
    assert_crossable(forest(data / "stems" / f"{name}.csv")[1], at_least=side)
