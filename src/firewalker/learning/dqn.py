"""The deep Q-network: state matrix → dense tanh layers → one Q-value for each move."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.kernels import kernel
from firewalker.learning.episodes import UNTRIED, Explorer, best_action
from firewalker.learning.learner import Learner
from firewalker.learning.network import Network
from firewalker.learning.replay import DistinctSteps, LatestSteps
from firewalker.learning.settings import DQNSettings
from firewalker.learning.world import GridWorld

MAX_BYTES = 2e9


def _mse_slope(
    q: NDArray, target_q: NDArray, chooser: NDArray, steps: tuple, discount: float
) -> NDArray:
    """The derivative by `q` of the squared error against r + γ max Q(s', ·).

    `steps` holds the successors, the rewards and the ends. The error is summed and halved, not
    averaged: to Adam, that only changes the scale of its epsilon.
    """
    worth, slope = np.zeros(len(q)), np.zeros_like(q)
    _fill_slope(q, target_q, chooser, steps, discount, worth, slope)
    return slope


@kernel
def _fill_slope(
    q: NDArray,
    target_q: NDArray,
    chooser: NDArray,
    steps: tuple,
    discount: float,
    worth: NDArray,
    slope: NDArray,
) -> None:
    successor, reward, ends = steps
    for state in range(len(q)):
        if not ends[state]:
            worth[state] = target_q[state, best_action(chooser, state)[0]]
    for state in range(len(q)):
        for action in range(q.shape[1]):
            after = successor[state, action]
            if after != UNTRIED:
                target = reward[state, action] + discount * worth[after]
                slope[state, action] = q[state, action] - target


def _check_memory(world: GridWorld, settings: DQNSettings) -> None:
    inputs = world.cost.size if settings.replay_size else len(world.cells)
    needed = 4 * inputs * ((settings.replay_size or 0) + 8 * sum(settings.hidden))
    if needed > MAX_BYTES:
        raise BadInput(
            f"On this map the DQN would need {needed / 1e9:.1f} GB, above its limit of "
            f"{MAX_BYTES / 1e9:g} GB; lower replay_size or hidden, or raise cell_size."
        )


class DeepLearner(Learner):
    """Acts, then takes one step of Adam on the mean squared error of a batch; and again."""

    def __init__(self, world: GridWorld, settings: DQNSettings, start: int | None = None) -> None:
        self.world, self._settings = world, settings
        _check_memory(world, settings)
        self.explorer = Explorer(world.rules, settings, start, ~world.rules.ends)
        kind = LatestSteps if settings.replay_size else DistinctSteps
        self.replay = kind(world, settings, self.explorer)
        widths = (self.replay.width, *settings.hidden, world.rules.successor.shape[1])
        self.network = Network(widths, settings.seed, settings.device, kind is DistinctSteps)
        self._target = None
        if settings.target_every > 1:
            self._target = Network(widths, settings.seed, settings.device, kind is DistinctSteps)
        self._steps_per_update = settings.steps_per_update or 8 * len(world.cells)
        self.updates = 0
        self.q = np.zeros(world.rules.successor.shape, np.float32)
        self._refresh()

    def values(self, matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        """The network's Q-value for each move, given a state matrix."""
        values = self.network.forward(self.replay.inputs(matrix))[0]
        self._refresh()
        return values

    def _refresh(self) -> None:
        """Where one pass covers every cell, make it: for acting, and for the next update."""
        if isinstance(self.replay, DistinctSteps):
            self.q = self.network.forward(None)

    def advance(self, steps: int | None = None) -> NDArray[np.float64]:
        logs = []
        for _ in range(max((steps or 0) // self._steps_per_update, 1)):
            logs.append(self.replay.gather(self.network, self.q, self._steps_per_update))
            self._update()
            if self.explorer.finished:
                break
        return np.concatenate(logs)

    def _update(self) -> None:
        s, batch = self._settings, self.replay.batch()
        q = target_q = self.q if batch.inputs is None else self.network.forward(batch.inputs)
        if self._target:
            if self.updates % s.target_every == 0:
                self._target.parameters.copy_(self.network.parameters)
            target_q = self._target.forward(batch.inputs)
        chooser = q if s.double_q else target_q
        self.network.backward(_mse_slope(q, target_q, chooser, batch[1:], s.discount))
        self.updates += 1
        self.network.adam_step(self.updates, s.learning_rate, s.adam_beta1, s.adam_epsilon)
        self._refresh()

    def q_from(self, start: int | None) -> NDArray:
        if not isinstance(self.replay, LatestSteps):
            return self.q
        q, visited = np.zeros_like(self.q), self.world.rules.ends.copy()
        if start is None:
            for state in range(len(q)):
                q[state] = self.network.forward(self.replay.observe(state, visited))[0]
            return q
        state = start
        while not visited[state]:
            q[state] = self.network.forward(self.replay.observe(state, visited))[0]
            visited[state] = True
            state = self.world.rules.successor[state, q[state].argmax()]
        return q

    def _networks(self) -> dict[str, torch.Tensor]:
        target = {"target_network": self._target.parameters} if self._target else {}
        return {"network": self.network.memory} | target

    def arrays(self) -> dict[str, NDArray]:
        networks = {name: held.numpy(force=True) for name, held in self._networks().items()}
        updates = {"updates": np.array([self.updates])}
        return super().arrays() | self.replay.arrays() | networks | updates

    def restore(self, saved: Mapping[str, NDArray]) -> None:
        super().restore(saved)
        for name, held in self._networks().items():
            held.copy_(torch.tensor(saved[name]))
        self.updates = int(saved["updates"][0])
        self._refresh()
