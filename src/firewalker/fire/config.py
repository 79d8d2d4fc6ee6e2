"""The mission file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from firewalker.errors import BadInput, OutsideMap
from firewalker.file_types import FileType, expecting
from firewalker.fire.model.behaviour import BURNT, FuelName, Moisture, Wind
from firewalker.fire.model.forecast import Safety
from firewalker.fire.model.forecast_files import ForecastFiles
from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.grid.geometry import Grid
from firewalker.options import Options, Position, read_yaml
from firewalker.resources import find
from firewalker.sensors.thermal import Camera
from firewalker.world.areas import load_area
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.georeference import Datum, Georeference, load_georeference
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


class SunlitRock(Spot):
    """A stone that the sun has warmed."""

    radius: float = Field(0.1, ge=0.02, le=0.5)
    """Metres."""
    celsius: float = Field(45.0, ge=20, le=90)
    """Its temperature."""


class HotSpot(Spot):
    """Smouldering that does not spread. `[X, Y]` alone is shallow, and shows from every side."""

    radius: float = Field(0.07, ge=0.02, le=0.5)
    """Metres."""
    celsius: float = Field(200.0, ge=40, le=600)
    """Its temperature."""
    facing: float | None = Field(None, ge=-360, le=360)
    """It shows only within 90° of this direction, in degrees from +x toward +y."""
    litres: float = Field(0.02, gt=0)
    """The water that puts it out."""
    rekindles: float = Field(0.0, ge=0)
    """Seconds for which too little water makes it look cold."""


def _as_spots(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return () if given is None else given
    return [each if isinstance(each, Mapping | Spot) else {"at": each} for each in given]


Spots = Annotated[tuple[Spot, ...], BeforeValidator(_as_spots), Field(max_length=1000)]


class Search(Options):
    """An area to search for hot spots."""

    area: str | tuple[tuple[float, float], ...]
    """Its corners as [X, Y] on the map, or a GeoJSON or KML file."""
    range: float = Field(7.0, ge=2, le=25)
    """Metres within which ground counts as seen."""
    celsius: float = Field(55.0, ge=30, le=300)
    """The least temperature of a hot spot, from close by; sunlit rocks must stay below it."""
    litres: float = Field(0.25, gt=0, le=100)
    """The most water for one hot spot."""
    check_after: float = Field(180.0, ge=0, le=7200)
    """Seconds from wetting a hot spot until a look shows whether it is out."""

    @field_validator("area", mode="wrap")
    @classmethod
    def _name_the_forms(cls, given: Any, validate: Any) -> Any:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError("give a list of corners, each [X, Y], or the name of a file") from None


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
    hot_spots: Annotated[tuple[HotSpot, ...], BeforeValidator(_as_spots)] = Field(
        (), max_length=1000
    )
    """Smouldering, for a search to find."""
    sunlit_rocks: Annotated[tuple[SunlitRock, ...], BeforeValidator(_as_spots)] = Field(
        (), max_length=1000
    )
    """Warm stones, which it should not report."""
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
    datum: Datum | None = None
    """Where on the Earth a map with no coordinate system lies."""
    base: Position
    """Where the robot starts, refills and ends."""
    wind: Wind
    fuel: FuelName
    """A standard model, as FM8 or 183; or compact litter, hardwood litter, short grass or burnt."""
    moisture: Moisture = Moisture()
    fires: Spots = ()
    """The known fires."""
    forecast: ForecastFiles | None = None
    """A larger fire to keep away from, as another model has forecast it."""
    search: Search | None = None
    search_radius: float = Field(5.0, ge=0, le=300)
    """Metres around each known fire to search for more; around the base, with no fire or area."""
    time_limit: float = Field(1800.0, ge=30, le=14_400)
    """Seconds within which the robot is back, for its battery's sake."""
    safety: Safety = Safety()
    sprayer: Sprayer = Sprayer()
    camera: Camera = Camera()
    virtual_fire: VirtualFire = VirtualFire()

    @model_validator(mode="before")
    @classmethod
    def _burnt_ground_needs_no_wind(cls, given: Any) -> Any:
        is_burnt = isinstance(given, dict) and str(given.get("fuel")).lower().startswith("burn")
        return {"wind": {"speed": 0, "toward": 0}} | given if is_burnt else given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.search and self.search.range > self.camera.max_range:
            raise ValueError("'search.range' is beyond 'camera.max_range'; shorten it")
        if self.fuel == BURNT and self.search and (self.fires or self.virtual_fire.hidden):
            raise ValueError("burnt ground carries no flames; leave out the fires, or name a fuel")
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
        if config.search and isinstance(config.search.area, str):
            changes["search"] = config.search.replace(area=beside(config.search.area))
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
            raise BadInput(
                "The mission names no ground; give it a 'map' or a 'forest'. "
                "Only a 'search' can do without, given --world."
            )
        return make_forest(self.forest) if self.forest else load_world(self.map)

    def load_georeference(self) -> Georeference | None:
        """Where the map lies on the Earth, by its own file or by `datum`; None if neither says."""
        of_the_map = load_georeference(self.map)
        if of_the_map and self.datum:
            raise BadInput(f"{self.map} says where it lies, so leave out the mission's 'datum'.")
        return Georeference.from_datum(self.datum) if self.datum else of_the_map

    def load_area(self) -> Any:
        """The search area on the map, as a shapely geometry."""
        assert self.search
        return load_area(self.search.area, self.load_georeference())

    @property
    def has_faint_heat(self) -> bool:
        """Whether the virtual camera must show more than flames, which Gazebo's cannot."""
        return bool(self.search or self.virtual_fire.hot_spots or self.virtual_fire.sunlit_rocks)

    def check_places(self, grid: Grid) -> None:
        """Raise `OutsideMap` for a place that is not on the map."""
        places = [("base", self.base), *(("fires", spot.at) for spot in self.fires)]
        places += [("virtual_fire.hidden", spot.at) for spot in self.virtual_fire.hidden]
        places += [("virtual_fire.hot_spots", spot.at) for spot in self.virtual_fire.hot_spots]
        for name, (x, y, *_) in places:
            try:
                grid.to_cell(x, y)
            except OutsideMap as error:
                raise OutsideMap(f"The mission's '{name}': {error}") from None
