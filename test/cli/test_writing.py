"""Every command that writes: given its own inputs as its output, and on a full disk."""

import csv
import io
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ros_probe import private_domain, running

from firewalker.cli.main import main
from firewalker.resources import find

STORED = Path(__file__).parents[1] / "stored" / "v1"
FLOOR = """
image: floor.png
resolution: 1.0
origin: [0, 0, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
layers: {cover: cover.npy}
"""
NO_GO = """
map: floor.yaml
base: [1.5, 1.5]
fuel: short grass
wind: {speed: 3, toward: 0}
fires: [[4, 3.5]]
"""
MAP = ("floor.yaml", "floor.png", "cover.npy")
ENDS = "--start 1.5,1.5 --goal 2.5,1.5"
SIMULATED = "--robot my.yaml --params-file params.yaml --simulator mujoco --headless"
SMALL_AREA = "--start 1.5,1.5 --area 1.5,1.2 2.5,1.8"
ONE_RUN = "--seeds 1 --workers 1"
STACK = (*MAP, "my.yaml", "params.yaml")
PLOT = ("yaml", "pgm", "png")
PLOT_PARTS = ("cover.npy", "elevation.npy", "ground.npy", "world.json")

WRITERS = {
    "robot my.yaml --urdf out/a.urdf": ("my.yaml",),
    "robot my.yaml --copy out/a.yaml": ("my.yaml",),
    f"plan floor.yaml {ENDS} --plot out/a.png": MAP,
    "forest stems.csv --plot --out out": ("stems.csv",),
    "report walk.mcap --out out/a.html": ("walk.mcap",),
    "map walk.mcap --out out": ("walk.mcap",),
    f"explore --world floor.yaml {SMALL_AREA} {SIMULATED} --no-ros --out out": STACK,
    "train floor.yaml --goal 2.5,1.5 --settings learner.yaml --out out/a": (*MAP, "learner.yaml"),
    f"compare floor.yaml --planners learner.yaml {ONE_RUN} --out out": (*MAP, "learner.yaml"),
    "reproduce rooms rooms.csv --out out": ("rooms.csv",),
    f"reproduce paper --episodes 2 {ONE_RUN} --out out": (),
    "terrain --robot my.yaml --plots 2 --seconds 90 --updates 2 --out out/a --experience out/b": (
        "my.yaml",
    ),
    f"mission mission.yaml {SIMULATED} --no-ros --picture out/a.png": (*STACK, "mission.yaml"),
}
"""Each command that needs no ROS, with the files that it reads."""
OUTPUTS_IN_FOLDER = {
    "forest": [*(f"forest.{end}" for end in PLOT), *(f"forest_{end}" for end in PLOT_PARTS)],
    f"mission mission.yaml {SIMULATED} --no-ros --out": [
        "findings.geojson",
        "findings.kml",
        "findings.png",
    ],
    **dict.fromkeys(
        ("map", "explore"), ("map.yaml", "map.pgm", "map.png", "map_landmarks.npy", "trunks.csv")
    ),
    "compare": ["runs.csv", "curves.csv", "summary.csv", "curves.png"],
    "reproduce rooms": ["rooms.png"],
    "reproduce paper": ["runs.csv", "curves.csv", "claims.md", "maps.png", "paths_10x10.png"],
}
REFUSED_BEFORE_THEIR_WORK = {
    f"plan floor.yaml {ENDS} --planner terrain_q --policy weights --plot out/a.png": ("weights",),
    "report walk.mcap --out /dev/null --gif out/a.gif": ("walk.mcap",),
    "terrain walk.mcap --out out/a": ("walk.mcap",),
    "gait train --robot my.yaml --out out/a --curve out/b.png": ("my.yaml",),
    f"sim --map floor.yaml {ENDS} {SIMULATED} --picture out/a.png --record out/a.mcap": STACK,
    f"sim --world floor.yaml --map random:6:0:1 {ENDS} {SIMULATED} --picture out/a.png": STACK,
    f"demo --map floor.yaml {ENDS} {SIMULATED} --picture out/a.png --record out/a.mcap": STACK,
    f"mission mission.yaml {SIMULATED} --no-ros --out out": (*STACK, "mission.yaml"),
    f"mission mission.yaml {SIMULATED} --record out/a.mcap": (*STACK, "mission.yaml"),
    "robot run --emulate --map floor.yaml --robot my.yaml --record out/a.mcap": (*MAP, "my.yaml"),
    "goal 1,1 --picture out/a.png": (),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's files, in the working folder."""
    monkeypatch.chdir(tmp_path)
    Image.new("L", (6, 6), 254).save("floor.png")
    np.save("cover.npy", np.zeros((6, 6)))
    shutil.copy(find("robot", "firewalker"), "my.yaml")
    shutil.copy(STORED / "walk.mcap", ".")
    shutil.copy(STORED / "terrain.safetensors", "weights")
    texts = {
        "floor.yaml": FLOOR,
        "mission.yaml": NO_GO,
        "params.yaml": "planner:\n  ros__parameters: {motion: smooth}\n",
        "learner.yaml": "planner: q_learning\nepisodes: 30\n",
        "stems.csv": "x_m,y_m,dbh_cm\n1,1,20\n3,2,30\n",
        "rooms.csv": "-1,100\n0,100\n",
        "thesis.txt": "Three years of work.",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    Path("out").mkdir()
    return tmp_path


def firewalker(command):
    """The exit status and all the text, kept off the disk."""
    with redirect_stdout(io.StringIO()) as text, redirect_stderr(text):
        return main(shlex.split(command)), text.getvalue()


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def outputs_of(command):
    for start, names in OUTPUTS_IN_FOLDER.items():
        if command.startswith(start):
            return [f"out/{name}" for name in names]
    return [word for word in command.split() if word.startswith("out/")]


@pytest.mark.parametrize("command", WRITERS | REFUSED_BEFORE_THEIR_WORK)
def test_no_command_replaces_an_input_or_a_strangers_file(home, command):
    inputs = (WRITERS | REFUSED_BEFORE_THEIR_WORK)[command]
    before = contents(home)
    for output in outputs_of(command):
        for victim in (*inputs, "thesis.txt"):
            if output in command:
                assert firewalker(command.replace(output, victim))[0] == 2
            # A link gets past the test of the name's ending, and into an output folder.
            Path(output).symlink_to(home / victim)
            status, text = firewalker(command)
            Path(output).unlink()
            assert status == 2 and f"{output} " in text, text
            assert (
                "input" in text or victim == "thesis.txt" or output.endswith((".pgm", *PLOT_PARTS))
            )
            assert contents(home) == before


@pytest.fixture(params=["limit", pytest.param("tmpfs", marks=pytest.mark.extended)])
def full_disk(request, home, monkeypatch):
    """A context in which nothing more fits into `out`. It gives the system's words for that."""

    @contextmanager
    def file_size_limit():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            yield "File too large"
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    @contextmanager
    def filled():
        with suppress(OSError):
            Path("out/filler").write_bytes(bytes(20_000_000))
        yield "No space left on device"
        Path("out/filler").unlink()

    if request.param == "limit":
        # Python would keep a bytecode file that the limit had cut off.
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        yield file_size_limit
        return
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", home / "out"], check=True)
    yield filled
    subprocess.run(["umount", home / "out"], check=True)


@pytest.mark.parametrize("command", [*WRITERS, "report walk.mcap --out out/a.gif"])
def test_a_command_replaces_its_own_output_but_not_on_a_full_disk(home, full_disk, command):
    usual_status = 1 if "mission" in command else 0  # a no-go, which is quick
    status, text = firewalker(command)
    assert status == usual_status, text
    assert all(Path(output).stat().st_size for output in outputs_of(command))
    if "--copy" in command:
        assert "exists already" in firewalker(command)[1]
        Path("out/a.yaml").unlink()
    before = contents(home)
    with full_disk() as cause:
        status, text = firewalker(command)
    assert status == 1 and cause in text and "Cannot write" in text, text
    assert contents(home) == before


@pytest.mark.parametrize("command", [each for each in WRITERS if "--copy" not in each][:5])
def test_a_command_runs_again_over_its_own_output(home, command):
    assert [firewalker(command)[0], firewalker(command)[0]] == [0, 0]


def test_a_calibration_and_a_goals_picture_on_a_full_disk(home, full_disk, monkeypatch):
    shutil.copy("my.yaml", "out")
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 100))
    monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)
    before = contents(home)
    with full_disk() as cause:
        status, text = firewalker("servo calibrate --emulate --leg left_front --robot out/my.yaml")
    assert status == 1 and cause in text, text

    options = {"map": "floor.yaml", "start": "1.5,1.5", "simulator": "mujoco", "sensors": "ideal"}
    with private_domain(), running(headless=True, speed=0, **options) as probe:
        probe.until_said("body", "Following the joint commands")
        with full_disk() as cause:
            command = [sys.executable, "-m", "firewalker", "goal", "2.5,1.5", "--start-up", "60"]
            done = subprocess.run(
                [*command, "--picture", "out/a.png"], capture_output=True, text=True
            )
    assert done.returncode == 1 and cause in done.stderr and "Arrived" in done.stdout, done.stderr
    assert contents(home) == before


def test_a_plot_of_the_first_version_is_replaced_with_nothing_left_of_it(home):
    shutil.copytree(STORED / "plot", "plot")
    assert firewalker("forest --size 4,4 --out plot --plot")[0] == 0
    assert firewalker("forest --size 4,4 --out plot --hills 0 --roughness 0")[0] == 0
    parts = {"forest.yaml", "forest.pgm", "forest_cover.npy", "forest_elevation.npy"}
    assert {file.name for file in Path("plot").iterdir()} == {*parts, "forest_world.json"}


def test_weights_of_one_kind_do_not_replace_another_and_a_report_no_mission(home):
    before = contents(home)
    for command in (
        "train floor.yaml --goal 2.5,1.5 --settings learner.yaml --out weights",
        "terrain --out out/a --experience weights",
        "report walk.mcap --out mission.yaml",
    ):
        status, text = firewalker(command)
        assert status == 2 and "that firewalker made" in text
    assert contents(home) == before


def test_a_maps_name_is_no_formula_in_the_tables(home):
    Path("=1+1.txt").write_text("0 0\n0 0\n")
    assert firewalker("compare =1+1.txt --planners astar --seeds 1 --workers 1 --out out")[0] == 0
    with Path("out/runs.csv").open() as table:
        assert [row["map"] for row in csv.DictReader(table)] == ["'=1+1.txt"]
