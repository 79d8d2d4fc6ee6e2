"""A radiometric thermal camera, and the check that its images are on the stated scale."""

import math
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from firewalker.errors import BadInput
from firewalker.grid.geometry import Grid, Pose
from firewalker.options import Options
from firewalker.transform import Transform

Image = NDArray[np.uint16]
"""[row, col] from the top, in counts of `Camera.kelvin_per_count`; 0 is no reading."""
ZERO_CELSIUS = 273.15
"""Kelvin."""
COLDEST_GROUND = 200.0
"""Kelvin. Colder ground means another scale, on which every fire would seem to be out."""
_SAMPLE_STRIDE = 8
"""Pixels between those that the scale is judged by."""


class Camera(Options):
    """A thermal pinhole camera that looks forward from a mast."""

    position: tuple[float, float, float] = (0.0, 0.0, 0.5)
    """Metres in `base_link`."""
    tilt: float = Field(25.0, ge=-30, le=80)
    """Degrees below the horizontal."""
    field_of_view: float = Field(92.0, ge=20, le=130)
    """Degrees from side to side."""
    width: int = Field(320, ge=32, le=2048)
    """Pixels."""
    height: int = Field(256, ge=32, le=2048)
    """Pixels."""
    kelvin_per_count: float = Field(0.01, ge=0.01, le=1)
    """The image's scale: a pixel's value times this is its temperature in kelvin."""
    max_range: float = Field(8.0, ge=3, le=30)
    """Metres within which one burning cell is sure to show."""
    hot: float = Field(350.0, ge=300, le=650)
    """Kelvin from which a pixel shows fire; sunlit ground stays below it."""

    @cached_property
    def mount(self) -> Transform:
        """Its pose in `base_link`, looking along x."""
        return Transform.from_rpy(self.position, 0.0, math.radians(self.tilt), 0.0)

    @cached_property
    def focal_length(self) -> float:
        """Pixels."""
        return self.width / 2 / math.tan(math.radians(self.field_of_view) / 2)

    def counts(self, kelvin: float) -> int:
        """The pixel value of a temperature."""
        return round(kelvin / self.kelvin_per_count)

    def check(self, image: Image) -> None:
        """Raise `BadInput` for an image of another size or on another scale.

        The scale is judged by the coolest tenth of the image's bottom third, which is unburnt
        ground beside the robot. The hottest pixel cannot tell: a fire on half the scale reads as
        a warm day. Nor can the coldest, which may be a clear sky.
        """
        if image.shape != (self.height, self.width):
            raise BadInput(
                f"The thermal image is {image.shape[1]}×{image.shape[0]}, not "
                f"{self.width}×{self.height}; correct 'camera' in the mission file."
            )
        sample = image[2 * self.height // 3 :: _SAMPLE_STRIDE, ::_SAMPLE_STRIDE]
        readings = np.sort(sample[sample > 0])
        if not len(readings):
            return
        ground = float(readings[len(readings) // 10]) * self.kelvin_per_count
        is_too_cold = ground < COLDEST_GROUND
        is_all_fire = ground >= self.hot and image[image > 0].min() >= self.counts(self.hot)
        if is_too_cold or is_all_fire:
            raise BadInput(
                f"At {self.kelvin_per_count:g} K a count, the thermal image shows the ground at "
                f"{ground:.0f} K; set its driver to hundredths of a kelvin, or give its scale as "
                "'camera.kelvin_per_count' in the mission file."
            )

    def pose_on(self, grid: Grid, base: Transform) -> tuple[NDArray, NDArray]:
        """Its position, and its axes as rows, in metres along the grid's own axes.

        `base` is the pose of `base_link` on the map.
        """
        pose = _map_in_grid(grid.origin) @ base @ self.mount
        axes = [pose.rotate(axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))]
        return np.array(pose.position), np.array(axes)


@lru_cache(maxsize=4)
def _map_in_grid(origin: Pose) -> Transform:
    return Transform.planar(*origin).inverse()
