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
    """The suspect cells grow as the worst fire would, and the camera carves the cold ones away.

    Water changes nothing here: a spot is out only once all of it has been seen cold.
    """

    def __init__(self, plot: FireGrid, spread: Spread, now: float) -> None:
        self.plot, self.spread, self.time = plot, spread, now
        self.suspects: Indices = np.empty(0, np.intp)
        """The cells that may be burning."""
        self.hot = np.zeros(plot.shape, bool)
        """Those that were burning when last seen or reported."""
        self.sure = np.zeros(plot.shape, bool)
        """Those of them that were not merely in line with a burning cell: the ones to aim at."""
        self.cold_at = np.full(plot.shape, -np.inf, np.float32)
        """When each cell was last seen cold."""
        self._lit_at = np.full(plot.shape, np.inf, np.float32)
        # The camera can never clear a cell in or against an obstacle, so the nearest that it can
        # clear speaks for it.
        hidden = cv2.dilate(plot.solid.view(np.uint8), None)
        labels = cv2.distanceTransformWithLabels(hidden, cv2.DIST_L2, 3, labelType=_EACH_CELL)[1]
        self._witness = np.r_[0, np.flatnonzero(hidden == 0)][labels.ravel()]

    def report(self, cells: Indices) -> Indices:
        """Take cells that are burning, and give those that had not been foreseen."""
        cells = cells[~self.plot.solid.flat[cells]]
        self.hot.flat[cells] = self.sure.flat[cells] = True
        new = cells[np.isinf(self._lit_at.flat[cells])]
        if len(new):
            self._lit_at.flat[new] = self.time
            self.suspects = np.concatenate([self.suspects, new])
        return new

    def see(self, sighting: Sighting) -> Indices:
        """Take an image's cells, and give the burning ones that had not been foreseen."""
        cold_at, hot, suspects = self.cold_at.ravel(), self.hot.ravel(), self.suspects
        now = np.float32(self.time)
        cold_at[sighting.cold], hot[sighting.cold] = now, False
        hot[sighting.hot] = True
        witnessed = cold_at[self._witness[suspects]] == now
        cleared = (witnessed | (cold_at[suspects] == now)) & ~hot[suspects]
        cold_at[suspects[cleared]], self._lit_at.flat[suspects[cleared]] = now, np.inf
        self.suspects = suspects[~cleared]
        news = self.report(sighting.hot)
        sure, lit_at, fringe = self.sure.ravel(), self._lit_at.ravel(), sighting.fringe
        sure[sighting.cold] = sure[sighting.doubtful] = False
        # The fringe stays suspect, but has caught no sooner than now; nor does it clear any other.
        cold_at[fringe] = np.nextafter(now, -np.inf)
        lit_at[fringe] = np.maximum(lit_at[fringe], now)
        return news

    def advance(self, now: float) -> None:
        """Let the suspect cells spread until `now`."""
        if now > self.time:
            lit = self.spread.advance(self._lit_at, self.suspects, self.cold_at, self.time, now)
            self.suspects, self.time = np.concatenate([self.suspects, lit]), now

    def picture(self) -> GridMap:
        """Each cell's `FireCellState`."""
        looks = np.zeros(self.plot.shape, np.int8)
        looks.flat[self.suspects] = FireCellState.SUSPECT
        looks[self.hot] = FireCellState.BURNING
        return GridMap(looks, self.plot.resolution, self.plot.origin)

    def forecast(self, until: float) -> Forecast:
        """The earliest that the fire can be anywhere. No obstacle is trusted to stop it."""
        arrival = self._lit_at.copy()
        self.spread.advance(arrival, self.suspects, self.cold_at, self.time, until)
        return Forecast(arrival, self.spread.flame_height)
