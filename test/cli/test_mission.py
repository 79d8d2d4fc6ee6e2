import json
from pathlib import Path

import pytest
from PIL import Image

from firewalker.cli.main import main

SMALL = """
forest: {size: [7, 7], resolution: 0.1, trees: 2, logs: 0, rocks: 0, seed: 1}
base: [1.5, 1.5, 0.8]
fuel: TL2
wind: {speed: 0.4, toward: 0}
fires: [[4, 3.5]]
search_radius: 0
"""


@pytest.fixture
def mission(tmp_path, capfd, monkeypatch):
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)

    def mission(text, *words):
        (tmp_path / "m.yaml").write_text(text)
        words = [tmp_path / "m.yaml", "--simulator", "mujoco", "--headless", "--json", *words]
        status = main(["mission", *map(str, words)])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return mission


def test_a_robot_on_legs_puts_a_fire_out(mission, tmp_path):
    status, result = mission(SMALL, "--no-ros", "--picture", tmp_path / "m.png")
    keys = "extinguished", "remaining", "burnovers", "returned", "collisions", "falls"
    assert (status, [result[key] for key in keys]) == (0, [1, 0, 0, True, 0, 0])
    assert result["distance_m"] > 2 and Image.open(tmp_path / "m.png").width > 500
    assert result["sensors"] == "realistic"
    assert 0 < result["pose_rms_m"] <= result["pose_max_error_m"] < 0.25
    assert result["odometry_error_m"] > 0


SEARCH = """
forest: {size: [6, 5], resolution: 0.1, trees: 2, logs: 0, rocks: 0, seed: 1}
datum: {latitude: 0, longitude: 0}
base: [1.5, 1.5, 0.3]
fuel: burnt
search: {area: [[2.5, 1.5], [4, 1.5], [4, 3], [2.5, 3]], check_after: 3}
virtual_fire: {hot_spots: [[3.5, 2.2]]}
"""


def test_a_search_over_ros_puts_its_find_on_the_earth(mission, tmp_path):
    status, result = mission(SEARCH, "--out", tmp_path / "out")
    keys = "extinguished", "missed", "false_alarms", "returned"
    assert (status, [result[key] for key in keys]) == (0, [1, 0, 0, True])
    assert result["searched_share"] > 0.95 and (tmp_path / "out" / "findings.png").exists()
    (feature,) = json.loads(Path(result["findings"]).read_text())["features"]
    longitude, latitude = feature["geometry"]["coordinates"]
    assert (111_320 * longitude, 110_574 * latitude) == pytest.approx((3.5, 2.2), abs=0.3)
    assert feature["properties"]["state"] == "out"


def test_a_grass_fire_is_refused(mission):
    status, result = mission(SMALL.replace("TL2", "short grass").replace("0.4", "3"))
    assert (status, result["remaining"], result["returned"]) == (1, 1, True)
    assert result["error"].startswith("No go.") and "outwalk" in result["error"]


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (SMALL.replace("[1.5, 1.5, 0.8]", "[15, 1]"), [], "'base'"),
        (SMALL, ["--pose-source", "odom"], "needs a localiser"),
        (
            SEARCH.replace(
                "[[2.5, 1.5], [4, 1.5], [4, 3], [2.5, 3]]", "[[20, 1], [24, 1], [24, 3]]"
            ),
            [],
            "'search.area'",
        ),
        (SMALL, ["--no-lidar"], "needs a localiser"),
        (SMALL, ["--robot", "phantomx"], "'tank'"),
        (SMALL.split("\n", 2)[2], [], "'map'"),
    ],
)
def test_bad_input_is_named(mission, text, words, message):
    status, result = mission(text, *words)
    assert status == 2 and message in result["error"]
