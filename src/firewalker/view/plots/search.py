"""A search seen from above: what was seen, what was not, and what was found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from firewalker.fire.search.coverage import Coverage, Searched
from firewalker.fire.search.findings import Finding, FindingState
from firewalker.fire.search.gis_formats import SEARCHED_COLOURS, STATE_COLOURS
from firewalker.view.plots.mission import draw_base, draw_cells, draw_trail, plot_figure

_MARKERS = {FindingState.OUT: "o", FindingState.STILL_HOT: "^", FindingState.OUT_OF_REACH: "X"}
_LABELS = {
    Searched.NOT_SEEN: "NOT searched",
    Searched.SOME_SIDES: "seen from some sides",
    Searched.ALL_SIDES: "seen from all sides",
    Searched.OBSTACLE: "obstacle",
}


def search_figure(
    coverage: Coverage, findings: Sequence[Finding], trail: ArrayLike, base: complex, title: str
) -> Figure:
    """The findings have the numbers that they have in the files."""
    figure, axes = plot_figure(coverage.grid, title)
    colours = np.zeros((256, 3))
    for value, colour in SEARCHED_COLOURS.items():
        colours[value] = np.divide(colour, 255)
    draw_cells(axes, coverage.grid, colours[coverage.picture()])
    key: list[Artist] = [Patch(color=colours[state], label=text) for state, text in _LABELS.items()]
    key += draw_trail(axes, trail) + draw_base(axes, base)
    for state, marker in _MARKERS.items():
        points = np.array([each.point for each in findings if each.state is state], complex)
        style: dict[str, Any] = {"color": STATE_COLOURS[state], "ms": 10, "mec": "white", "ls": ""}
        key += axes.plot(
            points.real, points.imag, marker=marker, label=state.replace("_", " "), **style
        )
    for number, finding in enumerate(findings, 1):
        axes.annotate(str(number), (finding.x, finding.y), (7, 5), textcoords="offset points")
    figure.legend(handles=key, loc="outside lower center", ncols=3, frameon=False)
    return figure
