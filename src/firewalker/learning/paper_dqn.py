"""The paper's DQN: dense tanh layers on the flattened state matrix, trained on one map."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firewalker.errors import BadInput
from firewalker.grid.state_matrix import ROBOT, VISITED, state_matrix
from firewalker.learning.checkpoint import checkpoint, restore_checkpoint
from firewalker.learning.dqn import DeepQLearning, ReplayBuffer, States, Transitions, usable_device
from firewalker.learning.episodes import Explorer
from firewalker.learning.learner import Learner
from firewalker.learning.settings import PaperDQNSettings
from firewalker.learning.world import GridWorld

MAX_BYTES = 2e9
UPDATES_PER_SLICE = 25
"""Between checks of whether the policy has settled, each of which values every cell."""
_STEPS_PER_MOMENT = 1000  # about a tenth of a second


class DenseNetwork(nn.Module):
    """The state matrix → dense layers with tanh → one Q-value for each move."""

    def __init__(self, widths: Sequence[int], seed: int) -> None:
        """`widths` counts the cells, the units of each hidden layer and the moves."""
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*shape) for shape in pairwise(widths))
        generator = torch.Generator().manual_seed(seed)
        for parameter in self.parameters():  # as Keras begins, in which the paper's was written
            if parameter.ndim == 2:
                nn.init.xavier_uniform_(parameter, generator=generator)
            else:
                nn.init.zeros_(parameter)

    def forward(self, maps: Tensor, robots: Tensor) -> Tensor:
        """Q[map, robot, action], from each robot's own state matrix."""
        matrices = maps.unsqueeze(1).expand(-1, robots.shape[1], -1)
        values = matrices.scatter(2, robots.unsqueeze(2), ROBOT)
        *hidden_layers, output_layer = self.layers
        for layer in hidden_layers:
            values = layer(values).tanh()
        return output_layer(values)


class OneMap:
    """The paper's `Environment`: one robot on one map, in the episodes of an `Explorer`."""

    def __init__(self, world: GridWorld, explorer: Explorer, see_visited: bool) -> None:
        self._explorer = explorer
        self._see_visited = see_visited
        self._empty = state_matrix(np.isinf(world.cost), goal=world.goal).reshape(1, -1)
        self._cell_numbers = world.cell_numbers
        self.log: list[NDArray[np.float64]] = []
        """(return, steps) of each episode that has ended since this was last cleared."""

    @property
    def epsilon(self) -> float:
        """It decays with each episode."""
        return self._explorer.epsilon

    def states(self, robots: NDArray[np.integer], visited: NDArray[np.bool_]) -> States:
        """Robots at some of the world's states, given a mask of the states visited."""
        matrix = self._empty.copy()
        if self._see_visited:
            matrix[0, self._cell_numbers[visited]] = VISITED
        return States(matrix, self._cell_numbers[robots][None])

    def observe(self) -> States:
        """Where the robot is."""
        explorer = self._explorer
        return self.states(np.array([explorer.state]), explorer.visits == explorer.episodes)

    def step(self, actions: NDArray[np.integer]) -> Transitions:
        """Take the action, unless an exploring start sets the first move of this episode."""
        explorer = self._explorer
        before = self.observe()
        state = explorer.state
        episode = explorer.episodes
        self.log.append(explorer.take(actions.item()))
        action, next_state = explorer.last_step
        after = self.states(np.array([next_state]), explorer.visits == episode)
        reward = explorer.paid[state, action]
        terminated = explorer.rules.ends[next_state]
        return Transitions(
            *before, np.array([[action]]), np.array([[reward]]), *after, np.array([[terminated]])
        )


class DenseLearner(Learner):
    """Deep Q-learning of a `DenseNetwork`, with the mean squared error and Adam."""

    def __init__(self, world: GridWorld, settings: PaperDQNSettings, start: int | None) -> None:
        _check_memory(world, settings)
        self._settings = settings
        self.sees_history = settings.see_visited
        self.explorer = Explorer(world.rules, settings, start, ~world.rules.ends)
        self._environment = OneMap(world, self.explorer, settings.see_visited)
        widths = (world.cost.size, *settings.hidden, world.rules.successor.shape[1])
        network = DenseNetwork(widths, settings.seed).to(usable_device(settings.device))
        adam = torch.optim.Adam(
            network.parameters(),
            settings.learning_rate,
            (settings.adam_beta1, 0.999),
            settings.adam_epsilon,
            fused=True,
        )
        self.dqn = DeepQLearning(
            network,
            self._environment,
            ReplayBuffer(settings.replay_size, (world.cost.size,), robots=1),
            adam,
            nn.functional.mse_loss,
            settings.batch_size,
            settings.discount,
            settings.target_every,
            settings.double_q,
        )
        self._value_every_cell()

    def advance(self, steps: int | None = None) -> NDArray[np.float64]:
        """Learn to the end of the present slice of updates, at most."""
        steps_per_update = self._settings.steps_per_update
        updates = UPDATES_PER_SLICE - self.dqn.updates % UPDATES_PER_SLICE
        updates = min(updates, max((steps or _STEPS_PER_MOMENT) // steps_per_update, 1))
        self._environment.log = [np.empty((0, 2))]
        for _ in range(updates):
            if self.explorer.finished:
                break
            # Seeded by the count, so that a resumed training draws what an unbroken one would.
            rng = np.random.default_rng((self._settings.seed, self.dqn.updates))
            for _ in range(steps_per_update):
                if not self.explorer.finished:
                    self.dqn.act(rng)
            self.dqn.learn(rng)
        self._value_every_cell()
        return np.concatenate(self._environment.log)

    def settled(self) -> float:
        """Judged only where a slice ends, so the result is the same however it was advanced."""
        return 0.0 if self.dqn.updates % UPDATES_PER_SLICE else super().settled()

    def q_from(self, start: int | None) -> NDArray:
        """Along the greedy walk from `start`, the network sees the cells that it has visited."""
        if start is None or not self.sees_history:
            return self.q
        rules = self.explorer.rules
        q = self.q.copy()
        visited = np.zeros_like(rules.ends)
        state = start
        while not (visited[state] or rules.ends[state]):
            q[state] = self._q_values(np.array([state]), visited)[0]
            visited[state] = True
            state = rules.successor[state, q[state].argmax()]
        return q

    def arrays(self) -> dict[str, NDArray]:
        """All that training changes, by name."""
        return self.explorer.arrays() | checkpoint(self.dqn)

    def restore(self, saved: Mapping[str, NDArray]) -> None:
        """Take up the state that `arrays` gave."""
        for name, array in self.explorer.arrays().items():
            array[...] = saved[name]
        restore_checkpoint(self.dqn, saved)
        self._value_every_cell()

    def _value_every_cell(self) -> None:
        ends = self.explorer.rules.ends
        self.q = self._q_values(np.arange(len(ends)), np.zeros_like(ends))

    @torch.inference_mode()
    def _q_values(self, robots: NDArray[np.integer], visited: NDArray[np.bool_]) -> NDArray:
        states = self._environment.states(robots, visited)
        return self.dqn.q_values(states)[0].numpy(force=True)


def _check_memory(world: GridWorld, settings: PaperDQNSettings) -> None:
    rows = settings.replay_size + len(world.cells) + 5 * sum(settings.hidden)
    needed = 4 * world.cost.size * rows
    if needed > MAX_BYTES:
        raise BadInput(
            f"On this map paper_dqn would need {needed / 1e9:.1f} GB, above its limit of "
            f"{MAX_BYTES / 1e9:g} GB; lower replay_size or hidden, raise cell_size, or use dqn."
        )
