"""The paper's grid as an image: the page's ground, and the animation's map.

A painter is a function of a `Canvas` and a `Snapshot`. Add one to `PAINTERS`, and both show it.
"""

import math
from collections.abc import Callable, Container, Mapping
from typing import Any

import cv2
import numpy as np
from matplotlib.colors import to_hex, to_rgb
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.coarsen import coarsen
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import UNKNOWN, GridMap
from firewalker.grid.levels import MARGIN, OBSTACLE
from firewalker.view.plots.figures import BLOCKED_COLOURS, COSTLY_COLOUR, SAFE_COLOUR
from firewalker.view.q_tables import (
    MAX_ARROWS,
    arrows,
    best_moves,
    best_values,
    q_stride,
    value_colours,
)
from firewalker.view.snapshot import Snapshot
from firewalker.world import fire_cells
from firewalker.world.shapes import COLOURS

Colour = tuple[int, int, int]

MIN_PIXELS_FOR_BORDER = 16
"""Along a cell, for it to get a border."""
MIN_PIXELS_FOR_NUMBER = 60
"""Along a cell, for it to show its value."""
LINE_COLOUR = (70, 70, 78)
_NO_VALUE = 200
BESIDE_FIRE = BLOCKED_COLOURS | {
    OBSTACLE: ("obstacle", "#6b5a48"),
    MARGIN: ("too close", "#b9b2a8"),
}
"""In a mission, red is left to the fire."""
SEARCHED = {
    0: ("not searched", "#f5e6a8"),
    1: ("partly searched", "#d3e6cb"),
    2: ("searched", "#9ccfa3"),
}
"""By the values on `searched`."""
FIRE = {state: (state.name.lower(), to_hex(each)) for state, each in fire_cells.COLOURS.items()}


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

    def overlay(
        self, grid: GridMap, colours: Mapping[Any, tuple[str, str]], beyond: int = _NO_VALUE
    ) -> None:
        """Colour those cells of another grid that hold one of these values. Obstacles stay.

        The ground outside that grid counts as holding `beyond`.
        """
        cells = np.array([(0, 0), (0, 1000), (1000, 0)])
        on_canvas = self.place(self.costmap.in_cells(grid.centres(cells))) - 0.5
        matrix = cv2.getAffineTransform(np.float32(cells[:, ::-1]), np.float32(on_canvas))
        size = self.pixels.shape[1::-1]
        values = cv2.warpAffine(
            grid.occupancy.view(np.uint8),
            matrix,
            size,
            flags=cv2.INTER_NEAREST,
            borderValue=beyond % 256,
        )
        values[self.levels() == OBSTACLE] = _NO_VALUE
        for value, (_, colour) in colours.items():
            self.pixels[values == value % 256] = rgb(colour)


def current_q(snapshot: Snapshot) -> NDArray[np.float32] | None:
    """The Q-values, unless they belong to an earlier map."""
    if snapshot.q is None or snapshot.costmap is None:
        return None
    stride = q_stride(snapshot.costmap.shape)
    fits = snapshot.q.shape[:2] == snapshot.costmap.levels[::stride, ::stride].shape
    return snapshot.q if fits else None


def paint_costs(canvas: Canvas, snapshot: Snapshot) -> None:
    """Colour each cell by its cost level."""
    palette = np.linspace(rgb(SAFE_COLOUR), rgb(COSTLY_COLOUR), OBSTACLE + 2).astype(np.uint8)
    for level, (_name, colour) in blocked_colours(snapshot).items():
        palette[level] = rgb(colour)
    canvas.pixels[:] = palette.take(np.clip(canvas.levels(), UNKNOWN, OBSTACLE), axis=0)
    _draw_cell_borders(canvas)


def paint_unknown(canvas: Canvas, snapshot: Snapshot) -> None:
    """Colour what a growing map has not seen yet, where the costmap lets the robot plan."""
    if snapshot.map is not None and snapshot.map.occupancy.min() == UNKNOWN:
        canvas.overlay(snapshot.map, {UNKNOWN: BLOCKED_COLOURS[UNKNOWN]}, beyond=UNKNOWN)


def paint_searched(canvas: Canvas, snapshot: Snapshot) -> None:
    """Colour a search's area by how much of it has been seen."""
    if snapshot.searched is not None:
        canvas.overlay(snapshot.searched, SEARCHED)


def paint_fire(canvas: Canvas, snapshot: Snapshot) -> None:
    """Colour the burning, burnt, wet and suspect cells."""
    if snapshot.fire is not None:
        canvas.overlay(snapshot.fire, FIRE)


def blocked_colours(snapshot: Snapshot) -> Mapping[int, tuple[str, str]]:
    """The label and the colour of each cost level that the robot cannot enter."""
    return BLOCKED_COLOURS if snapshot.fire is None and snapshot.overview is None else BESIDE_FIRE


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
    "Unknown": paint_unknown,
    "Arrows": paint_arrows,
    "Searched": paint_searched,
    "Fire": paint_fire,
}
PAINTED_FROM = ("costmap", "q", "map", "searched", "fire", "overview")
"""The fields of a `Snapshot` that the painters read."""


def paint(costmap: Costmap, snapshot: Snapshot, size: int, hidden: Container[str] = ()) -> Canvas:
    """Run the painters in turn, but for those `hidden`. `size` is the most pixels a side."""
    canvas = Canvas(costmap, size)
    for name, painter in PAINTERS.items():
        if name not in hidden:
            painter(canvas, snapshot)
    return canvas


def colour_key(snapshot: Snapshot, hidden: Container[str] = ()) -> list[tuple[str, str]]:
    """The label and the colour of each kind of cell that is painted."""
    layers = (
        ("Grid", snapshot.costmap and snapshot.costmap.levels, blocked_colours(snapshot)),
        ("Unknown", snapshot.map and snapshot.map.occupancy, {UNKNOWN: BLOCKED_COLOURS[UNKNOWN]}),
        ("Searched", snapshot.searched and snapshot.searched.occupancy, SEARCHED),
        ("Fire", snapshot.fire and snapshot.fire.occupancy, FIRE),
    )
    entries = [
        entry
        for name, values, colours in layers
        for value, entry in colours.items()
        if name not in hidden and values is not None and np.any(values == value)
    ]
    return list(dict.fromkeys(entries))
