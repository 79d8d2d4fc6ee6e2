"""Shows a mission: its steps while it lasts, and then a summary."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from firewalker.cli.result import Result
from firewalker.fire.mission.result import failure, headline
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.fire.search.findings import Finding
from firewalker.fire.search.gis_formats import describe

_LINES = (
    ("searched_share", "searched", "{:.1%} of the open ground"),
    ("missed", "missed", "{}"),
    ("false_alarms", "false finds", "{}"),
    ("seconds", "time", "{:.0f} s"),
    ("distance_m", "walked", "{:.1f} m"),
    ("water_litres", "water", "{:.2f} l"),
    ("refills", "refills", "{}"),
    ("burnt_m2", "burnt", "{:.1f} m²"),
    ("retreats", "retreats", "{}"),
    ("burnovers", "burnovers", "{}"),
    ("pose_max_error_m", "pose error", "{:.2f} m at most"),
    ("reason", "outcome", "{}"),
    ("findings", "findings", "{}"),
)


@contextmanager
def show_steps(speed: float = 0.0) -> Iterator[Callable[[MissionStatus], None]]:
    """A callback that tells each new step of the mission, and keeps it to `speed`."""
    last_headlines = [""]
    began = time.monotonic()
    with tqdm(bar_format="{desc}", disable=None, leave=False) as line:

        def show(status: MissionStatus) -> None:
            line.set_description_str(
                f"{status.seconds:5.0f} s  {status.litres:.2f} l  {status.state}"
            )
            # The summary gives the last step and, of a no-go, the verdict.
            headlines = status.headlines[:1] if status.state.is_over else status.headlines
            for step in headlines:
                if step not in last_headlines and status.state is not Phase.NO_GO:
                    line.write(f"{status.seconds:5.0f} s  {step}", file=sys.stderr)
            last_headlines[:] = "", *status.headlines
            if speed:
                time.sleep(max(began + status.seconds / speed - time.monotonic(), 0))

        yield show


def summarise_mission(figures: dict[str, Any], findings: Sequence[Finding] = ()) -> Result:
    """A real fire has no score, and a real robot no simulator's."""
    if figures["phase"] == Phase.NO_GO:
        return Result("", figures, figures["verdict"], 1)
    is_search = figures["searched_share"] is not None
    unsaid = ("burnt_m2",) if is_search else ("missed", "false_alarms")
    lines = [headline(figures)]
    lines += [
        f"  {label:<11} {form.format(figures[key])}"
        for key, label, form in _LINES
        if figures.get(key) is not None and (figures[key] or key not in unsaid)
    ]
    lines += [
        f"  {number:>3}  ({finding.x:.2f}, {finding.y:.2f})  {describe(finding)}"
        for number, finding in enumerate(findings, 1)
    ]
    if figures.get("judged_by") == "believed_pose":
        lines.append(
            "  There is no ground truth, so this goes by the pose that the robot believes."
        )
    error = failure(figures)
    return Result("\n".join(lines), figures, error, int(bool(error)))
