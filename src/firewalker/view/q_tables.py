"""A planner's Q-values as colours and arrows, for RViz, the page and the animation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.learning.world import STEPS

Q_CELLS = 256
"""The most cells along a side of the Q-values that are published."""
MAX_ARROWS = 48
"""Along one side."""


def q_stride(shape: tuple[int, ...]) -> int:
    """Cells between the samples of a costmap's Q-values."""
    return math.ceil(max(shape[:2]) / Q_CELLS)


def sample_q(table: NDArray[np.floating]) -> NDArray[np.float32]:
    """Q[row, col, move] at every `q_stride`th cell, from the first."""
    every = q_stride(table.shape)
    return table[::every, ::every].astype(np.float32)


class BestMoves(NamedTuple):
    """The best move in a lattice of cells."""

    cells: NDArray[np.intp]
    steps: NDArray[np.float64]
    """Unit (row, col) directions."""
    values: NDArray[np.float32]
    spacing: int
    """Cells between neighbours."""


def best_values(q: NDArray[np.float32]) -> NDArray[np.float32]:
    """max Q; NaN where there is none. The goal ends an episode, so its zeros say nothing."""
    return np.where(q.any(axis=2), q.max(axis=2), np.nan)


def value_colours(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """A colour for each value, from the lowest to the highest of them."""
    from firewalker.view.plots.figures import VALUE_COLOURS  # it loads matplotlib

    low = np.nanmin(values)
    high = np.nanmax(values)
    return VALUE_COLOURS((values - low) / (high - low or 1), bytes=True)[..., :3]


def best_moves(q: NDArray[np.float32], stride: int, most: int = MAX_ARROWS) -> BestMoves:
    """At most `most` along a side, from Q-values that lie `stride` cells apart."""
    every = math.ceil(max(q.shape[:2]) / most)
    sample = q[every // 2 :: every, every // 2 :: every]
    values = best_values(sample)
    shown = np.isfinite(values)
    steps = STEPS[sample[shown].argmax(axis=1)]
    cells = (np.argwhere(shown) * every + every // 2) * stride
    return BestMoves(cells, steps / np.hypot(*steps.T)[:, None], values[shown], every * stride)


def arrows(chosen: BestMoves) -> NDArray[np.float64]:
    """[arrow, stroke, end, (row, col)], each about its cell's centre."""
    outline = np.array([(-0.5, 0.5), (0.5, 0.2 + 0.25j), (0.5, 0.2 - 0.25j)])
    strokes = (chosen.steps @ (1, 1j))[:, None, None] * outline * 0.36 * chosen.spacing
    return np.stack([strokes.real, strokes.imag], axis=-1) + (chosen.cells + 0.5)[:, None, None]
