"""Maps as ROS saves them: a YAML file that names an image."""

import logging
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, field_validator, model_validator

from firewalker.errors import BadInput
from firewalker.grid.geometry import FREE, OCCUPIED, UNKNOWN, GridMap, Pose
from firewalker.grid.limits import MAX_CELLS, check_size
from firewalker.options import Options, parse_position, read_yaml, refuse_misspelt

SAVED_AS_UNKNOWN = 205
"""The grey that map savers write for unknown cells, whatever thresholds they write beside it."""
_COMPRESSION_NOISE = 12
"""Greys by which lossy compression commonly moves a pixel."""

log = logging.getLogger(__name__)


class MapFile(Options):
    """The keys of a map's YAML file."""

    image: str
    resolution: float = Field(gt=0)
    origin: Pose
    negate: bool
    occupied_thresh: float = Field(ge=0, le=1)
    free_thresh: float = Field(ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"
    layers: dict[str, str] = Field(default_factory=dict)
    world: str = ""

    @field_validator("origin", mode="before")
    @classmethod
    def _nan_yaw_is_zero(cls, origin: Any) -> Any:
        # Savers write -nan when the map's quaternion was all zeros.
        if isinstance(origin, list) and len(origin) == 3 and "nan" in str(origin[2]).lower():
            return [*origin[:2], 0.0]
        return origin

    @field_validator("origin")
    @classmethod
    def _yaw_in_radians(cls, origin: Pose) -> Pose:
        parse_position(origin)
        return origin

    @field_validator("mode", mode="before")
    @classmethod
    def _any_case(cls, mode: Any) -> str:
        return str(mode).lower()

    @model_validator(mode="after")
    def _thresholds_in_order(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("'free_thresh' is above 'occupied_thresh'; swap them")
        return self


def read_map_server(path: Path) -> GridMap:
    """The map that a map_server YAML file describes."""
    keys = MapFile.parse(_our_keys(read_yaml(path), path), path)
    shades, white, opaque = _read_image(_find_image(keys.image, path), path, keys)
    occupancy = _occupancy_of_shades(white, keys)[shades[::-1]]
    if opaque is not None and keys.mode != "raw":
        occupancy[~opaque[::-1]] = UNKNOWN
    layers = {
        name: _read_layer(path.parent / file, occupancy.shape, f"{path}: the layer '{name}'")
        for name, file in keys.layers.items()
    }
    return GridMap(occupancy, keys.resolution, keys.origin, layers)


def _our_keys(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """Drop what other tools add, but not what looks like one of our keys misspelt."""
    absent = MapFile.model_fields.keys() - content.keys()
    refuse_misspelt(content.keys() - MapFile.model_fields.keys(), absent, f"{path}: the key")
    return {key: value for key, value in content.items() if key in MapFile.model_fields}


def _find_image(name: str, path: Path) -> Path:
    named = path.parent / name
    if named.is_file():
        return named
    beside = path.parent / PureWindowsPath(name).name  # splits at either kind of slash
    if not beside.is_file():
        raise BadInput(
            f"{path}: the 'image' {name} is missing; correct it, or put it beside this file."
        )
    log.warning("%s names the image %s, which is missing; using %s.", path, name, beside)
    return beside


def _read_image(
    file: Path, path: Path, keys: MapFile
) -> tuple[NDArray[Any], int, NDArray[np.bool_] | None]:
    """Each pixel's shade, the shade of white and, if any can be clear, which pixels are opaque."""
    source = f"{path}: the 'image' {file.name}"
    try:
        # Our own size limit stands in for Pillow's warning.
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            check_size(image.height, image.width, source)
            if _is_lossy(image, file) and _needs_exact_greys(image, keys):
                raise BadInput(
                    f"{source} is compressed lossily ({image.format}), which turns unknown cells "
                    "into free ones; use the map saver's own PGM or PNG."
                )
            if image.mode.startswith("I"):
                return np.asarray(image).clip(0, 65535), 65535, None
            if image.mode in ("1", "L") and not image.has_transparency_data:
                return np.asarray(image.convert("L")), 255, None
            red, green, blue, alpha = map(np.asarray, image.convert("RGBA").split())
            return red.astype(np.uint16) + green + blue, 3 * 255, alpha == 255
    except Image.DecompressionBombError as error:
        raise BadInput(
            f"{source} has more than the limit of {MAX_CELLS:,} cells; "
            "crop it or save it at a coarser resolution."
        ) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise BadInput(f"{source} is cut off or not an image ({error}); save it again.") from error


def _is_lossy(image: Image.Image, file: Path) -> bool:
    if image.format == "WEBP":
        return b"VP8L" not in file.read_bytes()[:4096]
    is_jpeg_in_tiff = "jpeg" in str(image.info.get("compression"))
    return image.format in ("JPEG", "MPO", "AVIF") or is_jpeg_in_tiff


def _needs_exact_greys(image: Image.Image, keys: MapFile) -> bool:
    """Black and white survive compression, but the grey of unknown ground does not."""
    if keys.mode != "trinary":
        return keys.mode == "raw"
    unknown = 255 - SAVED_AS_UNKNOWN if keys.negate else SAVED_AS_UNKNOWN
    near = np.abs(np.asarray(image.convert("L"), np.int16) - unknown) <= _COMPRESSION_NOISE
    patches = near[1:-1, 1:-1] & near[:-2, 1:-1] & near[2:, 1:-1] & near[1:-1, :-2] & near[1:-1, 2:]
    return bool(patches.any() or near.mean() > 0.02)


def _occupancy_of_shades(white: int, keys: MapFile) -> NDArray[np.int8]:
    """The occupancy of every shade from 0 to `white`."""
    lightness = np.arange(white + 1) / white
    grey = np.arange(white + 1) >> 8 if white == 65535 else np.rint(255 * lightness)
    if keys.mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)

    belief = lightness if keys.negate else lightness[::-1]
    table = np.full(white + 1, UNKNOWN, np.int8)
    if keys.mode == "scale":
        table[:] = np.rint(np.interp(belief, (keys.free_thresh, keys.occupied_thresh), (0, 100)))
    table[belief <= keys.free_thresh] = FREE
    table[belief >= keys.occupied_thresh] = OCCUPIED
    if keys.mode == "trinary" and not keys.negate:
        table[grey == SAVED_AS_UNKNOWN] = UNKNOWN
    return table


def _read_layer(file: Path, shape: tuple[int, ...], source: str) -> NDArray[np.float32]:
    try:
        # Mapped, so that its shape is known before it is read. This never unpickles.
        layer = np.lib.format.open_memmap(file, mode="r")
    except (OSError, ValueError) as error:
        raise BadInput(f"{source} cannot be read ({error}); save it with numpy.save.") from error
    if layer.shape != shape or layer.dtype.kind not in "fiub":
        raise BadInput(
            f"{source} holds {layer.dtype} in the shape {layer.shape}; "
            f"save one number for each cell, in the shape {shape}."
        )
    return np.array(layer, np.float32, order="C")
