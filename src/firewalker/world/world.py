"""What a simulator builds: the ground and the obstacles behind a map."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import NonNegativeFloat, PositiveFloat, ValidationError, field_validator

from firewalker.errors import BadInput
from firewalker.grid.files import load_map
from firewalker.grid.geometry import GridMap, Pose
from firewalker.grid.map_writer import encode_array, map_files
from firewalker.options import Options, read_yaml
from firewalker.outputs import (
    Output,
    write_outputs,
)
from firewalker.world.georeference import Georeference
from firewalker.world.ground import Ground
from firewalker.world.shapes import Shape
from firewalker.world.walls import walls

FIRM_FRICTION = 1.0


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


def world_files(
    world: World, map_path: Path, note: str = "", georeference: Georeference | None = None
) -> dict[Output, bytes | None]:
    """What `save_world` writes, for a caller who adds more files to the set."""
    ground_name = f"{map_path.stem}_ground.npy"
    ground = world.ground
    entry = ground and GroundEntry(
        heights=ground_name, resolution=ground.resolution, origin=ground.origin
    )
    scenery = WorldFile(
        version=1, ground=entry, cover_friction=world.cover_friction, obstacles=world.obstacles
    )
    parts = {f"{map_path.stem}_world.json": scenery.model_dump_json().encode()}
    if ground:
        parts[ground_name] = encode_array(ground.heights)
    more_keys = {"georeference": georeference.model_dump(mode="json")} if georeference else {}
    return map_files(world.grid, map_path, note, parts, more_keys)
