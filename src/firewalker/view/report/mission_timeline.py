"""What a recording says of a fire mission."""

import numpy as np
from matplotlib.figure import Figure

from firewalker.fire.mission.status import Phase
from firewalker.fire.model.grid import FireGrid
from firewalker.grid.geometry import GridMap
from firewalker.recording.trajectory import Trajectory
from firewalker.view.plots.mission import draw_fire

PANELS = 4


def mission_steps(trajectory: Trajectory) -> list[tuple[float, str]]:
    """The verdict and each step, with their seconds in the recording."""
    steps: list[tuple[float, str]] = []
    previous: tuple[str, ...] = ()
    for arrival, status in trajectory.recording["mission_status"]:
        if status.state is not Phase.BRIEFING:
            seconds = float(trajectory.seconds[trajectory.index(arrival)])
            steps += [(seconds, line) for line in status.headlines if line not in previous]
            previous = status.headlines
    return steps


def progress_figure(trajectory: Trajectory) -> Figure | None:
    """The fire and the trail at four moments, from the first picture of it to the last."""
    recording = trajectory.recording
    pictures = recording["virtual_fire" if recording["virtual_fire"].arrivals else "fire_seen"]
    final = pictures.at(np.inf)
    ground = recording["map"].at(np.inf)
    if final is None or ground is None:
        return None
    grid = FireGrid.from_map(GridMap(ground.levels, ground.resolution, ground.origin))
    if final.shape != grid.shape:  # SLAM has grown the map since
        return None
    figure = Figure((9, 9), layout="constrained")
    first, last = trajectory.seconds[[trajectory.index(pictures.arrivals[0]), -1]]
    key = {}
    for axes, seconds in zip(
        figure.subplots(2, 2).flat, np.linspace(first, last, PANELS), strict=True
    ):
        upto = int(np.searchsorted(trajectory.seconds, seconds))
        picture = pictures.at(max(trajectory.arrivals[upto], pictures.arrivals[0])) or final
        for artist in draw_fire(axes, grid, picture.levels, trajectory.places[:upto]):
            key[artist.get_label()] = artist
        axes.set_title(f"{seconds:.0f} s")
    figure.legend(handles=list(key.values()), loc="outside lower center", ncols=5, frameon=False)
    return figure
