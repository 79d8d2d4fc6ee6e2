"""A file of the wrong kind is named for what it is, and an option that does nothing is refused."""

import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from firewalker.errors import BadInput
from firewalker.grid.files import load_map

STORED = Path(__file__).parents[1] / "stored" / "v1"
ENDS = "--start 0.5,0.5 --goal 1.5,0.5"
OPEN = "random:4:0:1"
FILES = {
    "dem.tif": "a TIFF image or GeoTIFF raster",
    "kit.urdf": "a URDF robot model",
    "cloud.laz": "a LAS or LAZ point cloud",
    "stems.xlsx": "a spreadsheet workbook",
    "dem.asc": "an ESRI ASCII grid",
    "walk.mcap": "an MCAP recording",
    "terrain.safetensors": "a safetensors file",
    "robot.yaml": "a robot's file",
    "mission.yaml": "a mission file",
    "plot/forest.yaml": "a map_server map",
}
READERS = {
    "forest {} --out out": "cloud.laz",
    "forest --dem {} --out out": "dem.tif",
    "robot {}": "robot.yaml",
    "mission {}": "mission.yaml",
    "report {} --out out.html": "walk.mcap",
    "sim --params-file {}": None,
    "reproduce rooms {}": None,
    f"plan {{}} {ENDS}": "plot/forest.yaml",
    f"plan {OPEN} {ENDS} --policy {{}}": "terrain.safetensors",
}
"""Each command, with the one of `FILES` that it takes."""


@pytest.mark.parametrize("command", READERS)
def test_a_file_of_the_wrong_kind_is_named(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "home"))
    Image.new("F", (8, 8)).save("dem.tif")
    Path("kit.urdf").write_text('<?xml version="1.0"?>\n<!-- kit: v2 -->\n<robot name="kit"/>')
    Path("cloud.laz").write_bytes(b"LASF" + bytes(400))
    Path("dem.asc").write_text("ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n5 6\n")
    with zipfile.ZipFile("stems.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    for name, words in FILES.items():
        is_for_copying = command == "robot {}" and name == "kit.urdf"
        if name != READERS[command] and not is_for_copying:
            status, answer = run(*shlex.split(command.format(name)))
            is_map_image = command.startswith("plan {}") and name == "dem.tif"
            assert status == 2
            assert f"{name} is {'an image' if is_map_image else words}" in answer["error"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"plan {OPEN} {ENDS} --no-values", "--no-values does nothing without --plot"),
        (f"plan {OPEN} {ENDS} --cell-size 0.5", "--cell-size does nothing below the map's own 1 m"),
        (f"compare {OPEN} --cell-size 0.5", "--cell-size does nothing"),
        (f"train {OPEN} --goal 1,1 --out a --cell-size 0.5", "--cell-size does nothing"),
        (f"sim --map {OPEN} {ENDS} --cell-size 0.5", "--cell-size does nothing"),
        (f"compare {OPEN} --planners astar --device cpu", "--device does nothing"),
        (f"compare {OPEN} --scheduler tcp://127.0.0.1:1 --workers 2", "--workers does nothing"),
        ("forest --out a --uphill 90", "--uphill does nothing without --slope"),
        ("forest --out a --trees 3 --density 100", "--density does nothing with --trees"),
        ("forest --out a --dbh-unit mm", "--dbh-unit does nothing without a survey"),
        ("goal 1,1 --no-wait --picture a.png", "--picture does nothing with --no-wait"),
        ("sim --picture a.png", "--picture does nothing without --goal"),
        ("sim --view-port 9000", "--view-port does nothing without --view"),
        ("demo --open-browser", "--open-browser does nothing without --view"),
        ("sim --virtual-fire", "--virtual-fire does nothing without --mission"),
        ("mission --no-ros --namespace ant", "--namespace does nothing without ROS"),
        (
            "mission --no-ros --record a.mcap",
            "--record needs ROS, and this run has none; leave out",
        ),
        ("mission --no-ros --view", "leave out --no-ros"),
        ("robot run --speed 2", "--speed does nothing on a real robot"),
        ("servo scan --emulate --robot pikit --all", "--all does nothing"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(run, tmp_path, monkeypatch, command, words):
    monkeypatch.chdir(tmp_path)
    status, answer = run(*command.split())
    assert status == 2 and words in answer["error"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("map.jpg", {"quality": 95}),
        ("map.png", {"format": "JPEG", "quality": 40}),
        ("map.webp", {}),
        ("map.tif", {"compression": "jpeg"}),
    ],
)
def test_a_lossy_map_is_refused_if_it_has_unknown_ground(tmp_path, name, options):
    keys = "resolution: 1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25"
    (tmp_path / "map.yaml").write_text(f"image: {name}\n{keys}")
    greys = np.full((90, 90), 254, np.uint8)
    greys[20:23, 5:70] = greys[5:70, 41] = 0
    Image.fromarray(greys).save(tmp_path / name, **options)
    occupied = load_map(tmp_path / "map.yaml").occupancy[::-1] == 100
    assert np.array_equal(occupied, greys == 0)

    greys[23:30, 42:49] = 205
    Image.fromarray(greys).save(tmp_path / name, **options)
    with pytest.raises(BadInput, match="lossily"):
        load_map(tmp_path / "map.yaml")
