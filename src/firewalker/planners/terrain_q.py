"""The planner `terrain_q`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import MAX_GRADED, UNIT
from firewalker.job import Job
from firewalker.learning.terrain.network import (
    Floats,
    TerrainNetwork,
    check_robot,
    shipped_weights,
)
from firewalker.learning.terrain.patches import Terrain, has_terrain
from firewalker.learning.world import STEPS
from firewalker.planners.base import Planner
from firewalker.planners.q_sweep import QSweep
from firewalker.planners.slip import action_costs
from firewalker.planners.sweep import Sweep

MAX_CELLS = 3_000 * 3_000
"""With diagonal moves, a map this large takes over a gigabyte."""
_LENGTHS = np.hypot(*STEPS.T).astype(np.float32)


class _Prediction(NamedTuple):
    """What the network makes of one map's layers, as [row, col, move]."""

    layers: Mapping[str, Floats]
    resolution: float
    effort: Floats
    """A move's pace, as a multiple of that on a level floor."""
    slip: Floats


class TerrainQ(Planner):
    """A pretrained network prices each move by the ground around it, and the sweep does the rest.

    The network has no say on obstacles: they stay blocked, and costly to go near.
    """

    name = "terrain_q"
    uses_terrain = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._file = Path(self.options.policy_file or shipped_weights()).expanduser()
        self.network = TerrainNetwork.load(self._file)
        self._on_a_floor = QSweep(connectivity=self.options.connectivity)
        self._predicted: _Prediction | None = None
        self._swept: tuple[Costmap, Sweep] | None = None

    def check_robot(self, description: Mapping[str, Any]) -> None:
        """Raise `BadInput` unless the network was trained for a robot built like this one."""
        check_robot(self.network.robot, description, self._file)

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> NDArray[np.int64]:
        """The quickest route for a robot that steers back onto it after each slip."""
        swept = self._swept
        if swept is None or swept[0] is not costmap:
            if not has_terrain(costmap):
                return self._on_a_floor.find_path(costmap, start, goal, job)
            costs = self.move_costs(costmap, job)
            swept = self._swept = costmap, Sweep(costmap, self.options.connectivity, costs)
        return swept[1].path(start, goal, job)

    def q_table(self, costmap: Costmap, goal: Cell, job: Job | None = None) -> NDArray[np.float64]:
        """Q[row, col, move]: minus the expected seconds to the goal, for a robot that goes on from
        wherever it slips to. It is −inf for a move that is not allowed, and NaN in cells that have
        no path.
        """
        job = job or Job()
        slip = self._predict(costmap, job).slip
        costs = action_costs(costmap, self.move_costs(costmap, job), slip, goal, job)
        costs[np.isinf(costs.min(axis=2))] = np.nan
        return np.multiply(costs, -self.network.level_pace * costmap.resolution, out=costs)

    def move_costs(self, costmap: Costmap, job: Job | None = None) -> Floats:
        """[row, col, move], where a straight move across a level floor costs 1."""
        effort = self._predict(costmap, job or Job()).effort
        rows, cols = costmap.shape
        moves = effort.shape[2]
        near_obstacles = np.pad(costmap.levels.clip(0, MAX_GRADED), 1)
        entered = np.dstack(
            [near_obstacles[r : r + rows, c : c + cols] for r, c in STEPS[:moves] + 1]
        )
        costs = np.multiply(entered, np.float32(1 / UNIT))
        costs += effort
        return np.multiply(costs, _LENGTHS[:moves], out=costs)

    def effort(self, costmap: Costmap, points: NDArray) -> float:
        """What the ground costs along fractional (row, col) `points`, a cell apart at most.

        It is their length, unless the latest plan was made over these layers and found terrain.
        """
        if not self._swept or self._swept[0].layers is not costmap.layers:
            return super().effort(costmap, points)
        steps = np.diff(points, axis=0)
        lengths = np.hypot(*steps.T)
        efforts = self._predict(costmap, Job()).effort[*np.rint(points[:-1]).astype(int).T]
        moves = efforts.shape[1]
        # A direction between two moves' takes a blend of their costs.
        cosines = (steps / lengths[:, None]) @ (STEPS[:moves] / _LENGTHS[:moves, None]).T
        shares = np.maximum(1 - np.arccos(cosines.clip(-1, 1)) / (2 * np.pi / moves), 0)
        return float(lengths @ (shares * efforts).sum(axis=1))

    def assess(self, costmap: Costmap, job: Job) -> tuple[Floats, Floats]:
        """Each move's effort and slip. A subclass may put another model of the ground here."""
        if not has_terrain(costmap):
            effort = np.ones((*costmap.shape, self.options.connectivity), np.float32)
            return effort, np.zeros_like(effort)
        pace, slip = self.network.predict_map(Terrain(costmap), self.options.connectivity, job)
        return np.divide(pace, self.network.level_pace, out=pace), slip

    def _predict(self, costmap: Costmap, job: Job) -> _Prediction:
        """Kept while the layers stay the same objects, as they do when only lidar marks change."""
        last = self._predicted
        if last and last.layers is costmap.layers:
            same_shape = last.effort.shape[:2] == costmap.shape
            if same_shape and last.resolution == costmap.resolution:
                return last
        if costmap.levels.size > MAX_CELLS:
            raise BadInput(
                f"The map has {costmap.levels.size:,} cells, and {self.name} takes {MAX_CELLS:,} "
                "at most; set a larger cell_size."
            )
        prediction = _Prediction(costmap.layers, costmap.resolution, *self.assess(costmap, job))
        self._predicted = prediction
        return prediction
