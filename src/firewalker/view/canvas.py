"""The paper's grid as an image: the page's ground, and the animation's map.

A painter is a function of a `Canvas` and a `Snapshot`. Add one to `PAINTERS`, and both show it.
"""

import math
from collections.abc import Callable, Container
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.coarsen import coarsen
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import UNKNOWN, GridMap
from firewalker.grid.levels import MARGIN, OBSTACLE
from firewalker.learning.world import STEPS
from firewalker.view.plots.figures import BLOCKED_COLOURS, COSTLY_COLOUR, SAFE_COLOUR, VALUE_COLOURS
from firewalker.view.snapshot import Snapshot, q_stride
from firewalker.world.shapes import COLOURS

Colour = tuple[int, int, int]

MAX_ARROWS = 48
"""Along one side."""
MIN_PIXELS_FOR_BORDER = 16
"""Along a cell, for it to get a border."""
MIN_PIXELS_FOR_NUMBER = 60
"""Along a cell, for it to show its value."""
LINE_COLOUR = (70, 70, 78)


def rgb(colour: str | tuple[float, ...]) -> Colour:
    """Any of matplotlib's colours, from 0 to 255."""
    red, green, blue = (round(255 * part) for part in to_rgb(colour))  # type: ignore[arg-type]
    return red, green, blue


class Canvas:
    """RGB pixels over exactly a costmap, with row 0 on top and at most `size` along a side."""

    def __init__(self, costmap: Costmap, size: int) -> None:
        self.costmap = costmap
        longest = max(costmap.shape)
        self.scale = size // longest or 1 / math.ceil(longest / size)
        """Pixels along a cell."""
        rows, cols = (math.ceil(cells * self.scale - 1e-9) for cells in costmap.shape)
        self.pixels = np.full((rows, cols, 3), rgb(COLOURS["ground"]), np.uint8)

    def spread(self, cells: NDArray, stride: int = 1) -> NDArray:
        """For each pixel, the entry of an array that has one for every `stride` cells."""
        rows, cols = (
            np.minimum(((np.arange(pixels) + 0.5) / self.scale / stride).astype(int), entries - 1)
            for pixels, entries in zip(self.pixels.shape[:2], cells.shape, strict=False)
        )
        return cells.take(rows[::-1], axis=0).take(cols, axis=1)

    def levels(self) -> NDArray[np.int8]:
        """The worst level under each pixel, so that no thin wall is lost."""
        stride = max(round(1 / self.scale), 1)
        worst = coarsen(GridMap(self.costmap.levels), stride, OBSTACLE).occupancy
        return self.spread(worst, stride)

    def place(self, cells: ArrayLike) -> NDArray[np.float64]:
        """Pixel (x, y) of fractional (row, col)."""
        return np.asarray(cells)[..., ::-1] * (self.scale, -self.scale) + (0, len(self.pixels))


class BestMoves(NamedTuple):
    """The best move in a lattice of cells."""

    cells: NDArray[np.intp]
    steps: NDArray[np.float64]
    """Unit (row, col) directions."""
    values: NDArray[np.float32]
    spacing: int
    """Cells between neighbours."""


def current_q(snapshot: Snapshot) -> NDArray[np.float32] | None:
    """The Q-values, unless they belong to an earlier map."""
    if snapshot.q is None or snapshot.costmap is None:
        return None
    stride = q_stride(snapshot.costmap.shape)
    fits = snapshot.q.shape[:2] == snapshot.costmap.levels[::stride, ::stride].shape
    return snapshot.q if fits else None


def best_values(q: NDArray[np.float32]) -> NDArray[np.float32]:
    """max Q; NaN where there is none. The goal ends an episode, so its zeros say nothing."""
    return np.where(q.any(axis=2), q.max(axis=2), np.nan)


def value_colours(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """A colour for each value, from the lowest to the highest of them."""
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


def paint_costs(canvas: Canvas, _: Snapshot) -> None:
    """Colour each cell by its cost level."""
    palette = np.linspace(rgb(SAFE_COLOUR), rgb(COSTLY_COLOUR), OBSTACLE + 2).astype(np.uint8)
    for level, (_name, colour) in BLOCKED_COLOURS.items():
        palette[level] = rgb(colour)
    canvas.pixels[:] = palette.take(np.clip(canvas.levels(), UNKNOWN, OBSTACLE), axis=0)
    _draw_cell_borders(canvas)


def paint_q(canvas: Canvas, snapshot: Snapshot) -> None:
    """Colour each open cell by its best Q-value, with the number where there is room."""
    q = current_q(snapshot)
    if q is None:
        return
    values = best_values(q)
    if np.isnan(values).all():
        return
    stride = q_stride(canvas.costmap.shape)
    pixels = canvas.pixels
    open_ground = canvas.levels().view(np.uint8) < MARGIN
    valued = canvas.spread(np.isfinite(values), stride) & open_ground
    cv2.copyTo(canvas.spread(value_colours(values), stride), valued.view(np.uint8), pixels)
    _draw_cell_borders(canvas)
    if canvas.scale >= MIN_PIXELS_FOR_NUMBER:
        cells = np.argwhere(np.isfinite(values))
        font = (cv2.FONT_HERSHEY_SIMPLEX, canvas.scale / 160)
        corners = canvas.place(cells + 0.08).astype(int).tolist()
        for corner, value in zip(corners, values[*cells.T], strict=True):
            cv2.putText(pixels, f"{value:.2f}", corner, *font, LINE_COLOUR, 1, cv2.LINE_AA)


def paint_arrows(canvas: Canvas, snapshot: Snapshot) -> None:
    """Draw each cell's best move."""
    q = current_q(snapshot)
    if q is None:
        return
    most = min(MAX_ARROWS, max(canvas.pixels.shape) // 24)
    chosen = best_moves(q, q_stride(canvas.costmap.shape), most)
    width = max(round(chosen.spacing * canvas.scale / 40), 1)
    lines = list((16 * canvas.place(arrows(chosen))).astype(np.int32).reshape(-1, 2, 2))
    cv2.polylines(canvas.pixels, lines, False, LINE_COLOUR, width, cv2.LINE_AA, shift=4)


def _draw_cell_borders(canvas: Canvas) -> None:
    if canvas.scale >= MIN_PIXELS_FOR_BORDER:
        every = int(canvas.scale)
        canvas.pixels[::every] = canvas.pixels[:, ::every] = 255


PAINTERS: dict[str, Callable[[Canvas, Snapshot], None]] = {
    "Grid": paint_costs,
    "Q-values": paint_q,
    "Arrows": paint_arrows,
}
PAINTED_FROM = ("costmap", "q")
"""The fields of a `Snapshot` that the painters read."""


def paint(costmap: Costmap, snapshot: Snapshot, size: int, hidden: Container[str] = ()) -> Canvas:
    """Run the painters in turn, but for those `hidden`. `size` is the most pixels a side."""
    canvas = Canvas(costmap, size)
    for name, painter in PAINTERS.items():
        if name not in hidden:
            painter(canvas, snapshot)
    return canvas
