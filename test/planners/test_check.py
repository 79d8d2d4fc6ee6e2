import math

import numpy as np
import pytest

from firewalker import Costmap, GridMap
from firewalker.errors import PlannerFailed
from firewalker.planners.check import check_path

COSTMAP = Costmap([[0, 32, 0], [0, 16, 100], [99, 0, 0]])


def test_a_step_costs_its_length_times_the_cell_entered():
    path = check_path(COSTMAP, [(0, 2), (0, 1), (0, 0), (1, 1), (2, 1)])
    assert path.cost == pytest.approx(2 + 1 + 1.5 * math.sqrt(2) + 1)
    assert path.length == pytest.approx(3 + math.sqrt(2))
    assert path.moves is None
    assert path.corners.tolist() == [[0, 2], [0, 0], [1, 1], [2, 1]]


def test_moves_are_the_papers():
    cells = np.array([(0, 1), (0, 0), (1, 0), (1, 1), (0, 1)], np.int32)
    assert check_path(COSTMAP, cells).moves == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("cells", "demands", "fault"),
    [
        ([], {}, "not a list"),
        ([(0.0, 0.0)], {}, "not a list"),
        ([(0, 0), (-1, 0)], {}, "leaves the map"),
        ([(0, 0), (0, 2)], {}, "jumps"),
        ([(0, 0), (0, 0)], {}, "jumps"),
        ([(0, 0), (1, 1)], {"connectivity": 4}, "jumps"),
        ([(0, 2), (1, 2)], {}, r"blocked cell at cell \(1, 2\)"),
        ([(1, 0), (2, 0), (2, 1)], {}, "blocked"),
        ([(0, 2), (1, 1)], {}, "cuts a corner"),
        ([(0, 0), (0, 1)], {"start": (1, 0)}, "misses the start"),
        ([(0, 0), (0, 1)], {"goal": (0, 2)}, "misses the goal"),
    ],
)
def test_each_fault_is_named(cells, demands, fault):
    with pytest.raises(PlannerFailed, match=fault):
        check_path(COSTMAP, cells, **demands)


def test_a_margin_may_only_be_left():
    grid = GridMap(np.tile(np.int8([100, *[0] * 9]), (9, 1)), 0.1)
    costmap = Costmap.from_map(grid, robot_radius=0.3)
    assert len(check_path(costmap, [(4, col) for col in (2, 3, 4)]).cells) == 3
    with pytest.raises(PlannerFailed, match="goes deeper"):
        check_path(costmap, [(4, col) for col in (2, 1, 2, 3, 4)])
    with pytest.raises(PlannerFailed, match="stays inside"):
        check_path(costmap, [(4, 2), (4, 3)])
