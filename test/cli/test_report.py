"""Reports of recordings that rosbags writes, where every true figure is known."""

import json
import math
import re
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.cli.main import main
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.navigation.status import GaitStatus, GoalState, NavStatus, WalkState

STORE = get_typestore(Stores.ROS2_JAZZY)
HOSTILE = "<script>alert('map & co')</script>"


def make(kind, *values):
    return STORE.types[kind.replace("/", "/msg/")](*values)


def header(seconds):
    stamp = make("builtin_interfaces/Time", int(seconds), round(seconds % 1 * 1e9))
    return make("std_msgs/Header", stamp, "map")


def pose(x, y, roll=0.0):
    rotation = make("geometry_msgs/Quaternion", math.sin(roll / 2), 0, 0, math.cos(roll / 2))
    return make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0), rotation)


def odometry(seconds, place):
    still, unknown = make("geometry_msgs/Vector3", 0, 0, 0), np.zeros(36)
    twist = make("geometry_msgs/Twist", still, still)
    placed = make("geometry_msgs/PoseWithCovariance", place, unknown)
    moving = make("geometry_msgs/TwistWithCovariance", twist, unknown)
    return make("nav_msgs/Odometry", header(seconds), "base_link", placed, moving)


def plan(*points):
    poses = [make("geometry_msgs/PoseStamped", header(0), pose(*point)) for point in points]
    return make("nav_msgs/Path", header(0), poses)


def status(value):
    pairs = [make("diagnostic_msgs/KeyValue", key, str(v)) for key, v in asdict(value).items()]
    return make("diagnostic_msgs/DiagnosticStatus", 0, "node", value.reason, "", pairs)


def nav(state, reason="", replans=0):
    return status(NavStatus(GoalState(state), reason, 1, "a", 3, 1, replans=replans))


def walk():
    """2 m at 0.25 m/s, 4 cm beside the plan and rolled by 5°; odom lies 1 m up the map."""
    info = make("nav_msgs/MapMetaData", header(0).stamp, 0.5, 8, 4, pose(0, 0))
    cells = np.int8([0] * 31 + [100])
    yield 0, "costmap", make("nav_msgs/OccupancyGrid", header(0), info, cells)
    shift = make("geometry_msgs/Vector3", 0, 1, 0)
    origin = make("geometry_msgs/Transform", shift, pose(0, 0).orientation)
    yield 0, "odom_origin", make("geometry_msgs/TransformStamped", header(0), "odom", origin)
    for seconds in np.arange(401) / 50:
        yield seconds, "odom", odometry(seconds, pose(0.5 + seconds / 4, 0.04, math.radians(5)))
    yield 0, "plan", plan((0, 1), (3, 1))
    yield 0, "nav_status", nav("following")
    yield 2, "gait_status", status(GaitStatus(WalkState.BLOCKED, "Blocked."))
    yield 2.1, "nav_status", nav("planning", "Blocked. Planning again.")
    yield 3, "nav_status", nav("following", replans=1)
    yield 7, "body_status", status(BodyStatus(BodyState.E_STOP, "Pressed while it stood."))
    yield 6, "gait_status", status(GaitStatus(WalkState.STOPPED, HOSTILE))
    yield 6.1, "nav_status", nav("failed", f"{HOSTILE} Send the goal again.", 1)


def record(folder, messages):
    """As a simulation at ten times real time would arrive."""
    with Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        links = {}
        for seconds, topic, message in sorted(messages, key=lambda each: each[0]):
            kind = message.__msgtype__
            if topic not in links:
                links[topic] = writer.add_connection(f"/ant/{topic}", kind, typestore=STORE)
            writer.write(links[topic], round(seconds * 1e8), STORE.serialize_cdr(message, kind))
    return next(folder.glob("*.mcap"))


@pytest.fixture
def report(capfd):
    def run(*arguments):
        code = main(["report", *map(str, arguments), "--json"])
        return code, json.loads(capfd.readouterr().out.splitlines()[-1])

    return run


@pytest.fixture
def recording(tmp_path):
    return record(tmp_path / "bag", walk()).rename(tmp_path / "<b>run é.mcap")


def test_the_figures_are_the_true_ones_and_text_stays_text(report, recording):
    code, figures = report(recording)
    assert (code, figures["complete"], figures["arrived"], figures["replans"]) == (
        0,
        True,
        False,
        1,
    )
    keys = "seconds", "distance_m", "max_speed", "max_cross_track_m", "max_tilt_deg"
    assert [figures[key] for key in keys] == pytest.approx([8, 2, 0.25, 0.04, 5])
    stops = [(round(stop["seconds"], 1), stop["reason"]) for stop in figures["stops"]]
    assert stops == [(2, "Blocked."), (6, HOSTILE)]

    page = recording.with_suffix(".html").read_text("utf-8")
    assert "Pressed while it stood." in page
    assert "<script" not in page and "<b>" not in page
    assert "&lt;b&gt;run é.mcap" in page and "&lt;script&gt;" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:", "data:"]


def mission(last_phase):
    """It starts 2 s into the walk, arrives once on the way, and leaves one of two fires burning."""
    yield from (each for each in walk() if not each[1].endswith("_status"))
    yield 0, "mission_status", status(MissionStatus())
    for seconds, phase in ((2, Phase.WALKING), (7, last_phase)):
        told = MissionStatus(phase, f"It is {phase}.", "Go.", seconds - 2.0, starts=1)
        yield seconds, "mission_status", status(told)
    yield 2.1, "nav_status", nav("following")
    yield 6, "nav_status", nav("arrived", "Arrived.")
    score = {"extinguished": 1, "remaining": 1, "burnovers": 0, "returned": True, "burnt_m2": 2.0}
    yield 7.1, "fire_score", make("std_msgs/String", json.dumps(score))


@pytest.mark.parametrize(
    ("phase", "opening"),
    [
        (Phase.DONE, "Put out 1 of 2 fires. 1 of the fires were not put out"),
        (Phase.ABORTED, "The mission did not finish. Put out 1 of 2 fires. It is aborted."),
        (Phase.SPRAYING, "The mission did not finish. Put out 1 of 2 fires. The recording ends"),
    ],
)
def test_a_missions_report_opens_with_its_outcome_on_its_own_clock(
    report, tmp_path, phase, opening
):
    _, figures = report(record(tmp_path / "bag", mission(phase)), "--out", tmp_path / "a.html")
    assert figures["outcome"].startswith(opening)
    keys = ("arrived", "extinguished", "remaining", "seconds", "stops")
    assert [figures[key] for key in keys] == [False, 1, 1, 5.0, []]
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Arrived" not in page and "<td>5 s</td>" in page
    assert page.index("Put out 1 of 2") < page.index("<dl>")


def test_an_arrival_is_judged_by_the_true_pose(report, tmp_path):
    believed = [each for each in walk() if not each[1].endswith("_status")]
    truth = [(0, "ground_truth", odometry(0, pose(3, 1.5))), (7, "nav_status", nav("arrived"))]
    _, figures = report(record(tmp_path / "bag", believed + truth), "--out", tmp_path / "a.html")
    assert (figures["arrived"], figures["final_error_m"]) == (False, 0.5)


def test_the_animation_shows_the_robot_crossing_the_map(report, tmp_path):
    short = record(tmp_path / "short", (each for each in walk() if each[0] < 1))
    assert report(short, "--out", tmp_path / "walk.gif")[0] == 0
    fronts = []
    with Image.open(tmp_path / "walk.gif") as gif:
        for frame in (0, gif.n_frames - 1):
            gif.seek(frame)
            red, green, blue = np.moveaxis(np.asarray(gif.convert("RGB"), int)[:360, :360], -1, 0)
            fronts.append(np.nonzero((green > red + 80) & (green > blue + 50))[1].max())
    assert fronts[1] - fronts[0] == pytest.approx(0.245 / 4 * 360, abs=2)


def test_odometry_alone_is_enough(report, tmp_path):
    bare = record(tmp_path / "bag", (each for each in walk() if each[1] == "odom"))
    code, figures = report(bare)
    assert (code, figures["max_cross_track_m"], figures["stops"]) == (0, None, [])
    assert "costmap" in report(bare, "--out", tmp_path / "a.gif")[1]["error"]


def test_a_leap_of_the_pose_and_of_the_clock_is_no_walking(report, tmp_path):
    poses = [(k / 50, "odom", odometry(k % 50 / 50, pose(3 * (k >= 70), 0))) for k in range(100)]
    figures = report(record(tmp_path / "bag", poses))[1]
    assert (figures["distance_m"], figures["max_speed"]) == (0, 0)
    assert figures["seconds"] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no odometry"),
        (b"x,y\n1,2\n3,4\n", "not an MCAP"),
        (b"\x89MCAP0\r\n\x01", "ends early"),
    ],
)
def test_a_wrong_file_is_refused_by_name(report, tmp_path, content, words):
    (file := tmp_path / "run.mcap").write_bytes(content)
    code, answer = report(file)
    assert code == 2 and words in answer["error"] and "run.mcap" in answer["error"]


def test_a_recording_is_never_written_over(report, recording):
    before = recording.read_bytes()
    assert report(recording, "--out", recording)[0] == 2
    assert recording.read_bytes() == before


def test_a_stop_counts_once_however_the_nodes_word_it(report, tmp_path):
    messages = [each for each in walk() if each[:2] != (6.1, "nav_status")]
    messages.append((6.1, "nav_status", nav("failed", "In other words, it stopped.", 1)))
    figures = report(record(tmp_path / "bag", messages))[1]
    assert [stop["reason"] for stop in figures["stops"]] == ["Blocked.", HOSTILE]
