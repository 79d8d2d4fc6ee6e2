"""Forest plots, from a seed or from a tree survey."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from firewalker.errors import BadInput
from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.job import Job, Progress
from firewalker.options import Options
from firewalker.world.ground import Ground
from firewalker.world.rasterise import rasterise
from firewalker.world.relief import COVER_FRICTION, random_cover, random_ground
from firewalker.world.shapes import Cylinder, Kind, Sphere
from firewalker.world.world import World

DEFAULT_SIZE_M = (20.0, 20.0)
MAX_SIDE_M = 1000
MAX_CELLS = 17_000_000
MAX_OBSTACLES = 100_000
LOGS_PER_HECTARE = 75
ROCKS_PER_HECTARE = 125
SURVEY_MARGIN_M = 1.5
"""Open ground around a survey's outermost stems, so that a robot can stand outside them."""
LOCAL_RANGE_M = 5000
"""Surveys farther than this from (0, 0) are moved there: 32-bit meshes lose millimetres beyond."""
SAPLING_DIAMETER_M = 0.01
PLACING_ATTEMPTS = 200
"""Random places to try for one obstacle, before the plot counts as full."""


class LyingWood(NamedTuple):
    """The ranges, in metres, from which a cylinder on the ground is drawn."""

    radii: tuple[float, float]
    lengths: tuple[float, float]
    raised: float
    """Radii from the ground up to its axis."""


LOG = LyingWood((0.06, 0.16), (1.5, 4.0), 0.7)
DEBRIS = (
    LyingWood((0.01, 0.025), (0.4, 1.2), 1.0),
    LyingWood((0.03, 0.06), (0.5, 1.5), 0.0),
    LyingWood((0.035, 0.058), (0.8, 2.0), 0.7),
)
"""Sticks, half-buried roots and low logs."""
DEBRIS_SHARES = (0.6, 0.25, 0.15)

Side = Annotated[float, Field(ge=2, le=MAX_SIDE_M)]
Count = Annotated[int, Field(ge=0, le=MAX_OBSTACLES)]


class ForestOptions(Options):
    """What a plot is like."""

    size: tuple[Side, Side] | None = None
    """Width and height in metres, as W,H: 20,20 if left out. Of a file, the part to keep."""
    slope: float = Field(0.0, ge=-60, le=60)
    """The tilt of the whole plot, in degrees."""
    uphill: float = 0.0
    """The direction in which the slope rises, in degrees from +x toward +y."""
    hills: float = Field(0.05, ge=0, le=5)
    """The RMS height in metres of hills about 10 m wide."""
    roughness: float = Field(0.01, ge=0, le=0.5)
    """The RMS height in metres of bumps above the plane that best fits 0.6 m of ground."""
    density: float = Field(600.0, ge=0, le=50_000)
    """Trees per hectare."""
    trees: Count | None = None
    """The number of trees, in place of a density."""
    logs: Count | None = None
    """The number of fallen logs: 75 per hectare if left out."""
    rocks: Count | None = None
    """The number of rocks: 125 per hectare if left out."""
    debris: Count = 0
    """The number of sticks, roots and low logs, 2 to 10 cm high, that are on no map."""
    patches: float = Field(0.0, ge=0, le=1)
    """The share of the ground under slippery litter and wet moss; the rest is firm soil."""
    resolution: float | None = Field(None, ge=0.01, le=1)
    """The side of a map cell in metres: if left out, 0.05, or 0.1 for plots of over 2,500 m²."""
    seed: int = Field(0, ge=0)
    """The same seed and options give the same plot."""

    @field_validator("size", mode="before")
    @classmethod
    def _split_size(cls, size: Any) -> Any:
        if not isinstance(size, str):
            return size
        sides = size.lower().replace("x", ",").split(",")
        if len(sides) > 2:
            raise ValueError(f"{size!r} is not W,H in metres, such as 30,20")
        return sides[0], sides[-1]


def survey_offset(stems: NDArray[np.float64]) -> NDArray[np.float64]:
    """The survey's (x, y) at the map frame's origin: 0, or for UTM its south-west corner."""
    corner = stems[:, :2].min(axis=0)
    return corner if np.abs(corner).max() > LOCAL_RANGE_M else np.zeros(2)


def make_forest(
    options: ForestOptions, stems: NDArray[np.float64] | None = None, job: Job | None = None
) -> World:
    """A plot with random trees, or with `stems`: rows of x, y and diameter in metres."""
    if stems is None:
        grid = empty_map(options.size or DEFAULT_SIZE_M, (0.0, 0.0), options.resolution)
    else:
        grid, stems = _surveyed_map(options, stems)
    return plant(options, grid, stems, job)


def plant(
    options: ForestOptions,
    grid: GridMap,
    stems: NDArray[np.float64] | None = None,
    job: Job | None = None,
    ground: Ground | None = None,
) -> World:
    """Stand obstacles on an empty map, with `stems` in its frame. No `ground` is random."""
    # A stream for each part, so that asking for more rocks, say, moves no tree.
    relief, cover, trees, logs, rocks, debris = np.random.default_rng(options.seed).spawn(6)
    rise = math.tan(math.radians(options.slope))
    uphill = math.radians(options.uphill)
    gradient = (rise * math.cos(uphill), rise * math.sin(uphill))
    ground = ground or random_ground(relief, grid, gradient, options.hills, options.roughness)
    bare = World(grid, (), ground)

    counts = _counts(options, grid, surveyed=stems is not None)
    placer = _ObstaclePlacer(bare, job or Job(), sum(counts) + (0 if stems is None else len(stems)))
    for x, y, diameter in [] if stems is None else stems.tolist():
        placer.add(placer.trunk(x, y, diameter), may_touch=True)
    placer.scatter("trees", counts[0], placer.random_trunk, trees)
    placer.scatter("logs", counts[1], placer.random_log, logs)
    placer.scatter("rocks", counts[2], placer.random_rock, rocks)
    placer.obstacles += [placer.random_debris(debris) for _ in range(options.debris)]

    layers = {"elevation": _elevation(bare), "cover": random_cover(cover, grid, options.patches)}
    friction = tuple(COVER_FRICTION.values()) if options.patches else ()
    return World(replace(grid, layers=layers), tuple(placer.obstacles), bare.ground, friction)


def empty_map(
    size: tuple[float, float], corner: tuple[float, float], resolution: float | None
) -> GridMap:
    """Of a size in metres, from its south-west corner; raises `BadInput` if it is too large."""
    width, height = size
    resolution = resolution or (0.05 if width * height <= 2500 else 0.1)
    rows, cols = (math.ceil(side / resolution - 1e-4) for side in (height, width))
    if rows * cols > MAX_CELLS:
        raise BadInput(
            f"A plot of {width:g} × {height:g} m has over {MAX_CELLS:,} cells of {resolution:g} m; "
            "give a smaller 'size' or a coarser 'resolution'."
        )
    return GridMap(np.zeros((rows, cols), np.int8), resolution, (*corner, 0.0))


def _surveyed_map(options: ForestOptions, stems: NDArray[np.float64]) -> tuple[GridMap, NDArray]:
    """An empty map around the stems, and those that stand on it, in its frame."""
    if options.trees is not None or "density" in options.model_fields_set:
        raise BadInput("A survey gives the trees, so leave out 'trees' and 'density'.")
    # Rounding takes off what the last bits of a UTM coordinate add.
    stems = (stems - (*survey_offset(stems), 0)).round(7)
    corner = stems[:, :2].min(axis=0)
    width, height = options.size or np.ptp(stems[:, :2], axis=0).tolist()
    if max(width, height) > MAX_SIDE_M:
        raise BadInput(
            f"The survey's stems spread over {width:g} × {height:g} m, but a plot's sides are at "
            f"most {MAX_SIDE_M} m; check its units and look for a stray stem, or give a 'size'."
        )
    kept = stems[(stems[:, :2] - corner <= (width + 1e-6, height + 1e-6)).all(axis=1)]
    size = (width + 2 * SURVEY_MARGIN_M, height + 2 * SURVEY_MARGIN_M)
    x, y = (corner - SURVEY_MARGIN_M).round(7).tolist()
    return empty_map(size, (x, y), options.resolution), kept


def _counts(options: ForestOptions, grid: GridMap, surveyed: bool) -> list[int]:
    """How many trees, logs and rocks to scatter."""
    hectares = grid.occupancy.size * grid.resolution**2 / 10_000
    counts = [
        round(density * hectares) if count is None else count
        for count, density in (
            (0 if surveyed else options.trees, options.density),
            (options.logs, LOGS_PER_HECTARE),
            (options.rocks, ROCKS_PER_HECTARE),
        )
    ]
    total = sum(counts) + options.debris
    if total > MAX_OBSTACLES:
        raise BadInput(
            f"The plot would hold {total:,} obstacles, and the limit is {MAX_OBSTACLES:,}; "
            "give a smaller 'size' or 'density'."
        )
    return counts


def _elevation(world: World) -> NDArray[np.float32]:
    """The ground's height at each cell's centre, a few rows at a time to keep within the cache."""
    grid = world.grid
    y, x = ((np.arange(count) + 0.5) * grid.resolution for count in grid.shape)
    bands = np.array_split(y[:, None] + grid.origin[1], math.ceil(grid.occupancy.size / 50_000))
    return np.vstack([world.height(x + grid.origin[0], band) for band in bands], dtype=np.float32)


class _ObstaclePlacer:
    """Stands obstacles on a world's ground and marks them on its map."""

    def __init__(self, world: World, job: Job, total: int) -> None:
        self.obstacles: list[Cylinder | Sphere] = []
        self._world = world
        self._job = job
        self._total = total
        self._corner = np.array(world.grid.origin[:2])
        self._size = np.array(world.grid.shape[::-1]) * world.grid.resolution

    def add(self, shape: Cylinder | Sphere, may_touch: bool = False) -> bool:
        """Whether there was room for `shape`."""
        cells = rasterise(self._world.grid, shape)
        occupancy = self._world.grid.occupancy
        if not may_touch and occupancy[cells].any():
            return False
        occupancy[cells] = OCCUPIED
        self.obstacles.append(shape)
        self._job.report(Progress(len(self.obstacles) / self._total))
        return True

    def scatter(
        self,
        name: str,
        count: int,
        draw: Callable[[np.random.Generator], Cylinder | Sphere],
        rng: np.random.Generator,
    ) -> None:
        """Add `count` shapes, drawing each again while it touches another."""
        for placed in range(count):
            if not any(self.add(draw(rng)) for _ in range(PLACING_ATTEMPTS)):
                raise BadInput(
                    f"There is room for only {placed} of {count} {name}; ask for fewer, or give a "
                    "larger 'size'."
                )

    def trunk(self, x: float, y: float, diameter: float) -> Cylinder:
        """A stem up to 4 m high, rooted deep enough to leave no gap on its downhill side."""
        diameter = max(diameter, SAPLING_DIAMETER_M)
        z = float(self._world.height(x, y))
        top = z + min(1 + 30 * diameter, 4)
        return Cylinder((x, y, z - diameter - 0.1), (x, y, top), diameter / 2)

    def random_trunk(self, rng: np.random.Generator) -> Cylinder:
        """Diameters follow a Weibull law, as in an even-aged stand; their mean is 21 cm."""
        x, y = self._random_point(rng).tolist()
        return self.trunk(x, y, 0.03 + 0.2 * rng.weibull(2.2))

    def random_log(self, rng: np.random.Generator) -> Cylinder:
        """A log with both ends on the plot, sunk a little into the ground."""
        return self._lying(rng, LOG, "log")

    def random_debris(self, rng: np.random.Generator) -> Cylinder:
        """A stick, a root or a low log."""
        return self._lying(rng, DEBRIS[rng.choice(len(DEBRIS), p=DEBRIS_SHARES)], "debris")

    def random_rock(self, rng: np.random.Generator) -> Sphere:
        """A half-buried boulder."""
        x, y = self._random_point(rng).tolist()
        return Sphere((x, y, float(self._world.height(x, y))), rng.uniform(0.1, 0.35))

    def _lying(self, rng: np.random.Generator, wood: LyingWood, kind: Kind) -> Cylinder:
        radius = rng.uniform(*wood.radii)
        heading = rng.uniform(0, math.pi)
        half = min(rng.uniform(*wood.lengths), self._size.min() / 2) / 2
        reach = half * np.array([math.cos(heading), math.sin(heading)])
        ends = self._random_point(rng, np.abs(reach)) + np.array([-reach, reach])
        heights = self._world.height(*ends.T) + wood.raised * radius
        start, end = np.column_stack([ends, heights]).tolist()
        return Cylinder(tuple(start), tuple(end), radius, kind)

    def _random_point(self, rng: np.random.Generator, margin: NDArray | float = 0.0) -> NDArray:
        return self._corner + margin + rng.random(2) * (self._size - 2 * margin)
