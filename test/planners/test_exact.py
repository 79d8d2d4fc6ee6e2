import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from grid_oracle import cost_to_go, costmaps, passable_cells, random_costmap, rngs
from hypothesis import given

from firewalker import Costmap, load_map, make_planner
from firewalker.errors import Cancelled, NoPath
from firewalker.grid.movingai import load_scenarios
from firewalker.planners import exact

each_planner = pytest.mark.parametrize("name", ["q_sweep", "astar"])
each_connectivity = pytest.mark.parametrize("connectivity", [4, 8])


def serpentine(rows, cols, level=0):
    levels = np.full((rows, cols), level, np.int8)
    levels[1::2] = 100
    levels[1::4, -1] = levels[3::4, 0] = level
    return Costmap(levels)


@pytest.fixture(scope="module")
def planners():
    """Kept across examples, so that stale memory from another costmap would show."""
    names = ("q_sweep", "astar")
    return {(name, n): make_planner(name, connectivity=n) for name in names for n in (4, 8)}


@each_planner
@each_connectivity
@given(costmaps, rngs)
def test_the_cost_is_dijkstras(planners, name, connectivity, costmap, rng):
    goal, *starts = passable_cells(costmap, rng, 9)
    expected = cost_to_go(costmap, goal, connectivity)
    planner = planners[name, connectivity]
    for start in starts:
        if np.isinf(expected[start]):
            with pytest.raises(NoPath):
                planner.plan(costmap, start, goal)
        else:
            assert planner.plan(costmap, start, goal).cost == pytest.approx(expected[start], 1e-12)


@each_planner
@each_connectivity
def test_a_large_costmap(name, connectivity):
    rng = np.random.default_rng(1)
    costmap = random_costmap(rng, (301, 263), 0.33, 0.4, patch=5)
    goal = tuple(
        np.argwhere(costmap.regions == np.bincount(costmap.regions.ravel())[1:].argmax() + 1)[0]
    )
    expected = cost_to_go(costmap, goal, connectivity)
    planner, found = make_planner(name, connectivity=connectivity), []
    starts = passable_cells(costmap, rng, 200)
    for start in starts:
        try:
            found.append(planner.plan(costmap, start, goal).cost)
        except NoPath:
            found.append(np.inf)
    assert 100 < np.isfinite(found).sum() < 200
    assert found == pytest.approx([expected[start] for start in starts], 1e-12)


def test_a_path_too_dear_for_the_tiles_is_still_found():
    costmap = serpentine(161, 160, level=98)
    path = make_planner("q_sweep", connectivity=8).plan(costmap, (0, 0), (160, 5))
    assert path.cost == pytest.approx(cost_to_go(costmap, (160, 5), 8)[0, 0])
    assert path.cost > 28_300


@each_planner
def test_no_diagonal_slips_between_two_obstacles(name):
    with pytest.raises(NoPath):
        make_planner(name, connectivity=8).plan(Costmap([[0, 100], [100, 0]]), (0, 0), (1, 1))


@each_planner
@given(rngs)
def test_open_ground_takes_one_turn_at_most(name, rng):
    costmap = Costmap(np.zeros((90, 120)))
    assert len(make_planner(name).plan(costmap, *passable_cells(costmap, rng, 2)).corners) <= 3


@each_planner
def test_a_round_obstacle_is_passed_without_a_staircase(name):
    rows, cols = np.indices((100, 100))
    costmap = Costmap(100 * (np.hypot(rows - 50, cols - 50) < 30))
    assert len(make_planner(name).plan(costmap, (45, 2), (55, 97)).corners) == 4


def test_a_long_search_reports_and_can_be_cancelled():
    costmap, cancel, fractions = serpentine(1001, 2000), Event(), []
    planner, ends = make_planner("q_sweep"), ((0, 0), (1000, 0))

    def give_up(progress):
        fractions.append(progress.fraction)
        cancel.set()

    with pytest.raises(Cancelled):
        planner.plan(costmap, *ends, cancel=cancel, progress=give_up)
    assert len(fractions) == 1
    assert planner.plan(costmap, *ends).cost == 500 * 2001


def test_a_known_costmap_refuses_an_unreachable_goal_without_a_search(monkeypatch):
    levels = np.zeros((200, 200))
    levels[100] = 100
    costmap, planner = Costmap(levels), make_planner("q_sweep")
    planner.plan(costmap, (0, 0), (9, 9))
    monkeypatch.delattr(exact.TileSearch, "path")
    with pytest.raises(NoPath):
        planner.plan(costmap, (0, 0), (199, 199))


def test_threads_may_share_a_planner():
    rng = np.random.default_rng(2)
    maps = [random_costmap(rng, (300, 300), 0, 0.8) for _ in range(2)] * 10
    planner = make_planner("q_sweep")

    def cost(costmap):
        return planner.plan(costmap, (0, 0), (299, 299)).cost

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(cost, maps)) == [cost(each) for each in maps[:2]] * 10


def test_memory_stays_small():
    costmap = random_costmap(np.random.default_rng(3), (1000, 1000), 0, 0.5, patch=20)
    make_planner("q_sweep").plan(costmap, (0, 0), (1, 1))
    tracemalloc.start()
    make_planner("q_sweep").plan(costmap, (0, 0), (999, 999))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 * costmap.levels.size


@each_planner
def test_movingai_lengths(data, name, request):
    """Every scenario with --extended, and every twentieth without."""
    every = 1 if request.config.getoption("--extended") else 20
    files = sorted((data / "movingai").glob("*.scen"))
    assert files
    for scenarios in map(load_scenarios, files):
        costmap = Costmap(load_map(scenarios[0].map_file).occupancy)
        planner = make_planner(name, connectivity=8)
        found = [planner.plan(costmap, each.start, each.goal).cost for each in scenarios[::every]]
        assert found == pytest.approx([each.length for each in scenarios[::every]], abs=0.011)
