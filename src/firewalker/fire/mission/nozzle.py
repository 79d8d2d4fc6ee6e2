"""Which cells are worth water, and where to point the nozzle."""

import cv2
import numpy as np

from firewalker.fire.config import Sprayer
from firewalker.fire.model.belief import Belief
from firewalker.fire.model.grid import CELL, Indices

MAX_SQUIRTS = 2
"""On one cell from one viewpoint. One that still looks hot is most likely in line with another."""
_RIM_SEARCH_CELLS = 40
"""Cells around a fire within which its wet rim is looked for."""
_BORDER = 2
_OUTSIDE = 2


class Nozzle:
    """Remembers where the water has gone. That guides the aim, and is never trusted for safety."""

    def __init__(self, sprayer: Sprayer, belief: Belief) -> None:
        self._sprayer = sprayer
        self._belief = belief
        self._grid = belief.grid
        self.given = np.zeros(self._grid.shape, np.float32)
        """The litres that have been aimed at each cell."""
        self._wet = np.zeros(self._grid.shape, bool)
        self._squirts = np.zeros(self._grid.shape, np.int32)
        self._sprayed_while_hot: set[int] = set()

    def edge(self, fire: Indices) -> Indices:
        """The burning cells of a fire that have fuel beside them; the rest go out by themselves."""
        belief = self._belief
        confirmed = fire[belief.confirmed.flat[fire]]
        if not len(confirmed):
            return fire[belief.hot.flat[fire]]
        rows, cols = np.divmod(confirmed, self._grid.shape[1])
        bottom = max(rows.min() - _RIM_SEARCH_CELLS, 0)
        left = max(cols.min() - _RIM_SEARCH_CELLS, 0)
        top = rows.max() + _RIM_SEARCH_CELLS
        right = cols.max() + _RIM_SEARCH_CELLS
        window = np.s_[bottom:top, left:right]
        rim = belief.confirmed[window] | self._wet[window] | self._grid.solid[window]
        # Water lands a cell off, and leaves gaps that the dilation closes.
        regions = cv2.dilate(np.pad(rim, _BORDER).view(np.uint8), None)
        cv2.floodFill(regions, None, (0, 0), _OUTSIDE)
        beside_fuel = cv2.dilate((regions == _OUTSIDE).view(np.uint8), None, iterations=2)
        edge = confirmed[beside_fuel[rows - bottom + _BORDER, cols - left + _BORDER] > 0]
        return edge if len(edge) else confirmed

    def litres(self, cells: Indices) -> float:
        """What it takes to wet a line around them."""
        if not len(cells):
            return 0.0
        corners = np.column_stack(np.divmod(cells, self._grid.shape[1])).astype(np.int32)
        perimeter = cv2.arcLength(cv2.convexHull(corners), True)
        squirts = 1 + perimeter / 3  # each wets three cells of it
        return squirts * self._sprayer.squirt * self._sprayer.flow

    def in_range(self, position: complex, cells: Indices) -> Indices:
        """Those that the jet can get at: the driest first, and of those the nearest."""
        grid = self._grid
        cells = cells[self._squirts.flat[cells] < MAX_SQUIRTS]
        distances = np.abs(grid.points(cells) - position)
        order = np.lexsort([distances, self._squirts.flat[cells]])
        cells = cells[order[distances[order] <= self._sprayer.reach + CELL]]
        return cells[grid.in_sight(position, grid.points(cells))]

    def aim(self, position: complex, first: int, edge: Indices) -> complex:
        """Where one squirt covers the cell `first` and the most of `edge`; it is counted."""
        grid = self._grid
        middles = grid.square(first)
        patches = grid.square(middles)
        covered = (np.isin(patches, edge) / (1 + 3 * self._squirts.flat[patches])).sum(1)
        points = grid.points(middles)
        reachable = grid.in_sight(position, points, self._sprayer.reach)
        scores = (covered + 1) * reachable - 0.1 * np.abs(points - grid.points(first))
        best = scores.argmax()
        patch = patches[best]
        self._squirts.flat[patch] += 1
        self._wet.flat[patch] = True
        self.given.flat[middles[best]] += self._sprayer.squirt * self._sprayer.flow
        self._sprayed_while_hot.update(patch[self._belief.hot.flat[patch]].tolist())
        return complex(points[best])

    def finish_viewpoint(self) -> bool:
        """Start counting squirts anew, and say whether this viewpoint's water did any good."""
        sprayed = list(self._sprayed_while_hot)
        self._squirts[:] = 0
        self._sprayed_while_hot = set()
        return bool(sprayed) and bool(self._belief.confirmed.flat[sprayed].mean() < 0.6)
