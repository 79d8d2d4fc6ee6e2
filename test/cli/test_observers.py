"""A viewer or a recorder that fails does not end the robot's job, and the result says so."""

import json
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from browser import until

SIMULATED = ("--simulator", "mujoco", "--headless", "--sensors", "ideal")
WALK = ("sim", "--map", "random:4:0:1", "--start", "0.5,0.5", "--goal", "2.5,0.5", *SIMULATED)
MISSION = """
forest: {size: [7, 7], resolution: 0.1, trees: 2, logs: 0, rocks: 0, seed: 1}
base: [1.5, 1.5, 0.8]
fuel: TL2
wind: {speed: 0.4, toward: 0}
fires: [[4, 3.5]]
search_radius: 0
"""


@contextmanager
def started(folder, *words):
    environment = {name: value for name, value in os.environ.items() if name != "ROS_DOMAIN_ID"}
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # which a limit on the size would cut off
    command = [sys.executable, "-m", "firewalker", *words, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=folder, env=environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def node_of(process, name):
    return next(child for child in process.children() if child.cmdline()[3:5] == ["node", name])


def await_recording(process, file):
    until(
        lambda: process.poll() is not None or (file.exists() and file.stat().st_size > 10_000), 120
    )
    assert process.poll() is None, process.communicate()


def test_a_walk_outlasts_a_full_disk_and_says_what_it_lost(tmp_path):
    with started(tmp_path, *WALK, "--record", "a.mcap", "--picture", "a.png") as process:
        await_recording(process, tmp_path / "a.mcap")
        for each in (process, node_of(process, "recorder")):
            each.rlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        output, log = process.communicate()
    result = json.loads(output)
    assert (process.returncode, result["arrived"], result["recording_complete"]) == (1, True, False)
    assert "a.mcap was cut short" in result["error"] and "a.png: File too large" in result["error"]
    assert "a.mcap: File too large. The robot goes on." in log
    assert [file.name for file in tmp_path.iterdir()] == ["a.mcap"]


def test_a_mission_outlasts_its_recorder_and_its_viewer(tmp_path):
    (tmp_path / "m.yaml").write_text(MISSION)
    watched = ("--record", "m.mcap", "--view", "--view-port", "0", "--speed", "8")
    with started(tmp_path, "mission", "m.yaml", *SIMULATED, *watched) as process:
        await_recording(process, tmp_path / "m.mcap")
        for observer in [node_of(process, "recorder"), node_of(process, "viewer")]:
            observer.kill()
        result = json.loads(process.communicate()[0])
    assert (process.returncode, result["extinguished"], result["returned"]) == (1, 1, True)
    assert sorted(result["losses"]) == [
        "The live page was lost. The viewer was ended by SIGKILL.",
        "The recording m.mcap was cut short; the rest is lost. The recorder was ended by SIGKILL.",
    ]


@pytest.mark.parametrize("flags", [("--view",), ("--view", "--record", "m.mcap")])
def test_a_no_go_says_that_there_is_no_page_and_no_recording(run, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.yaml").write_text(MISSION.replace("TL2", "short grass").replace("0.4", "3"))
    status, result = run("mission", "m.yaml", *SIMULATED, *flags)
    [loss] = result["losses"]
    assert status == 1 and "no live page" in loss and ("no recording" in loss) == (len(flags) > 1)
