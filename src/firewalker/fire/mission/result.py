"""How a mission went, whether it ran over ROS or in one process."""

from dataclasses import dataclass
from typing import Any

from firewalker.fire.mission.status import MissionStatus
from firewalker.grid.geometry import GridMap

WALK_FIGURES = ("simulator", "collisions", "falls", "distance_m")


@dataclass
class MissionResult:
    """How a mission went."""

    figures: dict[str, Any]
    trail: list[complex]
    picture: GridMap | None
    """The fire at the end."""


def figures(status: MissionStatus, truth: dict[str, Any]) -> dict[str, Any]:
    """The virtual fire's verdict beside the mission's last word, for `--json`."""
    return truth | {
        "phase": str(status.state),
        "verdict": status.verdict,
        "reason": status.reason,
        "seconds": status.seconds,
        "retreats": status.retreats,
        "refills": status.refills,
    }
