"""The live page on a phone's screen, by real touches, beside the shipped commands."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest
from browser import Relay, chromium, until
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from ros_probe import Probe, private_domain

from firewalker import processes

pytestmark = pytest.mark.extended

ROOM = ". . . . .\n. . . # .\n. . . . .\n. . . . .\n. . . . .\n"
SIZE = (5, 5)
MISSION = """
forest: {size: [8, 8], resolution: 0.1, trees: 2, logs: 0, rocks: 0, seed: 3}
base: [1.5, 1.5, 0.8]
fuel: FM8
wind: {speed: 0.3, toward: 30}
search_radius: 0
fires: [{at: [3.0, 3.0], radius: 0.2}]
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextmanager
def command(*words, port=0):
    """The process, with its page's `port`."""
    options = ["--view", "--view-port", str(port), "--headless", "--simulator", "mujoco", "--json"]
    line = [sys.executable, "-m", "firewalker", *map(str, words), "--sensors", "ideal", *options]
    with processes.start(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            address = next(each for each in process.stderr if b"Watch at" in each)
            process.port = int(address.rpartition(b":")[2])
            yield process
        finally:
            processes.stop([process], timeout=20)


def test_tap_stop_release_resume_drive_lose_the_link_and_find_the_next_stack(browser, tmp_path):
    room = tmp_path / "<img src=x>.txt"
    room.write_text(ROOM)
    sim = ("sim", "--map", room, "--start", "0.5,0.5")
    with (
        private_domain(),
        command(*sim) as first,
        closing(Relay(first.port)) as relay,
        Probe() as probe,
    ):
        probe.watch("ground_truth", Odometry, 1)
        probe.watch("body_status", DiagnosticStatus)

        def x():
            return probe.last("ground_truth").pose.pose.position.x

        browser.open(relay.address)
        browser.shows("Ready")
        _, top, width, height = browser.box("//*[@id='stop']")
        assert (width >= 200, height >= 60, top + height <= 720) == (True, True, True)
        assert browser.box("//canvas")[3] > 720 / 2
        until(lambda: "<img src=x>.txt" in browser.run("return document.body.textContent"))
        assert not browser.run("return document.querySelector('img')")

        assert probe.set("body", speed=0.2).successful  # so that the walk outlasts the taps
        browser.tap_map(2.5, 0.5, SIZE)
        browser.shows("Walking")
        browser.tap_map(3.5, 3.5, SIZE)
        browser.shows("That is an obstacle", "#notice")
        browser.tap_map(0.5, 2.5, SIZE)
        browser.shows("Break off the walk?", "#question")
        browser.press("Keep going")
        assert (probe.status["goal"], probe.status["state"]) == ("1", "following")

        browser.press("Stop")
        probe.until(lambda: "e-stop" in probe.last("body_status").message, 2)
        browser.shows("Stopped")
        browser.press("Release the stop")
        browser.shows("Released")
        assert x() < 2.3
        assert probe.set("body", speed=3.0).successful
        browser.press("Resume")
        browser.shows("At (2.50, 0.50)")

        browser.press("Drive")
        across, down = browser.middle("//*[@id='stick']")
        browser.touch("Start", (across, down))
        browser.touch("Move", (across, down - 60))
        browser.shows("Driven by hand")
        relay.is_cut = True  # with the stick still held
        browser.shows("Link lost", seconds=2.5)
        cut_at = x()
        relay.is_cut = False
        browser.shows("Ready")
        time.sleep(0.5)
        assert x() == pytest.approx(cut_at, abs=0.03)
        browser.touch("End")

        first.send_signal(signal.SIGINT)
        browser.shows("The stack has ended", seconds=2.5)
        first.wait(20)
        with command(*sim, port=first.port):
            browser.shows("Ready")


def test_a_mission_is_stopped_released_and_resumed_and_its_report_agrees(browser, tmp_path, run):
    (tmp_path / "fire.yaml").write_text(MISSION)
    words = ("mission", tmp_path / "fire.yaml", "--speed", 4, "--record", tmp_path / "run.mcap")
    with private_domain(), command(*words) as mission:
        browser.open(f"http://127.0.0.1:{mission.port}")
        browser.shows("Mission: ", seconds=180)  # its kernels may have to be compiled
        browser.shows("Water", "#gauges")
        browser.shows("burning", "#key")
        browser.press("Stop")
        browser.shows("Stopped")
        browser.press("Release the stop")
        browser.shows("Released")

        def has_resumed():  # for a heartbeat, the mission may not have heard of the release
            browser.run("document.querySelector('#resume:not([hidden])')?.click()")
            return "Mission: " in browser.text("#headline")

        browser.press("Resume")
        until(has_resumed)
        result = json.loads(mission.communicate(timeout=200)[0])
    assert (mission.returncode, result["extinguished"], result["returned"]) == (0, 1, True)

    _, report = run("report", tmp_path / "run.mcap")
    assert report["outcome"].startswith("Put out 1 of 1 fires in mujoco.")
    for key in ("extinguished", "remaining", "burnovers", "returned", "seconds", "distance_m"):
        assert report[key] == result[key]
    assert len(report["stops"]) <= 1
