"""`dqn`: one network for every map, judged by SciPy's Dijkstra."""

from dataclasses import replace
from itertools import product
from threading import Event

import numpy as np
import pytest
import scipy.sparse
import torch
from scipy.sparse.csgraph import dijkstra

import firewalker as fw
from firewalker.errors import BadInput, Cancelled, PlannerFailed
from firewalker.grid.state_matrix import OBSTACLE
from firewalker.job import Job
from firewalker.learning.policy_file import Policy
from firewalker.learning.recurrent_network import RecurrentNetwork, map_planes
from firewalker.learning.settings import DQNSettings
from firewalker.learning.world import STEPS, random_ends
from firewalker.planners.dqn import shipped_weights

PAPER = fw.Costmap.from_map(fw.load_map("maps/paper.txt"))
each_connectivity = pytest.mark.parametrize("connectivity", [4, 8])


def cheapest(costmap, start, goal, connectivity):
    cost = np.pad(costmap.cost.astype(float), 1, constant_values=np.inf)
    cols, free = cost.shape[1], np.flatnonzero(np.isfinite(cost))
    graph = scipy.sparse.csr_matrix((cost.size, cost.size))
    for up, right in STEPS[:connectivity]:
        beside = np.isfinite(cost.flat[free + up * cols] + cost.flat[free + right])
        here = free[beside & np.isfinite(cost.flat[free + up * cols + right])]
        there = here + up * cols + right
        weights = np.hypot(up, right) * cost.flat[there]
        graph += scipy.sparse.csr_matrix((weights, (here, there)), graph.shape)
    start, goal = (np.add(cell, 1) @ (cols, 1) for cell in (start, goal))
    return dijkstra(graph, indices=start)[goal]


def scattered(size, seed, **options):
    return fw.Costmap.from_map(fw.load_map(f"random:{size}:0.25:{seed}"), **options)


@each_connectivity
@pytest.mark.parametrize("inflation", [0, 2.5])
def test_the_shipped_network_plans_on_any_map_without_training(connectivity, inflation):
    planner, rng = fw.make_planner("dqn", connectivity=connectivity), np.random.default_rng(0)
    reports = []
    for seed, size in enumerate((10, 10, 32, 32, 64, 200)):
        costmap = scattered(size, seed, inflation_radius=inflation, cost_scaling_factor=1)
        ends = random_ends(costmap, rng)
        path = planner.plan(costmap, *ends, progress=reports.append)
        assert path.cost == pytest.approx(cheapest(costmap, *ends, connectivity))
    assert not reports


@each_connectivity
def test_no_value_leaks_through_the_walls_of_a_long_corridor(connectivity):
    levels = np.zeros((255, 255))
    levels[1::4, :-1] = levels[3::4, 1:] = 100
    planner = fw.make_planner("dqn", connectivity=connectivity)
    assert planner.plan(fw.Costmap(levels), (0, 0), (254, 0)).cost == 128 * 254 + 254


def test_the_shipped_gates_are_right_beside_every_pattern_of_obstacles():
    blocked = np.array(list(product([False, True], repeat=9))).reshape(-1, 3, 3)
    blocked = blocked[~blocked[:, 1, 1]]
    patches = torch.zeros(len(blocked), 2, 3, 3)
    patches[:, 0][blocked] = OBSTACLE
    logits, _ = fw.make_planner("dqn").network.convolve(patches)
    for move, (row, col) in enumerate(STEPS + 1):
        is_shut = blocked[:, row, col] | blocked[:, row, 1] | blocked[:, 1, col]
        assert np.array_equal(logits[:, move, 0, 0] <= 0, is_shut)


def test_the_shipped_weights_are_those_of_the_documented_command():
    header = Policy.load(shipped_weights()).header
    assert header.settings == DQNSettings().model_dump(exclude={"planner"}) | {"connectivity": 4}


def test_its_q_values_are_the_exact_table():
    costmap = scattered(16, 1, inflation_radius=2.5, cost_scaling_factor=1)
    tables = [
        fw.make_planner(n, connectivity=8).q_table(costmap, (0, 15)) for n in ("dqn", "q_sweep")
    ]
    np.testing.assert_allclose(*tables, atol=1e-3)


def test_training_and_planning_run_the_same_recurrence():
    """The kernel's values are a fixed point of the step that carries the gradients."""
    planner, costmap = fw.make_planner("dqn", connectivity=8), scattered(8, 1)
    maps = torch.from_numpy(map_planes(costmap.cost, (0, 7))[None])
    q = planner.network(maps, torch.arange(64)[None]).detach().numpy().reshape(8, 8, 8)
    table = planner.q_table(costmap, (0, 7))
    table[0, 7] = np.nan
    assert np.isfinite(table).sum() > 200
    assert q[np.isfinite(table)] == pytest.approx(table[np.isfinite(table)], abs=1e-3)


def test_the_path_comes_from_the_weights():
    planner = fw.make_planner("dqn")
    for seed in range(5):
        planner.network = RecurrentNetwork(seed)
        costmap = scattered(32, seed)
        with pytest.raises(PlannerFailed):
            planner.plan(costmap, (31, 0), (0, 31))
        assert not planner.is_optimal(costmap, (0, 31))
    assert fw.make_planner("dqn").is_optimal(costmap, (0, 31))


def test_from_scratch_it_learns_the_rewards_given_and_then_needs_no_more_training():
    planner, reports = fw.make_planner("dqn", bump_reward=-0.5, goal_reward=0.6), []
    assert planner.plan(PAPER, (9, 0), (0, 9), progress=reports.append).cost == 18
    assert reports[-1].mean_return > reports[0].mean_return
    assert planner.network.bump.item() == pytest.approx(-0.5, abs=0.01)
    assert planner.q_table(PAPER, (0, 9))[9, 0].max() == pytest.approx(0.6 - 17 * 0.05, abs=0.02)
    episodes, other = planner.learner.episodes, scattered(12, 3)
    assert planner.plan(other, (11, 0), (0, 11)).cost == cheapest(other, (11, 0), (0, 11), 4)
    assert planner.learner.episodes == episodes


def test_one_seed_gives_one_result_even_across_a_save(tmp_path):
    unbroken, broken, resumed = (fw.make_planner("dqn", episodes=2500) for _ in range(3))
    other = fw.make_planner("dqn", episodes=2500, seed=1)
    broken.learner.advance()
    broken.policy().save(tmp_path / "p")
    with pytest.raises(BadInput, match="--resume"):
        fw.make_planner("dqn", policy_file=tmp_path / "p")
    resumed.learner.restore(Policy.load(tmp_path / "p").arrays)
    for planner in (unbroken, resumed, other):
        planner.learner.train()
    np.testing.assert_equal(resumed.learner.arrays(), unbroken.learner.arrays())
    assert other.network.bump != unbroken.network.bump


def test_a_plan_can_be_cancelled():
    (cancel := Event()).set()
    with pytest.raises(Cancelled):
        fw.make_planner("dqn").find_path(PAPER, (9, 0), (0, 9), Job(cancel))


@pytest.mark.parametrize("options", [{"hidden": 8}, {"replay_size": 99}, {"double_q": True}])
def test_a_setting_of_the_dense_network_selects_it(options):
    assert fw.make_planner("dqn", **options).name == "paper_dqn"


def test_bad_input(tmp_path):
    with pytest.raises(BadInput, match="'episodes' would do nothing"):
        fw.make_planner("dqn", policy_file=shipped_weights(), episodes=5)
    with pytest.raises(BadInput, match="takes 9,000,000 at most"):
        fw.make_planner("dqn").plan(fw.Costmap(np.zeros((3001, 3000), np.int8)), (0, 0), (1, 1))
    policy = Policy.load(shipped_weights())
    replace(policy, arrays={**policy.arrays, "network.bump": np.zeros(2)}).save(tmp_path / "p")
    with pytest.raises(BadInput, match="damaged"):
        fw.make_planner("dqn", policy_file=tmp_path / "p")
