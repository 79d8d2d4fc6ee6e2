from dataclasses import replace

import numpy as np
import pytest

from firewalker.grid.costmap import Costmap
from firewalker.job import Job
from firewalker.navigation.deadline_router import DeadlineRouter, Unsafe
from firewalker.navigation.escape_times import DETOUR, Deadlines
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.planners.astar import AStar
from firewalker.transform import Transform

HOME = 0.5 + 0.5j


def deadlines_on(costmap, times):
    """One cell a second."""
    return Deadlines(costmap, np.asarray(times, np.float32), HOME, 1000.0, 1.0, 0.0)


def neighbours(values, fill):
    padded = np.pad(values, 1, constant_values=fill)
    return np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])


@pytest.mark.parametrize("seed", range(8))
def test_escape_times_match_plain_relaxation(seed):
    rng = np.random.default_rng(seed)
    blocked = rng.random((14, 17)) < 0.2
    blocked[:2, :2] = False
    costmap = Costmap(blocked * np.int8(100))
    times = rng.integers(5, 120, blocked.shape)
    times[:2, :2] = 150
    escape_times = deadlines_on(costmap, times).escape_times(costmap)

    latest = np.full(blocked.shape, -np.inf)
    steps = np.full(blocked.shape, np.inf)
    for _ in range(blocked.size):
        latest = np.where(
            blocked, -np.inf, np.minimum(times, neighbours(latest, -np.inf).max(0) - 1)
        )
        latest[0, 0] = 150
    for _ in range(blocked.size):
        steps = neighbours(steps, np.inf).min(0) + 1
        steps[3 + DETOUR * steps > latest] = np.inf
        steps[0, 0] = 0
    rows, cols = np.indices(blocked.shape)
    points = cols + 0.5 + 1j * (rows + 0.5)
    assert (escape_times.leave_by(points) == latest).all()
    assert escape_times.walk_times(HOME, 3.0) == pytest.approx(DETOUR * steps)

    for start in points[latest > 0][::7].tolist():
        way = escape_times.way_out(start, 0.0)
        assert way.goal == HOME and not way.is_blocked(costmap)
        along = np.arange(round(way.length) + 1)
        cells = np.array([(int(p.imag), int(p.real)) for p in map(way.point_at, along)])
        assert (escape_times.slack(start, 0.0) + along <= times[*cells.T]).all()


@pytest.fixture
def two_gates():
    """A wall with a near gate at row 1 and a far one at row 18; the fire shuts gates."""
    levels = np.zeros((20, 20), np.int8)
    levels[:, 10] = 100
    levels[[1, 18], 10] = 0
    costmap = Costmap(levels)

    def route(near, far, start=HOME, goal=15.5 + 1.5j, clock=lambda: 0.0, planner="astar"):
        times = np.full(levels.shape, 1000.0)
        times[[1, 18], 10] = near, far
        router = DeadlineRouter(clock)
        router.deadlines = deadlines_on(costmap, times)
        pose = Transform.planar(start.real, start.imag)
        options = RouterOptions(planner=planner)
        return router.route(options, PlanningContext(costmap), pose, Goal(goal), Job())

    return route


def test_a_gate_is_used_only_while_there_is_time(two_gates):
    assert two_gates(near=15, far=500).length < 20
    assert two_gates(near=8, far=500).length > 40


def test_a_goal_without_a_way_back_is_refused(two_gates):
    assert two_gates(near=25, far=0).length < 20
    with pytest.raises(Unsafe, match="way home"):
        two_gates(near=15, far=0)  # there is time to go in, and none to come out


def test_the_planner_never_sees_an_unsafe_cell(two_gates, monkeypatch):
    seen = []
    find_path = AStar.find_path
    monkeypatch.setattr(AStar, "find_path", lambda s, c, *a: seen.append(c) or find_path(s, c, *a))
    two_gates(near=8, far=500)
    assert seen[0].blocked[1, 10] and not seen[0].blocked[18, 10]


def test_a_path_that_took_too_long_to_plan_is_refused(two_gates):
    times = iter([0.0, 10.0])
    with pytest.raises(Unsafe, match="too late"):
        two_gates(near=25, far=0, clock=lambda: next(times))


@pytest.mark.parametrize("later", ["standing", "carried"])
def test_the_later_of_the_standing_and_the_goals_own_deadlines_bind(later):
    costmap = Costmap(np.zeros((20, 20), np.int8))
    generous = deadlines_on(costmap, np.full(costmap.shape, 1000.0))
    strict = replace(deadlines_on(costmap, np.full(costmap.shape, 5.0)), issued=1.0)
    router = DeadlineRouter(lambda: 1.0)

    def route(standing, carried):
        router.deadlines = standing
        goal = Goal(15.5 + 1.5j, deadlines=carried)
        start = Transform.planar(0.5, 0.5)
        return router.route(RouterOptions(), PlanningContext(costmap), start, goal, Job())

    assert route(generous, None).length == 16
    for earlier in (generous, None):
        with pytest.raises(Unsafe):
            route(strict, earlier) if later == "standing" else route(earlier, strict)


def test_a_retreat_asks_no_learner_and_is_never_refused(two_gates, monkeypatch):
    planner = Router.planner

    def no_learner(router, options):
        assert options.planner != "dqn"
        return planner(router, options)

    monkeypatch.setattr(Router, "planner", no_learner)
    home = {"start": 15.5 + 1.5j, "goal": HOME, "planner": "dqn"}
    assert two_gates(near=2, far=500, **home).length > 40
    too_late = two_gates(near=2, far=3, **home)
    assert too_late.goal == HOME and too_late.length < 20
