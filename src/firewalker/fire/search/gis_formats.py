"""Findings as GeoJSON, KML and GPX, and the searched ground as a GeoTIFF."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from xml.etree.ElementTree import Element

import numpy as np

from firewalker.fire.search.coverage import Coverage, Searched
from firewalker.fire.search.findings import Finding, FindingState
from firewalker.markup import add, fill, to_text
from firewalker.world.georeference import Georeference, pixel_transform

MARK = "Made by firewalker"
STATE_COLOURS = {
    FindingState.OUT: "#1a7f37",
    FindingState.STILL_HOT: "#d1242f",
    FindingState.OUT_OF_REACH: "#8250df",
}
SEARCHED_COLOURS = {
    Searched.NOT_SEEN: (255, 150, 0),
    Searched.SOME_SIDES: (250, 240, 190),
    Searched.ALL_SIDES: (205, 228, 205),
    Searched.OBSTACLE: (138, 117, 97),
    Searched.OUTSIDE: (255, 255, 255),
}
_DEGREE_DIGITS = 8
"""About a millimetre."""


def geojson(findings: Sequence[Finding], georeference: Georeference | None) -> bytes:
    """Points in WGS 84; without a georeference, features that have no geometry."""
    features = []
    for number, finding in enumerate(findings, 1):
        place = georeference and {"type": "Point", "coordinates": _degrees(finding, georeference)}
        properties = {"name": _name(number, finding), **asdict(finding)}
        features.append({"type": "Feature", "geometry": place, "properties": properties})
    collection = {"generator": MARK, "type": "FeatureCollection", "features": features}
    return json.dumps(collection, indent=1).encode()


def kml(findings: Sequence[Finding], georeference: Georeference) -> bytes:
    """Placemarks in the colours of their states."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = fill(add(root, "Document"), name="Findings", description=MARK)
    for state, colour in STATE_COLOURS.items():
        blue_green_red = colour[5:7] + colour[3:5] + colour[1:3]
        fill(add(add(document, "Style", id=state), "IconStyle"), color=f"ff{blue_green_red}")
    for number, finding in enumerate(findings, 1):
        placemark = fill(
            add(document, "Placemark"),
            name=_name(number, finding),
            description=describe(finding),
            styleUrl=f"#{finding.state}",
        )
        longitude, latitude = _degrees(finding, georeference)
        fill(add(placemark, "Point"), coordinates=f"{longitude:.8f},{latitude:.8f}")
    return to_text(root).encode()


def gpx(findings: Sequence[Finding], georeference: Georeference) -> bytes:
    """Waypoints."""
    root = Element("gpx", version="1.1", creator=MARK, xmlns="http://www.topografix.com/GPX/1/1")
    for number, finding in enumerate(findings, 1):
        longitude, latitude = _degrees(finding, georeference)
        waypoint = add(root, "wpt", lat=f"{latitude:.8f}", lon=f"{longitude:.8f}")
        fill(waypoint, name=_name(number, finding), desc=describe(finding), type=finding.state)
    return to_text(root).encode()


def geotiff(coverage: Coverage, georeference: Georeference | None) -> bytes:
    """One band of `Searched` values with their colours, in the map's coordinate system."""
    import rasterio

    grid = coverage.grid
    rows, cols = grid.shape
    transform = pixel_transform(grid, georeference)
    with warnings.catch_warnings(action="ignore"), rasterio.MemoryFile() as file:
        with file.open(
            driver="GTiff", width=cols, height=rows, count=1, dtype="uint8", compress="deflate",
            crs=georeference and georeference.crs, transform=transform, nodata=Searched.OUTSIDE,
        ) as dataset:  # fmt: skip
            dataset.write_colormap(1, {int(k): rgb for k, rgb in SEARCHED_COLOURS.items()})
            legend = {state.name: str(state.value) for state in Searched}
            dataset.update_tags(TIFFTAG_SOFTWARE=MARK, **legend)
            dataset.write(coverage.picture()[::-1], 1)
        return bytes(file.read())


def describe(finding: Finding) -> str:
    """Such as "out, 212 °C, 0.04 l"."""
    parts = [finding.state.replace("_", " ")]
    if finding.peak_celsius is not None:
        parts.append(f"{finding.peak_celsius:.0f} °C")
    parts.append(f"{finding.litres:.2f} l")
    return ", ".join(parts if finding.confirmed else [*parts, "unconfirmed"])


def _name(number: int, finding: Finding) -> str:
    return f"{number} {finding.state.replace('_', ' ')}"


def _degrees(finding: Finding, georeference: Georeference) -> list[float]:
    return np.round(georeference.to_degrees(finding.point), _DEGREE_DIGITS).tolist()
