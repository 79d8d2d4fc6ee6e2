from threading import Event

import numpy as np
import pytest
from grid_oracle import STEPS, cost_to_go, costmaps, passable_cells, rngs
from hypothesis import given
from hypothesis import strategies as st

from firewalker import Costmap, load_map, make_planner
from firewalker.errors import BadInput, Cancelled
from firewalker.job import Job
from firewalker.planners.sweep import Sweep

each_connectivity = pytest.mark.parametrize("connectivity", [4, 8])


@each_connectivity
@given(costmaps, rngs)
def test_the_table_is_dijkstras(connectivity, costmap, rng):
    [goal] = passable_cells(costmap, rng, 1)
    table = Sweep(costmap, connectivity).cost_to_go(goal)
    np.testing.assert_allclose(table, cost_to_go(costmap, goal, connectivity), rtol=1e-9)


@each_connectivity
@given(costmaps, rngs, st.sampled_from([0.1, 1.0, 3.0]))
def test_each_move_may_have_its_own_cost(connectivity, costmap, rng, spread):
    costs = rng.lognormal(0, spread, (*costmap.shape, connectivity)).astype(np.float32)
    costs[rng.random(costs.shape) < 0.05] = np.inf
    start, goal = passable_cells(costmap, rng, 2)
    sweep, expected = (
        Sweep(costmap, connectivity, costs),
        cost_to_go(costmap, goal, connectivity, costs),
    )
    np.testing.assert_allclose(sweep.cost_to_go(goal), expected, rtol=1e-7, atol=1e-8)

    cells = sweep.path(start, goal)
    if np.isinf(expected[start]):
        assert not len(cells)
        return
    moves = [STEPS.index(tuple(step)) for step in np.diff(cells, axis=0).tolist()]
    assert (tuple(cells[0]), tuple(cells[-1])) == (start, goal)
    assert costs[*cells[:-1].T, moves].sum(dtype=float) == pytest.approx(expected[start], 1e-7)


@pytest.mark.parametrize(
    "costs", [np.zeros((2, 2, 4)), np.full((2, 2, 4), np.nan), np.ones((2, 2))]
)
def test_bad_move_costs_are_refused(costs):
    with pytest.raises(BadInput, match="above 0"):
        Sweep(Costmap(np.zeros((2, 2))), 4, costs)


@pytest.mark.parametrize("goal", [(0, 1), (-1, 0), (0, 2)])
def test_the_goal_must_be_passable(goal):
    with pytest.raises(BadInput, match="not a passable cell"):
        Sweep(Costmap([[0, 100]])).cost_to_go(goal)


def test_a_long_sweep_goes_on_between_slices_and_can_be_cancelled():
    sweep, reports, cancel = Sweep(Costmap(np.zeros((800, 800)))), [], Event()
    table = sweep.cost_to_go((0, 0), Job(progress=reports.append))
    assert reports
    assert (table == np.indices((800, 800)).sum(axis=0)).all()
    cancel.set()
    with pytest.raises(Cancelled):
        sweep.cost_to_go((0, 0), Job(cancel))


@each_connectivity
@pytest.mark.parametrize("inflation_radius", [0.0, 1.2])
def test_the_q_table_is_what_q_learning_converges_to(connectivity, inflation_radius):
    costmap = Costmap.from_map(load_map("random:10:0.25:3"), inflation_radius=inflation_radius)
    learner = make_planner("q_learning", connectivity=connectivity, episodes=20_000)
    training = learner.begin(costmap, None, (0, 9))
    training.learner.train(Job())

    table = make_planner("q_sweep", connectivity=connectivity).q_table(costmap, (0, 9))
    np.testing.assert_allclose(table[*training.world.cells.T], training.learner.q, atol=1e-7)
    assert np.isnan(table[training.world.states < 0]).all()
