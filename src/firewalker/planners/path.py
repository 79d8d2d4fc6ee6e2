"""A planner's answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import MOVE_STEPS


@dataclass(eq=False, slots=True)
class Path:
    """A walk between neighbouring cells that has passed the check."""

    cells: NDArray[np.int64]
    """Every (row, col) from the start to the goal."""
    cost: float
    """The sum, over the steps, of the length in cells times the cost of the cell entered."""

    @property
    def length(self) -> float:
        """In cells; times the resolution gives metres."""
        return float(np.hypot(*np.diff(self.cells, axis=0).T).sum())

    @property
    def moves(self) -> list[int] | None:
        """The paper's moves (0 left, 1 up, 2 right, 3 down), or None if a step is diagonal."""
        matches = (np.diff(self.cells, axis=0)[:, None] == MOVE_STEPS).all(axis=2)
        return matches.argmax(axis=1).tolist() if matches.any(axis=1).all() else None

    @property
    def corners(self) -> NDArray[np.int64]:
        """The start, each cell where the path turns, and the goal."""
        keep = np.ones(len(self.cells), bool)
        keep[1:-1] = np.diff(self.cells, n=2, axis=0).any(axis=1)
        return self.cells[keep]
