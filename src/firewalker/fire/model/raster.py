"""Reads a grid of times or lengths from an ESRI ASCII grid or a GeoTIFF, through GDAL."""

import codecs
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.geometry import Grid, Pose
from firewalker.world.georeference import Georeference, transformer

MAX_CELLS = 25_000_000
MAX_SIDE = 32_000
"""Cells."""
DEFAULT_NO_DATA = -9999.0
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NUMBER = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan"
_HEADER_LINE = re.compile(rb"\s*(?!nan\s)([a-z_]+)[ \t]+(%b)(?!\S)" % _NUMBER)
_OTHER_WORD = re.compile(rb"(?<!\S)(?!(?:%b)(?!\S))\S+" % _NUMBER)


@dataclass(frozen=True, eq=False)
class Raster(Grid):
    """A grid's values, bottom row first, with NaN for no data."""

    values: NDArray[np.float32]
    resolution: float
    origin: Pose

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, cols)"""
        return self.values.shape[0], self.values.shape[1]


class Placement(NamedTuple):
    """How to lay a file on a map that has a coordinate system."""

    georeference: Georeference
    plot: Grid
    """What the file must cover."""
    rim: float
    """Metres around that within which its values are wanted."""
    worst: Literal["min", "max"]
    """Which value a cell takes of those that it overlaps."""


def read_raster(
    path: Path, offset: tuple[float, float] = (0.0, 0.0), placement: Placement | None = None
) -> Raster:
    """A file of values that are not negative, on square cells in the map frame.

    It is laid there by its own coordinate system and a `placement`, or else moved by −`offset`.
    """
    import rasterio  # it takes 0.2 s to load, and few missions have such files

    try:
        content = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    # The driver is named, since other formats can make GDAL open further files and addresses.
    driver = "GTiff" if content.startswith(_TIFF_SIGNATURES) else "AAIGrid"
    if driver == "AAIGrid":
        content = _checked_ascii_grid(content, path)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.Env(AAIGRID_DATATYPE="Float64"),
            rasterio.MemoryFile(content) as file,
            file.open(driver=driver) as dataset,
        ):
            if placement and dataset.crs and dataset.count == 1:
                return _reprojected(dataset, path, placement)
            return _read_dataset(dataset, path, offset)
    except rasterio.errors.RasterioError as error:
        raise BadInput(f"{path} is damaged; export it again.") from error


def _read_dataset(dataset: Any, path: Path, offset: tuple[float, float]) -> Raster:
    transform = dataset.transform
    is_north_up = transform.is_rectilinear and transform.a > 0 > transform.e
    is_in_metres = not dataset.crs or dataset.crs.linear_units in ("metre", "meter")
    if not (is_north_up and is_in_metres and dataset.count == 1):
        raise BadInput(
            f"{path} must be one band, north up, in coordinates that are metres; "
            "others need a map that has a coordinate system, or a 'datum'."
        )
    width, height = dataset.res
    side = min(width, height)
    _check_size(dataset.height * height / side, dataset.width * width / side, path)
    values = _values(dataset, path)[::-1]
    rows = _nearest_cells(dataset.height, height / side)
    cols = _nearest_cells(dataset.width, width / side)
    origin = (dataset.bounds.left - offset[0], dataset.bounds.bottom - offset[1], 0.0)
    return Raster(values[np.ix_(rows, cols)], side, origin)


def _reprojected(dataset: Any, path: Path, placement: Placement) -> Raster:
    """On cells as large as the file's, each with the worst of the pixels under its corners."""
    _check_size(dataset.height, dataset.width, path)
    plot = placement.plot
    to_file = transformer(placement.georeference.crs, dataset.crs.to_wkt())

    def pixels(points: NDArray) -> NDArray[np.float64]:
        """Fractional (col, row) along the first axis."""
        projected = placement.georeference.to_projected(points)
        return np.array(~dataset.transform * to_file.transform(projected.real, projected.imag))

    corners = plot.centres(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * np.subtract(plot.shape, 1))
    in_file = pixels(corners @ (1, 1j)).T
    if not ((in_file >= 0) & (in_file <= (dataset.width, dataset.height))).all():
        raise BadInput(f"{path} does not cover the whole map; export a larger area.")
    pixels_a_metre = pixels(complex(*corners[0]) + np.array([1, 1j])) - in_file[0, :, None]
    side = max(1 / float(np.abs(pixels_a_metre).sum(axis=1).max()), plot.resolution)

    west, south = (corners.min(axis=0) - placement.rim - side).tolist()
    width, height = np.ceil((np.ptp(corners, axis=0) + 2 * placement.rim) / side).astype(int) + 2
    y, x = np.indices((height + 1, width + 1)) * side
    cols, rows = np.floor(pixels(west + x + 1j * (south + y))).astype(np.intp)
    values = np.pad(_values(dataset, path), 1, constant_values=np.nan)
    under = values[(rows + 1).clip(0, dataset.height + 1), (cols + 1).clip(0, dataset.width + 1)]
    worst = np.fmin if placement.worst == "min" else np.fmax
    under = worst(under[1:], under[:-1])
    return Raster(worst(under[:, 1:], under[:, :-1]), side, (west, south, 0.0))


def _values(dataset: Any, path: Path) -> NDArray[np.float32]:
    """Top row first."""
    band = dataset.read(1, masked=True, out_dtype="float64")
    with np.errstate(over="ignore"):
        values = (band.filled(np.nan) * dataset.scales[0] + dataset.offsets[0]).astype(np.float32)
    if (values < 0).any():
        raise BadInput(
            f"{path} holds {np.nanmin(values):g}, but no time or length is negative; "
            "if that means no fire, give it as NODATA_value."
        )
    return values


def _nearest_cells(count: int, stretch: float) -> NDArray[np.intp]:
    """Of `count` cells that are each `stretch` long, the one under each cell of length 1."""
    centres = np.arange(math.ceil(count * stretch - 0.01)) + 0.5
    return np.minimum(centres // stretch, count - 1).astype(np.intp)


def _check_size(rows: float, cols: float, path: Path) -> None:
    if rows * cols > MAX_CELLS or max(rows, cols) > MAX_SIDE:
        raise BadInput(f"{path} has {cols:g} × {rows:g} cells, which is too many; crop it.")


def _checked_ascii_grid(content: bytes, path: Path) -> bytes:
    """The file, with its header in the form that GDAL reads rightly.

    GDAL takes a mistyped value for 0 and a missing corner for (0, 0), and passes over values that
    are too many. Each would hide a fire, so each is refused here.
    """
    text = content.removeprefix(codecs.BOM_UTF8).lower()
    header = {"nodata_value": DEFAULT_NO_DATA}
    end = 0
    while line := _HEADER_LINE.match(text, end):
        header[line[1].decode()] = float(line[2])
        end = line.end()
    body = text[end:]
    geometry = _geometry(header, path)
    _check_size(geometry["nrows"], geometry["ncols"], path)

    word = _OTHER_WORD.search(body)
    if word:
        raise BadInput(
            f"{path} is no ESRI ASCII grid ({word[0][:20].decode(errors='replace')!r} is no "
            "number); export it as one, with decimal points."
        )
    is_space = np.frombuffer(b" " + body, np.uint8) <= ord(" ")
    count = np.count_nonzero(is_space[:-1] & ~is_space[1:])
    if count != geometry["ncols"] * geometry["nrows"]:
        raise BadInput(
            f"{path} holds {count:,} values, not the {geometry['ncols']} × {geometry['nrows']} "
            "of its header; export it again."
        )
    geometry["NODATA_value"] = header["nodata_value"]
    return "".join(f"{key} {value!r}\n" for key, value in geometry.items()).encode() + body.lstrip()


def _geometry(header: dict[str, float], path: Path) -> dict[str, float]:
    """The keys that place a grid, each in one form and in GDAL's order."""

    def value(key: str, above: float = -math.inf) -> float:
        if not above < header.get(key, math.nan) < math.inf:
            raise BadInput(
                f"{path} lacks a valid '{key}'; export it as an ESRI ASCII grid or a GeoTIFF."
            )
        return header[key]

    geometry: dict[str, float] = {key: int(value(key, above=0.99)) for key in ("ncols", "nrows")}
    sides = {key: value(key if "dx" in header else "cellsize", above=0) for key in ("dx", "dy")}
    for axis in "xy":
        if f"{axis}llcenter" in header:
            geometry[f"{axis}llcorner"] = value(f"{axis}llcenter") - sides[f"d{axis}"] / 2
        else:
            geometry[f"{axis}llcorner"] = value(f"{axis}llcorner")
    return geometry | sides
