"""Reads a grid of times or lengths from an ESRI ASCII grid or a GeoTIFF, through GDAL."""

import codecs
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.geometry import Grid, Pose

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


def read_raster(path: Path, offset: tuple[float, float] = (0.0, 0.0)) -> Raster:
    """A file of values that are not negative, moved by −`offset` metres, on square cells."""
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
            return _read_dataset(dataset, path, offset)
    except rasterio.errors.RasterioError as error:
        raise BadInput(f"{path} is damaged; export it again.") from error


def _read_dataset(dataset: Any, path: Path, offset: tuple[float, float]) -> Raster:
    transform = dataset.transform
    is_north_up = transform.is_rectilinear and transform.a > 0 > transform.e
    is_in_metres = not dataset.crs or dataset.crs.linear_units in ("metre", "meter")
    if not (is_north_up and is_in_metres and dataset.count == 1):
        raise BadInput(f"{path} must be one band, north up, in coordinates that are metres.")
    width, height = dataset.res
    side = min(width, height)
    _check_size(dataset.height * height / side, dataset.width * width / side, path)

    band = dataset.read(1, masked=True, out_dtype="float64")[::-1]
    with np.errstate(over="ignore"):
        values = (band.filled(np.nan) * dataset.scales[0] + dataset.offsets[0]).astype(np.float32)
    if (values < 0).any():
        raise BadInput(
            f"{path} holds {np.nanmin(values):g}, but no time or length is negative; "
            "if that means no fire, give it as NODATA_value."
        )
    rows = _nearest_cells(dataset.height, height / side)
    cols = _nearest_cells(dataset.width, width / side)
    origin = (dataset.bounds.left - offset[0], dataset.bounds.bottom - offset[1], 0.0)
    return Raster(values[np.ix_(rows, cols)], side, origin)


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
