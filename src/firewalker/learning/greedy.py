"""What acting greedily on a table of Q-values comes to."""

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import kernel
from firewalker.learning.episodes import UNTRIED, best_action
from firewalker.learning.world import Rules

TIE = 1e-9
"""Returns closer than this differ by rounding alone."""


def _greedy_returns(q: NDArray, successor: NDArray, reward: NDArray, ends: NDArray) -> NDArray:
    """The return of greedy play from each state; −inf where it loops or tries something new."""
    returns = np.where(ends, 0.0, -np.inf)
    trail = np.empty((len(q), 2), np.int64)
    _play(q, successor, reward, ends.copy(), trail, returns)
    return returns


@kernel
def _play(
    q: NDArray, after: NDArray, reward: NDArray, known: NDArray, trail: NDArray, returns: NDArray
) -> None:
    for first in range(len(q)):
        state = first
        length = 0
        while state != UNTRIED and not known[state]:
            known[state] = True
            action = best_action(q, state)[0]
            trail[length, 0] = state
            trail[length, 1] = action
            state = after[state, action]
            length += 1
        total = -np.inf if state == UNTRIED else returns[state]
        for back in range(length - 1, -1, -1):
            total += reward[trail[back, 0], trail[back, 1]]
            returns[trail[back, 0]] = total


@kernel
def _count_settled(returns: NDArray, seen: NDArray, paid: NDArray, ends: NDArray) -> int:
    count = 0
    for state in range(len(seen)):
        settled = returns[state] > -np.inf
        for action in range(seen.shape[1]):
            after = seen[state, action]
            if after == UNTRIED or paid[state, action] + returns[after] > returns[state] + TIE:
                settled = False
        count += settled or ends[state]
    return count


def settled_share(q: NDArray, seen: NDArray, paid: NDArray, ends: NDArray) -> float:
    """The share of states where greedy play arrives and, by experience, no action would do better.

    At 1 the policy is optimal everywhere, by the policy improvement theorem. The test reads only
    what the learner has seen, and nothing of it flows back into learning.
    """
    return _count_settled(_greedy_returns(q, seen, paid, ends), seen, paid, ends) / len(q)


@kernel
def _straightest_walk(q: NDArray, rules: tuple, returns: NDArray, state: int, walk: NDArray) -> int:
    """Fill `walk`, and give its length."""
    successor, reward, ends = rules
    if returns[state] == -np.inf:
        return 0
    walk[0] = state
    length = 1
    action = best_action(q, state)[0]
    while not ends[state]:
        after = successor[state, action]
        if after == state or abs(reward[state, action] + returns[after] - returns[state]) > TIE:
            action = best_action(q, state)[0]
        state = successor[state, action]
        walk[length] = state
        length += 1
    return length


def greedy_walk(q: NDArray, rules: Rules, start: int) -> NDArray[np.int64]:
    """The states from `start` to the end, or none if the policy goes in a circle.

    The walk goes straight on wherever the policy earns exactly as much that way under `rules`, in
    which every move costs something. So it is neither cheaper nor costlier than plain greedy play.
    """
    tables = (rules.successor, rules.reward, rules.ends)
    walk = np.empty(len(q), np.int64)
    return walk[: _straightest_walk(q, tables, _greedy_returns(q, *tables), start, walk)]
