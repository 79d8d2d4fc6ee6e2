"""ε-greedy episodes on one map, with the tabular Q-learning update."""

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import callable_part, kernel
from firewalker.learning.settings import Settings
from firewalker.learning.world import NO_DOOR, Rules, step

# The counters: arrays, so that a kernel can stop after any step and a file can hold them.
STATE, LENGTH, EPISODES, STEPS, RANDOM, LAST_ACTION, LAST_STATE = range(7)
RETURN, EPSILON = range(2)
UNTRIED = -1
_EPSILON_GREEDY = -1


@callable_part
def _uniform(counter: int) -> float:
    """The SplitMix64 generator: its whole state is a counter. Gives a number in [0, 1)."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@callable_part
def best_action(q: NDArray, state: int) -> tuple[int, float]:
    """The first of a state's best actions, and its value."""
    best = 0
    value = q[state, 0]
    for action in range(1, q.shape[1]):
        if q[state, action] > value:
            best = action
            value = q[state, action]
    return best, value


@kernel
def _explore(
    rules: tuple,
    q: NDArray,
    counts: NDArray,
    reals: NDArray,
    starts: NDArray,
    visits: NDArray,
    seen: NDArray,
    paid: NDArray,
    log: NDArray,
    steps: int,
    settings: tuple,
    chosen: int,
) -> int:
    """Act for `steps` steps or until `log` is full; returns the number of episodes logged."""
    successor = rules[0]
    alpha, gamma, decay, epsilon_min, limit = settings
    state = counts[STATE]
    length = counts[LENGTH]
    episode = counts[EPISODES]
    random = counts[RANDOM]
    total = reals[RETURN]
    epsilon = reals[EPSILON]
    taken = logged = 0
    while taken < steps and logged < len(log):
        action = starts[episode % len(starts), 1] if length == 0 else -1
        if action < 0:
            action = chosen
        if action < 0:
            random += 1
            action = best_action(q, state)[0] if _uniform(random) >= epsilon else -1
        while action < 0 or successor[state, action] == NO_DOOR:
            random += 1
            action = int(_uniform(random) * q.shape[1])

        after, reward, arrived, lost = step(rules, visits, episode, state, action, total)
        if alpha > 0:
            target = reward + gamma * best_action(q, after)[1]
            q[state, action] = (1 - alpha) * q[state, action] + alpha * target
        seen[state, action] = after
        paid[state, action] = reward
        counts[LAST_ACTION] = action
        counts[LAST_STATE] = after
        state = after
        length += 1
        total += reward
        taken += 1

        if arrived or lost or length >= limit:
            log[logged, 0] = total
            log[logged, 1] = length
            logged += 1
            episode += 1
            epsilon = max(epsilon * decay, epsilon_min)
            state = starts[episode % len(starts), 0]
            length = 0
            total = 0.0
    counts[STATE] = state
    counts[LENGTH] = length
    counts[EPISODES] = episode
    counts[RANDOM] = random
    counts[STEPS] += taken
    reals[RETURN] = total
    reals[EPSILON] = epsilon
    return logged


class Explorer:
    """Walks through episodes, a few steps at a time, and remembers what each action did."""

    def __init__(
        self, rules: Rules, settings: Settings, start: int | None, starts: NDArray[np.bool_]
    ) -> None:
        """Episodes begin at `start`, or with `random_starts` at each of `starts` in turn."""
        self.rules = rules
        self.settings = settings
        most_steps = settings.steps_per_cell * (len(rules.ends) + (settings.episodes or 0))
        self.max_steps = settings.max_steps or most_steps
        rng = np.random.default_rng(settings.seed)
        if settings.random_starts:
            pairs = np.argwhere((rules.successor != NO_DOOR) & starts[:, None])
            self._starts = pairs[rng.permutation(len(pairs))]
        else:
            self._starts = np.array([(start, -1)])
        self.counts = np.zeros(7, np.int64)
        self.counts[[STATE, RANDOM]] = self._starts[0, 0], rng.integers(2**62)
        self.reals = np.array([0.0, settings.epsilon])
        self.visits = np.full(len(rules.ends), -1, np.int64)
        self.seen = np.full(rules.successor.shape, UNTRIED, np.int32)
        """Where each action led."""
        self.paid = np.zeros(rules.successor.shape)
        """What each action paid, the last time."""

    @property
    def state(self) -> int:
        """Where the robot is."""
        return int(self.counts[STATE])

    @property
    def episodes(self) -> int:
        """How many have ended."""
        return int(self.counts[EPISODES])

    @property
    def steps(self) -> int:
        """How many it has taken in all."""
        return int(self.counts[STEPS])

    @property
    def epsilon(self) -> float:
        """The chance of a random move in this episode."""
        return float(self.reals[EPSILON])

    @property
    def finished(self) -> bool:
        """Whether it has had all the episodes or steps that the settings allow."""
        return self.steps >= self.max_steps or self.episodes >= (self.settings.episodes or np.inf)

    @property
    def last_step(self) -> tuple[int, int]:
        """The latest action and the state that it led to."""
        return int(self.counts[LAST_ACTION]), int(self.counts[LAST_STATE])

    def explore(self, q: NDArray, steps: int, learning_rate: float = 0.0) -> NDArray[np.float64]:
        """Act ε-greedily on `q` and update it; gives (return, steps) of each episode that ended."""
        steps = 0 if self.finished else min(steps, self.max_steps - self.steps)
        most_episodes = steps
        if self.settings.episodes:
            most_episodes = min(steps, max(self.settings.episodes - self.episodes, 0))
        return self._run(q, steps, most_episodes, learning_rate, _EPSILON_GREEDY)

    def take(self, action: int) -> NDArray[np.float64]:
        """Take one step that a learner has chosen; gives (return, steps) if the episode ended.

        An exploring start still sets an episode's first move; `last_step` tells what was taken.
        """
        no_table = self.paid  # of the type that the kernel is compiled for, and never updated
        return self._run(no_table, 1, 1, 0.0, action)

    def _run(
        self, q: NDArray, steps: int, most_episodes: int, learning_rate: float, chosen: int
    ) -> NDArray[np.float64]:
        log = np.empty((most_episodes, 2))
        s = self.settings
        limit = float(s.episode_steps) if s.random_starts else np.inf
        numbers = (float(learning_rate), s.discount, s.epsilon_decay, s.epsilon_min, limit)
        memory = (self.counts, self.reals, self._starts, self.visits, self.seen, self.paid)
        logged = _explore(tuple(self.rules), q, *memory, log, steps, numbers, chosen)
        return log[:logged].copy()

    def arrays(self) -> dict[str, NDArray]:
        """All that changes, by name."""
        return {name: getattr(self, name) for name in ("counts", "reals", "visits", "seen", "paid")}
