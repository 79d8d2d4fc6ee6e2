"""The explorer with a robot that jumps to each goal and sees a metre around it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import firewalker as fw
from firewalker.errors import BadInput
from firewalker.navigation.explorer import ExplorationState, Explorer, polygon
from firewalker.navigation.status import GoalError, GoalState, NavStatus
from firewalker.transform import Transform

HOME = Transform.planar(1.0, 1.0)
ROWS, COLS = np.indices((160, 160))
POINTS = 0.05 * (COLS + 0.5 + 1j * (ROWS + 0.5))


def two_rooms_and_a_cell():
    walls = np.full((160, 160), 100, np.int8)
    walls[4:156, 4:76] = 0
    walls[4:100, 80:156] = 0
    walls[40:62, 76:80] = 0  # a door
    walls[104:156, 80:156] = 0  # with no door
    return walls


def explore(truth, area=None, unseeable=None, answer=lambda status: status):
    explorer = Explorer(HOME, area)
    known = np.full(truth.shape, -1, np.int8)
    pose = HOME
    status = NavStatus()
    goal = None
    for _ in range(1500):
        near = abs(POINTS - pose.xy) < 1.2
        labels, _ = ndimage.label(near & (truth == 0))
        seen = ndimage.binary_dilation(
            labels == labels[int(20 * pose.xy.imag), int(20 * pose.xy.real)]
        )
        seen &= ~unseeable if unseeable is not None else True
        known[seen] = truth[seen]
        grid = fw.GridMap(known.copy(), 0.05)
        explorer.update(grid, fw.Costmap.from_map(grid, allow_unknown=True), pose, status)
        if not explorer.state.is_active:
            return explorer, known
        if explorer.goals.goal is not goal:
            goal = explorer.goals.goal
            x, y = goal.point.real, goal.point.imag
            status = answer(NavStatus(GoalState.ARRIVED, goal=status.goal + 1, goal_x=x, goal_y=y))
            if status.state is GoalState.ARRIVED:
                pose = Transform.planar(x, y, goal.heading)
    raise AssertionError("The exploration never ends.")


def test_it_sees_all_that_can_be_reached_and_comes_home():
    truth = two_rooms_and_a_cell()
    explorer, known = explore(truth)
    assert (explorer.state, explorer.goals.goal.point) == (ExplorationState.RETURNED, HOME.xy)
    roomy = ndimage.distance_transform_edt(truth == 0) > 8
    labels, _ = ndimage.label(roomy)
    assert (known[labels == labels[20, 20]] == 0).all()
    assert (known[110:150, 90:150] == -1).all()


def test_it_keeps_to_its_area_and_ends_though_a_patch_can_never_be_seen():
    hidden = abs(POINTS - (2 + 2.5j)) < 0.4
    explorer, known = explore(two_rooms_and_a_cell(), polygon([(0, 0), (3.5, 4)]), hidden)
    assert explorer.state is ExplorationState.RETURNED
    assert (known[12:76, 12:66] == 0)[~hidden[12:76, 12:66]].all()
    assert (known[110:] == -1).all()


def test_it_walks_to_an_area_that_it_does_not_start_in():
    explorer, known = explore(two_rooms_and_a_cell(), polygon([(5, 1), (7.5, 4)]))
    assert (explorer.state, explorer.recall_reason) == (ExplorationState.RETURNED, "")
    assert (known[24:76, 104:146] == 0).all()


def test_a_stop_ends_it_and_sends_the_robot_nowhere():
    def stopped(status):
        return replace(status, state=GoalState.FAILED, error=GoalError.STOPPED, reason="E-stop.")

    explorer, _ = explore(two_rooms_and_a_cell(), answer=stopped)
    assert (explorer.state, explorer.reason) == (ExplorationState.INTERRUPTED, "E-stop.")
    assert explorer.goals.goal.point != HOME.xy


def test_a_robot_that_gets_nowhere_says_so():
    explorer, _ = explore(
        two_rooms_and_a_cell(), answer=lambda s: replace(s, state=GoalState.FAILED)
    )
    assert explorer.state is ExplorationState.STRANDED


@pytest.mark.parametrize("corners", [[(1, 1)], [(0, 0), (0, 5)], [(0, 0), (900, 900)]])
def test_a_senseless_area_is_refused(corners):
    with pytest.raises(BadInput, match="area"):
        polygon(corners)
