"""A plot seen from above."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import LightSource, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from firewalker.grid.costmap import Costmap
from firewalker.world.mesh import shapes_mesh
from firewalker.world.relief import COVER_FRICTION
from firewalker.world.shapes import COLOURS
from firewalker.world.world import World

COVER_COLOURS = ((0.80, 0.84, 0.68), (0.90, 0.78, 0.52), (0.48, 0.72, 0.66))
BLOCKED_COLOUR = (0.8, 0.2, 0.15, 0.25)
MAX_PIXELS = 800


def forest_figure(world: World, costmap: Costmap, ends: Sequence[tuple[float, float]]) -> Figure:
    """A picture of a generated plot: its relief and cover, its obstacles, the ground that
    `costmap` blocks, and the start and goal in `ends`.
    """
    grid = world.grid
    (left, bottom), (right, top) = grid.centres(np.array([(0, 0), grid.shape]) - 0.5)
    extent = (left, right, bottom, top)
    figure = Figure((8, 1.2 + 7 * min((top - bottom) / (right - left), 1.2)), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "x (m)", "ylabel": "y (m)"})

    every = math.ceil(max(grid.shape) / MAX_PIXELS)
    sample = np.s_[::every, ::every]
    step = every * grid.resolution
    elevation = grid.layers["elevation"][sample]
    cover = grid.layers["cover"][sample].astype(int)
    light = LightSource().hillshade(elevation, dx=step, dy=-step)
    colours = np.array(COVER_COLOURS)[cover] * (1 - 0.25 * (light.max() - light))[..., None]
    axes.imshow(colours, origin="lower", extent=extent)
    blocked = ListedColormap([(0, 0, 0, 0), BLOCKED_COLOUR])
    axes.imshow(costmap.blocked[sample], blocked, vmin=0, vmax=1, origin="lower", extent=extent)
    if np.ptp(elevation) > 0.5:
        lines = axes.contour(elevation, 6, colors="0.3", linewidths=0.4, extent=extent)
        axes.clabel(lines, fmt="%g m", fontsize=8)

    names = list(COVER_FRICTION)
    key = [Patch(color=COVER_COLOURS[each], label=names[each]) for each in np.unique(cover)]
    for kind in dict.fromkeys(shape.kind for shape in world.obstacles):
        mesh = shapes_mesh(shape for shape in world.obstacles if shape.kind == kind)
        facing_up = mesh.faces[mesh.normals[mesh.faces, 2].sum(axis=1) > 0]
        triangles = list(mesh.vertices[facing_up, :2])
        axes.add_collection(PolyCollection(triangles, color=COLOURS[kind], lw=0.5), autolim=False)
        key.append(Patch(color=COLOURS[kind], label=kind))
    key.append(Patch(color=BLOCKED_COLOUR, label="blocked"))
    marks = [
        axes.scatter(*end, s=90, color=colour, edgecolor="white", label=name, zorder=3)
        for end, name, colour in zip(ends, ("start", "goal"), ("green", "blue"), strict=False)
    ]
    figure.legend(handles=[*key, *marks], loc="outside lower center", ncols=5, frameon=False)
    return figure
