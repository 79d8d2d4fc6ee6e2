"""Pictures of paths on a costmap, in the paper's colours: the robot green, obstacles red, the goal
blue and safe ground grey.
"""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.coarsen import coarsen
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import UNKNOWN, GridMap, rotation
from firewalker.grid.levels import MARGIN, OBSTACLE
from firewalker.learning.world import STEPS

ROBOT_COLOUR = "#1e9e46"
GOAL_COLOUR = "#1f5fd6"
PLANNED_COLOUR = "#1c1c1c"
SAFE_COLOUR = "#d9d9d9"
COSTLY_COLOUR = "#adadad"
BLOCKED_COLOURS = {
    OBSTACLE: ("obstacle", "#d62f2f"),
    MARGIN: ("too close", "#eeb0aa"),
    UNKNOWN: ("unknown", "#6d7780"),
}
VALUE_COLOURS = LinearSegmentedColormap.from_list("values", ["#a99bd1", "#e6e2e6", "#f7d358"])

_MAX_PIXELS = 700  # along one side; fewer than the picture has, so no thin wall is lost
_MAX_ARROWS = 32
_MAX_CELLS_WITH_BORDERS = 40


def path_figure(
    costmap: Costmap,
    planned: ArrayLike,
    walked: ArrayLike | None = None,
    title: str = "",
    q_table: NDArray[np.floating] | None = None,
) -> Figure:
    """The known part of a costmap under two polylines of (x, y) in metres; either may be empty.

    A `q_table[row, col, move]` adds each cell's best value as a colour and its move as an arrow.
    """
    plan, walk = (
        np.reshape([] if line is None else line, (-1, 2)).astype(float)
        for line in (planned, walked)
    )
    costmap, window = _known_part(costmap)
    rows, cols = costmap.shape
    outline = costmap.centres(np.array([(0, 0), (0, cols), (rows, 0), (rows, cols)]) - 0.5)
    seen = np.vstack([outline, plan, walk])
    low = np.nanmin(seen, axis=0)
    high = np.nanmax(seen, axis=0)
    aspect = float(np.clip((high[1] - low[1]) / (high[0] - low[0]), 0.25, 1.3))

    figure = Figure((7.5 if q_table is None else 8.5, 1.3 + 6.7 * aspect), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "x (m)", "ylabel": "y (m)"})
    axes.set_title(title, parse_math=False)
    to_world = Affine2D().rotate(costmap.origin[2]).translate(*costmap.origin[:2]) + axes.transData
    key = _draw_ground(axes, costmap, to_world)
    if q_table is not None:
        _draw_table(axes, costmap, to_world, q_table[window])
    key += _draw_lines(axes, plan, walk)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False,
                  columnspacing=1.2, handlelength=1.4, handletextpad=0.5)  # fmt: skip
    return figure


def _known_part(costmap: Costmap) -> tuple[Costmap, tuple[slice, slice]]:
    """SLAM maps are mostly unknown border."""
    known = costmap.levels != UNKNOWN
    rows, cols = (np.flatnonzero(known.any(axis=axis) | ~known.any()) for axis in (1, 0))
    window = np.s_[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
    x, y = costmap.centres((rows[0] - 0.5, cols[0] - 0.5))
    return Costmap(costmap.levels[window], costmap.resolution, (x, y, costmap.origin[2])), window


def _draw_cells(
    axes: Axes, cells: NDArray, size: float, to_world: object, **style: object
) -> Artist:
    extent = (0, cells.shape[1] * size, 0, cells.shape[0] * size)
    style |= {"origin": "lower", "interpolation": "nearest", "transform": to_world}
    return axes.imshow(cells, extent=extent, **style)  # type: ignore[arg-type]


def _draw_ground(axes: Axes, costmap: Costmap, to_world: object) -> list[Artist]:
    size = costmap.resolution * math.ceil(max(costmap.shape) / _MAX_PIXELS)
    levels = coarsen(GridMap(costmap.levels, costmap.resolution), size, OBSTACLE).occupancy
    palette = np.linspace(to_rgb(SAFE_COLOUR), to_rgb(COSTLY_COLOUR), OBSTACLE + 2)
    key: list[Artist] = []
    for level, (name, colour) in BLOCKED_COLOURS.items():
        palette[level] = to_rgb(colour)
        if (levels == level).any():
            key.append(Patch(color=colour, label=name))
    _draw_cells(axes, palette[np.clip(levels, UNKNOWN, OBSTACLE)], size, to_world)

    if max(levels.shape) <= _MAX_CELLS_WITH_BORDERS:
        ys, xs = (np.arange(count + 1) * size for count in levels.shape)
        rules = [[(x, 0), (x, ys[-1])] for x in xs] + [[(0, y), (xs[-1], y)] for y in ys]
        axes.add_collection(LineCollection(rules, colors="white", lw=0.8, transform=to_world))
    return key


def _draw_table(axes: Axes, costmap: Costmap, to_world: object, q_table: NDArray) -> None:
    every = math.ceil(max(costmap.shape) / _MAX_PIXELS)
    values = q_table[::every, ::every].max(axis=2)
    # The goal ends an episode, so its row is all zeros and says nothing.
    values[~q_table[::every, ::every].any(axis=2)] = np.nan
    if every > 1:  # a sample must not paint over a wall that it missed
        blocked = GridMap(costmap.blocked * np.int8(OBSTACLE))
        values[coarsen(blocked, every, OBSTACLE).occupancy > 0] = np.nan
    image = _draw_cells(axes, values, every * costmap.resolution, to_world, cmap=VALUE_COLOURS)
    axes.figure.colorbar(image, label="value of the best move, max Q", shrink=0.7)  # type: ignore[arg-type]

    every = math.ceil(max(costmap.shape) / _MAX_ARROWS)
    sample = q_table[every // 2 :: every, every // 2 :: every]
    shown = np.isfinite(sample).all(axis=2) & sample.any(axis=2)
    steps = STEPS[sample[shown].argmax(axis=1), ::-1]
    arrows = steps / np.hypot(*steps.T)[:, None] @ rotation(costmap.origin[2]).T
    x, y = costmap.centres(np.argwhere(shown) * every + every // 2).T
    scale = 1 / (0.55 * every * costmap.resolution)
    axes.quiver(x, y, *arrows.T, angles="xy", scale_units="xy", scale=scale, pivot="middle",
                color="#555555", width=0.003, headwidth=4)  # fmt: skip


def _draw_lines(axes: Axes, plan: NDArray, walk: NDArray) -> list[Artist]:
    key: list[Artist] = []
    if len(plan):
        dashes = "--" if len(walk) else "-"
        key += axes.plot(*plan.T, dashes, color=PLANNED_COLOUR, lw=1.8, label="planned", zorder=4)
    if len(walk):
        key += axes.plot(*walk.T, color=ROBOT_COLOUR, lw=3.5, label="walked", zorder=3)
    start = walk[:1] if len(walk) else plan[:1]
    for point, name, colour in ((start, "start", ROBOT_COLOUR), (plan[-1:], "goal", GOAL_COLOUR)):
        if len(point):
            key += axes.plot(*point.T, "o", color=colour, ms=12, mec="white", label=name, zorder=5)
    return key
