"""What `q_sweep` and `astar` share: one search, which each runs from its own end."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import NoPath
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.planners.base import NO_PATH, Planner
from firewalker.planners.search.tile_search import TileSearch
from firewalker.planners.sweep import Sweep

_SMALL_MAP = 128 * 128  # cells; searching all of them takes microseconds


class ExactPlanner(Planner):
    """Returns a cheapest path. It keeps its memory between queries, and never an answer."""

    detects_no_path = True
    backward: ClassVar[bool]
    """Whether to search from the goal toward the start."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._idle: list[TileSearch] = []
        self._worth_labelling: Costmap | None = None

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> NDArray[np.int64]:
        """A cheapest path, by the search over tiles."""
        if costmap is self._worth_labelling and not costmap.connects(start, goal):
            raise NoPath(NO_PATH)
        # A search is taken out while in use, so two threads never share one.
        try:
            search = self._idle.pop()
        except IndexError:
            search = TileSearch(self.options.connectivity, self.backward)
        cells = search.path(costmap, start, goal, job)
        self._idle.append(search)
        # Labelling regions costs several searches, and a walking robot's costmap seldom gets two.
        if costmap.levels.size > _SMALL_MAP:
            self._worth_labelling = costmap
        if len(cells):
            return cells
        self._worth_labelling = costmap
        if not costmap.connects(start, goal):
            raise NoPath(NO_PATH)
        # The path costs more than the tiles' 32-bit values hold.
        return Sweep(costmap, self.options.connectivity).path(start, goal, job)
