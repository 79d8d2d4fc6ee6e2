"""How a mission went, whether it ran over ROS or in one process."""

from dataclasses import dataclass
from typing import Any

from firewalker.fire.status import MissionStatus
from firewalker.grid.geometry import GridMap

WALK_FIGURES = ("simulator", "collisions", "falls", "distance_m")


@dataclass
class Debrief:
    """How a mission went."""

    figures: dict[str, Any]
    trail: list[complex]
    picture: GridMap | None
    """The fire at the end."""


def figures(self) -> dict[str, Any]:
    """The simulator's verdict on the walking."""
    score = self.simulation.score.summary()
    kept = {key: score[key] for key in WALK_FIGURES}
    return kept | {"walking_seconds": self._walking}


@dataclass
class Debrief:
    """How a mission went."""

    figures: dict[str, Any]
    trail: list[complex]
    picture: GridMap | None
    """The fire at the end."""


def rehearse(
    mission: Mission,
    blaze: Blaze,
    robot: Robot,
    on_update: Callable[[MissionStatus], object] = lambda _: None,
    until: float = math.inf,
) -> Debrief:
    """Run a mission to its end. It learns of `blaze` only by images and the reported wind."""
    trail: list[complex] = []
    aim = None
    while True:
        readings = robot.readings()
        now, pose = readings.time, readings.pose
        trail.append(pose.xy)
        blaze.step(now, pose.xy, aim)
        mission.lookout.hear_wind(blaze.reported_wind, now)
        mission.see(blaze.image(pose), pose, now)
        command = mission.update(readings)
        on_update(status := mission.status)
        if status.state.is_over or now >= min(until, mission.brief.time_limit + OVERTIME):
            return Debrief(figures(status, blaze.summary()), trail, blaze.picture())
        aim = command.aim
        robot.obey(command)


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
