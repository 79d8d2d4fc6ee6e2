"""Reads the ground's heights from a part of a GeoTIFF."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.world.geodata.projection import Bounds
from firewalker.world.georeference import parse_crs

MAX_SIDE = 4096
"""Pixels. A part with more is read at a lower resolution."""
HEIGHT_RANGE = (-1500.0, 30_000.0)
"""No ground lies beyond, in metres or in feet, so such a value stands for no data."""
_UNITS = {
    "m": ("m", "metre", "meter", "metres", "meters"),
    "ft": ("ft", "foot", "feet", "us survey foot"),
}


class TerrainModel:
    """A digital terrain model. Only the part that is asked for is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as dataset:
            if dataset.count != 1:
                raise BadInput(
                    f"{path} has {dataset.count} bands, as a picture does; give a terrain model, "
                    "whose one band holds heights."
                )
            if dataset.transform.is_identity:
                raise BadInput(
                    f"{path} says nothing of its place or scale; export it as a GeoTIFF."
                )
            self.crs = parse_crs(dataset.crs.to_wkt()) if dataset.crs else None
            x, y = dataset.transform * (
                np.array([0, 0, 1, 1]) * dataset.width,
                np.array([0, 1, 0, 1]) * dataset.height,
            )
            self.bounds: Bounds = (x.min(), y.min(), x.max(), y.max())
            word = (dataset.units[0] or "").lower()
            self.stated_unit = next((unit for unit, words in _UNITS.items() if word in words), None)

    def heights(self, x: NDArray, y: NDArray) -> NDArray[np.float64]:
        """In the file's unit, at its coordinates, interpolated; NaN where it has no data."""
        from rasterio.windows import Window
        from scipy.ndimage import map_coordinates

        with self._open() as dataset:
            cols, rows = ~dataset.transform * (x, y)
            margin = 1e-6
            is_inside = (cols >= -margin) & (cols <= dataset.width + margin)
            is_inside &= (rows >= -margin) & (rows <= dataset.height + margin)
            if not is_inside.any():
                return np.full(x.shape, np.nan)
            top, bottom = _span(rows[is_inside], dataset.height)
            left, right = _span(cols[is_inside], dataset.width)
            shape = min(bottom - top, MAX_SIDE), min(right - left, MAX_SIDE)
            window = Window.from_slices((top, bottom), (left, right))
            band = dataset.read(1, window=window, out_shape=shape, masked=True, out_dtype="float64")
            values = band.filled(np.nan) * dataset.scales[0] + dataset.offsets[0]
        values[~((values > HEIGHT_RANGE[0]) & (values < HEIGHT_RANGE[1]))] = np.nan
        # A height holds for its pixel's centre, and the outer half pixel carries the slope on.
        values = np.pad(values, 1, "reflect", reflect_type="odd")
        rows = (rows - top) * shape[0] / (bottom - top) + 0.5
        cols = (cols - left) * shape[1] / (right - left) + 0.5
        heights = map_coordinates(values, [rows, cols], order=1, mode="nearest")
        return np.where(is_inside, heights, np.nan)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import rasterio

        if not self.path.is_file():
            raise BadInput(f"Cannot read {self.path}: there is no such file.")
        with expecting("a terrain model as a GeoTIFF", self.path, [FileType.TIFF]):
            try:
                # The driver is named, since other formats can make GDAL open further addresses.
                with (
                    warnings.catch_warnings(action="ignore"),
                    rasterio.open(self.path.absolute(), driver="GTiff") as dataset,
                ):
                    yield dataset
            except rasterio.errors.RasterioError as error:
                raise BadInput(f"{self.path} is damaged or no GeoTIFF; export it again.") from error


def _span(positions: NDArray, size: int) -> tuple[int, int]:
    """The pixels that hold these positions, with one more on either side."""
    return max(math.floor(positions.min()) - 1, 0), min(math.ceil(positions.max()) + 1, size)
