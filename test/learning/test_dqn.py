"""The one deep Q-learner, and the paper's dense network."""

import numpy as np
import pytest
import torch

import firewalker as fw
from firewalker.errors import BadInput
from firewalker.grid.state_matrix import state_matrix
from firewalker.learning.dqn import ReplayBuffer, States

COSTMAP = fw.Costmap.from_map(fw.load_map("random:6:0.2:1"))
START, GOAL = (5, 0), (0, 5)


def learner_with(**options):
    return fw.make_planner("paper_dqn", **options).begin(COSTMAP, START, GOAL).learner


@pytest.mark.parametrize("double_q", [False, True])
def test_the_targets_are_the_textbooks(double_q):
    learner = learner_with(double_q=double_q, discount=0.9, episodes=10**6, target_every=1000)
    for _ in range(4):
        learner.advance()
    dqn = learner.dqn
    batch = dqn.replay.sample(2000, np.random.default_rng(0))
    after = States(batch.next_maps, batch.next_robots)
    with torch.no_grad():
        online, target = (dqn.q_values(after, n)[:, 0] for n in (dqn.network, dqn.target_network))
    assert batch.terminated.any() and (online.argmax(1) != target.argmax(1)).any()
    value = target[range(2000), online.argmax(1)] if double_q else target.amax(1)
    expected = batch.rewards[:, 0] + 0.9 * value.numpy() * ~batch.terminated[:, 0]
    assert dqn.targets(batch)[:, 0].numpy() == pytest.approx(expected, abs=1e-6)


def test_replay_keeps_the_latest_steps():
    replay = ReplayBuffer(3, (1,), robots=1)
    for number in range(1, 6):
        replay.add(replay.rows._make(np.full((1, 1), number) for _ in replay.rows))
    assert set(replay.sample(100, np.random.default_rng(0)).rewards.ravel()) == {3, 4, 5}


def test_the_policy_is_dense_tanh_layers_on_the_state_matrix():
    training = fw.make_planner("paper_dqn").begin(COSTMAP, None, GOAL)
    training.learner.advance()
    w1, b1, w2, b2, w3, b3 = (p.detach().numpy() for p in training.learner.dqn.network.parameters())
    for cell, q in zip(training.world.cells, training.learner.q, strict=True):
        matrix = state_matrix(COSTMAP.blocked, cell, GOAL).ravel()
        assert w3 @ np.tanh(w2 @ np.tanh(w1 @ matrix + b1) + b2) + b3 == pytest.approx(q, abs=1e-5)


def test_the_papers_network_sees_whole_matrices_with_visited_cells():
    learner = learner_with(see_visited=True, random_starts=False, episodes=1)
    learner.advance(40)
    rows = learner.dqn.replay.rows._make(each[: learner.steps] for each in learner.dqn.replay.rows)
    shown = []
    learner.dqn.network.layers[0].register_forward_pre_hook(lambda _, x: shown.append(x[0][:, 0]))
    learner.dqn.q_values(States(rows.maps, rows.robots))
    learner.dqn.q_values(States(rows.next_maps, rows.next_robots))
    before, after = (each.numpy() for each in shown)
    assert np.array_equal(before[0], state_matrix(COSTMAP.blocked, START, GOAL).ravel())
    assert np.array_equal(before[1:], after[:-1])
    assert set(before.ravel()) == {-1, -0.25, 0, 0.5, 1}


@pytest.mark.parametrize("options", [{}, {"hidden": "24,24", "target_every": 3, "double_q": True}])
def test_it_settles_on_a_cheapest_path_from_every_cell(options):
    training = fw.make_planner("paper_dqn", **options).begin(COSTMAP, None, GOAL)
    training.learner.train()
    assert training.is_optimal()


@pytest.mark.parametrize(
    "change",
    [
        *({"double_q": True}, {"target_every": 3}, {"adam_beta1": 0.5}, {"adam_epsilon": 0.1}),
        *({"replay_size": 20}, {"batch_size": 8}, {"steps_per_update": 2}, {"see_visited": True}),
        *({"learning_rate": 0.01}, {"discount": 0.9}, {"epsilon": 0.9}, {"epsilon_decay": 0.1}),
        *({"episode_steps": 3}, {"lost_below": -0.01}, {"visited_reward": -0.25}, {"seed": 1}),
        *({"move_reward": -0.1}, {"bump_reward": -1}, {"goal_reward": 2}, {"max_steps": 50}),
    ],
    ids=str,
)
def test_each_setting_changes_the_weights(change):
    weights = []
    for options in ({}, change):
        learner = learner_with(episodes=10**6, **options)
        learner.advance()
        learner.advance()
        weights.append(learner.arrays()["network.layers.0.weight"])
    assert not np.array_equal(*weights)


@pytest.mark.parametrize("name", ["dqn", "paper_dqn"])
@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_an_unusable_device_is_named(name, device):
    with pytest.raises(BadInput, match=f"device '{device}'.*try cpu"):
        fw.make_planner(name, device=device).plan(COSTMAP, START, GOAL)
