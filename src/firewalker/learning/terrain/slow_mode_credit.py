"""Charges a period of slow walking to the ground that began it, and credits what ended it.

One jolt can put the robot into careful steps for many metres. Those metres show the cost, but a
planner can avoid it only at the jolt. So whether the robot is going slowly is part of its state,
and a move is also worth the change that it makes to that state's value.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from firewalker.learning.terrain.patches import CHANNELS, TAPS

SLOW = 1.7
"""A move is slow from this multiple of the best pace."""
DISCOUNT = 0.975
"""The chance that a walk lasts for another move, which leaves it 10 m on average."""
_RIDGE = 0.1


def later_seconds(
    patches: NDArray[np.float32], walks: Sequence[NDArray[np.void]], fastest: float
) -> NDArray[np.float64]:
    """The seconds that each move is expected to add to those after it; below 0 if it saves some.

    Each of `walks` holds moves in their order, and `patches` holds the ground of them all.
    `fastest` is the best pace, in seconds for each metre.
    """
    moves = np.concatenate(walks)
    slow = moves["seconds"] > SLOW * fastest * moves["length"]
    if slow.all() or not slow.any():
        return np.zeros(len(moves))
    delay = np.median(moves["seconds"][slow]) - np.median(moves["seconds"][~slow])
    ends = np.cumsum([len(walk) for walk in walks])[:-1]
    was_slow = np.concatenate([np.r_[each[:1], each[:-1]] for each in np.split(slow, ends)])

    ground = _features(patches)
    begins, lasts = (_chances(ground, slow, was_slow == state) for state in (False, True))
    moves_ahead = np.concatenate([_slow_moves_ahead(k) for k in np.split(lasts - begins, ends)])
    return delay * moves_ahead * np.where(was_slow, lasts - 1, begins)


def _features(patches: NDArray[np.float32]) -> NDArray[np.float64]:
    """Slow periods are too few for a network; their odds go as powers of slope and roughness."""
    along = dict(zip(CHANNELS, patches[:, TAPS.imag == 0].transpose(2, 0, 1), strict=True))
    slope = along["slope"].mean(axis=1)
    litter, moss = (patches[..., CHANNELS.index(k)].mean(axis=1) for k in ("litter", "wet moss"))
    powers = np.log(slope + 0.25), np.log(along["roughness"] + 0.05)
    return np.column_stack([np.ones(len(slope)), *powers, litter, moss, moss * slope])


def _chances(features: NDArray, happened: NDArray, among: NDArray) -> NDArray[np.float64]:
    """For every row, by a ridge logistic regression on those `among` them."""
    rows = features[among]
    outcomes = happened[among]

    def loss_and_gradient(weights: NDArray) -> tuple[float, NDArray]:
        log_odds = rows @ weights
        loss = np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds)
        gradient = (expit(log_odds) - outcomes) @ rows
        return loss + _RIDGE / 2 * weights @ weights, gradient + _RIDGE * weights

    fit = minimize(loss_and_gradient, np.zeros(features.shape[1]), jac=True, method="BFGS")
    return expit(features @ fit.x)


def _slow_moves_ahead(kept: NDArray) -> NDArray[np.float64]:
    """How many more slow moves follow each move if it is slow than if it is not.

    `kept` is the share of that difference which outlives each move. Past the end of the walk,
    the ground is taken to stay as it was.
    """
    ahead = np.empty(len(kept))
    ahead[-1] = kept[-1] / (1 - DISCOUNT * kept[-1])
    for move in range(len(kept) - 1, 0, -1):
        ahead[move - 1] = kept[move] * (1 + DISCOUNT * ahead[move])
    return ahead
