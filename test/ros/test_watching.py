"""The viewer, the recorder and the Q-values, on a whole stack with a simulated robot."""

import json
import math
import signal
import time

import numpy as np
import pytest
import yaml
from browser import open_tab, page_address
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.serialization import deserialize_message
from ros_probe import LATCHED, cells, grid, private_domain, running
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from firewalker import processes
from firewalker.errors import BadInput
from firewalker.outputs import check_outputs
from firewalker.recording import schemas
from firewalker.recording.reader import Recording
from firewalker.recording.trajectory import Trajectory
from firewalker.resources import share
from firewalker.ros import topics
from firewalker.stack.description import Stack
from firewalker.stack.settings import NODES, RecorderSettings
from firewalker.view.report.page import Metrics

ROOM = ". . . . .\n. . . # .\n. . . . .\n. . . . .\n. . . . .\n"
HOME = 1.5, 2.5


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watching")
    (room := folder / "<img src=x>.txt").write_text(ROOM)
    options = {"map": str(room), "start": HOME, "namespace": "ant", "posts": 1, "headless": True}
    options |= {"view": True, "view_port": 0, "record": str(folder / "run.mcap")}
    options |= {"sensors": "ideal"}
    with private_domain(), running(tuple(NODES), simulator="mujoco", speed=5, **options) as probe:
        probe.record = folder / "run.mcap"
        probe.watch("odom", Odometry, 1)
        probe.watch("costmap", OccupancyGrid, LATCHED)
        probe.until_said("body", "Following the joint commands")
        yield probe


def here(probe):
    position = probe.last("odom").pose.pose.position
    return position.x, position.y


def walk(probe, *goal):
    probe.send_goal(*goal)
    assert probe.until_state("arrived", "failed")["state"] == "arrived"


def restart_recorder(probe):
    processes.stop([probe.nodes.running["recorder"]])
    probe.record.unlink()
    time.sleep(0.1)
    del probe.diagnostics["recorder"]
    probe.nodes.start("recorder")
    probe.until_said("recorder", "Recording")


def test_rosbags_reads_a_recording_by_its_own_schemas_and_the_report_matches_the_simulator(stack):
    walk(stack, 2.5, 1.5)
    score = json.loads(stack.call("score", Trigger).message)
    processes.stop([stack.nodes.running["recorder"]])

    with AnyReader([stack.record]) as reader:
        read = [(c, data, reader.deserialize(data, c.msgtype)) for c, _, data in reader.messages()]
    last = {connection.topic: (connection, data, message) for connection, data, message in read}
    assert {f"/ant/{name}" for name in ("map", "scan", "joint_states", "diagnostics")} <= set(last)
    _, data, odometry = last["/ant/odom"]
    assert odometry.pose.pose.position.x == deserialize_message(data, Odometry).pose.pose.position.x
    assert odometry.pose.pose.position.x == pytest.approx(2.5, abs=0.05)
    offered = {
        name: last[f"/ant/{name}"][0].ext.offered_qos_profiles[0] for name in ("map", "odom")
    }
    assert offered["map"].durability is QosDurability.TRANSIENT_LOCAL
    assert offered["odom"].durability is QosDurability.VOLATILE

    figures = Metrics.of(Trajectory.of(Recording(stack.record))).figures()
    assert figures["complete"] and [stop["reason"] for stop in figures["stops"]] == ["Arrived."]
    assert figures["distance_m"] == pytest.approx(score["distance_m"], abs=0.05)
    assert figures["max_cross_track_m"] == pytest.approx(score["max_cross_track_m"], abs=0.005)


def test_a_killed_recorder_loses_less_than_a_second(stack):
    restart_recorder(stack)
    walk(stack, *HOME)
    # Enough must lie before the end that is damaged below.
    stack.until(lambda: stack.record.stat().st_size > 30_000)
    time.sleep(2)
    recorder, killed_at = stack.nodes.running["recorder"], time.time()
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    trajectory = Trajectory.of(Recording(stack.record))
    assert not trajectory.recording.is_whole and killed_at - trajectory.arrivals[-1] / 1e9 < 1

    whole = stack.record.read_bytes()
    for damaged in (whole[:-7], whole[:-2000] + bytes(2000), whole[:-3000] + b"\xff" * 3000):
        stack.record.write_bytes(damaged)
        assert 0 < Trajectory.of(Recording(stack.record)).seconds[-1] <= trajectory.seconds[-1]


@pytest.mark.parametrize("planner", ["q_learning", "astar", "q_sweep"])
def test_the_q_values_are_those_of_the_planner_in_use(stack, planner):
    if "q_values" not in stack.seen:
        stack.watch("q_values", Image, LATCHED)
        stack.watch("q_markers", MarkerArray, LATCHED)
    assert stack.set("planner", planner=planner).successful
    stack.plan_to(0.5, 4.5)
    stack.call("cancel", Trigger)
    if planner == "astar":
        stack.until(lambda: not stack.last("q_values").data)
        return

    def table():
        return np.frombuffer(stack.last("q_values").data, "<f4").reshape(-1, 5, 4)

    stack.until(lambda: table().size and not table()[4, 0].any())
    assert table()[4, 1].argmax() == 0 and table()[3, 0].argmax() == 1
    assert np.isnan(table()[3, 3]).all() and table()[4, 1].max() == pytest.approx(1, abs=0.05)
    stack.until(lambda: [len(m.points) for m in stack.last("q_markers").markers[1:3]] == [23, 138])


def test_a_frozen_tab_does_not_hold_the_robot_and_its_late_tap_is_dropped(stack):
    with open_tab(page_address(stack)) as tab:
        tab.read()
        for ray, words in (((0, 0, 1), "not on the map"), ((1, 0, -1), "not on the map")):
            assert words in tab.answer("goal", ray=[(0, 0, 10), ray])["notice"]
        assert "obstacle" in tab.answer("goal", points=[(3.5, 3.5)])["notice"]
        assert "too late" in tab.answer("goal", points=[(0.5, 0.5)], seen=tab.seen - 10)["notice"]
        tab.send("goal", ray=[(0, 0, 10), (0.13, 0.12, -1)])
        stack.until(lambda: math.dist(here(stack), (1.5, 1.5)) < 0.05)
        stack.until_state("arrived")


def test_a_patrol_from_the_page_outlasts_a_stray_tap_and_is_resumed_after_a_stop(stack):
    with open_tab(page_address(stack)) as tab:
        tab.shows("Arrived")
        tab.send("patrol", points=[(0.5, 1.5), (3.5, 3.5), (0.5, 4.5)])
        tab.until(lambda: "3 of 3" in tab.parts["headline"]["detail"])
        assert tab.answer("goal", points=[(4.5, 0.5)])["question"] == "Break off the patrol?"
        tab.send("stop")
        tab.shows("Stopped")
        assert "Release" in tab.answer("resume")["notice"]
        tab.send("release")
        assert "Resume" in tab.shows("Released")
        tab.until(lambda: stack.diagnostics["body"].startswith("Following"))
        tab.send("resume")
        assert tab.shows("The patrol has ended") == "Reached 1 of 1 waypoints."
        assert math.dist(here(stack), (0.5, 4.5)) < 0.05


def test_the_page_draws_and_removes_one_obstacle_and_shows_a_learners_whole_curve(stack):
    def blocked():
        return np.argwhere(cells(stack.last("costmap")) == 100).tolist()

    with open_tab(page_address(stack)) as tab:
        theirs = np.zeros((5, 5))
        theirs[4, 4] = 100
        stack.publish("keepout_filter_mask", grid(theirs), LATCHED, readers=2)
        tab.until(lambda: [4, 4] in blocked())
        for point in ((2.5, 1.5), (4.5, 0.5), (2.1, 1.1)):
            tab.send("obstacle", points=[point])
        tab.until(lambda: blocked() == [[0, 4], [3, 3], [4, 4]])

        tab.send("set", name="planner", value="q_learning")
        tab.until(lambda: tab.parts["settings"]["switches"]["planner"][0] == "q_learning")
        tab.send("goal", points=[(0.5, 3.5)])
        tab.shows("Arrived")
        episodes, returns = np.transpose(tab.parts["curve"])
        assert len(episodes) >= 20
        assert returns[-1] > returns[0]


def test_each_schema_is_the_one_that_ros_publishes():
    store = get_typestore(Stores.ROS2_JAZZY)
    for kind in (topics.ODOM.type, topics.DIAGNOSTICS.type, topics.Q_VALUES.type, topics.MAP.type):
        ours = get_types_from_msg(schemas.definition(kind), schemas.type_name(kind))
        assert all(fields == store.fielddefs[name][1] for name, (_, fields) in ours.items())


def test_the_rviz_view_uses_our_topics_as_they_are_published():
    ours = {topic.name: topic for topic in vars(topics).values() if isinstance(topic, topics.Topic)}
    view = yaml.safe_load((share() / "config" / "firewalker.rviz").read_text())
    displays = view["Visualization Manager"]["Displays"]
    wanted = [display.get("Topic") or display["Description Topic"] for display in displays]
    assert "q_markers" in [topic["Value"] for topic in wanted]
    for topic in wanted:
        assert ours[topic["Value"]].latched == (topic["Durability Policy"] == "Transient Local")


def test_the_two_nodes_start_only_when_asked_for_and_a_watched_run_is_not_hurried():
    plain = Stack(goal=(1, 1), headless=True)
    watched = plain.replace(view=True, record="run.mcap")
    added = {spec.name for spec in watched.nodes()} - {spec.name for spec in plain.nodes()}
    assert (added, plain.top_speed, watched.top_speed) == ({"viewer", "recorder"}, 0, 1)


def test_an_earlier_recording_is_kept(tmp_path):
    (file := tmp_path / "run.mcap").write_text("earlier")
    for name, words in ((file, "exists already"), (tmp_path / "no" / "a.mcap", "folder")):
        with pytest.raises(BadInput, match=words):
            check_outputs([RecorderSettings(record=str(name)).recording_output()])
