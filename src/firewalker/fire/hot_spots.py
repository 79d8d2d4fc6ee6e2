"""Virtual hot spots and sunlit rocks, and an imperfect thermal camera's view of them."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.config import HotSpot, SunlitRock, VirtualFire
from firewalker.sensors.thermal import ZERO_CELSIUS, Camera, Image
from firewalker.world.fire_cells import BED, GROUND_KELVIN

PLANCK = 14_388 / 10.0
"""The second radiation constant over the wavelength of 10 µm, in kelvin."""
WETTED_RADIUS = 0.2
"""Metres from a hot spot's middle within which a squirt counts."""
SURFACE_LITRES = 0.02
"""What makes a hot spot that rekindles look cold."""
BLUR = 0.7
"""The standard deviation of the lens's blur, in pixels."""
NOISE = 0.3
"""That of a pixel's noise, in kelvin."""
DRIFT = 2.0
"""That of the error which all pixels share, in kelvin."""
DRIFT_TIME = 120.0
"""The seconds over which that error changes."""
FLICKER_CHANCE = 0.02
"""The share of images in which one pixel reads far too hot."""


class Smoulder:
    """One hot spot's state."""

    def __init__(self, spot: HotSpot) -> None:
        self.spot = spot
        self.litres = 0.0
        """The water that it has had."""
        self._on_surface = 0.0
        self._wetted_at = -math.inf

    @property
    def is_out(self) -> bool:
        """Whether it has had all the water that it needs."""
        return self.litres >= self.spot.litres - 1e-9

    def wet(self, litres: float, now: float) -> None:
        """Take water."""
        self.litres += litres
        self._on_surface = self._surface_water(now) + litres
        self._wetted_at = now

    def kelvin(self, now: float, eye: complex) -> float:
        """The temperature that it shows to a camera at `eye`."""
        spot = self.spot
        if spot.facing is not None:
            toward_eye = (eye - spot.point) / cmath.rect(1, math.radians(spot.facing))
            if toward_eye.real <= 0:
                return GROUND_KELVIN
        looks_cold = spot.rekindles and self._surface_water(now) >= SURFACE_LITRES - 1e-9
        return GROUND_KELVIN if self.is_out or looks_cold else spot.celsius + ZERO_CELSIUS

    def _surface_water(self, now: float) -> float:
        return self._on_surface if now - self._wetted_at < self.spot.rekindles else 0.0


class HotSpots:
    """All the small heat on a plot."""

    def __init__(self, truth: VirtualFire) -> None:
        self.smoulders = [Smoulder(spot) for spot in truth.hot_spots]
        self._rocks = truth.sunlit_rocks

    def wet(self, point: complex, litres: float, now: float) -> None:
        """Take water that lands at a point."""
        for smoulder in self.smoulders:
            if abs(smoulder.spot.point - point) <= max(WETTED_RADIUS, smoulder.spot.radius):
                smoulder.wet(litres, now)

    def left(self) -> list[HotSpot]:
        """Those that are not out, whether or not they show."""
        return [smoulder.spot for smoulder in self.smoulders if not smoulder.is_out]

    def showing(self, now: float, eye: complex) -> list[tuple[HotSpot | SunlitRock, float]]:
        """Each warm thing that faces `eye`, with its kelvin."""
        warm: list[tuple[HotSpot | SunlitRock, float]] = []
        warm += [(each.spot, each.kelvin(now, eye)) for each in self.smoulders]
        warm += [(rock, rock.celsius + ZERO_CELSIUS) for rock in self._rocks]
        return [(thing, kelvin) for thing, kelvin in warm if kelvin > GROUND_KELVIN]


def draw_patch(
    image: Image, camera: Camera, seen: NDArray, drop: float, radius: float, kelvin: float
) -> None:
    """Add a warm patch, blurred. A pixel that it partly fills takes the mean of the radiances.

    `seen` is its place along the camera's axes, and `drop` the metres that it lies below the eye.
    """
    from scipy.special import ndtr

    depth, left, up = seen.tolist()
    scale = camera.focal_length / depth
    thickness = BED + 2 * radius * abs(drop) / math.hypot(depth, left, up)

    def shares(middle: float, metres: float, size: int) -> tuple[slice, NDArray]:
        half = scale * metres / 2
        first = min(max(math.floor(middle - half - 3 * BLUR), 0), size)
        last = max(min(math.ceil(middle + half + 3 * BLUR), size), first)
        offsets = np.arange(first, last) + 0.5 - middle
        return slice(first, last), ndtr((offsets + half) / BLUR) - ndtr((offsets - half) / BLUR)

    rows, down = shares(camera.height / 2 - scale * up, thickness, camera.height)
    cols, across = shares(camera.width / 2 - scale * left, 2 * radius, camera.width)
    ground = 1 / math.expm1(PLANCK / GROUND_KELVIN)
    radiance = ground + np.outer(down, across) * (1 / math.expm1(PLANCK / kelvin) - ground)
    counts = PLANCK / np.log1p(1 / radiance) / camera.kelvin_per_count
    image[rows, cols] = np.maximum(image[rows, cols], np.minimum(counts, 65_535))


class CameraErrors:
    """Noise, drift and flickering pixels."""

    def __init__(self, camera: Camera, rng: np.random.Generator) -> None:
        self._camera = camera
        self._rng = rng
        # Each image takes a random stretch of these, as fresh noise would cost more than the rest.
        noise = rng.normal(0, NOISE / camera.kelvin_per_count, 2 * camera.width * camera.height)
        self._noise = np.rint(noise).astype(np.int32)
        self._drift = rng.normal(0, DRIFT)
        self._time = 0.0

    def apply(self, image: Image, now: float) -> Image:
        """The image as the camera would give it at a time."""
        rng = self._rng
        kept = math.exp(-(now - self._time) / DRIFT_TIME)
        self._time = now
        self._drift = kept * self._drift + math.sqrt(1 - kept**2) * rng.normal(0, DRIFT)
        first = rng.integers(image.size)
        counts = image + self._noise[first : first + image.size].reshape(image.shape)
        counts += self._camera.counts(self._drift)
        if rng.random() < FLICKER_CHANCE:
            counts.flat[rng.integers(image.size)] += self._camera.counts(rng.uniform(10, 50))
        return counts.clip(1, 65_535).astype(np.uint16)
