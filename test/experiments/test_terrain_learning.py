from types import SimpleNamespace

import numpy as np
import pytest
import torch

import firewalker as fw
from firewalker.errors import BadInput
from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.experiments.terrain.training import forward, train
from firewalker.experiments.terrain.transitions import TransitionRecorder
from firewalker.learning.terrain.experience import MOVE, Rollout
from firewalker.learning.terrain.network import TerrainNetwork, TrainingOptions, shipped_weights
from firewalker.learning.terrain.patches import INPUTS, Terrain
from firewalker.navigation.route import Route
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.recording.migration import read_nav_status

FOLLOWING = NavStatus(GoalState.FOLLOWING)
SHIPPED = TerrainNetwork.load(shipped_weights())


def northward(transitions, seconds):
    """At 0.2 m/s, sliding west by a tenth of that."""
    route = Route([1, 1 + 3j], 0)
    for time in np.arange(0, seconds + 0.01, 0.2):
        transitions.note(time, 1 + time * (0.2j - 0.02), route, FOLLOWING)
    return 1 + time * (0.2j - 0.02)


def test_a_walk_is_cut_into_moves_without_its_start_and_end():
    place = northward(transitions := TransitionRecorder(), 15)
    transitions.note(18, place, None, NavStatus(GoalState.ARRIVED))
    moves = transitions.moves()
    assert moves["y"] == pytest.approx(np.arange(0.375, 2.7, 0.25))
    for name, value in {"x": 1, "direction": np.pi / 2, "seconds": 1.25, "slip": 0.025}.items():
        assert moves[name] == pytest.approx(value, abs=1e-4)
    assert not moves["fell"].any()


@pytest.mark.parametrize(
    ("fields", "falls"),
    [
        ({"error": "Stuck", "stop_cause": "none"}, 1),
        ({"error": "Stopped", "stop_cause": "tilt"}, 1),
        ({"error": "Stopped", "stop_cause": "e_stop", "reason": "E-stop, as it was tilted."}, 0),
        # Version 0.1.0 recorded no cause.
        ({"error": "Stopped", "reason": "The robot is tilted by 40°."}, 1),
        ({"error": "Stopped", "reason": "E-stop."}, 0),
    ],
)
def test_only_the_ground_is_blamed_for_a_fall(fields, falls):
    values = [SimpleNamespace(key=key, value=value) for key, value in fields.items()]
    values.append(SimpleNamespace(key="state", value="failed"))
    place = northward(transitions := TransitionRecorder(), 4)
    transitions.note(4.2, place, None, read_nav_status(SimpleNamespace(values=values)))
    assert transitions.moves()["fell"].sum() == falls


def test_the_time_to_get_unstuck_goes_to_the_move_that_stuck():
    place = northward(transitions := TransitionRecorder(), 4)
    transitions.note(9, place, Route([place, 1], 0), NavStatus(GoalState.RECOVERING, recoveries=1))
    transitions.note(
        12, place - 0.3j, Route([1, 5], 0), NavStatus(GoalState.FOLLOWING, recoveries=1)
    )
    last = transitions.moves()[-1]
    assert (last["length"], last["seconds"]) == pytest.approx((0.05, 12 - 3.75), abs=1e-4)


def test_a_slide_off_the_route_is_not_forgotten():
    place = northward(transitions := TransitionRecorder(), 4) - 0.2
    transitions.note(6, place, Route([place, 5], 0), NavStatus(GoalState.FOLLOWING, replans=1))
    last = transitions.moves()[-1]
    assert (last["seconds"], last["slip"]) == pytest.approx((6 - 3.75, 0.205), abs=1e-4)


def test_training_and_planning_run_the_same_network():
    patches = np.random.default_rng(0).normal(size=(50, INPUTS)).astype(np.float32)
    weights = {name: torch.tensor(values) for name, values in SHIPPED.weights.items()}
    for ours, theirs in zip(
        SHIPPED.predict(patches), forward(weights, torch.tensor(patches)), strict=True
    ):
        assert ours[:, 0] == pytest.approx(theirs.numpy(), rel=1e-3, abs=1e-5)


def rollout(grid, count, rng):
    moves = np.zeros(count, MOVE)
    moves["x"], moves["y"] = rng.uniform(0.5, 3.5, (2, count))
    moves["direction"], moves["length"] = rng.uniform(0, 2 * np.pi, count), 0.25
    return Rollout(grid, moves)


def bank(cover):
    x = np.indices((40, 40), np.float32)[1] * np.float32(0.1)
    layers = {"elevation": 0.2 * x, "cover": np.full_like(x, cover)}
    return fw.GridMap(np.zeros((40, 40), np.int8), 0.1, layers=layers)


@pytest.mark.parametrize("method", ["td", "supervised"])
def test_it_learns_climbing_slip_and_the_price_of_falls_from_outcomes_alone(method):
    rng = np.random.default_rng(0)
    firm, moss = rollouts = [rollout(bank(cover), 3000, rng) for cover in (0, 2)]
    for _, moves in rollouts:
        moves["seconds"] = 1 + 0.5 * np.cos(moves["direction"])
        moves["slip"] = 0.05 * np.sin(moves["direction"])
    moss.moves["fell"][::10], moss.moves["length"][::10] = True, 0
    network = train(rollouts, {}, TrainingOptions(method=method, updates=400))
    pace, slip = (table[20, 20] for table in network.predict_map(Terrain(firm.grid), 4))
    assert pace == pytest.approx([2, 4, 6, 4], abs=0.4)
    assert slip == pytest.approx([0, 0.2, 0, -0.2], abs=0.05)
    assert network.predict_map(Terrain(moss.grid), 4)[0][20, 20].mean() == pytest.approx(
        4 / 0.225, rel=0.15
    )


def test_td_blames_the_ground_that_sets_off_a_slow_spell():
    """Only litter begins one, but it lasts for ten moves on average, mostly over soil."""
    rng, grid = np.random.default_rng(0), bank(0)
    grid.layers["cover"][20:] = 1
    moves, slow = rollout(grid, 6000, rng).moves, False
    on_litter = rng.random(len(moves)) < 0.1
    moves["y"] = np.where(on_litter, 3, 1)
    for index, draw in enumerate(rng.random(len(moves))):
        slow = draw < (0.9 if slow else 0.3 * on_litter[index])
        moves["seconds"][index] = 2 if slow else 1

    def litter_over_soil(method):
        network = train([Rollout(grid, moves)], {}, TrainingOptions(method=method, updates=200))
        pace = network.predict_map(Terrain(grid), 4)[0]
        return pace[30, 20].mean() / pace[10, 20].mean()

    assert litter_over_soil("supervised") < 1.3
    assert litter_over_soil("td") > 2


def test_going_on_learns_the_new_ground_and_remembers_the_rest():
    new = rollout(bank(1), 500, np.random.default_rng(0))
    new.moves["seconds"] = 5
    network = train([new], {}, TrainingOptions(updates=400, learning_rate=0.003), SHIPPED)
    assert network.moves == SHIPPED.moves + 500
    assert network.predict_map(Terrain(new.grid), 4)[0][20, 20] == pytest.approx([20] * 4, rel=0.2)
    other = Terrain(random_plot(77, size=(4, 4), patches=0).grid)
    change = network.predict_map(other, 4, stride=5)[0] / SHIPPED.predict_map(other, 4, stride=5)[0]
    assert np.median(np.abs(change - 1)) < 0.1


def test_too_little_experience_is_refused():
    with pytest.raises(BadInput, match="There are 3 moves"):
        train([rollout(bank(0), 3, np.random.default_rng(0))], {})
