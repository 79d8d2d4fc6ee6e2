"""The DQN's experience: how it acts, what it remembers, and the batches that it learns from."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.state_matrix import state_matrix
from firewalker.learning.episodes import UNTRIED, Explorer
from firewalker.learning.network import Network
from firewalker.learning.settings import DQNSettings
from firewalker.learning.world import GridWorld


class Batch(NamedTuple):
    """Steps between states; the tables are over [row of `inputs`, action]."""

    inputs: NDArray[np.float32] | None
    successor: NDArray[np.int32]
    """The row that the action led to, or `UNTRIED`."""
    reward: NDArray[np.float64]
    ends: NDArray[np.bool_]


class Replay(ABC):
    """A way to gather steps and to hand them out again."""

    width: int
    """The number of the network's inputs."""

    def __init__(self, world: GridWorld, settings: DQNSettings, explorer: Explorer) -> None:
        self.world, self.settings, self.explorer = world, settings, explorer

    @abstractmethod
    def inputs(self, matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        """A state matrix as one row of inputs."""

    @abstractmethod
    def gather(self, network: Network, q: NDArray, steps: int) -> NDArray[np.float64]:
        """Act in the world; gives (return, steps) of each episode that ended."""

    @abstractmethod
    def batch(self) -> Batch:
        """The steps for the next update."""

    def arrays(self) -> dict[str, NDArray]:
        """All that it remembers beyond what the explorer does."""
        return {}


class DistinctSteps(Replay):
    """Keeps each distinct step once, and replays them all.

    Without visited cells, only the robot's entry of the state matrix ever changes. The first
    layer's bias stands for the rest, so each state is one row of the identity matrix, and one pass
    through the network gives the Q-values of every cell: enough to act on until the next update.
    """

    def __init__(self, world: GridWorld, settings: DQNSettings, explorer: Explorer) -> None:
        super().__init__(world, settings, explorer)
        self.width = len(world.cells)
        self._batch = Batch(None, explorer.seen, explorer.paid, world.rules.ends)

    def inputs(self, matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        unchanging = state_matrix(np.isinf(self.world.cost), goal=self.world.goal)
        return (matrix - unchanging)[self.world.states >= 0][None]

    def gather(self, network: Network, q: NDArray, steps: int) -> NDArray[np.float64]:
        return self.explorer.explore(q, steps)

    def batch(self) -> Batch:
        return self._batch


class LatestSteps(Replay):
    """The textbook way: whole state matrices in a ring buffer, sampled uniformly."""

    def __init__(self, world: GridWorld, settings: DQNSettings, explorer: Explorer) -> None:
        super().__init__(world, settings, explorer)
        assert settings.replay_size
        self.width = world.cost.size
        # The five states are exact in half precision.
        self._matrices = np.zeros((2, settings.replay_size, self.width), np.float16)
        self._actions = np.zeros(settings.replay_size, np.int8)
        self._rewards = np.zeros(settings.replay_size)
        self._arrived = np.zeros(settings.replay_size, bool)

    def inputs(self, matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        return matrix.reshape(1, -1)

    def observe(self, state: int, visited: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The inputs at a state, given which states the episode has visited."""
        return self.inputs(self.world.matrix(state, visited if self.settings.see_visited else None))

    def gather(self, network: Network, q: NDArray, steps: int) -> NDArray[np.float64]:
        explorer, logs = self.explorer, [np.empty((0, 2))]
        for _ in range(steps):
            if explorer.finished:
                break
            state, episode = explorer.state, explorer.episodes
            slot = explorer.steps % len(self._actions)
            before = self.observe(state, explorer.visits == episode)
            q[state] = network.forward(before)[0]
            logs.append(explorer.explore(q, 1))
            action, after = explorer.last_step
            self._matrices[0, slot] = before
            self._matrices[1, slot] = self.observe(after, explorer.visits == episode)
            self._actions[slot], self._rewards[slot] = action, explorer.paid[state, action]
            self._arrived[slot] = self.world.rules.ends[after]
        return np.concatenate(logs)

    def batch(self) -> Batch:
        size, steps = self.settings.batch_size, self.explorer.steps
        rng = np.random.default_rng((self.settings.seed, steps))
        slots = rng.integers(min(steps, len(self._actions)), size=size)
        rows, actions = np.arange(size), self._actions[slots]
        successor = np.full((2 * size, self.world.rules.successor.shape[1]), UNTRIED, np.int32)
        reward, ends = np.zeros(successor.shape), np.zeros(2 * size, bool)
        successor[rows, actions], reward[rows, actions] = size + rows, self._rewards[slots]
        ends[size:] = self._arrived[slots]
        inputs = self._matrices[:, slots].reshape(2 * size, -1).astype(np.float32, order="C")
        return Batch(inputs, successor, reward, ends)

    def arrays(self) -> dict[str, NDArray]:
        return {
            "replay_matrices": self._matrices,
            "replay_actions": self._actions,
            "replay_rewards": self._rewards,
            "replay_arrived": self._arrived,
        }
