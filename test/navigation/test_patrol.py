"""Patrols: their files, and the task in the stack in one process."""

import math

import pytest

from firewalker.errors import BadInput
from firewalker.navigation.patrol import Patrol, Waypoint
from firewalker.navigation.status import Goal, GoalState
from firewalker.navigation.waypoint_file import read_waypoints
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation

WALL = (3.5, 9.5)


def read(tmp_path, text, map_path=""):
    (tmp_path / "round.csv").write_bytes(text.encode())
    return read_waypoints(tmp_path / "round.csv", map_path)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,yaw\n1.5,-2,\n3,4,3.14159265\n",
        "1.5,-2\n3,4,3.14159265",
        "# a round\n1.5 -2\n\n3  4\t3.14159265\n",
        "\ufeffMy round\r\n\r\nY [cm];X (m);yaw_deg;note\r\n-200;1,5;;a,b\r\n400;3;180;\r\n;;;\r\n",
    ],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, text):
    first, second = (waypoint.goal.position for waypoint in read(tmp_path, text))
    assert first == (1.5, -2)
    assert second == pytest.approx((3, 4, math.pi))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x,y\n", "no waypoints"),
        ("x,y\n1,2\n3,\n", "line 3 is empty"),
        ("x,y\n1,5,2,5\n", "decimal commas"),
        ("x,y,yaw\n1,2,90\n", "yaw_deg"),
        ("x,y,heading\n1,2,1\n", "compass"),
        ("b,a\n1,2\n", "no header"),
        ("lat,lon\n45,7\n", "--map"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, text, reason):
    with pytest.raises(BadInput, match=reason):
        read(tmp_path, text)


def test_latitudes_are_placed_by_the_maps_datum(tmp_path):
    (tmp_path / "map.yaml").write_text("datum: {latitude: 0, longitude: 30}")
    text = "name,latitude,longitude\n007,0.001,30\n=gate,0,30.001\n"
    north, east = read(tmp_path, text, tmp_path / "map.yaml")
    assert (north.name, east.name) == ("007", "=gate")
    assert north.goal.point == pytest.approx(110.574j, abs=0.01)  # a degree at the equator
    assert east.goal.point == pytest.approx(111.319, abs=0.01)


@pytest.fixture
def simulation():
    options = {"map": "maps/paper.txt", "start": "0.5,9.5", "simulator": "mujoco"}
    with Simulation(Stack.gather(options | {"headless": True, "sensors": "ideal"})) as simulation:
        yield simulation


def patrol_of(*positions, laps=1):
    return Patrol([Waypoint(Goal.at(position)) for position in positions], laps)


def test_a_waypoint_in_a_wall_is_passed_over_on_each_lap(simulation):
    patrol = patrol_of((1.0, 9.5), WALL, (0.5, 9.5), laps=2)
    places = []
    simulation.patrol(patrol, lambda _: places.append(simulation.truth.pose.xy))
    assert [visit.status.error for visit in patrol.visits] == ["", "GoalBlocked", ""] * 2
    assert places == pytest.approx([1 + 9.5j, 1 + 9.5j, 0.5 + 9.5j] * 2, abs=0.05)
    assert patrol.status.reason == "Reached 4 of 6 waypoints."


def test_a_lap_with_no_arrival_is_the_last(simulation):
    patrol = patrol_of(WALL, (-5, 0), laps=1000)
    simulation.patrol(patrol)
    assert len(patrol.visits) == 2


@pytest.mark.parametrize("how", ["stop", "cancel", "another goal", "cancel between two goals"])
def test_whoever_takes_the_robot_ends_the_patrol(simulation, how):
    patrol = patrol_of((1.0, 9.5), (2.5, 9.5), (0.5, 9.5))
    navigator = simulation.navigator
    actions = {
        "stop": lambda: simulation.controller.configure(simulation.stack.replace(sit=True)),
        "another goal": lambda: navigator.set_goal(Goal(0.5 + 9.5j), simulation.readings.time),
    }
    pending = [actions.get(how, navigator.cancel)]

    def interfere(*_):
        pending.pop()()
        patrol.on_status(navigator.status)

    def on_status(status):
        if pending and status.state is GoalState.FOLLOWING and status.goal == 2:
            interfere()

    if how == "cancel between two goals":
        simulation.patrol(patrol, on_visit=interfere)
    else:
        simulation.patrol(patrol, on_status=on_status)
    assert patrol.interruption
    assert [visit.has_arrived for visit in patrol.visits] in ([True], [True, False])
    assert simulation.truth.pose.xy.real < 1.5
