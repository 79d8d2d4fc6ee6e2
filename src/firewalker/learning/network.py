"""Dense layers with tanh, trained by Adam.

The gradient is written out because, on a network this small, autograd and torch.optim take
several times as long as the arithmetic. The tests hold both to torch's own.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from firewalker.errors import BadInput

BETA_2 = 0.999
OUTPUT_GAIN = 100.0
"""Keeps tanh far from saturation for returns down to −100. With the default settings,
gain² × learning_rate / adam_epsilon is 1, so that one update corrects all of a small error."""


def _device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise BadInput(f"torch cannot use the device {name!r} ({reason}); try cpu.") from error
    return torch.device(name)


def _glorot(widths: Sequence[int], rng: np.random.Generator) -> list[NDArray]:
    """Keras's first weights, which the paper's network has."""
    return [rng.uniform(-1, 1, (a, b)) * math.sqrt(6 / (a + b)) for a, b in pairwise(widths)]


def _orthogonal(widths: Sequence[int], rng: np.random.Generator) -> list[NDArray]:
    """First weights at which every Q is 0, and learning one move's value disturbs no other's."""
    weights = [np.zeros(widths[:2])]
    for shape in pairwise(widths[1:]):
        left, _, right = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
        weights.append(left @ right)
    weights[-1] *= OUTPUT_GAIN
    return weights


class Network:
    """Maps rows of inputs to rows of Q-values."""

    def __init__(self, widths: Sequence[int], seed: int, device: str, one_hot: bool) -> None:
        """`widths` counts the inputs, each hidden layer and the outputs."""
        torch.set_num_threads(1)  # more only wait for each other, and take cores from the robot
        self.device = _device(device)
        self._shapes = [shape for a, b in pairwise(widths) for shape in ((a, b), (b,))]
        self.memory = torch.zeros(3, sum(map(math.prod, self._shapes)), device=self.device)
        """Every parameter, and Adam's two averages for it."""
        self.parameters, self._mean, self._square = self.memory
        self.gradient, self._spread = torch.zeros_like(self.memory[:2])
        self.layers = self._split(self.parameters)
        self._slopes = self._split(self.gradient)
        self._activations: list[torch.Tensor | None] = []

        rng = np.random.default_rng(seed)
        first_weights = _orthogonal if one_hot else _glorot
        for (weight, _), values in zip(self.layers, first_weights(widths, rng), strict=True):
            weight.copy_(torch.from_numpy(values))
        # A one-hot input has first-layer weights of its own. The parameters after those sum the
        # gradients of all inputs, and would overshoot unless slowed by as much.
        self._shared = self._spread[widths[0] * widths[1] :]
        self._slowdown = 10.0 * widths[0] if one_hot else 1.0

    def _split(self, flat: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Views of each layer's (weight, bias)."""
        parts = flat.split([math.prod(shape) for shape in self._shapes])
        views = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def forward(self, inputs: NDArray[np.float32] | None) -> NDArray[np.float32]:
        """The outputs. `None` stands for the identity matrix, which needs no multiplying."""
        rows = None if inputs is None else torch.from_numpy(inputs).to(self.device)
        self._activations = []
        for layer, (weight, bias) in enumerate(self.layers):
            self._activations.append(rows)
            rows = weight + bias if rows is None else torch.addmm(bias, rows, weight)
            if layer < len(self.layers) - 1:
                rows.tanh_()
        assert rows is not None
        return rows.numpy(force=True)

    def backward(self, output_slope: NDArray[np.float32]) -> None:
        """Set `gradient`, given the loss's derivative by the outputs of the latest `forward`."""
        slope = torch.from_numpy(output_slope).to(self.device)
        for layer in reversed(range(len(self.layers))):
            rows, (by_weight, by_bias) = self._activations[layer], self._slopes[layer]
            torch.sum(slope, 0, out=by_bias)
            if rows is None:
                by_weight.copy_(slope)
                continue
            torch.mm(rows.T, slope, out=by_weight)
            if layer > 0:
                slope = torch.mm(slope, self.layers[layer][0].T)
                slope.addcmul_(slope * rows, rows, value=-1)  # tanh' = 1 − tanh²

    def adam_step(self, count: int, learning_rate: float, beta_1: float, epsilon: float) -> None:
        """Take the `count`th step, from 1."""
        self._mean.lerp_(self.gradient, 1 - beta_1)
        self._square.lerp_(torch.mul(self.gradient, self.gradient, out=self._spread), 1 - BETA_2)
        unbias = math.sqrt(1 - BETA_2**count)
        torch.sqrt(self._square, out=self._spread).add_(epsilon * unbias)
        self._shared.mul_(self._slowdown)
        size = learning_rate * unbias / (1 - beta_1**count)
        self.parameters.addcdiv_(self._mean, self._spread, value=-size)
