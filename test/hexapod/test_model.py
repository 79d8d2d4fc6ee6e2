import re

import pytest

from firewalker.errors import BadInput
from firewalker.grid.costmap import CostmapOptions
from firewalker.hexapod.model import Hexapod
from firewalker.resources import find

TEXT = find("robot", "firewalker").read_text(encoding="utf-8")


def test_the_default_costmap_fits_the_default_robot():
    assert CostmapOptions().robot_radius == Hexapod.load().radius


@pytest.mark.parametrize(("name", "mass"), [("phantomx", 2.1), ("jethexa", 2.6)])
def test_the_shipped_robots_have_their_makers_masses(name, mass):
    assert Hexapod.load(name).robot.mass == pytest.approx(mass)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("length: 0.10", "length: 100", "'leg.femur.length': 100 is too long .* metres"),
        ("yaw: 0.5236", "yaw: 30", "'mounts.left_front.yaw'.* radians"),
        ("[-0.9, 0.9]", "[0.9, -0.9]", "lower limit first"),
        ("mass: 1.1", "mass: .nan", "'chassis.mass'"),
        ("mass: 1.1", "mass: 1100", "'chassis.mass'"),
        ("stride:", "strides:", "'stance.strides' is not a known option"),
        ("version: 1", "version: 2", "'version'"),
        ("height: 0.13", "height: 0.3", "cannot stand"),
        ("height: 0.13", "height: 0.02", "drags"),
        ("lift: 0.05", "lift: 0.25", "'stance.lift'"),
        ("stride: 0.10", "stride: 0.3", "'stance.stride' is beyond"),
        ("torque: 3.0", "torque: 1.0", "takes 2.3 N·m"),
        ("y: -0.09, yaw: -1.5708", "y: 0.09, yaw: 1.5708", "left_middle and right_middle"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_field(tmp_path, old, new, words):
    file = tmp_path / "mine.yaml"
    file.write_text(TEXT.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(BadInput, match=f"{re.escape(str(file))}: .*{words}"):
        Hexapod.load(file)


def test_a_file_saved_on_windows_is_the_same_robot(tmp_path):
    file = tmp_path / "mein Käfer.yml"
    file.write_text(TEXT.replace("0.012", "12e-3"), encoding="utf-8-sig", newline="\r\n")
    assert Hexapod.load(file).robot == Hexapod.load().robot


def test_an_unknown_robot_lists_the_shipped_ones():
    with pytest.raises(BadInput, match="firewalker, freenove, jethexa, makeyourpet, phantomx"):
        Hexapod.load("spot")
