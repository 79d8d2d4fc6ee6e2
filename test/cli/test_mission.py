import json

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


def test_a_grass_fire_is_refused(mission):
    status, result = mission(SMALL.replace("TL2", "short grass").replace("0.4", "3"))
    assert (status, result["remaining"], result["returned"]) == (1, 1, True)
    assert result["error"].startswith("No go.") and "outwalk" in result["error"]


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (SMALL.replace("[1.5, 1.5, 0.8]", "[15, 1]"), [], "'base'"),
        (SMALL, ["--pose-source", "odom"], "needs a localiser"),
        (SMALL, ["--no-lidar"], "needs a localiser"),
        (SMALL, ["--robot", "phantomx"], "'tank'"),
        (SMALL.split("\n", 2)[2], [], "'map'"),
    ],
)
def test_bad_input_is_named(mission, text, words, message):
    status, result = mission(text, *words)
    assert status == 2 and message in result["error"]
