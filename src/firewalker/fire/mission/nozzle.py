"""Which cells are worth water, and where to point the nozzle."""

import math

import cv2
import numpy as np

from firewalker.fire.mission.config import Sprayer
from firewalker.fire.model.belief import Belief
from firewalker.fire.model.grid import CELL, Indices

SQUIRTS = 2
"""On one cell from one stand. A cell that still looks hot is most likely in line with another."""
_SCAR = 40  # cells around a fire within which its wet rim is looked for


class Nozzle:
    """Remembers where the water has gone. That guides the aim, and is never trusted for safety."""

    def __init__(self, sprayer: Sprayer, belief: Belief) -> None:
        self._sprayer, self._belief, self._plot = sprayer, belief, belief.plot
        self._wet = np.zeros(self._plot.shape, bool)
        self._squirts = np.zeros(self._plot.shape, np.int32)
        self._were_hot: set[int] = set()

    def edge(self, fire: Indices) -> Indices:
        """The burning cells of a fire that have fuel beside them; the rest go out by themselves."""
        belief, plot = self._belief, self._plot
        if not len(sure := fire[belief.sure.flat[fire]]):
            return fire[belief.hot.flat[fire]]
        rows, cols = np.divmod(sure, plot.shape[1])
        bottom, left = max(rows.min() - _SCAR, 0), max(cols.min() - _SCAR, 0)
        window = np.s_[bottom : rows.max() + _SCAR, left : cols.max() + _SCAR]
        rim = np.pad(belief.sure[window] | self._wet[window] | plot.solid[window], 2)
        scar = cv2.dilate(rim.view(np.uint8), None)  # water lands a cell off, and leaves gaps
        cv2.floodFill(scar, None, (0, 0), 2)
        beside_fuel = cv2.dilate((scar == 2).view(np.uint8), None, iterations=2)
        edge = sure[beside_fuel[rows - bottom + 2, cols - left + 2] > 0]
        return edge if len(edge) else sure

    def litres(self, cells: Indices) -> float:
        """What it takes to wet a line around them."""
        if not len(cells):
            return 0.0
        corners = np.column_stack(np.divmod(cells, self._plot.shape[1])).astype(np.int32)
        squirts = 1 + cv2.arcLength(cv2.convexHull(corners), True) / 3
        return squirts * self._sprayer.squirt * self._sprayer.flow

    def in_range(self, here: complex, cells: Indices) -> Indices:
        """Those that the jet can get at: the driest first, and of those the nearest."""
        plot = self._plot
        cells = cells[self._squirts.flat[cells] < SQUIRTS]
        distances = np.abs(plot.points(cells) - here)
        order = np.lexsort([distances, self._squirts.flat[cells]])
        cells = cells[order[distances[order] <= self._sprayer.reach + CELL]]
        return cells[plot.clear_lines(np.array([here]), plot.points(cells), math.inf)[0]]

    def aim(self, here: complex, first: int, edge: Indices) -> complex:
        """Where one squirt covers the cell `first` and the most of `edge`; it is counted."""
        plot, hot = self._plot, self._belief.hot
        middles = plot.square(first)
        patches = plot.square(middles)
        covered = (np.isin(patches, edge) / (1 + 3 * self._squirts.flat[patches])).sum(1)
        points = plot.points(middles)
        possible = plot.clear_lines(np.array([here]), points, self._sprayer.reach)[0]
        merit = (covered + 1) * possible - 0.1 * np.abs(points - points[4])
        patch = patches[best := merit.argmax()]
        self._squirts.flat[patch] += 1
        self._wet.flat[patch] = True
        self._were_hot.update(patch[hot.flat[patch]].tolist())
        return complex(points[best])

    def move_on(self) -> bool:
        """End a stand, and say whether its water did any good."""
        sprayed = list(self._were_hot)
        self._squirts[:], self._were_hot = 0, set()
        return bool(sprayed) and bool(self._belief.sure.flat[sprayed].mean() < 0.6)
