"""What the page says, and where a tap on the 3D scene lands."""

import math

import numpy as np
import pytest

import firewalker as fw
from firewalker.bodies.guard import E_STOP_IS_ON, BodyState, BodyStatus
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.grid.geometry import GridMap
from firewalker.navigation.status import GaitStatus, GoalError, GoalState, NavStatus, StopCause
from firewalker.transform import Transform
from firewalker.view.live.headline import headline
from firewalker.view.live.picking import point_under
from firewalker.view.snapshot import Snapshot
from firewalker.world.world import World

LIVE = BodyStatus(BodyState.ACTIVE, "")
WALKING = NavStatus(GoalState.FOLLOWING, goal=1, goal_id="a", remaining=16.1)


def after(*changes):
    """The headline of a robot that was ready, after each change in turn."""
    snapshot = Snapshot(costmap=fw.Costmap(np.zeros((2, 2), np.int8)), pose=Transform())
    ready = {"has_planner": True, "body": LIVE, "gait": GaitStatus(is_ready=True)}
    for change in (ready, *changes):
        vars(snapshot).update(change)
        snapshot.note_changes()
    return " / ".join(headline(snapshot)[:2])


def stopped(cause, reason):
    fields = {"goal": 1, "goal_id": "a", "error": GoalError.STOPPED, "stop_cause": cause}
    return {"status": NavStatus(GoalState.FAILED, reason, **fields)}


def test_a_walk_is_not_shown_once_the_nodes_are_silent():
    assert after({"status": WALKING}).startswith("Walking / 16.1 m")
    silence = {"silent": frozenset({"planner", "body"}), "body": None, "gait": None}
    assert "has ended" in after({"status": WALKING}, silence)
    assert after({"status": WALKING}, {"silent": frozenset({"planner"})}).startswith("No planner")


def test_a_stop_that_has_passed_is_not_shown_as_present():
    pressed = {"body": BodyStatus(BodyState.E_STOP, E_STOP_IS_ON)}
    pressed |= stopped(StopCause.E_STOP, E_STOP_IS_ON)
    assert after(pressed).startswith("Stopped")
    assert after(pressed, {"body": LIVE}).startswith("Released")
    tilted = stopped(StopCause.TILT, "The robot is tilted by 40°.")
    assert "stopped earlier (tilt)" in after(tilted)
    still = GaitStatus(not_ready_reason="The robot is tilted by 40°.", stop_cause=StopCause.TILT)
    assert after(tilted, {"gait": still}) == "Not ready / The robot is tilted by 40°."


def test_a_mission_is_shown_by_its_own_state_and_not_by_its_last_goal():
    arrived = {"status": NavStatus(GoalState.ARRIVED, goal=1, goal_id="a")}
    spraying = arrived | {"mission": MissionStatus(Phase.SPRAYING, "Spraying.", starts=1)}
    assert after(spraying).startswith("Mission: spraying")
    assert "is silent" in after(spraying, {"silent": frozenset({"fire_mission"})})
    score = {"extinguished": 2, "remaining": 1, "burnt_m2": 3.0, "returned": True}
    done = {"mission": MissionStatus(Phase.DONE, "Home.", starts=1), "fire_score": score}
    assert after(spraying, done).startswith("Put out 2 of 3 fires / 1 of the fires were not")


def test_a_tap_lands_on_the_slope_of_a_turned_map():
    heights = np.tile(0.3 * (np.arange(20, dtype=np.float32) + 0.5), (20, 1))  # 0.3 y
    grid = GridMap(np.zeros((20, 20), np.int8), 1.0, (0, 0, math.pi / 2), {"elevation": heights})
    snapshot = Snapshot(World.from_map(grid))
    eye = np.array([-5, 3, 4.5])
    assert point_under(snapshot, eye, (-7, 9, 2.7) - eye) == pytest.approx(-7 + 9j, abs=0.005)
    assert point_under(snapshot, eye, (0, 0, 1)) is None


def test_a_tap_on_the_top_of_a_wall_lands_in_the_wall_and_not_behind_it():
    occupancy = np.zeros((5, 5), np.int8)
    occupancy[2, 2] = 100
    snapshot = Snapshot(World.from_map(GridMap(occupancy)))
    (wall,) = snapshot.world.obstacles
    top = np.array([2.5, 2.9, wall.centre[2] + wall.size[2] / 2])
    eye = np.array([2.5, -3, 4])
    assert point_under(snapshot, eye, top - eye) == pytest.approx(2.5 + 2.9j, abs=0.03)
