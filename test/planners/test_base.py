import subprocess
import sys
from threading import Event

import numpy as np
import pytest

from firewalker import Costmap, GridMap, Planner, errors, make_planner

#                 free, obstacle, margin, unknown
ROW = Costmap([[0, 0, 100, 99, -1], [0, 0, 0, 0, 0]])


class Scripted(Planner):
    name = "scripted"

    def __init__(self, cells):
        super().__init__()
        self.cells = cells

    def find_path(self, costmap, start, goal, job):
        return self.cells


@pytest.mark.parametrize(
    ("start", "goal", "error", "reason"),
    [
        ((-1, 0), (0, 0), errors.StartOutsideMap, "not on the map"),
        ((0, 0), (0, -1), errors.GoalOutsideMap, "not on the map"),
        ((0, 0), (2, 0), errors.GoalOutsideMap, "2 rows and 5 columns"),
        ((0, 0), (np.nan, 0), errors.GoalOutsideMap, "two integers"),
        ((0, 0), (0, 0, 0), errors.GoalOutsideMap, "two integers"),
        ((0, 2), (0, 0), errors.StartBlocked, "in an obstacle"),
        ((0, 4), (0, 0), errors.StartBlocked, "allow_unknown"),
        ((0, 0), (0, 2), errors.GoalBlocked, "in an obstacle"),
        ((0, 0), (0, 3), errors.GoalBlocked, "too close"),
        ((0, 0), (0, 4), errors.GoalBlocked, "allow_unknown"),
    ],
)
def test_a_bad_request_gets_its_reason_and_the_next_is_served(start, goal, error, reason):
    planner = make_planner("q_sweep")
    with pytest.raises(error, match=reason):
        planner.plan(ROW, start, goal)
    assert planner.plan(ROW, np.array([0, 0]), [1, 4]).cost == 5


@pytest.mark.parametrize("cell", [(0, 0), (0, 3)])
def test_start_and_goal_in_one_cell(cell):
    path = Scripted(None).plan(ROW, cell, cell)
    assert (path.cells.tolist(), path.corners.tolist()) == ([list(cell)], [list(cell)])
    assert (path.cost, path.moves) == (0, [])


def test_a_wrong_answer_fails_under_the_planners_name():
    with pytest.raises(errors.PlannerFailed, match="from scripted jumps"):
        Scripted([(0, 0), (1, 1)]).plan(ROW, (0, 0), (1, 1))


def test_a_planner_never_gets_an_unreachable_goal():
    with pytest.raises(errors.NoPath):
        Scripted(None).plan(Costmap([[0, 100, 0]]), (0, 0), (0, 2))


def test_a_cancelled_request_does_no_work():
    cancel = Event()
    cancel.set()
    with pytest.raises(errors.Cancelled):
        Scripted(None).plan(ROW, (0, 0), (1, 1), cancel=cancel)


def walled(*columns):
    occupancy = np.zeros((40, 40), np.int8)
    occupancy[:30, columns] = 100
    return Costmap.from_map(GridMap(occupancy, 0.1), robot_radius=0.4, inflation_radius=0)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_a_margin_is_left_straight_away_from_the_obstacle(connectivity):
    path = make_planner("astar", connectivity=connectivity).plan(walled(20), (10, 21), (10, 5))
    assert path.cells[:5].tolist() == [[10, col] for col in range(21, 26)]
    assert np.isfinite(path.cost)


def test_the_way_out_may_end_at_the_goal():
    assert Scripted(None).plan(walled(20), (10, 23), (10, 25)).moves == [2, 2]


def test_a_robot_wedged_far_inside_a_gap_stays():
    with pytest.raises(errors.StartBlocked, match="no way out"):
        make_planner("q_sweep").plan(walled(20, 24), (2, 22), (35, 5))


def test_the_way_out_does_not_end_in_a_pocket():
    costmap = Costmap([[0, 99, 99, 0, 0]])
    assert make_planner("q_sweep").plan(costmap, (0, 1), (0, 4)).moves == [2, 2, 2]


def test_compiled_kernels_load_without_numbas_compiler():
    script = (
        "import sys, firewalker as fw\n"
        "costmap = fw.Costmap.from_map(fw.load_map('maps/paper.txt'))\n"
        "path = fw.make_planner().plan(costmap, (9, 0), (0, 9))\n"
        "print(path.cost, 'numba.np.linalg' in sys.modules)"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert outputs[1] == "18.0 False\n"
