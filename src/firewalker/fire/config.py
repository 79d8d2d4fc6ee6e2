"""The mission file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from firewalker.errors import BadInput, OutsideMap
from firewalker.file_types import FileType, expecting
from firewalker.fire.model.behaviour import FuelName, Moisture, Wind
from firewalker.fire.model.forecast import Safety
from firewalker.fire.model.forecast_files import ForecastFiles
from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.grid.geometry import Grid
from firewalker.options import Options, Position, read_yaml
from firewalker.resources import find
from firewalker.sensors.thermal import Camera
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.world import World, load_world

SHIPPED = "spot_fires"


class Spot(Options):
    """A fire on the ground. `[X, Y]` alone will do."""

    at: Position
    """Its middle, in metres on the map."""
    radius: float = Field(0.3, ge=CELL, le=100)
    """Metres within which everything may be burning."""

    @field_validator("at")
    @classmethod
    def _has_no_yaw(cls, at: tuple[float, ...]) -> tuple[float, ...]:
        if at[2:]:
            raise ValueError("a fire is [X, Y], or {at: [X, Y], radius: R}")
        return at

    @property
    def point(self) -> complex:
        """Its middle, as x + iy."""
        return complex(*self.at[:2])

    def cells(self, grid: FireGrid) -> Indices:
        """Those that it covers."""
        return grid.disc(self.point, self.radius)


def _as_spots(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return () if given is None else given
    return [each if isinstance(each, Mapping | Spot) else {"at": each} for each in given]


Spots = Annotated[tuple[Spot, ...], BeforeValidator(_as_spots), Field(max_length=1000)]


class Sprayer(Options):
    """The pump, and a nozzle that can point anywhere in the camera's view."""

    reach: float = Field(2.0, ge=0.5, le=8)
    """Metres from the robot's centre."""
    flow: float = Field(0.01, gt=0, le=1)
    """Litres a second."""
    squirt: float = Field(1.0, ge=0.2, le=10)
    """Seconds on one patch of 30 cm before the camera is asked again."""
    refill: float = Field(20.0, ge=0, le=600)
    """Seconds at the base in which the tank is filled."""


class WindShift(Wind):
    """A new wind."""

    after: float = Field(ge=0)
    """Seconds from the start."""
    reported: bool = True
    """Whether the mission is told, as by an anemometer."""


class VirtualFire(Options):
    """How a simulated fire differs from what the mission is told."""

    hidden: Spots = ()
    """Fires that nobody has reported."""
    rate: float = Field(1.0, gt=0, le=10)
    """Times the forecast rate of spread."""
    veer: float = Field(0.0, ge=-180, le=180)
    """Degrees by which the true wind is turned, counter-clockwise."""
    shifts: tuple[WindShift, ...] = ()
    """Later winds."""
    water: float = Field(0.1, gt=0)
    """Litres on a square metre that put it out and keep it out."""
    seed: int = Field(0, ge=0)
    """Seeds the scatter of the jet and the shake of the camera."""


class MissionConfig(Options):
    """What the robot is told before it sets out."""

    map: str = ""
    """A map file, relative to this one."""
    forest: ForestOptions | None = None
    """The options of `firewalker forest`, in place of a map."""
    base: Position
    """Where the robot starts, refills and ends."""
    wind: Wind
    fuel: FuelName
    """A standard model, as FM8, TL3 or 183; or compact litter, hardwood litter or short grass."""
    moisture: Moisture = Moisture()
    fires: Spots = ()
    """The known fires."""
    forecast: ForecastFiles | None = None
    """A larger fire to keep away from, as another model has forecast it."""
    search_radius: float = Field(5.0, ge=0, le=300)
    """Metres around each known fire to search for more; around the base, if none is known."""
    time_limit: float = Field(1800.0, ge=30, le=14_400)
    """Seconds within which the robot is back, for its battery's sake."""
    safety: Safety = Safety()
    sprayer: Sprayer = Sprayer()
    camera: Camera = Camera()
    virtual_fire: VirtualFire = VirtualFire()

    @model_validator(mode="after")
    def _one_map(self) -> Self:
        if self.map and self.forest:
            raise ValueError("give 'map' or 'forest', not both")
        return self

    @classmethod
    def load(cls, path: str | Path = SHIPPED) -> Self:
        """Read a file or a shipped mission; the files that it names are found beside it."""
        path = find("mission", path)
        with expecting("a mission's YAML file", path, (FileType.MISSION, FileType.UTF16)):
            config = cls.parse(read_yaml(path), path)

        def beside(name: str) -> str:
            return str(path.parent / Path(name).expanduser())

        changes: dict[str, Any] = {}
        if config.map and not config.map.startswith("random:"):
            changes["map"] = beside(config.map)
        files = config.forecast
        if files:
            changes["forecast"] = files.replace(
                arrival_time=beside(files.arrival_time), flame_length=beside(files.flame_length)
            )
        return config.model_copy(update=changes)

    @property
    def home(self) -> complex:
        """The base, as x + iy."""
        return complex(*self.base[:2])

    def load_world(self) -> World:
        """The ground that the file names; raises `BadInput` if it names none."""
        if not (self.map or self.forest):
            raise BadInput("The mission names no ground; give it a 'map' or a 'forest'.")
        return make_forest(self.forest) if self.forest else load_world(self.map)

    def check_places(self, grid: Grid) -> None:
        """Raise `OutsideMap` for a place that is not on the map."""
        places = [("base", self.base), *(("fires", spot.at) for spot in self.fires)]
        places += [("virtual_fire.hidden", spot.at) for spot in self.virtual_fire.hidden]
        for name, (x, y, *_) in places:
            try:
                grid.to_cell(x, y)
            except OutsideMap as error:
                raise OutsideMap(f"The mission's '{name}': {error}") from None
