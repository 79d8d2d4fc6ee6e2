"""What the navigator and the gait controller tell each other."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from firewalker.navigation.route import Route

if TYPE_CHECKING:  # it loads numba, which a client does without
    from firewalker.navigation.escape_times import Deadlines


class Goal(NamedTuple):
    """Where to go, in the map frame."""

    point: complex
    heading: float | None = None
    """None keeps the robot's own."""
    deadlines: "Deadlines | None" = None
    """Its route must meet these, or any later ones that bind every goal."""
    is_from_map: bool = False
    """Whether it was picked on a map that is being built, and so drifts along with that map."""

    @classmethod
    def at(cls, position: tuple[float, ...]) -> "Goal":
        """The goal at (x, y) or (x, y, yaw)."""
        return cls(complex(*position[:2]), position[2] if position[2:] else None)

    @property
    def position(self) -> tuple[float, ...]:
        """The inverse of `at`."""
        heading = () if self.heading is None else (self.heading,)
        return (self.point.real, self.point.imag, *heading)


class Plan(NamedTuple):
    """A route, or None for stop. Its stamp in nanoseconds is its name."""

    stamp: int = 0
    route: Route | None = None


class GoalState(StrEnum):
    """How far the navigator has come with its goal."""

    IDLE = "idle"
    PLANNING = "planning"
    FOLLOWING = "following"
    RECOVERING = "recovering"
    ARRIVED = "arrived"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_active(self) -> bool:
        """Whether the goal has yet to end."""
        return self in (GoalState.PLANNING, GoalState.FOLLOWING, GoalState.RECOVERING)


class GoalError(StrEnum):
    """The values of `NavStatus.error` that are not the names of exceptions."""

    STOPPED = "Stopped"
    STUCK = "Stuck"


class StopCause(StrEnum):
    """Which stop condition holds. Programs decide by this; the `reason` beside it is for people."""

    NONE = "none"
    STARTING = "starting"
    """An input has not come yet."""
    E_STOP = "e_stop"
    BODY = "body"
    """The body is disarmed or at fault, or has stopped following the commands."""
    TILT = "tilt"
    EDGE = "edge"
    """The ground ahead was missing or too steep, while the robot was driven by hand."""
    SITTING = "sitting"
    SILENT_INPUT = "silent_input"
    BLIND = "blind"
    """Scans come, but they measure nothing where they should."""
    NO_POSE = "no_pose"
    LOST = "lost"
    """The pose is too uncertain to walk on."""
    COSTMAP = "costmap"
    CLOCK = "clock"
    RESTART = "restart"
    SHUTDOWN = "shutdown"


@dataclass(frozen=True)
class NavStatus:
    """The navigator's heartbeat, on `nav_status`."""

    state: GoalState = GoalState.IDLE
    reason: str = "Waiting for a goal."
    goal: int = 0
    """The goal's number, from 1."""
    goal_id: str = ""
    """Unlike the number, never repeated after a restart."""
    goal_x: float = 0.0
    goal_y: float = 0.0
    goal_is_from_map: bool = False
    age: float = 0.0
    """Seconds since the goal was given: a duration, which hosts with different clocks can share."""
    plan: int = 0
    """The stamp of the plan to follow."""
    planner: str = ""
    error: str = ""
    """The class of the error that ended the goal, such as NoPath, or a `GoalError`."""
    stop_cause: StopCause = StopCause.NONE
    """The stop condition that ended the goal. After one, only a person may start the robot."""
    replans: int = 0
    recoveries: int = 0
    remaining: float = 0.0
    """Metres of the route."""
    fraction: float = 0.0
    """How much of the training, or of the route, is done."""
    episodes: int = 0
    mean_return: float = 0.0
    last_cancelled: int = -1
    """The number of the goal at the latest cancel, even if it had ended; it outlasts new goals."""

    @property
    def goal_point(self) -> complex:
        """The goal, as x + iy."""
        return complex(self.goal_x, self.goal_y)

    @property
    def was_stopped(self) -> bool:
        """Whether a stop condition ended the goal; `stop_cause` says which."""
        return self.error == GoalError.STOPPED


class WalkState(StrEnum):
    """What the gait controller is doing with the plan."""

    IDLE = "idle"
    WAITING = "waiting"
    """An input has not come yet."""
    WALKING = "walking"
    BLOCKED = "blocked"
    LOST = "lost"
    """The robot is not where the plan expects it."""
    STUCK = "stuck"
    EDGE = "edge"
    """The ground ahead is missing or too steep, and the robot has stepped back."""
    ARRIVED = "arrived"
    STOPPED = "stopped"
    """A stop condition held, so the goal is dropped."""
    BY_HAND = "by_hand"
    """`cmd_vel` took over, so the goal is dropped."""


@dataclass(frozen=True)
class GaitStatus:
    """The gait controller's progress, on `gait_status`."""

    state: WalkState = WalkState.IDLE
    reason: str = "Standing."
    goal_id: str = ""
    plan: int = 0
    """The stamp of the plan that this is about."""
    tolerance: float = 0.0
    """Metres from the goal that count as there."""
    not_ready_reason: str = "Starting."
    """Why the robot could not follow a plan at this moment; empty if it could."""
    stop_cause: StopCause = StopCause.STARTING
    """The stop condition that has stopped the robot, or else the one that holds at this moment."""
    is_ready: bool = False
    """Whether the robot could follow a plan at this moment."""
    pose_error: float = 0.0
    """On arrival, the metres by which the pose may be wrong, as two standard deviations."""
    edge_x: float = 0.0
    edge_y: float = 0.0
    """In the state `EDGE`, where on the map that ground is."""


@dataclass(frozen=True)
class GridStatus:
    """The heartbeat of `grid_state`, on `grid_status`."""

    state: str
    reason: str
    stop_cause: StopCause = StopCause.NONE
    """Why the costmap cannot be trusted, if so."""
