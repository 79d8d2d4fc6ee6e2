"""Deep Q-learning, which trains the networks of both `dqn` and `paper_dqn`.

    repeat:
        act ε-greedily on Q(s, ·), and store each transition (s, a, r, s') for replay
        sample a minibatch of stored transitions
        y = r if s' is the goal, or else r + γ Q_target(s', a'), where a' is the best action at s'
        take one step of the optimiser on the loss between Q(s, a) and y
        every so often, copy the network into the target network

With Double Q the network chooses a' and the target network values it; without, the target network
does both.

A state is a map and the robot's cell on it. Several robots may explore one map, unaware of each
other, so that a network that values all cells at once serves them in one pass. The paper has one
map and one robot.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firewalker.errors import BadInput


class States(NamedTuple):
    """A network's arguments. It returns Q[map, robot, action]."""

    maps: NDArray[np.floating]
    """[map, ...]: the state matrix, with whatever else the network is shown."""
    robots: NDArray[np.integer]
    """[map, robot]: the number of each robot's cell, row × columns + column."""


class Transitions(NamedTuple):
    """One step of every robot. All but the maps are [map, robot]."""

    maps: NDArray[np.floating]
    robots: NDArray[np.integer]
    actions: NDArray[np.integer]
    rewards: NDArray[np.floating]
    next_maps: NDArray[np.floating]
    next_robots: NDArray[np.integer]
    terminated: NDArray[np.bool_]
    """True at the goal. An episode that is only truncated still has a future to value."""


class Environment(Protocol):
    """Episodes, each of which begins as the last one ends."""

    @property
    def epsilon(self) -> float:
        """The chance of a random action, at this point of the training."""

    def observe(self) -> States:
        """Where every robot is."""

    def step(self, actions: NDArray[np.integer]) -> Transitions:
        """Take the actions[map, robot]."""


class ReplayBuffer:
    """The latest transitions, in a ring with one row for each map."""

    def __init__(self, capacity: int, map_shape: tuple[int, ...], robots: int) -> None:
        maps = (capacity, *map_shape)
        each_robot = (capacity, robots)
        self.rows = Transitions(
            maps=np.zeros(maps, np.float16),  # which holds the five states and each cost exactly
            robots=np.zeros(each_robot, np.int32),
            actions=np.zeros(each_robot, np.int8),
            rewards=np.zeros(each_robot, np.float32),
            next_maps=np.zeros(maps, np.float16),
            next_robots=np.zeros(each_robot, np.int32),
            terminated=np.zeros(each_robot, bool),
        )
        self.capacity = capacity
        self.added = 0

    def add(self, transitions: Transitions) -> None:
        """Store the transitions in place of the oldest."""
        slots = (self.added + np.arange(len(transitions.maps))) % self.capacity
        for stored, new in zip(self.rows, transitions, strict=True):
            stored[slots] = new
        self.added += len(slots)

    def sample(self, size: int, rng: np.random.Generator) -> Transitions:
        """`size` rows, drawn uniformly."""
        slots = rng.integers(min(self.added, self.capacity), size=size)
        return Transitions._make(stored[slots] for stored in self.rows)


@dataclass
class DeepQLearning:
    """Call `act` and `learn` in turn."""

    network: nn.Module
    environment: Environment
    replay: ReplayBuffer
    optimiser: torch.optim.Optimizer
    loss: Callable[[Tensor, Tensor], Tensor]
    batch_size: int
    discount: float
    target_every: int
    """Updates between copies into the target network."""
    double_q: bool
    updates: int = 0

    def __post_init__(self) -> None:
        self.target_network = deepcopy(self.network)
        self._device = next(self.network.parameters()).device

    def q_values(self, states: States, network: nn.Module | None = None) -> Tensor:
        """Q[map, robot, action], by the network that learns unless another is given."""
        maps = self._tensor(states.maps, torch.float32)
        robots = self._tensor(states.robots, torch.int64)
        return (network or self.network)(maps, robots)

    def act(self, rng: np.random.Generator) -> None:
        """Take one ε-greedy step with every robot, and store what happened."""
        with torch.inference_mode():
            q = self.q_values(self.environment.observe()).numpy(force=True)
        greedy = q.argmax(axis=-1)
        random = rng.integers(q.shape[-1], size=greedy.shape)
        explores = rng.random(greedy.shape) < self.environment.epsilon
        self.replay.add(self.environment.step(np.where(explores, random, greedy)))

    def learn(self, rng: np.random.Generator) -> None:
        """Take one step of the optimiser on the temporal-difference error of a minibatch."""
        if self.updates % self.target_every == 0:
            self.target_network.load_state_dict(self.network.state_dict())
        batch = self.replay.sample(self.batch_size, rng)
        actions = self._tensor(batch.actions, torch.int64)
        q = _of_actions(self.q_values(States(batch.maps, batch.robots)), actions)
        loss = self.loss(q, self.targets(batch))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.updates += 1

    @torch.no_grad()
    def targets(self, batch: Transitions) -> Tensor:
        """y[map, robot]: the reward, plus the discounted value of the next state."""
        next_states = States(batch.next_maps, batch.next_robots)
        next_q = self.q_values(next_states, self.target_network)
        choosing_q = self.q_values(next_states) if self.double_q else next_q
        next_value = _of_actions(next_q, choosing_q.argmax(dim=-1))
        next_value[self._tensor(batch.terminated, torch.bool)] = 0
        return self._tensor(batch.rewards, torch.float32) + self.discount * next_value

    def _tensor(self, array: NDArray, kind: torch.dtype) -> Tensor:
        return torch.from_numpy(array).to(self._device, kind)


def _of_actions(q: Tensor, actions: Tensor) -> Tensor:
    """Q[map, robot] of one action for each robot."""
    return q.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def usable_device(name: str) -> torch.device:
    """The device of this name, or `BadInput`. It also keeps torch to one thread."""
    torch.set_num_threads(1)  # more only wait for each other, and take cores from the robot
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise BadInput(f"torch cannot use the device {name!r} ({reason}); try cpu.") from error
    return torch.device(name)
