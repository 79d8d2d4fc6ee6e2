"""A recording as one HTML file that needs nothing else. To add a part, list it in `SECTIONS`."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from io import BytesIO
from typing import Any, Self

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from firewalker.fire.search.gis_formats import describe
from firewalker.grid.costmap import Costmap
from firewalker.navigation.route import as_pairs
from firewalker.navigation.status import NavStatus
from firewalker.recording.events import EventKind
from firewalker.recording.trajectory import Event, Trajectory
from firewalker.view.plots.curves import new_figure
from firewalker.view.plots.figures import GOAL_COLOUR, ROBOT_COLOUR, path_figure
from firewalker.view.report.file_kinds import TITLE_ENDING
from firewalker.view.report.mission_timeline import mission_steps, progress_figure
from firewalker.view.report.verdict import Verdict, judge

STOP_COLOUR = "#b3261e"
BELIEVED_COLOUR = "#f08c00"
_TILES = (
    ("extinguished", "Put out", "{}"),
    ("remaining", "Left burning", "{}"),
    ("burnovers", "Burnovers", "{}"),
    ("searched_share", "Searched", "{:.1%}"),
    ("water_litres", "Water", "{:.2f} l"),
    ("sim_seconds", "Walking time", "{:,.1f} s"),
    ("final_error_m", "True goal error", "{:.3f} m"),
    ("pose_max_error_m", "Pose error, at most", "{:.2f} m"),
    ("collisions", "Collisions", "{}"),
    ("falls", "Falls", "{}"),
)
"""The figures that only some recordings have, each with its label and its format."""
_EVENT_LINES = ((EventKind.STOP, STOP_COLOUR, "-"), (EventKind.REPLAN, GOAL_COLOUR, "--"))
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 56rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin-top: 2rem }
img { display: block; max-width: 100%; margin: auto }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(11rem, 1fr)); gap: .6rem }
dl div { background: #f3f3f1; border-radius: .4rem; padding: .6rem .8rem }
dt { font-size: .8rem; color: #555 } dd { margin: 0; font-size: 1.3rem; font-weight: 600 }
table { border-collapse: collapse; width: 100% } th { text-align: left }
td, th { padding: .3rem .6rem; border-bottom: 1px solid #ddd; vertical-align: top }
td:not(:last-child), th { white-space: nowrap } [class$=stop] td:nth-child(3) { color: #b3261e }
#outcome { border-left: .5rem solid #b3261e; background: #fbe9e7; padding: .6rem .8rem;
           margin-top: 1rem }
#outcome.good { border-color: #1e9e46; background: #e6f4ea }
#outcome strong { display: block; font-size: 1.5rem }
.note { background: #fff3cd; border-radius: .4rem; padding: .6rem .8rem }
"""


@dataclass(frozen=True, eq=False)
class Metrics:
    """A trajectory with its measures, each taken once."""

    trajectory: Trajectory
    events: list[Event]
    speed: NDArray[np.float64]
    error: NDArray[np.float64]
    tilt: NDArray[np.float64]
    status: NavStatus
    verdict: Verdict

    @classmethod
    def of(cls, trajectory: Trajectory) -> Self:
        """Take the measures."""
        status = trajectory.recording["nav_status"].at(np.inf) or NavStatus()
        measures = trajectory.speed(), trajectory.tracking_error(), trajectory.tilt()
        return cls(trajectory, trajectory.events(), *measures, status, judge(trajectory.recording))

    @property
    def stops(self) -> list[Event]:
        """The events at which the robot came to a stand, arrivals included."""
        return [event for event in self.events if event.kind is EventKind.STOP]

    @property
    def has_status(self) -> bool:
        """Whether our planner's status was recorded, which alone tells of goals and replans."""
        return bool(self.trajectory.recording["nav_status"].arrivals)

    def figures(self) -> dict[str, Any]:
        """Plain numbers and words, for `--json`."""
        followed = np.isfinite(self.error).any()
        recording = self.trajectory.recording
        replans = sum(event.kind is EventKind.REPLAN for event in self.events)
        verdict = self.verdict
        measured = {
            "outcome": f"{verdict.headline} {verdict.detail}".strip() or None,
            "arrived": verdict.has_succeeded,
            "complete": recording.is_whole,
            "frame": recording.track.parent,
            "notes": recording.notes,
            "planner": self.status.planner,
            "seconds": float(self.trajectory.seconds[-1]),
            "distance_m": self.trajectory.distance(),
            "max_speed": float(self.speed.max()),
            "max_cross_track_m": float(np.nanmax(self.error)) if followed else None,
            "max_tilt_deg": float(self.tilt.max()),
            "replans": replans if self.has_status else None,
            "stops": [{"seconds": float(s.seconds), "reason": s.reason} for s in self.stops],
        }
        return measured | verdict.figures


def outcome(metrics: Metrics) -> str:
    """How the whole job ended; empty for a recording that does not tell."""
    headline, detail, has_succeeded, _ = metrics.verdict
    if not headline:
        return ""
    tone = "good" if has_succeeded else "bad"
    text = f"<strong>{escape(headline)}</strong> {escape(detail)}"
    return f'<div id="outcome" class="{tone}">{text}</div>'


def summary(metrics: Metrics) -> str:
    """The main figures, as tiles."""
    figures = metrics.figures()
    is_mission = "phase" in figures
    off_path = figures["max_cross_track_m"]
    tiles = {
        **{
            name: form.format(figures[key])
            for key, name, form in _TILES
            if figures.get(key) is not None
        },
        "Mission time" if is_mission else "Recorded": f"{figures['seconds']:,.1f} s",
        "Walked": f"{figures['distance_m']:,.2f} m",
        "Top speed": f"{figures['max_speed']:.2f} m/s",
        "Off the plan, at most": "No plan" if off_path is None else f"{100 * off_path:.1f} cm",
        "Tilt, at most": f"{figures['max_tilt_deg']:.1f}°",
    }
    if metrics.has_status:
        tiles["Replans"] = figures["replans"]
        tiles["Stops" if is_mission else "Stops, arrivals included"] = str(len(figures["stops"]))
    notes = list(figures["notes"])
    if not figures["complete"]:
        notes.append("This recording was cut short, or is damaged. All before that place is shown.")
    paragraphs = "".join(f'<p class="note">{escape(note)}</p>' for note in notes)
    entries = "".join(
        f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in tiles.items()
    )
    return f"{paragraphs}<dl>{entries}</dl>"


def paths(metrics: Metrics) -> str:
    """Every plan and the walked path, on the last costmap."""
    trajectory = metrics.trajectory
    recording = metrics.trajectory.recording
    routes = [route for _, route in recording["plan"] if route]
    walked = as_pairs(trajectory.places[trajectory.trail()])
    gap = complex(np.nan, np.nan)
    planned = as_pairs(np.concatenate([[], *(np.r_[gap, route.points] for route in routes)])[1:])
    costmap = recording["costmap"].at(np.inf)
    if costmap is None:
        low = walked.min(axis=0) - 1
        side = float(np.ptp(walked, axis=0).max()) + 2
        costmap = Costmap(np.zeros((1, 1), np.int8), side, (low[0], low[1], 0.0))
    truth = trajectory.true_trail()
    figure = path_figure(costmap, planned, as_pairs(truth) if len(truth) else walked)
    axes = figure.axes[0]
    if len(truth):
        _add_believed_path(figure, walked)
    # On a large map a short walk would be too small to see.
    seen = np.vstack([walked, planned])
    room = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    low = np.nanmin(seen, axis=0)
    high = np.nanmax(seen, axis=0)
    reach = 0.75 * (high - low).max() + 2
    if reach < room.min() / 4:
        (x, y) = (low + high) / 2
        ratio = np.clip(room[1] / room[0], 0.25, 1.3)
        half = max(reach, reach / ratio)
        axes.set(xlim=(x - half, x + half), ylim=(y - ratio * half, y + ratio * half))
    tag = {"boxstyle": "round", "color": STOP_COLOUR}
    for number, stop in enumerate(metrics.stops[:99], 1):
        place = stop.place.real, stop.place.imag
        axes.plot(*place, "x", color=STOP_COLOUR, zorder=6)
        axes.annotate(str(number), place, (-15, 9), textcoords="offset points", color="white",
                      size="small", bbox=tag, zorder=7)  # fmt: skip
    picture = _image(figure, "The planned and the walked path")
    frame = escape(recording.track.parent)
    caption = f"Every plan, on the last costmap, in the frame '{frame}'. Numbers mark stops."
    return f"<h2>Path</h2><p>{caption}</p>{picture}"


def _add_believed_path(figure: Figure, believed: NDArray[np.float64]) -> None:
    """Beside the true one, which the figure has as "walked"."""
    key = figure.legends.pop()
    line = figure.axes[0].plot(*believed.T, color=BELIEVED_COLOUR, lw=1.3, zorder=5)
    labels = [text.get_text().replace("walked", "truly walked") for text in key.get_texts()]
    handles: list[Any] = [*key.legend_handles, *line]
    figure.legend(
        handles, [*labels, "believed"], loc="outside lower center", ncols=4, frameon=False
    )


def fire(metrics: Metrics) -> str:
    """A mission's steps and its fire; empty for a plain walk."""
    steps = mission_steps(metrics.trajectory.recording)
    if not steps:
        return ""
    rows = "".join(f"<tr><td>{at:.0f} s</td><td>{escape(text)}</td></tr>" for at, text in steps)
    figure = progress_figure(metrics.trajectory)
    picture = _image(figure, "The fire as the mission went on") if figure else ""
    overview = metrics.trajectory.recording["mission_overview"].at(np.inf)
    findings = "".join(
        f"<li>At ({each.x:.2f}, {each.y:.2f}): {escape(describe(each))}</li>"
        for each in (overview.findings if overview else ())
    )
    found = f"<h3>Findings</h3><ol>{findings}</ol>" if findings else ""
    return f"<h2>Fire mission</h2>{picture}{found}<h3>Steps</h3><table>{rows}</table>"


def charts(metrics: Metrics) -> str:
    """Speed, tracking error and tilt over time."""
    series = {
        "speed (m/s)": metrics.speed,
        "tracking error (cm)": 100 * metrics.error,
        "tilt (°)": metrics.tilt,
    }
    figure = new_figure(9, 6)
    seconds = metrics.trajectory.seconds
    panels = figure.subplots(len(series), sharex=True)
    for axes, (label, values) in zip(panels, series.items(), strict=True):
        axes.plot(seconds, values, color=ROBOT_COLOUR, lw=1.2)
        for kind, colour, dashes in _EVENT_LINES:
            times = [event.seconds for event in metrics.events if event.kind is kind]
            if times:
                along = axes.get_xaxis_transform()
                axes.vlines(times, 0, 1, colour, dashes, label=kind, transform=along)
        axes.set(ylabel=label, ylim=(0, None))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("seconds, by the robot's clock")
    if panels[0].get_legend_handles_labels()[0]:
        panels[0].legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return f"<h2>Speed, tracking error and tilt</h2>{_image(figure, ', '.join(series))}"


def log(metrics: Metrics) -> str:
    """A table of the events."""
    rows = []
    stops = 0
    for seconds, place, kind, reason in metrics.events:
        stops += kind is EventKind.STOP
        what = f"stop {stops}" if kind is EventKind.STOP else kind
        cells = f"{seconds:.1f} s", f"{place.real:.2f}, {place.imag:.2f}", what, escape(reason)
        rows.append(f'<tr class="{kind}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>')
    head = "<tr><th>Time</th><th>Place (m)</th><th>Event</th><th>Reason</th></tr>"
    nothing = "There were none." if metrics.has_status else "This recording does not tell of them."
    table = f"<table>{head}{''.join(rows)}</table>" if rows else f"<p>{nothing}</p>"
    return f"<h2>Goals, replans and stops</h2>{table}"


SECTIONS: list[Callable[[Metrics], str]] = [outcome, summary, fire, paths, charts, log]


def report_html(metrics: Metrics) -> str:
    """The whole page. It holds its pictures, and runs no script."""
    name = escape(metrics.trajectory.recording.file.name)
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return "\n".join([
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{name}{TITLE_ENDING}<style>{_STYLE}</style><h1>{name}</h1>",
        *(section(metrics) for section in SECTIONS),
        "</html>\n",
    ])  # fmt: skip


def _image(figure: Figure, description: str) -> str:
    figure.savefig(png := BytesIO(), format="png", dpi=130)
    data = b64encode(png.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{data}">'
