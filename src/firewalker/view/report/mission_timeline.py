"""What a recording says of a fire mission."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from firewalker.fire.search.gis_formats import STATE_COLOURS
from firewalker.grid.geometry import GridMap
from firewalker.recording.reader import Recording
from firewalker.recording.trajectory import Trajectory
from firewalker.view.canvas import colour_key, paint
from firewalker.view.plots.mission import draw_base, draw_trail
from firewalker.view.snapshot import Snapshot

PANELS = 4
PANEL_PIXELS = 800


def mission_steps(recording: Recording) -> list[tuple[float, str]]:
    """The verdict and each step, with their seconds on the mission's clock."""
    steps: list[tuple[float, str]] = []
    previous: tuple[str, ...] = ()
    for _, status in recording["mission_status"]:
        if status.has_begun:
            steps += [(status.seconds, line) for line in status.headlines if line not in previous]
            previous = status.headlines
    return steps


def ground_at(recording: Recording, arrival: float) -> Snapshot:
    """The fields that the painters read, as they were then or else when they first came."""

    def value(role: str) -> Any:
        timeline = recording[role]
        return timeline.at(max(arrival, timeline.arrivals[0])) if timeline.arrivals else None

    def grid(role: str) -> GridMap | None:
        cells = value(role)
        return cells and GridMap(cells.levels, cells.resolution, cells.origin)

    overview = value("mission_overview")
    return Snapshot(
        map=grid("map"),
        costmap=value("costmap"),
        q=None if recording["mission_status"].arrivals else recording["q_values"].at(arrival),
        fire=grid("virtual_fire") or grid("fire_seen"),
        searched=grid("searched"),
        overview=overview,
    )


def progress_figure(trajectory: Trajectory) -> Figure | None:
    """The fire, the searched ground, the findings and the trail, at four moments."""
    recording = trajectory.recording
    final = ground_at(recording, np.inf)
    if final.costmap is None or not (final.fire or final.searched):
        return None
    rows, cols = final.costmap.shape
    figure = Figure((9, 1.4 + 8 * np.clip(rows / cols, 0.4, 1.2)), layout="constrained")
    moments = np.linspace(0, trajectory.seconds[-1], PANELS)
    key: dict[object, Artist] = {}
    for axes, seconds in zip(figure.subplots(2, 2).flat, moments, strict=True):
        upto = int(np.searchsorted(trajectory.seconds, seconds))
        is_last = seconds == moments[-1]
        snapshot = final if is_last else ground_at(recording, trajectory.arrivals[upto])
        artists = _draw_ground(axes, snapshot) + draw_trail(axes, trajectory.places[:upto])
        key |= {artist.get_label(): artist for artist in artists + _draw_overview(axes, snapshot)}
        axes.set_title("At the end" if is_last else f"{seconds:.0f} s")
    figure.legend(handles=list(key.values()), loc="outside lower center", ncols=5, frameon=False)
    return figure


def _draw_ground(axes: Axes, snapshot: Snapshot) -> list[Artist]:
    costmap = snapshot.costmap
    assert costmap
    height, width = np.multiply(costmap.shape, costmap.resolution)
    to_world = Affine2D().rotate(costmap.origin[2]).translate(*costmap.origin[:2])
    pixels = paint(costmap, snapshot, PANEL_PIXELS).pixels
    axes.imshow(pixels, extent=(0, width, 0, height), transform=to_world + axes.transData)
    x, y = to_world.transform([(0, 0), (width, 0), (0, height), (width, height)]).T
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    return [Patch(color=colour, label=label) for label, colour in colour_key(snapshot)]


def _draw_overview(axes: Axes, snapshot: Snapshot) -> list[Artist]:
    overview = snapshot.overview
    if overview is None:
        return []
    key = draw_base(axes, overview.base)
    for number, finding in enumerate(overview.findings, 1):
        colour = STATE_COLOURS[finding.state]
        label = finding.state.replace("_", " ")
        key += axes.plot(
            finding.x, finding.y, "o", mfc="none", mec=colour, ms=13, mew=2, label=label
        )
        axes.annotate(str(number), (finding.x, finding.y), (8, 7), textcoords="offset points")
    return key
