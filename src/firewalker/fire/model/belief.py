"""Where the fire could be, given all that the robot has been told and has seen."""

import cv2
import numpy as np

from firewalker.fire.model.forecast import Forecast
from firewalker.fire.model.grid import FireGrid, Indices
from firewalker.fire.model.spread import Spread
from firewalker.fire.model.thermal import Sighting
from firewalker.grid.geometry import GridMap
from firewalker.world.fire_cells import FireCellState

_EACH_CELL = cv2.DIST_LABEL_PIXEL


class Belief:
    """The suspect cells grow as the worst fire would, and the camera clears the cold ones.

    Water changes nothing here: a spot is out only once all of it has been seen cold.
    """

    def __init__(self, grid: FireGrid, spread: Spread, now: float) -> None:
        self.grid = grid
        self.spread = spread
        self.time = now
        self.suspects: Indices = np.empty(0, np.intp)
        """The cells that may be burning."""
        self.hot = np.zeros(grid.shape, bool)
        """Those that were burning when last seen or reported."""
        self.confirmed = np.zeros(grid.shape, bool)
        """Those of them that were not merely in line with a burning cell: the ones to aim at."""
        self.cold_at = np.full(grid.shape, -np.inf, np.float32)
        """When each cell was last seen cold."""
        self.peak_celsius = np.full(grid.shape, -np.inf, np.float32)
        """For each cell that has been confirmed to burn, the hottest pixel of those images."""
        self._lit_at = np.full(grid.shape, np.inf, np.float32)
        # The camera can never clear a cell in or against an obstacle, so the nearest that it can
        # clear decides for it.
        hidden = cv2.dilate(grid.solid.view(np.uint8), None)
        labels = cv2.distanceTransformWithLabels(hidden, cv2.DIST_L2, 3, labelType=_EACH_CELL)[1]
        self._nearest_visible = np.r_[0, np.flatnonzero(hidden == 0)][labels.ravel()]

    def report(self, cells: Indices) -> Indices:
        """Take cells that are burning, and give those that had not been foreseen."""
        cells = cells[~self.grid.solid.flat[cells]]
        self.hot.flat[cells] = self.confirmed.flat[cells] = True
        new = cells[np.isinf(self._lit_at.flat[cells])]
        if len(new):
            self._lit_at.flat[new] = self.time
            self.suspects = np.concatenate([self.suspects, new])
        return new

    def on_sighting(self, sighting: Sighting) -> Indices:
        """Take an image's cells, and give the burning ones that had not been foreseen."""
        now = np.float32(self.time)
        cold_at = self.cold_at.ravel()
        lit_at = self._lit_at.ravel()
        hot = self.hot.ravel()
        confirmed = self.confirmed.ravel()
        cold_at[sighting.cold] = now
        hot[sighting.cold] = False
        hot[sighting.hot] = True

        suspects = self.suspects
        seen_cold = (cold_at[self._nearest_visible[suspects]] == now) | (cold_at[suspects] == now)
        cleared = seen_cold & ~hot[suspects]
        cold_at[suspects[cleared]] = now
        lit_at[suspects[cleared]] = np.inf
        self.suspects = suspects[~cleared]

        unforeseen = self.report(sighting.hot)
        confirmed[sighting.cold] = False
        confirmed[sighting.uncertain] = False
        # The fringe stays suspect, but has caught no sooner than now; nor does it clear any other.
        cold_at[sighting.fringe] = np.nextafter(now, -np.inf)
        lit_at[sighting.fringe] = np.maximum(lit_at[sighting.fringe], now)
        return unforeseen

    def note_peak(self, hot: Indices, celsius: float) -> None:
        """Take the hot cells of an image, with its highest temperature."""
        cells = hot[self.confirmed.flat[hot]]
        self.peak_celsius.flat[cells] = np.maximum(self.peak_celsius.flat[cells], celsius)

    def advance(self, now: float) -> None:
        """Let the suspect cells spread until `now`."""
        if now > self.time:
            lit = self.spread.advance(self._lit_at, self.suspects, self.cold_at, self.time, now)
            self.suspects = np.concatenate([self.suspects, lit])
            self.time = now

    def picture(self) -> GridMap:
        """Each cell's `FireCellState`."""
        states = np.zeros(self.grid.shape, np.int8)
        states.flat[self.suspects] = FireCellState.SUSPECT
        states[self.hot] = FireCellState.BURNING
        return GridMap(states, self.grid.resolution, self.grid.origin)

    def forecast(self, until: float) -> Forecast:
        """The earliest that the fire can be anywhere. No obstacle is trusted to stop it."""
        arrival = self._lit_at.copy()
        self.spread.advance(arrival, self.suspects, self.cold_at, self.time, until)
        return Forecast(arrival, self.spread.flame_height)
