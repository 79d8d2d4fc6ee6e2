"""What there is to see at one moment. The live page and the animation both draw it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.route import Route
from firewalker.navigation.status import NavStatus
from firewalker.transform import Transform
from firewalker.world.world import World

Q_CELLS = 256
"""The most cells along a side of the Q-values that are published."""


class Level(IntEnum):
    """The levels of a DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


class NodeState(NamedTuple):
    """A node's latest message on `diagnostics`."""

    level: Level
    state: str
    reason: str


@dataclass
class Snapshot:
    """Replace a field to change it, never its contents: layers detect changes by identity."""

    world: World | None = None
    costmap: Costmap | None = None
    q: NDArray[np.float32] | None = None
    """`sample_q` of the planner's table."""
    keepout: GridMap | None = None
    fire: GridMap | None = None
    """The virtual fire, or without one what the mission has seen; in `FireCellState` values."""
    pose: Transform | None = None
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

    @property
    def goal(self) -> complex | None:
        """Where the latest goal lies on the map; None before the first."""
        return complex(self.status.goal_x, self.status.goal_y) if self.status.goal else None

    def update_status(self, status: NavStatus) -> None:
        """Take the navigator's heartbeat, which carries the training curve."""
        learned = self.curve[-1][0] if self.curve else 0
        is_new = (status.goal_id, status.planner) != (self.status.goal_id, self.status.planner)
        if is_new or 0 < status.episodes < learned:
            self.curve = ()
            learned = 0
        if status.episodes > learned:
            self.curve += ((status.episodes, status.mean_return),)
        self.status = status

    def on_ground(self, points: ArrayLike, lift: float = 0.0) -> NDArray[np.float64]:
        """Complex points as (x, y, z), `lift` metres above the ground."""
        x = np.real(points)
        y = np.imag(points)
        z = self.world.height(x, y) if self.world else np.zeros_like(x)
        return np.stack([x, y, z + lift], axis=-1)


def q_stride(shape: tuple[int, ...]) -> int:
    """Cells between the samples of a costmap's Q-values."""
    return math.ceil(max(shape[:2]) / Q_CELLS)


def sample_q(table: NDArray[np.floating]) -> NDArray[np.float32]:
    """Q[row, col, move] at every `q_stride`th cell, from the first."""
    every = q_stride(table.shape)
    return table[::every, ::every].astype(np.float32)
