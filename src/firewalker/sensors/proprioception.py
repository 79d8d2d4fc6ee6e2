"""What the robot senses of its own body."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.transform import Transform, Vector


class Proprioception(NamedTuple):
    """The measurements of one control period. None is what was not measured in it."""

    angles: NDArray[np.float64] | None = None
    """Radians, as [leg, joint]."""
    loads: NDArray[np.float64] | None = None
    """N·m at each joint, as [leg, joint]."""
    contacts: NDArray[np.bool_] | None = None
    """For each leg, whether its foot touches something."""
    attitude: Transform | None = None
    """The rotation of `base_link` in a level frame."""
    angular_rate: Vector | None = None
    """Rad/s in `base_link`."""
