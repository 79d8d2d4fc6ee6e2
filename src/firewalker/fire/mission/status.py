"""What goes into the mission, and what comes out."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.escape_times import Deadlines
from firewalker.navigation.route import Route
from firewalker.navigation.status import Goal, NavStatus
from firewalker.transform import Transform


class Phase(StrEnum):
    """What the mission is doing."""

    BRIEFING = "briefing"
    WALKING = "walking"
    LOOKING = "looking"
    SPRAYING = "spraying"
    REFILLING = "refilling"
    RETREATING = "retreating"
    RETURNING = "returning"
    DONE = "done"
    NO_GO = "no_go"
    ABORTED = "aborted"

    @property
    def is_over(self) -> bool:
        """Whether the mission has ended."""
        return self in (Phase.DONE, Phase.NO_GO, Phase.ABORTED)


@dataclass(frozen=True)
class MissionStatus:
    """On `mission_status`."""

    state: Phase = Phase.BRIEFING
    reason: str = "Waiting for the thermal camera."
    verdict: str = ""
    """Go or no-go, with the reason."""
    seconds: float = 0.0
    litres: float = 0.0
    slack: float = 0.0
    """Seconds for which the robot could still stay where it is."""
    retreats: int = 0
    refills: int = 0
    step: Phase = Phase.BRIEFING
    """The phase that `reason` describes: `state`, or what a look around has interrupted."""
    starts: int = 0
    """How many missions have been started, this one included."""
    is_ready: bool = False
    """Before the first start: whether `start_mission` would be accepted."""
    searched_share: float = -1.0
    """Of a search area's open ground, what has been seen; −1 where there is no area."""
    all_sides_share: float = -1.0
    """The mean share of the sides from which that ground has been seen."""
    is_search_unfinished: bool = False
    """Whether more time would let a search do more."""
    findings: str = ""
    """The GeoJSON file that holds them so far, if there is one."""
    save_error: str = ""
    """Why the latest findings could not be saved, if they could not."""

    @property
    def has_begun(self) -> bool:
        """Whether a mission has been started. Version 0.1.0 did not count the starts."""
        return self.starts > 0 or self.state is not Phase.BRIEFING

    @property
    def headlines(self) -> tuple[str, str]:
        """The verdict, and the step under way; all the squirts from one place are one step."""
        is_spraying = Phase.SPRAYING in (self.state, self.step)
        return self.verdict, "Spraying." if is_spraying else self.reason


class MissionInputs(NamedTuple):
    """What the mission is told at each update."""

    time: float
    """Seconds from its start."""
    pose: Transform
    costmap: Costmap
    navigation: NavStatus
    route: Route | None = None
    fault: str = ""
    """Why the body is stopped, if it is."""
    camera_is_live: bool = False
    """Images are known to be coming, however far a simulation has run ahead of them."""
    camera_problem: str = ""
    """Why the latest image could not be used, if it could not."""
    map: GridMap | None = None
    """The latest, where one is being built."""
    is_battery_low: bool = False


class Command(NamedTuple):
    """What the mission wants. A new `goal` object is a new goal."""

    goal: Goal | None
    aim: complex | None
    """Where on the map the water should land; None turns the pump off."""
    deadlines: Deadlines
    """The latest, which the goal is to carry."""
