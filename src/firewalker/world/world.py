"""What a simulator builds: the ground and the obstacles behind a map."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import NonNegativeFloat, PositiveFloat

from firewalker.errors import BadInput
from firewalker.grid.files import load_map
from firewalker.grid.geometry import GridMap, Pose
from firewalker.options import Options, read_yaml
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
        cells = self.grid.in_cells(np.stack(np.broadcast_arrays(x, y), -1))
        row, col = np.moveaxis(np.clip(cells, 0, np.array(self.grid.shape) - 1).astype(int), -1, 0)
        return np.take(self.cover_friction, self.grid.layers["cover"][row, col].astype(int))


class GroundEntry(Options):
    """Where a world file's height field is kept, and where it lies."""

    heights: str
    resolution: PositiveFloat
    origin: Pose


class WorldFile(Options):
    """The JSON file that the `world` key of a map names."""

    version: Literal[1]
    ground: GroundEntry | None
    cover_friction: tuple[NonNegativeFloat, ...]
    obstacles: tuple[Shape, ...]


def load_world(map_path: str | Path) -> World:
    """The world behind any file that `load_map` reads."""
    map_path = Path(map_path)
    grid = load_map(map_path)
    name = (
        read_yaml(map_path).get("world") if map_path.suffix.lower() in (".yaml", ".yml") else None
    )
    if name is None:
        return World.from_map(grid)

    path = map_path.parent / str(name)
    try:
        saved = WorldFile.parse(json.loads(path.read_bytes()), path)
        ground = saved.ground and Ground(
            np.load(path.parent / saved.ground.heights),
            saved.ground.resolution,
            saved.ground.origin,
        )
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise BadInput(
            f"{map_path}: cannot read the 'world' in {path} ({error}); copy the plot's whole "
            "folder, or make it again with 'firewalker forest'."
        ) from error
    return World(grid, saved.obstacles, ground, saved.cover_friction)
