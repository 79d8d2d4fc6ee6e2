import numpy as np
import pytest

from firewalker.learning.terrain.experience import MOVE
from firewalker.learning.terrain.patches import CHANNELS, TAPS
from firewalker.learning.terrain.slow_mode_credit import DISCOUNT, later_seconds

COUNT = 40_000
SMOOTH, ROUGH = 0, 1


def walk(begins, lasts):
    """Moves of 1 s, or 3 s if slow, on ground drawn at random. The chances are by kind of ground.

    Returns each move's kind, whether the move before it was slow, and its later seconds.
    """
    rng = np.random.default_rng(0)
    kinds, slow = rng.integers(2, size=COUNT), [False]
    for kind, draw in zip(kinds, rng.random(COUNT), strict=True):
        slow.append(draw < (lasts if slow[-1] else begins)[kind])
    moves = np.zeros(COUNT, MOVE)
    moves["length"], moves["seconds"] = 0.25, np.where(slow[1:], 3, 1)
    patches = np.zeros((COUNT, len(TAPS), len(CHANNELS)), np.float32)
    patches[..., CHANNELS.index("roughness")] = 0.5 + kinds[:, None]
    return kinds, np.array(slow[:-1]), later_seconds(patches, np.split(moves, 400), 4.0)


def test_a_spell_is_charged_where_it_tends_to_begin_and_credited_where_it_tends_to_end():
    begins, lasts = np.array([0.01, 0.09]), np.array([0.85, 0.99])
    kinds, was_slow, later = walk(begins, lasts)
    # The values of the two states, from the Bellman equation of their Markov chain.
    chain = np.array([[1 - begins.mean(), begins.mean()], [1 - lasts.mean(), lasts.mean()]])
    quick, slow = np.linalg.solve(np.eye(2) - DISCOUNT * chain, chain @ (1, 3))
    for state, change in ((False, begins), (True, lasts - 1)):
        found = [later[(was_slow == state) & (kinds == kind)].mean() for kind in (SMOOTH, ROUGH)]
        assert found == pytest.approx(change * (slow - quick), rel=0.1, abs=0.04)


@pytest.mark.parametrize("chances", [(0.1, 0.7), (0, 0), (1, 1)])
def test_slowness_that_does_not_last_costs_nothing_later(chances):
    assert np.abs(walk(chances, chances)[2]).max() < 0.05
