"""Reads another fire model's forecast from ESRI ASCII grids, as FlamMap writes them."""

import math
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.fire.model.behaviour import flame_growth
from firewalker.fire.model.forecast import Forecast, standoff
from firewalker.fire.model.grid import CELL, FireGrid
from firewalker.grid.geometry import Grid, Pose
from firewalker.options import Options

MAX_CELLS = 25_000_000
MAX_RIM = 40.0
"""Metres beyond the map within which a forecast is heeded."""
_SECONDS = {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0}
_METRES = {"metres": 1.0, "meters": 1.0, "feet": 0.3048}
_KEYS = ("ncols", "nrows", "cellsize", "xllcorner", "yllcorner")


@dataclass(frozen=True, eq=False)
class Raster(Grid):
    """A grid's values, bottom row first, with NaN for no data."""

    values: NDArray[np.float32]
    resolution: float
    origin: Pose

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]


class ForecastFiles(Options):
    """Two grids, and what they do not say about themselves."""

    arrival_time: str
    """The file of arrival times."""
    flame_length: str
    """The file of flame lengths."""
    time_unit: Literal["seconds", "minutes", "hours"]
    """FlamMap writes minutes."""
    length_unit: Literal["metres", "meters", "feet"]
    """Of the flames. The grids' coordinates are metres."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Where the map frame's origin lies in the grids' coordinates."""
    start: float = 0.0
    """The time in the grid, in its unit, at which the mission starts."""

    def read(self, grid: FireGrid, speedup: float = 1.0) -> Forecast:
        """In seconds from the mission's start, as far around `plot` as its flames could matter."""
        times, flames = (
            self._covering(file, grid) for file in (self.arrival_time, self.flame_length)
        )
        if len({(each.shape, each.resolution, each.origin) for each in (times, flames)}) > 1:
            raise BadInput(
                f"{self.arrival_time} and {self.flame_length} have different headers; "
                "export both from one run."
            )
        arrival = np.where(np.isnan(times.values), np.inf, times.values - self.start)
        heights = np.nan_to_num(flames.values) * _METRES[self.length_unit]
        felt_from = float(standoff(heights.max() * flame_growth(speedup)))
        rim = math.ceil(min(felt_from, MAX_RIM) / CELL)
        return Forecast.resampled(arrival * _SECONDS[self.time_unit], heights, times, grid, rim)

    def _covering(self, file: str, grid: FireGrid) -> Raster:
        raster = read_raster(Path(file), self.offset)
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (np.array(grid.shape) - 1)
        cells = raster.in_cells(grid.centres(corners))
        if (cells < 0).any() or (cells > raster.shape).any():
            x, y = np.add(raster.origin[:2], self.offset)
            raise BadInput(
                f"{file}, whose corner is at ({x:.12g}, {y:.12g}), does not cover the whole map; "
                "set 'offset' to the map's origin in its coordinates, or export a larger area."
            )
        return raster


def read_raster(path: Path, offset: tuple[float, float] = (0.0, 0.0)) -> Raster:
    """An ESRI ASCII grid of values that are not negative, moved by −`offset`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            header: dict[str, float] = {}
            rows = filter(None, map(str.split, file))
            words: list[str] = []
            for words in rows:
                if not words[0][0].isalpha() or len(words) != 2:
                    break
                header[words[0].lower()] = float(words[1])
            shape, size, corner = _geometry(header, path)
            values = np.fromiter(map(float, chain(words, chain.from_iterable(rows))), np.float32)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise BadInput(
            f"{path} is no ESRI ASCII grid ({error}); export it as one, with decimal points."
        ) from error
    if values.size != shape[0] * shape[1]:
        raise BadInput(
            f"{path} holds {values.size:,} values, not the {shape[1]} × {shape[0]} of its header; "
            "export it again."
        )
    with np.errstate(over="ignore"):
        values[values == np.float32(header.get("nodata_value", -9999))] = np.nan
    if (values < 0).any():
        raise BadInput(
            f"{path} holds {np.nanmin(values):g}, but no time or length is negative; "
            "if that means no fire, give it as NODATA_value."
        )
    origin = corner[0] - offset[0], corner[1] - offset[1], 0.0
    return Raster(np.ascontiguousarray(values.reshape(shape)[::-1]), size, origin)


def _geometry(header: dict[str, float], path: Path) -> tuple[tuple[int, int], float, tuple]:
    for axis in "xy":
        if f"{axis}llcenter" in header:
            header[f"{axis}llcorner"] = header[f"{axis}llcenter"] - header.get("cellsize", 0) / 2
    for key in _KEYS:
        if not np.isfinite(header.get(key, np.nan)) or (key in _KEYS[:3] and header[key] <= 0):
            raise BadInput(f"{path} lacks a valid '{key}'; export it as an ESRI ASCII grid.")
    cols, rows, size, x, y = (header[key] for key in _KEYS)
    if rows * cols > MAX_CELLS or max(rows, cols) > 32_000:
        raise BadInput(f"{path} has {cols:g} × {rows:g} cells, which is too many; crop it.")
    return (int(rows), int(cols)), size, (x, y)
