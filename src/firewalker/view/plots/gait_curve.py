"""The learning curve of a gait."""

from typing import TYPE_CHECKING

from firewalker.hexapod.learned.policy import GaitHeader
from firewalker.view.plots.curves import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def gait_curve_figure(header: GaitHeader) -> "Figure":
    """The reward and the falls during training, which explores by adding noise to the actions."""
    figure = new_figure(9, 3.4)
    rewards, falls = figure.subplots(1, 2, sharex=True)
    millions = [point.steps / 1e6 for point in header.curve]
    rewards.plot(millions, [point.reward for point in header.curve], marker=".")
    rewards.set_ylabel("reward in a control period")
    falls.plot(millions, [point.falls_per_minute for point in header.curve], marker=".")
    falls.set_ylabel("falls in a minute")
    falls.set_ylim(bottom=0)
    for axes in (rewards, falls):
        axes.set_xlabel("million control periods")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"The gait of {header.robot_name} in training, with exploration noise")
    return figure
