"""Areas on a map, from a list of corners or from a GeoJSON or KML file."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.optional import require_extra
from firewalker.world.georeference import NO_GEOREFERENCE, WGS84, Georeference

MAX_BYTES = 20_000_000
Rings = Sequence[Sequence[Sequence[float]]]
"""A polygon's outline and then its holes, each a list of (x, y)."""


def load_area(given: str | Sequence[Sequence[float]], georeference: Georeference | None) -> Any:
    """A shapely geometry in metres on the map, from corners on the map or the name of a file.

    Several polygons in a file make one area, and their holes are left out of it.
    """
    require_extra("An area", "shapely", extra="geo")
    import shapely

    if not isinstance(given, str):
        return _union([[given]], "The area")
    path = Path(given).expanduser()
    with expecting("a GeoJSON or KML file", path, (FileType.GEOJSON, FileType.KML)):
        polygons, crs = _read(path)
        area = _union(polygons, str(path))
    if georeference is None:
        raise BadInput(f"{path} is placed on the Earth, but {NO_GEOREFERENCE}.")
    west, south, east, north = area.bounds
    if crs == WGS84 and (max(-west, east) > 180 or max(-south, north) > 90):
        raise BadInput(
            f"{path} is not in longitude and latitude, in that order; export it in WGS 84."
        )

    def on_the_map(corners: Any) -> Any:
        points = georeference.to_map(corners[:, 0], corners[:, 1], crs)
        return np.column_stack([points.real, points.imag])

    return shapely.transform(area, on_the_map)


def _read(path: Path) -> tuple[list[Rings], str]:
    """A file's polygons, and their coordinate system."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over {MAX_BYTES // 10**6} MB; export the one area alone.")
        content = path.read_bytes()
        if b"<" in content.lstrip(b"\xef\xbb\xbf \t\r\n")[:4]:
            return list(_kml_polygons(ElementTree.fromstring(content.strip()))), WGS84
        document = json.loads(content)
        # RFC 7946 dropped this member, but GIS programs still write it for a projected layer.
        crs = (document.get("crs") or {}).get("properties", {}).get("name", WGS84)
        return list(_geojson_polygons(document)), WGS84 if "CRS84" in crs else crs
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, ElementTree.ParseError) as error:
        raise BadInput(f"{path} is no valid GeoJSON or KML ({error}); export it again.") from error


def _geojson_polygons(item: dict[str, Any]) -> Iterator[Rings]:
    if item["type"] == "Polygon":
        yield item["coordinates"]
    elif item["type"] == "MultiPolygon":
        yield from item["coordinates"]
    for inner in (*item.get("features", ()), *item.get("geometries", ()), item.get("geometry")):
        if inner:
            yield from _geojson_polygons(inner)


def _kml_polygons(root: ElementTree.Element) -> Iterator[Rings]:
    for polygon in root.iterfind(".//{*}Polygon"):
        rings = polygon.findall("{*}outerBoundaryIs//{*}coordinates")
        rings += polygon.findall("{*}innerBoundaryIs//{*}coordinates")
        corners = [re.sub(r"\s*,\s*", ",", ring.text or "").split() for ring in rings]
        yield [[list(map(float, corner.split(","))) for corner in ring] for ring in corners]


def _union(polygons: list[Rings], source: str) -> Any:
    import shapely

    if not polygons:
        raise BadInput(f"{source} holds no polygon; draw the area as one, not as a line or points.")
    try:
        flat = [[[corner[:2] for corner in ring] for ring in rings] for rings in polygons]
        shapes = [shapely.Polygon(rings[0], rings[1:]) for rings in flat]
    except (ValueError, TypeError, IndexError, shapely.errors.GEOSException):
        raise BadInput(f"{source} needs at least three corners, each of two numbers.") from None
    for shape in shapes:
        if not shape.is_valid or not shape.area:
            raise BadInput(
                f"{source} crosses itself or encloses nothing ({shapely.is_valid_reason(shape)}); "
                "give its corners in order around it."
            )
    return shapely.union_all(shapes)
