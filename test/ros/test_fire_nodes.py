"""The mission as nodes: the pump's interlocks, the planner's deadlines, and the recording."""

import array
import json
import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from ros_probe import ALL_NODES, LATCHED, Probe, cells, odometry, private_domain, running
from sensor_msgs.msg import Image
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from firewalker.cli.main import main
from firewalker.stack.description import NodeSpec
from firewalker.stack.supervisor import Supervisor

MISSION = """
base: [0, 0]
fuel: TL2
wind: {speed: 0.4, toward: 0}
fires: [[1.7, 0]]
search_radius: 0
virtual_fire: {water: 0.09}
"""
NODES = (*ALL_NODES, "fire_mission", "virtual_fire", "recorder")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fire")
    (folder / "m.yaml").write_text(MISSION)
    return folder


@pytest.fixture(scope="module")
def probe(folder):
    options = {"simulator": "mujoco", "headless": True, "speed": 4, "motion": "smooth"}
    options |= {"sensors": "ideal"}
    options |= {"mission": str(folder / "m.yaml"), "record": str(folder / "run.mcap")}
    with private_domain(), running(NODES, **options) as probe:
        probe.watch("pump_on", Bool)
        probe.watch("body_status", DiagnosticStatus)
        probe.watch("mission_status", DiagnosticStatus)
        probe.watch("virtual_fire", OccupancyGrid, LATCHED)
        yield probe


def until_told(probe, words):
    probe.until(lambda: words in probe.last("mission_status").message, 120)


def pumping(probe):
    return probe.last("pump_on").data


def hear_more(probe, topic, count=3):
    wanted = len(probe.seen[topic]) + count
    probe.until(lambda: len(probe.seen[topic]) >= wanted)


def start(probe):
    probe.until(lambda: probe.call("start_mission", Trigger).success, 120)


def test_nothing_happens_until_the_mission_is_started(probe):
    probe.until(lambda: "Ready" in probe.last("mission_status").message, 120)
    hear_more(probe, "mission_status")
    assert probe.status["goal"] == "0"


def test_an_e_stop_turns_the_pump_off_and_ends_the_mission(probe):
    start(probe)
    probe.until(lambda: pumping(probe), 120)
    probe.publish("e_stop", Bool(data=True))
    until_told(probe, "broken off. The e-stop is on")
    probe.until(lambda: not pumping(probe))
    switches = len(probe.seen["pump_on"])
    probe.publish("pump", Bool(data=True))
    hear_more(probe, "body_status")
    assert not any(switch.data for switch in probe.seen["pump_on"][switches:])
    probe.call("reset_e_stop", Trigger)


def test_the_planner_refuses_a_goal_in_the_fire(probe):
    probe.send_goal(1.7, 0.3)
    probe.until(lambda: probe.status["error"] == "Unsafe")


def test_a_cancel_while_it_sprays_ends_the_mission(probe):
    start(probe)
    probe.until(lambda: pumping(probe), 120)
    probe.call("cancel", Trigger)
    until_told(probe, "broken off. The goal was cancelled")
    probe.until(lambda: not pumping(probe))


def test_a_second_start_puts_the_fire_out_and_the_report_shows_it(probe, folder, capfd):
    start(probe)
    until_told(probe, "Home. All that was found is cold.")
    score = json.loads(probe.call("fire_score", Trigger).message)
    assert [score[key] for key in ("extinguished", "burnovers", "returned")] == [1, 0, True]
    probe.until(lambda: cells(probe.last("virtual_fire")).max() < 100)

    def report():
        assert main(["report", str(folder / "run.mcap"), "--out", str(folder / "run.html")]) == 0
        return (folder / "run.html").read_text()

    page = probe.until(lambda: "Go. At worst" in (page := report()) and page, 120)
    assert "<h2>Fire mission</h2><img" in page


def test_the_virtual_fire_goes_by_the_ground_truth(probe):
    assert json.loads(probe.call("fire_score", Trigger).message)["judged_by"] == "ground_truth"


def test_a_forecast_on_the_topic_can_make_it_no_go(probe):
    values = np.full((400, 400, 2), (np.inf, 0.2), np.float32)
    values[190:210, 190:210, 0] = 30
    image = Image(height=400, width=400, encoding="32FC2", step=3200)
    image.data = array.array("B", values.tobytes())

    def is_refused():  # a start may overtake the forecast
        probe.publish("fire_forecast", image)
        start(probe)
        hear_more(probe, "mission_status")
        return "threatens the base" in probe.last("mission_status").message

    probe.until(is_refused, 120)


def test_the_pump_stops_when_its_orders_do(probe):
    probe.nodes.running["fire_mission"].send_signal(signal.SIGKILL)
    probe.until(lambda: probe.publish("pump", Bool(data=True)) or pumping(probe))
    probe.until(lambda: not pumping(probe))


def test_without_a_localiser_or_the_truth_each_node_says_so(folder):
    """The nodes alone, as on a real robot that has only its odometry."""
    mission = {"mission": str(folder / "m.yaml")}
    specs = [NodeSpec(name, mission) for name in ("map_publisher", "fire_mission", "virtual_fire")]
    with private_domain(), Supervisor(specs, log_level="warn"), Probe() as alone:
        alone.until(lambda: "needs a localiser" in alone.diagnostics.get("fire_mission", ""), 120)
        answer = alone.call("start_mission", Trigger)
        assert not answer.success and "needs a localiser" in answer.message

        def says_so():
            alone.publish("odom", odometry(0, 0))
            return "pose that the robot believes" in alone.diagnostics.get("virtual_fire", "")

        alone.until(says_so, 120)
