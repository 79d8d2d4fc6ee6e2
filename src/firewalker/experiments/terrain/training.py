"""Trains the terrain network on experience, by temporal differences.

For a move meant to gain `length` metres, and any goal with the cost to go V:

    predicted = pace × length + V(where the predicted slip ends)
    observed  = seconds, with 30 for a fall + V(where the move ended)

V is the sweep's, over the network's own costs, and is made anew several times. Across one slip it
is taken to be linear, so the error needs only its sideways gradient. V also depends on whether the
move left the robot going slowly, which `later_seconds` accounts for.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.experiments.terrain.transitions import MOVE_LENGTH
from firewalker.grid.costmap import Costmap
from firewalker.job import Job, Progress
from firewalker.learning.terrain.experience import MOVE, Rollout, charged_seconds
from firewalker.learning.terrain.network import (
    LOG_DELAY_RANGE,
    SHAPES,
    WIDTH,
    TerrainNetwork,
    TrainingOptions,
)
from firewalker.learning.terrain.patches import INPUTS, TAPS, Terrain
from firewalker.learning.terrain.slow_mode_credit import later_seconds
from firewalker.planners.slip import action_costs

FEWEST_MOVES = 20
FASTEST_QUANTILE = 0.98
"""Of the moves' speeds; the few above it are put down to noise."""
SWEEPS = 4
"""How often V is made anew, each time for another goal on every map."""
SWEEP_SIDE = 40
"""V is swept on a lattice of about this many cells a side."""
RECALLED_PLOTS = 20
RECALLED_MOVES = 100
"""What a network already knows weighs as much as this many moves on each of this many plots."""


class _RolloutFeatures:
    """One rollout, as the network sees it."""

    def __init__(self, rollout: Rollout) -> None:
        grid, moves = rollout
        self.terrain = Terrain(grid)
        self.cells = grid.in_cells(np.column_stack([moves["x"], moves["y"]])) - 0.5
        self.directions = moves["direction"] - grid.origin[2]

    def side_gradients(self, network: TerrainNetwork, rng: np.random.Generator) -> NDArray:
        """The seconds that V, for a random goal, gains with each metre to the left of each move."""
        stride = max(1, min(self.terrain.shape) // SWEEP_SIDE)
        spacing = stride * self.terrain.resolution
        pace, slip = network.predict_map(self.terrain, 4, stride=stride)
        rows, cols, _ = pace.shape
        floor = Costmap(np.zeros((rows, cols), np.int8))
        goal = int(rng.integers(rows)), int(rng.integers(cols))
        to_go = action_costs(floor, pace * np.float32(spacing), slip, goal).min(axis=2)
        by_row, by_col = np.gradient(np.pad(to_go, 1, "reflect", reflect_type="odd"), spacing)
        at = tuple(np.rint(self.cells / stride).astype(int).clip(0, (rows - 1, cols - 1)).T + 1)
        return by_row[at] * np.cos(self.directions) - by_col[at] * np.sin(self.directions)


def train(
    rollouts: Sequence[Rollout],
    robot: Mapping[str, Any],
    options: TrainingOptions | None = None,
    start: TerrainNetwork | None = None,
    job: Job | None = None,
) -> TerrainNetwork:
    """A network for the robot with this description, from nothing or from `start`."""
    options = options or TrainingOptions()
    job = job or Job()
    rollouts = [rollout for rollout in rollouts if len(rollout.moves)]
    walks = [rollout.moves for rollout in rollouts]
    count = sum(map(len, walks))
    if count < FEWEST_MOVES:
        raise BadInput(f"There are {count} moves to learn from; walk {FEWEST_MOVES} at least.")
    torch.set_num_threads(1)
    rng = np.random.default_rng(options.seed)
    if start:
        rollouts += [_recall(start, seed, rng) for seed in range(RECALLED_PLOTS)]
    features = [_RolloutFeatures(rollout) for rollout in rollouts]
    moves = np.concatenate([rollout.moves for rollout in rollouts])
    patches = np.vstack([each.terrain.patches(each.cells, each.directions) for each in features])

    inputs = _tensor(patches).view(-1, INPUTS)
    seconds = _tensor(charged_seconds(moves))
    length = _tensor(moves["length"])
    slid = _tensor(moves["slip"])
    mean_pace = float(seconds.sum() / length.sum())

    first = start.weights if start else _first_weights(rng, mean_pace)
    weights = {name: _tensor(values).requires_grad_() for name, values in first.items()}
    weights["fastest"] = 1 / torch.quantile(length / seconds, FASTEST_QUANTILE).view(1)
    if options.method == "td":  # recalled moves have had their share already
        seconds[:count] += _tensor(later_seconds(patches[:count], walks, float(weights["fastest"])))
    optimiser = torch.optim.AdamW(
        weights.values(), options.learning_rate, weight_decay=options.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, options.updates)

    def network() -> TerrainNetwork:
        arrays = {
            name: values.detach().numpy().copy() for name, values in _symmetric(weights).items()
        }
        return TerrainNetwork(arrays, robot, count + (start.moves if start else 0))

    sides = torch.empty(0, len(inputs))
    for update in range(options.updates):
        if options.method == "td" and update % math.ceil(options.updates / SWEEPS) == 0:
            side = np.concatenate([each.side_gradients(network(), rng) for each in features])
            sides = torch.vstack([sides, _tensor(side)])
        batch = torch.from_numpy(rng.integers(len(inputs), size=options.batch_size))
        pace, slip = forward(_symmetric(weights), inputs[batch])
        late = _residual(seconds[batch], pace, length[batch])
        wide = _residual(slid[batch], slip, length[batch])
        if options.method == "td":
            errors = (late + sides[:, batch] * wide).square().mean(dim=0)
        else:
            errors = late.square() + (mean_pace * wide).square()
        # Slow ground is also erratic. Weights that depend only on the ground leave the mean as it
        # is, and keep a few falls from drowning all else.
        loss = (errors / pace.detach().square()).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        job.report(Progress(update / options.updates))
    return network()


def forward(
    weights: Mapping[str, torch.Tensor], values: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """`TerrainNetwork.predict`, with gradients."""
    for layer in range(3):
        values = values.relu() if layer else values
        values = torch.addmm(weights[f"bias_{layer}"], values, weights[f"weight_{layer}"])
    return weights["fastest"] + values[:, 0].clamp(*LOG_DELAY_RANGE).exp(), values[:, 1]


def _residual(observed: torch.Tensor, rate: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
    """`observed` less `rate` × `length`, with the gradient that a whole move would have.

    The plain gradient grows with the length, and so would ignore the moves that got nowhere.
    """
    return observed - rate.detach() * length - (rate - rate.detach()) * MOVE_LENGTH


def _symmetric(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The nearest weights that give mirrored ground the same pace and the opposite slip.

    The robot is the same on its left as on its right. Each hidden unit's twin is the one as far
    from the other end of its layer.
    """
    sign = torch.tensor([1.0, -1.0])
    side = math.isqrt(len(TAPS))
    by_tap = weights["weight_0"].view(side, side, -1, WIDTH)
    mirrored = {
        "weight_0": by_tap.flip(1, 3).view(INPUTS, WIDTH),
        "bias_0": weights["bias_0"].flip(0),
        "weight_1": weights["weight_1"].flip(0, 1),
        "bias_1": weights["bias_1"].flip(0),
        "weight_2": weights["weight_2"].flip(0) * sign,
        "bias_2": weights["bias_2"] * sign,
    }
    return {**weights} | {name: weights[name].lerp(twin, 0.5) for name, twin in mirrored.items()}


def _recall(network: TerrainNetwork, seed: int, rng: np.random.Generator) -> Rollout:
    """Moves as the network expects them, which keep it from forgetting other kinds of ground."""
    grid = random_plot(seed, size=(10, 10)).grid
    moves = np.zeros(RECALLED_MOVES, MOVE)
    moves["x"], moves["y"] = rng.uniform(0, 10, (2, len(moves)))
    moves["direction"] = rng.uniform(0, math.tau, len(moves))
    moves["length"] = MOVE_LENGTH
    features = _RolloutFeatures(Rollout(grid, moves))
    expected = network.predict(features.terrain.patches(features.cells, features.directions))
    moves["seconds"], moves["slip"] = MOVE_LENGTH * np.array(expected)[..., 0]
    return Rollout(grid, moves)


def _first_weights(rng: np.random.Generator, pace: float) -> dict[str, NDArray]:
    """Weights that give about this pace and no slip everywhere."""
    weights = {name: np.zeros(shape) for name, shape in SHAPES.items()}
    for name in ("weight_0", "weight_1"):
        weights[name] = rng.normal(0, math.sqrt(2 / SHAPES[name][0]), SHAPES[name])
    weights["bias_2"][0] = math.log(pace / 2)
    return weights


def _tensor(values: NDArray) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32))
