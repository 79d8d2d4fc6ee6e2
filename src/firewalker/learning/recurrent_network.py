"""The network of `dqn`: convolutions on the state matrix, then a recurrent layer.

For each cell s and move a, convolutions give a gate g, which is 1 where the move leads to the
neighbouring cell s + a and 0 where the robot stays, and the move's reward r. Then

    Q(s, a) = g (r + V(s + a)) + (1 − g) (bump + V(s))
    V(s) = max Q(s, ·), but V(goal) = goal_value

and the recurrent layer repeats those two lines until V no longer changes. The same few weights
serve every cell, so they serve a map of any size. This is the form of Value Propagation Networks
(Nardelli and others, ICLR 2019).

That form is built in, with the direction of each move. The gates, the rewards, `bump` and
`goal_value` are learned: an untrained network walks into walls.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad, unfold

from firewalker.grid.geometry import Cell
from firewalker.grid.state_matrix import EMPTY, GOAL, OBSTACLE, state_matrix
from firewalker.job import Job
from firewalker.learning.recurrence import propagate
from firewalker.learning.world import STEPS

CHANNELS = 32
REWARD_SCALE = 0.1
"""A move's reward is small, so its layer is scaled down, and Adam's steps with it."""
LOWEST_VALUE = -4.0
"""In training, V where no gate leads to the goal. It is finite, so that errors have gradients."""
_LEAST_COST = 1e-4  # of a move in the recurrence; a circle that paid would raise V for ever
_CELLS_PER_BATCH = 1 << 15  # the activations then stay in the cache
_OFFSETS = (STEPS + 1).tolist()  # from a cell to its neighbours, in V with its border
_NEIGHBOURS = torch.from_numpy((STEPS + 1) @ (3, 1))  # where each move leads, in a 3×3 patch


def map_planes(cost: NDArray[np.floating], goal: Cell) -> NDArray[np.float32]:
    """The network's input, [2, row, col]: the state matrix, and each cell's cost above 1."""
    blocked = np.isinf(cost)
    return np.stack([state_matrix(blocked, goal=goal), np.where(blocked, 0, cost - 1)])


class ValueMap(NamedTuple):
    """The network's output on one map, with every gate open or shut."""

    rewards: NDArray[np.float32]
    """[row, col, move]; −inf where the gate is shut."""
    values: NDArray[np.float64]
    """V[1 + row, 1 + col], with a border; −inf where no open gate leads to the goal."""
    bump: float

    def q_table(self) -> NDArray[np.float64]:
        """Q[row, col, move]."""
        rows, cols, moves = self.rewards.shape
        onward = [self.values[r : r + rows, c : c + cols] for r, c in _OFFSETS[:moves]]
        staying = self.bump + self.values[1:-1, 1:-1, None]
        return np.where(np.isinf(self.rewards), staying, self.rewards + np.dstack(onward))

    def q_at(self, row: int, col: int) -> list[float]:
        """Q[move] at one cell, but −inf for a move whose gate is shut."""
        moves = zip(self.rewards[row, col].tolist(), _OFFSETS, strict=False)
        return [reward + self.values.item(row + r, col + c) for reward, (r, c) in moves]


class RecurrentNetwork(nn.Module):
    """Maps are [map, 2, row, col], from `map_planes`."""

    sharpness: Tensor

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.gate_layers = nn.Sequential(
                nn.Conv2d(1, CHANNELS, 3),
                nn.LeakyReLU(0.1),
                nn.Conv2d(CHANNELS, CHANNELS, 1),
                nn.LeakyReLU(0.1),
                nn.Conv2d(CHANNELS, len(STEPS), 1),
            )
            self.reward_layer = nn.Conv2d(1, len(STEPS), 3)
        for parameter in self.reward_layer.parameters():
            nn.init.zeros_(parameter)
        self.bump = nn.Parameter(torch.zeros(()))
        self.goal_value = nn.Parameter(torch.zeros(()))
        # Training raises this from 1. Soft gates learn well, but trade accuracy with the rewards.
        self.register_buffer("sharpness", torch.ones(()))

    def convolve(self, padded_maps: Tensor) -> tuple[Tensor, Tensor]:
        """The gates' logits and the rewards, as [map, move, row, col]."""
        matrices, costs = padded_maps.split(1, dim=1)
        logits = self.gate_layers(matrices.clamp(max=EMPTY))  # the goal is as good as empty
        return logits, REWARD_SCALE * self.reward_layer(costs)

    def forward(self, maps: Tensor, robots: Tensor) -> Tensor:
        """Q[map, robot, move], for training.

        V is found without gradients, and one more step of the recurrence carries them.
        """
        padded_maps = _with_border(maps)
        logits, rewards = self.convolve(padded_maps)
        gates = torch.sigmoid(self.sharpness * logits)
        with torch.no_grad():
            # Solved for V(s), the recurrence charges a move with the bumps before it succeeds.
            bumps = (1 - gates) / gates * self.bump.clamp(max=-_LEAST_COST)
            values = self._recur(maps, _by_cell(rewards + bumps), LOWEST_VALUE, Job())
        is_goal = padded_maps[:, :1] == GOAL
        value = torch.from_numpy(values).to(maps).unsqueeze(1)
        value = torch.where(is_goal, self.goal_value, value)
        onward = unfold(value, 3)[:, _NEIGHBOURS].view_as(gates)
        q = torch.lerp(self.bump + value[..., 1:-1, 1:-1], rewards + onward, gates)
        by_cell = q.flatten(2).transpose(1, 2)
        return by_cell.take_along_dim(robots.unsqueeze(2), dim=1)

    @torch.inference_mode()
    def value_map(self, cost: NDArray, goal: Cell, connectivity: int, job: Job) -> ValueMap:
        """The values of a costmap's `cost`, over the first `connectivity` moves, for planning.

        Each gate is rounded, since across a long wall the least leak would outweigh the way round.
        """
        maps = torch.from_numpy(map_planes(cost, goal)).to(self.bump.device).unsqueeze(0)
        padded_maps = _with_border(maps)
        rows, cols = cost.shape
        all_rewards = np.empty((1, rows, cols, connectivity), np.float32)
        batch = max(_CELLS_PER_BATCH // cols, 1)
        for row in range(0, rows, batch):
            logits, rewards = self.convolve(padded_maps[:, :, row : row + batch + 2])
            gated = torch.where(logits > 0, rewards, -torch.inf)
            all_rewards[:, row : row + batch] = _by_cell(gated[:, :connectivity])
            job.check()
        values = self._recur(maps, all_rewards, -np.inf, job)
        return ValueMap(all_rewards[0], values[0], self.bump.item())

    def _recur(
        self, maps: Tensor, rewards: NDArray[np.float32], lowest: float, job: Job
    ) -> NDArray[np.float64]:
        """V[map, 1 + row, 1 + col], from the rewards as [map, row, col, move]."""
        goals = (maps[:, 0] == GOAL).numpy(force=True)
        return propagate(rewards, goals, self.goal_value.item(), lowest, job)


def _with_border(maps: Tensor) -> Tensor:
    """A move off the map is a move into an obstacle."""
    matrices, costs = maps.split(1, dim=1)
    return torch.cat([pad(matrices, [1] * 4, value=OBSTACLE), pad(costs, [1] * 4)], dim=1)


def _by_cell(rewards: Tensor) -> NDArray[np.float32]:
    """As [map, row, col, move], and below 0, which is what the recurrence takes."""
    return rewards.clamp(max=-_LEAST_COST).permute(0, 2, 3, 1).contiguous().numpy(force=True)
