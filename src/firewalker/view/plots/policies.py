"""The paper's pictures: its maps, the paths found, and the network's choice of action."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.geometry import MOVE_NAMES, Cell
from firewalker.grid.state_matrix import state_matrix
from firewalker.learning.world import paint
from firewalker.view.plots.curves import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _draw_map(
    axes: "Axes", title: str, blocked: NDArray, start: Cell, goal: Cell, cells: ArrayLike = ()
) -> None:
    colours = paint(state_matrix(blocked, start, goal))
    axes.pcolormesh(colours, edgecolors="white", linewidth=1.5)
    rows, cols = np.reshape(cells, (-1, 2)).T + 0.5
    axes.plot(cols, rows, color="black", marker="o", markersize=3)
    axes.set(title=title, aspect="equal")
    axes.set_axis_off()


def maps_figure(maps: Mapping[str, tuple[NDArray, Cell, Cell]]) -> "Figure":
    """Each (blocked, start, goal), side by side."""
    figure = new_figure(4 * len(maps), 4.6)
    panels = figure.subplots(1, len(maps), squeeze=False)[0]
    for axes, (name, layout) in zip(panels, maps.items(), strict=True):
        _draw_map(axes, name, *layout)
    figure.supxlabel("robot green, obstacles red, goal blue, safe cells grey", fontsize="medium")
    return figure


def paths_figure(
    blocked: NDArray, start: Cell, goal: Cell, paths: Mapping[str, Sequence]
) -> "Figure":
    """Each method's path on a map of its own."""
    figure = new_figure(3.6 * len(paths), 4)
    panels = figure.subplots(1, len(paths), squeeze=False)[0]
    for axes, (name, cells) in zip(panels, paths.items(), strict=True):
        result = f"{len(cells) - 1} moves" if cells else "no path"
        _draw_map(axes, f"{name}: {result}", blocked, start, goal, cells)
    return figure


def actions_figure(
    blocked: NDArray, start: Cell, goal: Cell, cells: Sequence, q: Sequence
) -> "Figure":
    """The softmax of the four outputs at each cell of a path."""
    figure = new_figure(11, 4)
    picture, bars = figure.subplots(1, 2, width_ratios=(1, 2))
    _draw_map(picture, "The DQN's path", blocked, start, goal, cells)
    for number, (row, col) in enumerate(cells[:-1], 1):
        picture.annotate(str(number), (col + 0.56, row + 0.6), fontsize="small")
    weights = np.exp(q - np.max(q, axis=1, keepdims=True))
    shares = weights / weights.sum(axis=1, keepdims=True)
    steps = np.arange(len(shares)) + 1
    for move, name in enumerate(MOVE_NAMES):
        bars.bar(steps + 0.2 * (move - 1.5), shares[:, move], 0.2, label=f"{move} {name}")
    bars.set(xlabel="step", ylabel="softmax of the four outputs", xticks=steps)
    bars.spines[["top", "right"]].set_visible(False)
    bars.legend(ncols=4, frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure
