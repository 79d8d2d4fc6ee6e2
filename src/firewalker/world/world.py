"""What a simulator builds: the ground and the obstacles behind a map."""

import json
import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import yaml
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from pydantic import NonNegativeFloat, PositiveFloat, ValidationError, field_validator

from firewalker.errors import BadInput
from firewalker.grid.files import load_map
from firewalker.grid.geometry import FREE, OCCUPIED, GridMap, Pose
from firewalker.grid.map_server import SAVED_AS_UNKNOWN, MapFile
from firewalker.options import Options, read_yaml
from firewalker.outputs import (
    UPDATED_FILE,
    Kind,
    Output,
    beginning_with,
    check_outputs,
    referred_files,
    write_outputs,
)
from firewalker.world.ground import Ground
from firewalker.world.shapes import Shape
from firewalker.world.walls import walls

FIRM_FRICTION = 1.0
_MARK = "# Made by firewalker"
"""How the YAML file of a saved world begins."""


@dataclass(frozen=True, eq=False)
class World:
    """A map with the solid things that it stands for."""

    grid: GridMap
    obstacles: tuple[Shape, ...]
    ground: Ground | None = None
    """None where the ground is the plane z = 0."""
    cover_friction: tuple[float, ...] = ()
    """The friction of each class in the map's `cover` layer; empty where all ground is firm."""

    @classmethod
    def from_map(cls, grid: GridMap) -> Self:
        """Walls on a map's occupied cells, and its `elevation` layer as the ground."""
        hilly = "elevation" in grid.layers and grid.layers["elevation"].any()
        return cls(grid, walls(grid), Ground.around(grid) if hilly else None)

    def height(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The ground's height in metres."""
        return self.ground.height(x, y) if self.ground else np.zeros(np.broadcast(x, y).shape)

    def friction(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The coefficient of friction between a foot and the ground. No map shows it."""
        if not self.cover_friction:
            return np.full(np.broadcast(x, y).shape, FIRM_FRICTION)
        cells = self.grid.flat_cells(np.stack(np.broadcast_arrays(x, y), -1))
        return np.take(self.cover_friction, self.grid.layers["cover"].take(cells).astype(int))


class GroundEntry(Options):
    """Where a world file's height field is kept, and where it lies."""

    heights: str
    resolution: PositiveFloat
    origin: Pose

    def read(self, folder: Path) -> Ground:
        """Raises ValueError for a file that is no height field."""
        heights = np.load(folder / self.heights).astype(np.float32)
        if heights.ndim != 2 or min(heights.shape) < 2 or not np.isfinite(heights).all():
            raise ValueError(f"{self.heights} is not a table of finite heights")
        return Ground(heights, self.resolution, self.origin)


class WorldFile(Options):
    """The JSON file that the `world` key of a map names."""

    version: Literal[1]
    ground: GroundEntry | None
    cover_friction: tuple[NonNegativeFloat, ...]
    obstacles: tuple[Shape, ...]

    @field_validator("obstacles", mode="wrap")
    @classmethod
    def _name_the_wrong_entry(cls, entries: Any, validate: Any) -> Any:
        # Left alone, pydantic lists why each entry is not each kind of shape.
        try:
            return validate(entries)
        except ValidationError as error:
            index, *_ = error.errors()[0]["loc"] or (0,)
            raise ValueError(
                f"entry {index} of 'obstacles' is not a box, cylinder or sphere of positive size"
            ) from None


def load_world(map_path: str | Path) -> World:
    """The world behind any file that `load_map` reads."""
    grid = load_map(map_path)
    map_path = Path(map_path).expanduser()
    name = (
        read_yaml(map_path).get("world") if map_path.suffix.lower() in (".yaml", ".yml") else None
    )
    if not name:
        return World.from_map(grid)

    path = map_path.parent / str(name)
    try:
        saved = WorldFile.parse(json.loads(path.read_bytes()), path)
        ground = saved.ground.read(path.parent) if saved.ground else None
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise BadInput(
            f"{map_path}: cannot read the 'world' in {path} ({error}); copy the plot's whole "
            "folder, or make it again with 'firewalker forest'."
        ) from error
    if saved.cover_friction and not (
        np.isin(grid.layers.get("cover", np.nan), range(len(saved.cover_friction))).all()
    ):
        raise BadInput(
            f"{path}: 'cover_friction' needs a 'cover' layer in {map_path} and a value for each "
            "class in it; add what is missing."
        )
    return World(grid, saved.obstacles, ground, saved.cover_friction)


def save_world(world: World, map_path: Path, note: str = "") -> None:
    """Write a map_server YAML file headed by `note`, and beside it the files that it names.

    It replaces only what an earlier call wrote, and then all of it or none.
    """
    write_outputs(world_files(world, map_path, note))


def map_output(map_path: Path) -> Output:
    """The YAML file of a saved world, to check before the world is made."""
    return Output(map_path, beginning_with("a map", _MARK.encode()), makes_folder=True)


def world_files(world: World, map_path: Path, note: str = "") -> dict[Output, bytes | None]:
    """What `save_world` writes, for a caller who adds more files to the set."""
    grid = world.grid
    stem = map_path.stem
    keys = MapFile(
        image=f"{stem}.pgm",
        resolution=grid.resolution,
        origin=grid.origin,
        negate=False,
        occupied_thresh=0.65,
        free_thresh=0.196,
        layers={name: f"{stem}_{name}.npy" for name in grid.layers},
        world=f"{stem}_world.json",
    )
    ground_name = f"{stem}_ground.npy"
    ground = world.ground
    entry = ground and GroundEntry(
        heights=ground_name, resolution=ground.resolution, origin=ground.origin
    )
    scenery = WorldFile(
        version=1, ground=entry, cover_friction=world.cover_friction, obstacles=world.obstacles
    )

    # The parts have no mark of their own: they are ours if a map of ours names them.
    earlier = _earlier_parts(map_path)
    outdated = {ground_name, f"{stem}_elevation.npy", f"{stem}_cover.npy"}.intersection(earlier)
    parts: dict[str, bytes | None] = dict.fromkeys(outdated)
    parts[keys.image] = _encode_image(grid)
    parts[keys.world] = scenery.model_dump_json().encode()
    for name, file_name in keys.layers.items():
        parts[file_name] = _encode_array(grid.layers[name])
    if ground:
        parts[ground_name] = _encode_array(ground.heights)

    heading = note if f"# {note}".startswith(_MARK) else f"{_MARK[2:]}.\n{note}"
    comments = "".join(f"# {line}\n" for line in heading.splitlines())
    fields = keys.model_dump(mode="json") | {"negate": 0}  # every ROS map server reads a number
    text = comments + yaml.safe_dump(fields, sort_keys=False, default_flow_style=None)
    files: dict[Output, bytes | None] = {}
    for name, content in parts.items():
        kind = UPDATED_FILE if name in earlier else Kind("a part of a map", lambda _: False)
        files[Output(map_path.with_name(name), kind, makes_folder=True)] = content
    files[map_output(map_path)] = text.encode()
    return files


def _earlier_parts(map_path: Path) -> list[str]:
    """The names of the files that belong to a world that we saved there before."""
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
    greys[grid.occupancy == FREE] = 254
    greys[grid.occupancy == OCCUPIED] = 0
    content = BytesIO()
    Image.fromarray(greys[::-1]).save(content, "PPM")
    return content.getvalue()


def _encode_array(values: NDArray[np.float32]) -> bytes:
    content = BytesIO()
    np.save(content, values)
    return content.getvalue()
