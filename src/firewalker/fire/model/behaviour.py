"""How fast a surface fire runs and how high it flames: Rothermel's model, from pyretechnics."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BeforeValidator, Field
from pyretechnics import fuel_models, surface_fire

from firewalker.options import Options

FUEL_MODELS = {
    f"FM{number}" if number <= 13 else model["name"]: number
    for number, model in fuel_models.fuel_model_table.items()
    if model["burnable"]
}
"""Anderson's 13 and Scott and Burgan's 40, by name."""
BURNT = "burnt"
"""The fuel of ground that has burnt, over which no fire spreads."""
_PLAIN_NAMES = {"COMPACTLITTER": "FM8", "HARDWOODLITTER": "FM9", "SHORTGRASS": "FM1"}
_NAMES_OF_BURNT = ("BURNT", "BURNED", "BURNTGROUND", "BURNEDGROUND", "NB9", "99")
_MINUTE = 60.0  # pyretechnics counts in metres a minute


def _fuel_name(given: Any) -> str:
    word = "".join(filter(str.isalnum, str(given))).upper()
    if word in _NAMES_OF_BURNT:
        return BURNT
    by_number = {str(number): name for name, number in FUEL_MODELS.items()}
    name = _PLAIN_NAMES.get(word) or by_number.get(word.lstrip("0"), word)
    if name not in FUEL_MODELS:
        raise ValueError(
            f"{given!r} is no fuel model; give a standard one by code or number, such as TL3, 183 "
            "or FM8, or compact litter, hardwood litter, short grass or burnt"
        )
    return name


FuelName = Annotated[str, BeforeValidator(_fuel_name)]


class Wind(Options):
    """The wind at the height of the flames, which under trees is a fraction of the forecast's."""

    speed: float = Field(ge=0, le=30)
    """Metres a second."""
    toward: float = Field(ge=-360, le=360)
    """Where it blows to, in degrees from +x toward +y."""


class Moisture(Options):
    """Water in the fuel, in per cent of its dry weight."""

    dead: float = Field(6.0, ge=1, le=60)
    """Fine dead fuel; twigs are taken to hold 1 more, and branches 2."""
    herbaceous: float = Field(60.0, ge=30, le=300)
    """Live grass and herbs."""
    woody: float = Field(90.0, ge=30, le=300)
    """Live shrubs."""


class Ellipse(NamedTuple):
    """The fire that grows from a point, which stays at the ellipse's rear focus."""

    head_rate: NDArray[np.float64]
    """Metres a second."""
    heading: NDArray[np.float64]
    """Radians."""
    eccentricity: NDArray[np.float64]
    flame_length: NDArray[np.float64]
    """Metres, at the head. It bounds the height of the flames."""

    def rate(self, direction: ArrayLike) -> NDArray[np.float64]:
        """Metres a second away from the point, in a direction in radians."""
        off_head = np.cos(np.asarray(direction) - self.heading)
        return self.head_rate * (1 - self.eccentricity) / (1 - self.eccentricity * off_head)


def ellipse(
    fuel: str, moisture: Moisture, wind: ArrayLike, slope: ArrayLike, speedup: float = 1.0
) -> Ellipse:
    """`wind` in m/s and `slope` as rise over run are complex, pointing downwind and uphill.

    They broadcast. A fire that is `speedup` times as fast is that much more intense, too.
    """
    wind = np.asarray(wind)
    slope = np.asarray(slope)
    if fuel == BURNT:
        return Ellipse(*np.zeros((4, *np.broadcast(wind, slope).shape)))
    dead = moisture.dead
    percent = dead, dead + 1, dead + 2, 0, moisture.herbaceous, moisture.woody
    model = fuel_models.fuel_model_table[FUEL_MODELS[fuel]]
    still = surface_fire.calc_surface_fire_behavior_no_wind_no_slope(
        fuel_models.moisturize(model, [each / 100 for each in percent])
    )
    # Rothermel's wind and slope factors, added as vectors.
    phi = still["get_phi_W"](np.abs(wind) * _MINUTE) * np.exp(1j * np.angle(wind))
    phi = phi + still["get_phi_S"](np.abs(slope)) * np.exp(1j * np.angle(slope))
    phi_total = np.minimum(np.abs(phi), still["get_phi_W"](still["max_effective_wind_speed"]))
    length_to_width = np.vectorize(surface_fire.surface_length_to_width_ratio)(
        still["get_wind_speed"](phi_total), "behave"
    )
    gain = speedup * (1 + phi_total)
    return Ellipse(
        still["base_spread_rate"] * gain / _MINUTE,
        np.angle(phi),
        np.sqrt(np.maximum(1 - length_to_width**-2.0, 0)),
        surface_fire.calc_flame_length(still["base_fireline_intensity"] * gain),
    )


def flame_growth(speedup: float) -> float:
    """How much longer the flames of a faster fire are."""
    return surface_fire.calc_flame_length(speedup) / surface_fire.calc_flame_length(1.0)


def turn_between(first: Wind, second: Wind) -> float:
    """Degrees, from 0 to 180."""
    return abs(math.remainder(second.toward - first.toward, 360))
