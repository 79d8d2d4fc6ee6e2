"""From a file's coordinates to metres on a plane."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.world.georeference import WGS84, Georeference, parse_crs, transformer

MAX_SCALE_ERROR = 0.005
"""By which a system's metres may differ from those on the ground, as Web Mercator's do."""
METRES = {"m": 1.0, "ft": 0.3048}

Bounds = tuple[float, float, float, float]
"""(west, south, east, north)"""
Note = Callable[[str], object]
"""Takes a sentence on something that was assumed or left out."""


@dataclass(frozen=True)
class Projection:
    """The plane that a plot lies in. Its points are easting + i·northing, always in metres."""

    crs: Any = None
    """A projected `pyproj.CRS`, or None where no file names a system."""

    @classmethod
    def suiting(cls, crs: Any, bounds: Bounds, on_note: Note) -> Self:
        """A file's own system if it is true to scale at `bounds`, and otherwise the UTM zone."""
        if crs is None:
            return cls()
        import pyproj

        plane = horizontal(crs)
        west, south, east, north = bounds
        longitude, latitude = transformer(plane, WGS84).transform(
            (west + east) / 2, (south + north) / 2
        )
        if not (abs(longitude) <= 360 and abs(latitude) <= 90):
            raise BadInput(
                f"Coordinates such as ({west:.9g}, {south:.9g}) cannot be in {plane.name}; "
                "correct the coordinate system."
            )
        if plane.is_projected:
            factors = pyproj.Proj(plane).get_factors(longitude, latitude)
            scales = np.array([factors.meridional_scale, factors.parallel_scale])
            if np.abs(scales - 1).max() < MAX_SCALE_ERROR:
                return cls(plane)
        zone = int((longitude + 180) // 6) % 60 + 1
        utm = parse_crs((32600 if latitude >= 0 else 32700) + zone)
        on_note(f"{plane.name} is not in true metres, so the plot is laid out in {utm.name}.")
        return cls(utm)

    @property
    def unit(self) -> float:
        """Metres in a unit of the system."""
        return self.crs.axis_info[0].unit_conversion_factor if self.crs else 1.0

    def from_file(self, x: Any, y: Any, crs: Any) -> NDArray[np.complex128]:
        """The points at coordinates in `crs`. With None for it, they are in this plane's system."""
        if crs and self.crs and horizontal(crs) != self.crs:
            x, y = transformer(horizontal(crs), self.crs).transform(x, y)
        return (np.asarray(x) + 1j * np.asarray(y)) * self.unit

    def to_file(self, points: NDArray[np.complex128], crs: Any) -> tuple[NDArray, NDArray]:
        """The reverse of `from_file`."""
        x = points.real / self.unit
        y = points.imag / self.unit
        if crs and self.crs and horizontal(crs) != self.crs:
            x, y = transformer(self.crs, horizontal(crs)).transform(x, y)
        return x, y

    def bounds_of(self, bounds: Bounds, crs: Any) -> Bounds:
        """The largest upright rectangle within a file's bounds, which the plane may turn."""
        west, south, east, north = bounds
        corners = self.from_file([west, west, east, east], [south, north, south, north], crs)
        x = np.sort(corners.real).tolist()
        y = np.sort(corners.imag).tolist()
        return x[1], y[1], x[2], y[2]

    def georeference(self, offset: complex) -> Georeference | None:
        """For a map whose (0, 0) is at a point."""
        if self.crs is None:
            return None
        authority = self.crs.to_authority()
        name = ":".join(authority) if authority else self.crs.to_wkt()
        return Georeference(crs=name, offset=(offset.real / self.unit, offset.imag / self.unit))


def horizontal(crs: Any) -> Any:
    """A system without its heights."""
    plane = crs.sub_crs_list[0] if crs.is_compound else crs
    return plane.source_crs if plane.is_bound else plane


def height_unit(crs: Any, stated: str | None, name: str, on_note: Note) -> float:
    """Metres in a unit of a file's heights: as `stated`, or else by its coordinate system."""
    if stated:
        return METRES[stated]
    if crs is None:
        return 1.0
    if len(crs.axis_info) > 2:
        return float(crs.axis_info[2].unit_conversion_factor)
    unit = float(crs.axis_info[0].unit_conversion_factor) if crs.is_projected else 1.0
    if unit != 1:
        on_note(
            f"{name} states no unit of height, so they were read in feet, like its positions; "
            "--height-unit sets another."
        )
    return unit


def refuse_degrees(bounds: Bounds, name: str) -> None:
    """For a file that names no system: raise `BadInput` if its coordinates cannot be metres."""
    west, south, east, north = bounds
    is_on_the_globe = max(abs(west), abs(east)) <= 360 and max(abs(south), abs(north)) <= 90
    if is_on_the_globe and max(east - west, north - south) < 2:
        raise BadInput(
            f"{name} names no coordinate system, and its coordinates look like degrees; "
            "give it one, as with --crs EPSG:4326."
        )
