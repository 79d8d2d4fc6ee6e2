"""Where a map lies on the Earth."""

import cmath
import math
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from firewalker.errors import BadInput
from firewalker.grid.geometry import Grid
from firewalker.optional import require_extra
from firewalker.options import Options, read_yaml

WGS84 = "EPSG:4326"
NO_GEOREFERENCE = (
    "the map has no coordinate system; make it from a GeoTIFF or a LAS file that has one, or "
    "give it a 'datum'"
)


def parse_crs(name: Any) -> Any:
    """The `pyproj.CRS` of a name such as EPSG:26912, or of its WKT; raises `BadInput`."""
    require_extra("A coordinate system", "pyproj", extra="geo")
    import pyproj

    # conda's PROJ fetches datum grids from the internet, and without it gives no position at all.
    pyproj.network.set_network_enabled(False)
    try:
        return pyproj.CRS.from_user_input(name)
    except pyproj.exceptions.CRSError:
        raise BadInput(
            f"{str(name)[:60]!r} is no coordinate system; give one such as EPSG:26912."
        ) from None


def transformer(source: Any, target: Any) -> Any:
    """Between two coordinate systems, with east before north in both."""
    crs = parse_crs(source)
    import pyproj

    return pyproj.Transformer.from_crs(crs, parse_crs(target), always_xy=True)


class Datum(Options):
    """The place on the Earth of a map that has no coordinate system."""

    latitude: float = Field(ge=-90, le=90)
    """Of the map's (0, 0), in degrees of WGS 84."""
    longitude: float = Field(ge=-180, le=180)
    """Likewise; west is negative."""
    heading: float = Field(0.0, ge=-360, le=360)
    """Of the map's +x, in degrees from east toward north. At 0, +y is north."""


class Georeference(Options):
    """The map frame in a projected coordinate system. Points on the map are x + iy in metres."""

    crs: str
    """Such as EPSG:26912."""
    offset: tuple[float, float] = (0.0, 0.0)
    """The easting and northing of the map's (0, 0), in the system's own unit."""
    heading: float = 0.0
    """Of the map's +x, in degrees from the system's east toward its north."""

    @classmethod
    def from_datum(cls, datum: Datum) -> Self:
        """On a projection that is true to scale and to north at the datum."""
        centre = f"+lat_0={datum.latitude!r} +lon_0={datum.longitude!r}"
        return cls(crs=f"+proj=tmerc {centre} +datum=WGS84 +units=m", heading=datum.heading)

    def to_projected(self, points: ArrayLike) -> NDArray[np.complex128]:
        """Easting + i·northing of points on the map."""
        return np.asarray(points, complex) * self._units_per_metre + complex(*self.offset)

    def to_map(self, east: ArrayLike, north: ArrayLike, crs: Any = WGS84) -> NDArray[np.complex128]:
        """The points at these coordinates: longitudes and latitudes, unless `crs` is given."""
        x, y = transformer(crs, self.crs).transform(np.asarray(east), np.asarray(north))
        if not np.isfinite([x, y]).all():
            raise BadInput(
                "A position lies outside the map's coordinate system; check that its latitude "
                "and longitude are not swapped."
            )
        return (np.asarray(x) + 1j * np.asarray(y) - complex(*self.offset)) / self._units_per_metre

    def to_degrees(self, points: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The longitudes and latitudes in WGS 84 of points on the map."""
        projected = self.to_projected(points)
        longitudes, latitudes = self._to_wgs84.transform(projected.real, projected.imag)
        return np.asarray(longitudes), np.asarray(latitudes)

    @cached_property
    def _to_wgs84(self) -> Any:
        return transformer(self.crs, WGS84)

    @cached_property
    def _units_per_metre(self) -> complex:
        """With the turn from the map's axes to the system's."""
        crs = parse_crs(self.crs)
        if not crs.is_projected:
            raise BadInput(f"A map's 'georeference' needs a projected system, unlike {self.crs}.")
        return cmath.rect(1 / crs.axis_info[0].unit_conversion_factor, math.radians(self.heading))


def pixel_transform(grid: Grid, georeference: Georeference | None) -> Any:
    """GDAL's affine transform for a grid's cells, top row first; with None, in the map frame."""
    import rasterio

    top = grid.shape[0] - 0.5
    corners = grid.centres([(top, -0.5), (top, 0.5), (top - 1, -0.5)]) @ (1, 1j)
    corner, right, below = georeference.to_projected(corners) if georeference else corners
    along = right - corner
    down = below - corner
    steps = np.round([along.real, down.real, along.imag, down.imag], 9).tolist()
    return rasterio.Affine(*steps[:2], corner.real, *steps[2:], corner.imag)


def load_georeference(map_path: str | Path) -> Georeference | None:
    """That of a map's YAML file, by its key `georeference` or `datum`; None if it has neither."""
    path = Path(map_path).expanduser()
    if path.suffix.lower() not in (".yaml", ".yml"):
        return None
    keys = read_yaml(path)
    for key in ("georeference", "datum"):
        if keys.get(key) and not isinstance(keys[key], dict):
            raise BadInput(f"{path}: '{key}' must hold entries of the form 'name: value'.")
    if keys.get("georeference"):
        return Georeference.parse(keys["georeference"], f"{path}: 'georeference'")
    if keys.get("datum"):
        return Georeference.from_datum(Datum.parse(keys["datum"], f"{path}: 'datum'"))
    return None
