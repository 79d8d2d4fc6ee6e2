"""How `dqn` is trained: deep Q-learning on small random maps, which change all the time."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from firewalker.grid.levels import COST_OF_LEVEL, MAX_GRADED
from firewalker.learning.checkpoint import checkpoint, load_weights, restore_checkpoint, weights_of
from firewalker.learning.dqn import DeepQLearning, ReplayBuffer, States, Transitions, usable_device
from firewalker.learning.learner import BaseLearner
from firewalker.learning.recurrent_network import RecurrentNetwork, map_planes
from firewalker.learning.settings import DQNSettings, Rewards
from firewalker.learning.world import STEPS, GridWorld

SIZE = 8
"""Cells along a map's side."""
MAX_DENSITY = 0.5
MAPS = 8
ROBOTS = 64
"""On each map."""
STEPS_PER_MAP = 8
"""After so many steps, all episodes are truncated and the maps are drawn anew."""
REPLAY_SIZE = 2048
BATCH_SIZE = 8
"""Like `REPLAY_SIZE`, in rows, each of which is one step of all the robots on one map."""
HUBER_DELTA = 0.05
FINAL_SHARPNESS = 30.0
SHARPENING = (0.3, 0.6)
"""The shares of the training between which the gates go from soft to sharp."""


def random_world(rng: np.random.Generator, rewards: Rewards) -> GridWorld:
    """Scattered obstacles, graded costs on half of the maps, and a goal that many cells reach."""
    while True:
        graded_share = rng.random() * rng.integers(2)
        levels = rng.integers(MAX_GRADED + 1, size=(SIZE, SIZE))
        cost = COST_OF_LEVEL[levels * (rng.random(levels.shape) < graded_share)]
        cost[rng.random(cost.shape) < rng.uniform(0, MAX_DENSITY)] = np.inf
        row, col = rng.integers(SIZE, size=2).tolist()
        if np.isfinite(cost[row, col]):
            world = GridWorld.build(cost, (row, col), rewards, len(STEPS))
            if len(world.cells) > cost.size // 4:
                return world


class RandomMaps:
    """An `Environment` of `MAPS` maps with `ROBOTS` robots each, which start at random cells."""

    def __init__(self, settings: DQNSettings) -> None:
        self.epsilon = settings.epsilon
        self._seed = settings.seed
        self._rewards = Rewards(**settings.model_dump(include=set(Rewards.model_fields)))
        self.log: list[NDArray[np.float64]] = []
        """(return, steps) of each episode on the present maps that has ended."""

    def draw(self, number: int) -> None:
        """Begin episodes on the set of maps with this number."""
        self._rng = np.random.default_rng((self._seed, number, 1))
        worlds = [random_world(self._rng, self._rewards) for _ in range(MAPS)]
        self._maps = np.stack([map_planes(world.cost, world.goal) for world in worlds])
        # The worlds' tables are joined into one, so that a step of all robots is one look-up.
        sizes = np.array([len(world.cells) for world in worlds])
        self._sizes = sizes[:, None]
        self._first_states = (sizes.cumsum() - sizes)[:, None]
        successors = [world.rules.successor for world in worlds]
        self._successor = np.vstack(list(map(np.add, successors, self._first_states)))
        self._reward = np.vstack([world.rules.reward for world in worlds])
        self._ends = np.concatenate([world.rules.ends for world in worlds])
        self._cell_numbers = np.concatenate([world.cell_numbers for world in worlds])
        self._states = self._random_starts()
        self._totals = np.zeros((MAPS, ROBOTS, 2))  # the return and the steps of each episode
        self.log = []

    def observe(self) -> States:
        """Where every robot is."""
        return States(self._maps, self._cell_numbers[self._states])

    def step(self, actions: NDArray[np.integer]) -> Transitions:
        """Take the actions[map, robot]. A robot that arrives begins a new episode."""
        before = self.observe()
        rewards = self._reward[self._states, actions]
        self._states = self._successor[self._states, actions]
        terminated = self._ends[self._states]
        transitions = Transitions(*before, actions, rewards, *self.observe(), terminated)

        self._totals[..., 0] += rewards
        self._totals[..., 1] += 1
        self.log.append(self._totals[terminated])
        self._totals[terminated] = 0
        self._states = np.where(terminated, self._random_starts(), self._states)
        return transitions

    def truncate(self) -> None:
        """End the episodes that are under way."""
        self.log.append(self._totals[self._totals[..., 1] > 0])

    def _random_starts(self) -> NDArray[np.int64]:
        """Any state of each robot's own map but its goal."""
        states = self._first_states + self._rng.integers(self._sizes - 1, size=(MAPS, ROBOTS))
        return states + (states >= np.flatnonzero(self._ends)[:, None])


class RecurrentLearner(BaseLearner):
    """Deep Q-learning of a `RecurrentNetwork`, with Double Q, the Huber loss and Adam."""

    def __init__(self, settings: DQNSettings) -> None:
        self._settings = settings
        self._environment = RandomMaps(settings)
        self._episodes = 0
        self._map_sets = 0
        self.network = RecurrentNetwork(settings.seed).to(usable_device(settings.device))
        self.dqn = DeepQLearning(
            self.network,
            self._environment,
            ReplayBuffer(REPLAY_SIZE, (2, SIZE, SIZE), ROBOTS),
            torch.optim.Adam(self.network.parameters(), betas=(0.9, 0.99), fused=True),
            partial(torch.nn.functional.huber_loss, delta=HUBER_DELTA),
            BATCH_SIZE,
            discount=1.0,  # any less would blur the values far from the goal
            target_every=settings.target_every,
            double_q=True,
        )

    @property
    def episodes(self) -> int:
        """How many have ended."""
        return self._episodes

    @property
    def steps(self) -> int:
        """Of all robots together."""
        return self._map_sets * STEPS_PER_MAP * MAPS * ROBOTS

    def done(self) -> float:
        """The share of its episodes that it has had."""
        return min(self._episodes / self._settings.episodes, 1.0)

    def advance(self, steps: int | None = None) -> NDArray[np.float64]:
        """Act and learn on one set of maps; gives (return, steps) of each episode."""
        self._follow_schedule()
        # Seeded by the count, so that a resumed training draws what an unbroken one would.
        rng = np.random.default_rng((self._settings.seed, self._map_sets))
        self._environment.draw(self._map_sets)
        for _ in range(STEPS_PER_MAP):
            self.dqn.act(rng)
            self.dqn.learn(rng)
        self._environment.truncate()
        log = np.concatenate(self._environment.log)
        self._map_sets += 1
        self._episodes += len(log)
        return rng.permutation(log)  # they ran side by side; in order, the short would come first

    def arrays(self) -> dict[str, NDArray]:
        """The weights and the counts; and until it is done, all else that training changes."""
        counts = {"counts": np.array([self._episodes, self._map_sets])}
        return counts | (weights_of(self.network) if self.done() == 1 else checkpoint(self.dqn))

    def restore(self, saved: Mapping[str, NDArray]) -> None:
        """Take up the state that `arrays` gave."""
        self._episodes, self._map_sets = saved["counts"].tolist()
        if "updates" in saved:
            restore_checkpoint(self.dqn, saved)
        else:
            load_weights(self.network, saved)

    def _follow_schedule(self) -> None:
        """ε falls, the gates sharpen, and over the second half the learning rate falls to 0."""
        done = self.done()
        self._environment.epsilon = self._settings.epsilon * (1 - 0.9 * done)
        self.network.sharpness.fill_(FINAL_SHARPNESS ** np.interp(done, SHARPENING, (0, 1)))
        decay = min(2 * (1 - done), 1) ** 2
        self.dqn.optimiser.param_groups[0]["lr"] = self._settings.learning_rate * decay
