"""A map that the robot has built, seen from above."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from firewalker.grid.costmap import OCCUPIED_FROM
from firewalker.grid.geometry import UNKNOWN, GridMap

KINDS = {
    "unseen": "0.78",
    "free": "white",
    "low obstacle or pit": "#d9772b",
    "trunk or wall": "0.1",
}


def built_map_figure(grid: GridMap, trail: NDArray[np.complex128], title: str) -> Figure:
    """With contours of the ground where there are heights, and the robot's way as x + iy."""
    rows, cols = grid.shape
    left, bottom, _ = grid.origin
    extent = (left, left + cols * grid.resolution, bottom, bottom + rows * grid.resolution)
    figure = Figure((8, 1.3 + 7 * min(rows / cols, 1.2)), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "x (m)", "ylabel": "y (m)", "title": title})

    is_occupied = grid.occupancy >= OCCUPIED_FROM
    is_landmark = is_occupied & (grid.layers.get("landmarks", np.ones(1)) > 0)
    kinds = (grid.occupancy != UNKNOWN).astype(np.uint8) + is_occupied + is_landmark
    colours = ListedColormap(list(KINDS.values()))
    axes.imshow(kinds, colours, vmin=0, vmax=3, origin="lower", extent=extent)
    elevation = np.where(kinds == 1, grid.layers.get("elevation", np.nan), np.nan)
    if np.isfinite(elevation).any() and np.nanmax(elevation) - np.nanmin(elevation) > 0.5:
        lines = axes.contour(elevation, 6, colors="#4a7a3a", linewidths=0.5, extent=extent)
        axes.clabel(lines, fmt="%g m", fontsize=8)

    key: list = [
        Patch(facecolor=colour, edgecolor="0.5", label=name)
        for kind, (name, colour) in enumerate(KINDS.items())
        if (kinds == kind).any()
    ]
    if len(trail):
        key += axes.plot(trail.real, trail.imag, color="#1f62c4", lw=0.6, label="the robot's way")
    figure.legend(handles=key, loc="outside lower center", ncols=5, frameon=False)
    return figure
