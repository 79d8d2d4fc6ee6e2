"""Rooms and doors as a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from firewalker.view.plots.curves import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELLED_DOORS = 60


def _ring(doors: NDArray[np.bool_], first: int) -> NDArray[np.float64]:
    """Places on a circle, in depth-first order, which keeps neighbouring rooms close."""
    order: list[int] = []
    stack = [*range(len(doors)), first]
    while stack:
        room = stack.pop()
        if room not in order:
            order.append(room)
            stack += np.flatnonzero(doors[room] | doors[:, room])[::-1].tolist()
    angles = 2 * np.pi * np.argsort(order) / len(order)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def rooms_figure(
    names: Sequence[str], doors: NDArray, q: NDArray, best: NDArray, goal: int
) -> "Figure":
    """Each door as an arrow with its Q-value; the `best` doors are red."""
    figure = new_figure(*[min(max(7, len(names) / 3), 16)] * 2)
    axes = figure.subplots()
    places = _ring(doors, goal)
    for a, b in np.argwhere(doors):
        colour = "tab:red" if best[a, b] else "0.55"
        tail = places[a]
        head = places[b]
        bend = 0.16
        gap = 17
        if a == b:  # a loop on the outside of the ring
            aside = 0.06 * np.array([-tail[1], tail[0]])
            tail = 1.09 * places[a] - aside
            head = 1.09 * places[a] + aside
            bend = 2.5
            gap = 0
        arrow = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", "color": colour}
        size = {"shrinkA": gap, "shrinkB": gap, "linewidth": 2 if best[a, b] else 1}
        axes.annotate("", head, tail, arrowprops=arrow | size)
        if doors.sum() <= _LABELLED_DOORS:
            dx, dy = head - tail
            x, y = (tail + head) / 2 + bend / 2 * np.array([dy, -dx])
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(
                x, y, f"{q[a, b]:.3g}", color=colour, ha="center", va="center", bbox=box, zorder=4
            )
    for room, (x, y) in enumerate(places):
        disc = {"boxstyle": "circle,pad=0.6", "facecolor": "lightblue" if room == goal else "0.9"}
        axes.text(x, y, names[room], ha="center", va="center", size=13, bbox=disc, parse_math=False)
    axes.set(xlim=(-1.35, 1.35), ylim=(-1.35, 1.35), aspect="equal")
    axes.set_title("Q of each door, scaled to 100; the best doors are red, the goal is blue")
    axes.set_axis_off()
    return figure
