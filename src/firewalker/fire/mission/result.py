"""How a mission went, whether it ran over ROS or in one process."""

from dataclasses import dataclass
from typing import Any

from firewalker.fire.mission.status import MissionStatus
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
