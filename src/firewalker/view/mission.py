"""A fire mission seen from above."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from firewalker.fire.blaze import Ground
from firewalker.fire.brief import Brief
from firewalker.fire.plot import CELL, Plot
from firewalker.view.figures import GOAL_COLOUR, ROBOT_COLOUR, check_picture_file

COLOURS = {
    Ground.UNBURNT: "#e4e6d8",
    Ground.SOLID: "#8a7560",
    Ground.BURNT: "#2b2b2b",
    Ground.WET: "#6db4ee",
    Ground.BURNING: "#ff4d00",
}


def draw_mission(
    brief: Brief, plot: Plot, ground: NDArray, trail: ArrayLike, title: str, file: str | Path
) -> None:
    """Save a picture of `Blaze.ground` under the robot's trail of complex points."""
    check_picture_file(file)
    height, width = np.multiply(plot.shape, CELL)
    figure = Figure((7.5, 1.3 + 6.7 * np.clip(height / width, 0.3, 1.3)), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "x (m)", "ylabel": "y (m)"})
    axes.set_title(title, parse_math=False)
    to_world = Affine2D().rotate(plot.origin[2]).translate(*plot.origin[:2])
    palette = ListedColormap([COLOURS[each] for each in Ground])
    axes.imshow(ground, palette, vmin=0, vmax=len(Ground) - 1, origin="lower",
                extent=(0, width, 0, height), interpolation="nearest",
                transform=to_world + axes.transData)  # fmt: skip
    x, y = to_world.transform([(0, 0), (width, 0), (0, height), (width, height)]).T
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))

    key = [Patch(color=COLOURS[each], label=each.name.lower()) for each in list(Ground)[1:]]
    lines = axes.plot(np.real(trail), np.imag(trail), color=ROBOT_COLOUR, lw=1.5, label="walked")
    lines += axes.plot(*brief.base[:2], "s", color=GOAL_COLOUR, ms=9, mec="white", label="base")
    for spots, mark, label in (
        (brief.fires, "+", "known"),
        (brief.virtual_fire.hidden, "x", "hidden"),
    ):
        if spots:
            x, y = np.transpose([spot.at[:2] for spot in spots])
            lines += axes.plot(x, y, mark, color="#ffb000", mew=2, label=f"{label} fire")
    figure.legend(handles=[*key, *lines], loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=130)
