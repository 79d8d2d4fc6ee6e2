import numpy as np
import pytest
import torch

import firewalker as fw
from firewalker.errors import BadInput
from firewalker.grid.state_matrix import state_matrix
from firewalker.job import Job
from firewalker.learning.network import Network
from firewalker.planners.dqn import dqn_input

COSTMAP = fw.Costmap.from_map(fw.load_map("random:6:0.2:1"))
START, GOAL = (5, 0), (0, 5)


def test_gradient_and_adam_agree_with_torchs_own():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(9, 5)).astype("f4"), rng.normal(size=(9, 4)).astype("f4")
    network = Network((5, 7, 6, 4), 0, "cpu", one_hot=False)
    theirs = [tensor.clone().requires_grad_() for layer in network.layers for tensor in layer]
    adam = torch.optim.Adam(theirs, 0.01, (0.8, 0.999), 0.1)
    for count in range(1, 20):
        network.backward(network.forward(inputs) - targets)
        network.adam_step(count, 0.01, 0.8, 0.1)
        w1, b1, w2, b2, w3, b3 = theirs
        outputs = ((torch.tensor(inputs) @ w1 + b1).tanh() @ w2 + b2).tanh() @ w3 + b3
        adam.zero_grad()
        ((outputs - torch.tensor(targets)).square().sum() / 2).backward()
        adam.step()
    flat = torch.cat([tensor.detach().ravel() for tensor in theirs])
    assert network.parameters.numpy() == pytest.approx(flat.numpy(), abs=1e-5)


def test_the_shortcut_for_one_hot_inputs_changes_nothing():
    network = Network((5, 7, 4), 0, "cpu", one_hot=False)
    results = []
    for inputs in (None, np.eye(5, dtype="f4")):
        network.backward(outputs := network.forward(inputs))
        results.append(np.append(outputs, network.gradient.numpy()))
    assert results[0] == pytest.approx(results[1], abs=1e-6)


def test_the_policy_is_the_networks_output_on_the_state_matrix():
    training = fw.make_planner("dqn").begin(COSTMAP, None, GOAL)
    training.learner.train(Job())
    for cell, q in zip(map(tuple, training.world.cells), training.learner.q, strict=True):
        matrix = dqn_input(COSTMAP, cell, GOAL)
        assert np.array_equal(matrix, state_matrix(COSTMAP.blocked, cell, GOAL))
        if cell != GOAL:
            assert training.learner.values(matrix) == pytest.approx(q, abs=1e-5)


def test_the_papers_network_remembers_whole_matrices_with_visited_cells():
    options = {"replay_size": 500, "see_visited": True, "random_starts": False, "episodes": 1}
    learner = fw.make_planner("dqn", **options).begin(COSTMAP, START, GOAL).learner
    learner.advance(40)
    before, after = learner.arrays()["replay_matrices"][:, : learner.explorer.steps]
    assert np.array_equal(before[0], state_matrix(COSTMAP.blocked, START, GOAL).ravel())
    assert np.array_equal(before[1:], after[:-1])
    assert set(before.ravel()) == {-1, -0.25, 0, 0.5, 1}


@pytest.mark.parametrize("options", [{"hidden": "24,24"}, {"target_every": 3, "double_q": True}])
def test_other_networks_settle_too(options):
    training = fw.make_planner("dqn", **options).begin(COSTMAP, None, GOAL)
    training.learner.train(Job())
    assert training.is_optimal()


@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_an_unusable_device_is_named(device):
    with pytest.raises(BadInput, match=f"device '{device}'.*try cpu"):
        fw.make_planner("dqn", device=device).plan(COSTMAP, START, GOAL)
