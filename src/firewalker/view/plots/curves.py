"""Learning curves, overlaid."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import NDArray

from firewalker.learning.curve import LearningCurve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRAINING_POINTS = 60


class Curve(NamedTuple):
    """Over many runs; `mean`, `low` and `high` have the columns return and steps."""

    episodes: NDArray
    mean: NDArray
    low: NDArray
    high: NDArray


def new_figure(width: float, height: float) -> "Figure":
    """A figure that needs no screen; the size is in inches."""
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=130, layout="constrained")


def curves_figure(
    curves: Mapping[str, Curve], title: str, fewest_steps: float | None = None
) -> "Figure":
    """Return and steps per episode, as the mean of the runs inside a band that holds 95%."""
    figure = _return_and_steps(curves, fewest_steps)
    figure.suptitle(f"{title}: running mean, with a band that holds 95% of the runs")
    return figure


def training_figure(curve: LearningCurve, planner: str) -> "Figure":
    """Return and steps per episode of one training."""
    episodes, means = curve.evenly_spaced(_TRAINING_POINTS)
    figure = _return_and_steps({planner: Curve(episodes, means, means, means)}, None)
    figure.suptitle(f"The training of {planner}, with its random moves")
    return figure


def _return_and_steps(curves: Mapping[str, Curve], fewest_steps: float | None) -> "Figure":
    figure = new_figure(11, 4.4)
    returns, steps = figure.subplots(1, 2, sharex=True)
    for column, axes in enumerate((returns, steps)):
        for label, (episodes, mean, low, high) in curves.items():
            (line,) = axes.plot(episodes, mean[:, column], label=label.replace("$", r"\$"))
            band = (low[:, column], high[:, column])
            axes.fill_between(episodes, *band, color=line.get_color(), alpha=0.18, linewidth=0)
        axes.set_xlabel("episode")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    lengths = [curve.episodes[-1] for curve in curves.values()]
    if max(lengths) > 10 * min(lengths):
        steps.set_xscale("log")
    returns.set_yscale("symlog", linthresh=1)
    returns.set_ylabel("return per episode (linear within ±1)")
    returns.yaxis.set_major_formatter("{x:g}")
    returns.axhline(0, color="black", linewidth=0.6)
    steps.set_ylabel("steps per episode")
    steps.set_ylim(bottom=0)
    if fewest_steps is not None:
        steps.axhline(fewest_steps, color="black", linestyle=":", label="shortest path")
    steps.legend(frameon=False)
    return figure
