"""How a mission went, whether it ran over ROS or in one process."""

from dataclasses import dataclass
from typing import Any

from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.grid.geometry import GridMap

_WALK_FIGURES = (
    *("simulator", "sensors", "collisions", "falls", "distance_m"),
    *("pose_rms_m", "pose_max_error_m", "odometry_error_m"),
)


@dataclass
class MissionResult:
    """How a mission went."""

    figures: dict[str, Any]
    trail: list[complex]
    picture: GridMap | None
    """The fire at the end."""


def walk_figures(score: dict[str, Any]) -> dict[str, Any]:
    """Those of a simulator's figures that a mission reports; a real robot has none."""
    return {key: score[key] for key in _WALK_FIGURES if key in score}


def figures(status: MissionStatus, truth: dict[str, Any]) -> dict[str, Any]:
    """The virtual fire's verdict beside the mission's final status, for `--json`."""
    has_area = status.searched_share >= 0
    return truth | {
        "searched_share": status.searched_share if has_area else None,
        "all_sides_share": status.all_sides_share if has_area else None,
        "search_unfinished": status.is_search_unfinished,
        "findings": status.findings or None,
        "save_error": status.save_error or None,
        "phase": str(status.state),
        "verdict": status.verdict,
        "reason": status.reason,
        "seconds": status.seconds,
        "retreats": status.retreats,
        "refills": status.refills,
    }


def headline(figures: dict[str, Any]) -> str:
    """What was achieved. Only a virtual fire can tell how many fires there were."""
    is_search = figures["searched_share"] is not None
    if "extinguished" not in figures:
        return "The mission has ended."
    where = f" in {figures['simulator']}" if "simulator" in figures else ""
    total = figures["extinguished"] + figures["remaining"]
    what = "hot spots" if is_search and not figures["burnt_m2"] else "fires"
    return f"Put out {figures['extinguished']} of {total} {what}{where}."


def failure(figures: dict[str, Any]) -> str:
    """Why the mission counts as failed; empty if it does not."""
    if figures.get("burnovers"):
        return "The fire came within four flame heights of the robot; widen 'safety'."
    if not figures["returned"] or figures["phase"] == Phase.ABORTED:
        return str(figures["reason"])
    if figures["save_error"]:
        return str(figures["save_error"])
    if figures["search_unfinished"]:
        return "The search is not finished; run the same command again, and it goes on."
    if figures.get("remaining"):
        return f"{figures['remaining']} of the fires were not put out; send people."
    return ""
