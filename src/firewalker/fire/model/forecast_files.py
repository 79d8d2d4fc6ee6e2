"""Reads another fire model's forecast from two grids, such as FlamMap writes."""

import math
from pathlib import Path
from typing import Literal

import numpy as np

from firewalker.errors import BadInput
from firewalker.fire.model.behaviour import flame_growth
from firewalker.fire.model.forecast import Forecast, standoff
from firewalker.fire.model.grid import CELL, FireGrid
from firewalker.fire.model.raster import Placement, Raster, read_raster
from firewalker.options import Options
from firewalker.world.georeference import Georeference

MAX_RIM = 40.0
"""Metres beyond the map within which a forecast counts."""
_SECONDS = {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0}
_METRES = {"metres": 1.0, "meters": 1.0, "feet": 0.3048}


class ForecastFiles(Options):
    """Two grids, and what they do not say about themselves."""

    arrival_time: str
    """The file of arrival times."""
    flame_length: str
    """The file of flame lengths."""
    time_unit: Literal["seconds", "minutes", "hours"]
    """FlamMap writes minutes."""
    length_unit: Literal["metres", "meters", "feet"]
    """Of the flames."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Where the map's origin lies in the grids' metres, unless both have coordinate systems."""
    start: float = 0.0
    """The time in the grid, in its unit, at which the mission starts."""

    def read(
        self, grid: FireGrid, speedup: float = 1.0, georeference: Georeference | None = None
    ) -> Forecast:
        """In seconds from the mission's start, as far around `grid` as its flames could matter."""
        if "offset" in self.model_fields_set:
            georeference = None
        times = self._read_covering(self.arrival_time, grid, georeference, "min")
        flames = self._read_covering(self.flame_length, grid, georeference, "max")
        if len({(each.shape, each.resolution, each.origin) for each in (times, flames)}) > 1:
            raise BadInput(
                f"{self.arrival_time} and {self.flame_length} have different headers; "
                "export both from one run."
            )
        arrival = np.where(np.isnan(times.values), np.inf, times.values - self.start)
        heights = np.nan_to_num(flames.values) * _METRES[self.length_unit]
        distance = float(standoff(heights.max() * flame_growth(speedup)))
        rim = math.ceil(min(distance, MAX_RIM) / CELL)
        return Forecast.resampled(arrival * _SECONDS[self.time_unit], heights, times, grid, rim)

    def _read_covering(
        self,
        file: str,
        grid: FireGrid,
        georeference: Georeference | None,
        worst: Literal["min", "max"],
    ) -> Raster:
        placement = Placement(georeference, grid, MAX_RIM, worst) if georeference else None
        raster = read_raster(Path(file), self.offset, placement)
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (np.array(grid.shape) - 1)
        cells = raster.in_cells(grid.centres(corners))
        if (cells < 0).any() or (cells > raster.shape).any():
            x, y = np.add(raster.origin[:2], self.offset)
            raise BadInput(
                f"{file}, whose corner is at ({x:.12g}, {y:.12g}), does not cover the whole map; "
                "set 'offset' to the map's origin in its coordinates, or export a larger area."
            )
        return raster
