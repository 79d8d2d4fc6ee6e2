"""A fire mission seen from above."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from firewalker.fire.config import MissionConfig
from firewalker.fire.model.grid import CELL, FireGrid
from firewalker.grid.geometry import GridMap
from firewalker.view.plots.figures import GOAL_COLOUR, ROBOT_COLOUR
from firewalker.world.fire_cells import COLOURS

LITTER_COLOUR = (0.89, 0.9, 0.85)
SOLID_COLOUR = (0.54, 0.46, 0.38)
SPOT_COLOUR = "#ffb000"


def draw_fire(axes: Axes, grid: FireGrid, states: NDArray, trail: ArrayLike) -> list[Artist]:
    """Draw cells of `FireCellState` values and a trail, and give the entries for a key."""
    pixels = np.where(grid.solid[..., None], SOLID_COLOUR, LITTER_COLOUR)
    key: list[Artist] = [Patch(color=SOLID_COLOUR, label="obstacle")]
    for state, colour in COLOURS.items():
        cells = states == state
        if cells.any():
            pixels[cells] = colour
            key.append(Patch(color=colour, label=state.name.lower()))
    draw_cells(axes, grid, pixels)
    return key + draw_trail(axes, trail)


def draw_cells(axes: Axes, grid: FireGrid, pixels: NDArray) -> None:
    """Draw a colour for each cell, and fit the axes to the grid."""
    height, width = np.multiply(grid.shape, CELL)
    to_world = Affine2D().rotate(grid.origin[2]).translate(*grid.origin[:2])
    axes.imshow(pixels, origin="lower", extent=(0, width, 0, height), interpolation="nearest",
                transform=to_world + axes.transData)  # fmt: skip
    x, y = to_world.transform([(0, 0), (width, 0), (0, height), (width, height)]).T
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))


def draw_trail(axes: Axes, trail: ArrayLike) -> list[Artist]:
    """Draw a trail of complex points, and give its entry for a key."""
    points = np.asarray(trail, complex)
    return [*axes.plot(points.real, points.imag, color=ROBOT_COLOUR, lw=1.5, label="walked")]


def draw_base(axes: Axes, base: complex) -> list[Artist]:
    """Mark the base, and give its entry for a key."""
    return [
        *axes.plot(base.real, base.imag, "s", color=GOAL_COLOUR, ms=9, mec="white", label="base")
    ]


def plot_figure(grid: FireGrid, title: str) -> tuple[Figure, Axes]:
    """An empty figure in the proportions of a plot, with room for a key below."""
    height, width = grid.shape
    figure = Figure((7.5, 1.6 + 6.7 * np.clip(height / width, 0.3, 1.3)), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "x (m)", "ylabel": "y (m)"})
    axes.set_title(title, parse_math=False)
    return figure, axes


def mission_figure(
    grid: FireGrid,
    picture: GridMap,
    trail: ArrayLike,
    title: str = "",
    config: MissionConfig | None = None,
) -> Figure:
    """A picture of the fire on `grid`, under the robot's trail of complex points."""
    figure, axes = plot_figure(grid, title)
    key = draw_fire(axes, grid, picture.occupancy, trail)
    if config:
        key += draw_base(axes, config.home)
        kinds = (config.fires, "+", "known fire"), (config.virtual_fire.hidden, "x", "hidden fire")
        for spots, mark, label in kinds:
            if spots:
                x, y = np.transpose([spot.at[:2] for spot in spots])
                key += axes.plot(x, y, mark, color=SPOT_COLOUR, mew=2, label=label)
    figure.legend(handles=key, loc="outside lower center", ncols=4, frameon=False)
    return figure
