"""Saves a map as map_server reads it: a YAML file, an image, and a file for each layer."""

import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

from firewalker.grid.costmap import OCCUPIED_FROM
from firewalker.grid.geometry import FREE, GridMap
from firewalker.grid.map_server import SAVED_AS_UNKNOWN, MapFile
from firewalker.outputs import (
    UPDATED_FILE,
    Kind,
    Output,
    beginning_with,
    check_outputs,
    referred_files,
)

_MARK = "# Made by firewalker"
"""How the YAML file begins."""
_OUR_PARTS = (
    "world.json",
    "ground.npy",
    "elevation.npy",
    "cover.npy",
    "landmarks.npy",
    "footholds.npy",
)
"""Those that are removed when a later map lacks them."""


def map_output(map_path: Path) -> Output:
    """The YAML file of a map, to check before the map is made."""
    return Output(map_path, beginning_with("a map", _MARK.encode()), makes_folder=True)


def map_files(
    grid: GridMap,
    map_path: Path,
    note: str = "",
    world: Mapping[str, bytes] | None = None,
    more_keys: Mapping[str, object] | None = None,
) -> dict[Output, bytes | None]:
    """For `write_outputs`. `note` heads the YAML file; `world` has a simulator's files by name."""
    stem = map_path.stem
    keys = MapFile(
        image=f"{stem}.pgm",
        resolution=grid.resolution,
        origin=grid.origin,
        negate=False,
        occupied_thresh=0.65,
        free_thresh=0.196,
        layers={name: f"{stem}_{name}.npy" for name in grid.layers},
        world=f"{stem}_world.json" if world else "",
    )
    # The parts have no mark of their own: they are ours if a map of ours names them.
    earlier = _earlier_parts(map_path)
    outdated = {f"{stem}_{part}" for part in _OUR_PARTS}.intersection(earlier)
    parts: dict[str, bytes | None] = dict.fromkeys(outdated)
    parts[keys.image] = _encode_image(grid)
    parts |= world or {}
    for name, file_name in keys.layers.items():
        parts[file_name] = encode_array(grid.layers[name])

    heading = note if f"# {note}".startswith(_MARK) else f"{_MARK[2:]}.\n{note}"
    comments = "".join(f"# {line}\n" for line in heading.splitlines())
    fields = keys.model_dump(mode="json", exclude=set() if world else {"world"})
    fields |= more_keys or {}
    fields["negate"] = 0  # every ROS map server reads a number
    text = comments + yaml.safe_dump(fields, sort_keys=False, default_flow_style=None)
    files: dict[Output, bytes | None] = {}
    for name, content in parts.items():
        kind = UPDATED_FILE if name in earlier else Kind("a part of a map", lambda _: False)
        files[Output(map_path.with_name(name), kind, makes_folder=True)] = content
    files[map_output(map_path)] = text.encode()
    return files


def _earlier_parts(map_path: Path) -> list[str]:
    """The names of the files that belong to a map that we saved there before."""
    check_outputs([map_output(map_path)])
    stem = map_path.stem
    # A file that the user has added to the map is theirs, even though the map names it.
    our_name = re.compile(rf"{re.escape(stem)}(\.pgm|_world\.json|_\w+\.npy)")
    names = {file.name for file in referred_files(map_path) if our_name.fullmatch(file.name)}
    if f"{stem}_world.json" in names:
        names.add(f"{stem}_ground.npy")
    return sorted(names)


def _encode_image(grid: GridMap) -> bytes:
    greys = np.full(grid.shape, SAVED_AS_UNKNOWN, np.uint8)
    greys[(grid.occupancy >= FREE) & (grid.occupancy < 25)] = 254
    greys[grid.occupancy >= OCCUPIED_FROM] = 0
    content = BytesIO()
    Image.fromarray(greys[::-1]).save(content, "PPM")
    return content.getvalue()


def encode_array(values: NDArray) -> bytes:
    """As an .npy file."""
    content = BytesIO()
    np.save(content, values)
    return content.getvalue()
