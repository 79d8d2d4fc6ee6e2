import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from fire_cases import HEXAPOD, floor

from firewalker.errors import BadInput
from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.setup import make_mission
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.search.findings import Finding, FindingState
from firewalker.fire.search.results_folder import ResultsFolder
from firewalker.fire.search.scoring import score_findings
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.stack.in_process_mission import PointRobot, run_mission

SQUARE = [(1, 1), (11, 1), (11, 11), (1, 11)]
DATUM = {"latitude": 60.0, "longitude": -20.0, "heading": 90}
METRES_A_DEGREE = (55_800.0, 111_412.3)
"""Of longitude and of latitude at 60° on WGS 84, from the published tables."""


def told(*hot_spots, rocks=(), **changes):
    truth = {"hot_spots": hot_spots, "sunlit_rocks": rocks}
    search = {"area": SQUARE, "check_after": 60}
    return MissionConfig.parse(
        {"base": (1, 1), "fuel": "burnt", "search": search, "virtual_fire": truth} | changes
    )


def search(config, grid=None, folder=None, until=math.inf):
    grid = grid or floor(12)
    plot = FireGrid.from_map(grid)
    mission = make_mission(config, grid, HEXAPOD)
    truth = FireSimulator(config, plot, 0.6)
    results = folder and ResultsFolder(folder, config)
    if results:
        truth.pour_earlier_water(results.findings(unfinished_only=True))
    robot = PointRobot(config, plot, Costmap.from_map(grid), HEXAPOD)
    result = run_mission(mission, truth, robot, until=until, results=results)
    return result, mission.findings()


def nearest(findings, place):
    finding = min(findings, key=lambda each: abs(each.point - complex(*place)))
    assert abs(finding.point - complex(*place)) < 0.15
    return finding


def test_each_kind_of_hot_spot_gets_its_true_state_and_a_rock_none():
    grid = floor(12)
    grid.occupancy[78:81, 20:60] = 100  # a log, with a spot just behind it
    config = told(
        (4, 8.3),
        {"at": (8, 4), "celsius": 62, "facing": 0},
        {"at": (9, 9), "litres": 3},
        {"at": (4, 4), "litres": 0.15, "rekindles": 50},
        {"at": (7, 6.5), "litres": 3, "rekindles": 50},
        rocks=[{"at": (6, 2), "celsius": 47}],
    )
    result, findings = search(config, grid)
    states = [nearest(findings, spot.at).state for spot in config.virtual_fire.hot_spots]
    assert states == ["out", "out", "still_hot", "out", "still_hot"] and len(findings) == 5
    assert result.figures["hot_spots_left"] == [(9, 9), (7, 6.5)]
    assert all(finding.confirmed for finding in findings)
    assert nearest(findings, (8, 4)).peak_celsius == pytest.approx(62, abs=5)
    assert sum(each.litres for each in findings) == pytest.approx(result.figures["water_litres"])
    assert result.figures["refills"] >= 1 and result.figures["returned"]
    assert result.figures["searched_share"] > 0.99 and not result.figures["search_unfinished"]
    assert min(abs(place - (9 + 9j)) for place in result.trail) > 0.4


def test_walled_off_ground_is_not_searched_and_a_spot_beyond_a_ditch_is_out_of_reach(tmp_path):
    grid = floor(12)
    grid.occupancy[20:51, [70, 100]] = grid.occupancy[[20, 50], 70:101] = 100
    rough = np.zeros(grid.shape, np.float32)
    rough[65::2, :55:2] = -0.15
    grid.layers["elevation"] = rough
    result, findings = search(told((2.5, 9), (8.5, 3.5)), grid, tmp_path)
    assert [nearest(findings, (2.5, 9)).state] == [each.state for each in findings]
    assert findings[0].state is FindingState.OUT_OF_REACH
    with rasterio.open(tmp_path / "searched.tif") as raster:
        places = [(8.5, 3.5), (7.05, 3), (5, 3), (0.3, 0.3)]
        assert [value for (value,) in raster.sample(places)] == [0, 3, 2, 255]
    assert result.figures["searched_share"] < 0.92
    features = json.loads((tmp_path / "findings.geojson").read_text())["features"]
    assert features[0]["geometry"] is None and not (tmp_path / "findings.kml").exists()


def test_flames_in_fuel_are_fought_and_smouldering_does_not_end_the_search():
    config = told(
        {"at": (4, 9), "litres": 3}, fuel="FM8", wind={"speed": 0.3, "toward": 0}, fires=[(7, 3)]
    )
    result, findings = search(config)
    assert [(each.kind, each.state) for each in findings] == [
        ("hot_spot", "still_hot"),
        ("fire", "out"),
    ]
    assert abs(findings[1].point - (7 + 3j)) < 0.4 and result.figures["searched_share"] > 0.99


def test_a_stopped_search_goes_on_and_its_files_agree_on_the_earth(tmp_path):
    config = told((4, 3), (9, 9), datum=DATUM)
    whole = search(config)[0].figures
    first = search(config, folder=tmp_path, until=0.6 * whole["seconds"])[0].figures
    assert first["search_unfinished"]
    with pytest.raises(BadInput, match="unfinished search of another"):
        search(told(datum=DATUM, search={"area": SQUARE[:3]}), folder=tmp_path)
    second = search(config, folder=tmp_path)[0].figures
    assert second["seconds"] < 0.85 * whole["seconds"] and second["remaining"] == 0
    assert second["water_litres"] < whole["water_litres"]

    # +x is north and +y is west.
    wanted = [
        (-20 - y / METRES_A_DEGREE[0], 60 + x / METRES_A_DEGREE[1]) for x, y in [(9, 9), (4, 3)]
    ]
    features = json.loads((tmp_path / "findings.geojson").read_text())["features"]
    gpx = ElementTree.parse(tmp_path / "findings.gpx").iterfind(".//{*}wpt")
    kml = ElementTree.parse(tmp_path / "findings.kml").iterfind(".//{*}coordinates")
    for places in (
        [feature["geometry"]["coordinates"] for feature in features],
        [(point.get("lon"), point.get("lat")) for point in gpx],
        [point.text.split(",") for point in kml],
    ):
        errors = np.array(sorted(np.array(places, float).tolist())) - wanted
        assert np.abs(errors * METRES_A_DEGREE).max() < 0.1
    assert [feature["properties"]["state"] for feature in features] == ["out", "out"]
    with rasterio.open(tmp_path / "searched.tif") as raster:
        assert [value for (value,) in raster.sample([(-6, 6), (-0.3, 6)])] == [2, 255]


@pytest.mark.parametrize("seconds", [110, 240])
def test_a_search_that_runs_out_of_time_comes_home_and_says_so(seconds):
    area = {"area": [(1, 1), (23, 1), (23, 23), (1, 23)]}
    figures = search(told(time_limit=seconds, search=area), floor(24))[0].figures
    assert figures["returned"] and figures["seconds"] <= seconds
    assert figures["search_unfinished"] and "time was up" in figures["reason"]


def test_a_wetted_spot_is_not_out_until_it_is_checked(tmp_path):
    result, _ = search(told((3, 3), search={"area": SQUARE}), folder=tmp_path, until=100)
    assert result.figures["remaining"] == 0
    assert [each.state for each in ResultsFolder(tmp_path, told()).findings()] == ["still_hot"]


def test_a_strangers_file_in_the_folder_is_not_replaced(tmp_path):
    (tmp_path / "findings.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    with pytest.raises(BadInput, match="that firewalker made"):
        search(told(), folder=tmp_path)


def test_the_score_counts_misses_doubles_and_false_claims():
    def finding(x, state=FindingState.OUT):
        return Finding(x, 0, state, 100, 0, True)

    score = score_findings([finding(0.1), finding(0.2), finding(9)], [0j, 5 + 0j], still_hot=[0j])
    assert score == {"missed": 1, "false_alarms": 2, "wrongly_out": 1, "worst_place_error_m": 0.1}
