"""What there is to see at one moment. The live page and the animation both draw it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.bodies.guard import BodyStatus
from firewalker.fire.mission.overview import MissionOverview
from firewalker.fire.mission.status import MissionStatus
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.route import Route
from firewalker.navigation.status import GaitStatus, NavStatus, StopCause
from firewalker.navigation.task import TaskStatus
from firewalker.transform import Transform
from firewalker.world.world import World


class Level(IntEnum):
    """The levels of a DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


class JobKind(StrEnum):
    """Who is giving the robot its goals."""

    WALK = "walk"
    """Nobody: there is one goal."""
    TASK = "task"
    """A patrol or an exploration."""
    MISSION = "mission"


class NodeState(NamedTuple):
    """A node's latest message on `diagnostics`."""

    level: Level
    state: str
    reason: str


@dataclass
class Snapshot:
    """Replace a field to change it, never its contents: layers detect changes by identity."""

    world: World | None = None
    map: GridMap | None = None
    costmap: Costmap | None = None
    q: NDArray[np.float32] | None = None
    """`sample_q` of the planner's table."""
    keepout: GridMap | None = None
    fire: GridMap | None = None
    """The virtual fire, or without one what the mission has seen; in `FireCellState` values."""
    searched: GridMap | None = None
    """In the values of `Searched`."""
    overview: MissionOverview | None = None
    jet: complex | None = None
    """Where the water lands, while the pump runs."""
    pose: Transform | None = None
    pose_error: float = 0.0
    """Metres, as two standard deviations; 0 for a pose that states none."""
    angles: Mapping[str, float] = field(default_factory=dict)
    """Radians, by the joints' names."""
    route: Route | None = None
    trail: tuple[complex, ...] = ()
    scan: NDArray[np.float64] | None = None
    """(x, y, z) of the lidar's hits, on the map."""
    status: NavStatus = field(default_factory=NavStatus)
    curve: tuple[tuple[int, float], ...] = ()
    """(episodes, mean return) of the latest training."""
    nodes: Mapping[str, NodeState] = field(default_factory=dict)

    gait: GaitStatus | None = None
    """Like those that follow, None while its node is not heard."""
    body: BodyStatus | None = None
    mission: MissionStatus | None = None
    task: TaskStatus | None = None
    battery: str | None = None
    fire_score: dict[str, Any] | None = None
    has_planner: bool = False
    """Whether one has ever been heard."""
    silent: frozenset[str] = frozenset()
    """The nodes that were heard, and are no longer."""
    is_driven: bool = False
    is_starting_exploration: bool = False

    last_job: JobKind | None = None
    """The one that is under way, or else the one whose outcome still describes the robot."""
    resumable: JobKind | None = None
    was_released: bool = False
    """Whether the release of the e-stop is the last thing that has happened."""
    _was_stopped: bool = False
    _goal_id: str = ""

    @property
    def goal(self) -> complex | None:
        """Where the latest goal lies on the map; None before the first."""
        return complex(self.status.goal_x, self.status.goal_y) if self.status.goal else None

    @property
    def job(self) -> JobKind | None:
        """What the robot is busy with."""
        if self.mission and self.mission.has_begun and not self.mission.state.is_over:
            return JobKind.MISSION
        if self.is_starting_exploration or (self.task and self.task.is_active):
            return JobKind.TASK
        return (
            JobKind.WALK if self.status.state.is_active and "planner" not in self.silent else None
        )

    @property
    def is_stopped(self) -> bool:
        """Whether the e-stop is on. With no `body`, the gait controller holds it."""
        if self.body or not self.gait:
            return bool(self.body and self.body.is_pressed)
        return self.gait.stop_cause is StopCause.E_STOP and not self.gait.is_ready

    def note_changes(self) -> None:
        """Keep `last_job`, `was_released` and the trail up to date; call after new statuses."""
        job = self.job
        is_new_goal = self.status.goal_id != self._goal_id
        self._goal_id = self.status.goal_id
        is_led = job in (JobKind.TASK, JobKind.MISSION)
        if (is_led and job is not self.last_job) or (is_new_goal and not is_led):
            self.trail = self.trail[-1:]
            self.last_job = job or JobKind.WALK
        if self.is_driven:
            self.last_job = None
        if self.is_stopped or is_new_goal or is_led or self.is_driven:
            self.was_released = False
        elif self._was_stopped and (self.body or self.gait):
            self.was_released = True
        self._was_stopped = self.is_stopped

    def forget_walk(self) -> None:
        """For a robot that turns out to be elsewhere."""
        self.trail = ()
        self.last_job = None

    def on_ground(self, points: ArrayLike, lift: float = 0.0) -> NDArray[np.float64]:
        """Complex points as (x, y, z), `lift` metres above the ground."""
        x = np.real(points)
        y = np.imag(points)
        z = self.world.height(x, y) if self.world else np.zeros_like(x)
        return np.stack([x, y, z + lift], axis=-1)
