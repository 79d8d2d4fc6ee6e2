"""The body's motion over one control period, from the feet that stayed on the ground."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.posture import Posture, resting_posture
from firewalker.sensors.imu import GRAVITY

LIFTED = 0.002
"""Metres above the ground at which a foot's weight in the fit has fallen to 1/e."""
LIFTED_UNDER_LOAD = 0.008
"""The same where loads are measured too.

Loads alone would not do: a leg that swings down fast takes as much torque as one that stands.
"""
LEAST_LOAD = 0.01
"""The share of the robot's weight that every foot is taken to carry, so that some foot counts."""
SLIDING = 0.001
"""Metres in a period by which a foot may disagree with the others before its weight halves."""
UNPRESSED = 0.02
"""The weight of a foot whose switch is not pressed. If no switch works, all still count alike."""

Contacts = NDArray[np.bool_]
"""For each leg, whether its foot's switch is pressed."""


class Foot(NamedTuple):
    """One foot in one control period."""

    place: complex
    """Metres along the plane of the planted feet."""
    lift: float
    """Metres above that plane."""
    outward: complex
    """The unit vector along the leg."""
    shin_angle: float
    """Radians from the body's vertical."""
    load: float
    """The share of the robot's weight that it carries; 0 where that is not measured."""


class FootTracker:
    """Fits the rigid motion that best keeps the planted feet where they were."""

    def __init__(self, hexapod: Hexapod) -> None:
        self.posture = Posture(hexapod.stand_height)
        """How the body sat over its feet in the latest period."""
        self._legs = hexapod.legs
        self._mounts = list(zip(self._legs.hips.tolist(), self._legs.outward.tolist(), strict=True))
        self._foot_radius = hexapod.robot.leg.foot_radius
        self._weight = hexapod.robot.mass * GRAVITY
        self._feet: list[Foot] = []

    def step(
        self, angles: Floats, loads: Floats | None, contacts: Contacts | None = None
    ) -> tuple[complex, float]:
        """Metres that the body has moved along the ground, and radians that it has turned."""
        before = self._feet
        self._feet = self._locate(angles, loads)
        lifted = LIFTED if loads is None else LIFTED_UNDER_LOAD
        places = []
        last_places = []
        weights = []
        for foot, last in zip(self._feet, before or self._feet, strict=True):
            # A round foot rolls as its shin swings, which carries the robot a few percent further.
            rolled = self._foot_radius * (foot.shin_angle - last.shin_angle) * foot.outward
            load = max(min(foot.load, last.load), LEAST_LOAD)
            places.append(foot.place)
            last_places.append(last.place - rolled)
            weights.append(load * load * math.exp(-(foot.lift + last.lift) / (2 * lifted)))
        if contacts is not None:
            weights = np.where(contacts, weights, UNPRESSED * np.array(weights)).tolist()

        shift, turn = _rigid_motion(places, last_places, weights)
        if loads is None:
            return shift, turn
        rotation = cmath.rect(1, turn)
        for leg, place in enumerate(places):
            misfit = abs(shift + place * rotation - last_places[leg])
            weights[leg] /= 1 + (misfit / SLIDING) ** 2
        return _rigid_motion(places, last_places, weights)

    def _locate(self, angles: Floats, loads: Floats | None) -> list[Foot]:
        """This is `Legs.forward` in plain floats, since the loads need its intermediate values."""
        legs = self._legs
        torques = [(0.0, 0.0, 0.0)] * 6 if loads is None else loads.tolist()
        xy = []
        z = []
        details = []
        for (hip, mount), (coxa, femur, tibia), (_, femur_torque, knee_torque) in zip(
            self._mounts, angles.tolist(), torques, strict=True
        ):
            # In the leg's own plane, a point is outward + i·up from the femur's joint.
            thigh = cmath.rect(legs.femur, femur)
            shin = cmath.rect(legs.tibia, femur + tibia - math.pi / 2)
            foot = thigh + shin
            outward = mount * cmath.rect(1, coxa)
            xy.append(hip + outward * (legs.coxa + foot.real))
            z.append(foot.imag)
            # The two torques balance the ground's force; this solves for its upward part.
            determinant = thigh.real * shin.imag - thigh.imag * shin.real
            upward = (knee_torque * foot.imag - femur_torque * shin.imag) / (determinant or 1e-9)
            details.append((outward, femur + tibia, upward / self._weight))
        self.posture = resting_posture(xy, z)
        return [Foot(*self.posture.to_plane(xy[leg], z[leg]), *details[leg]) for leg in range(6)]


def _rigid_motion(
    places: list[complex], last_places: list[complex], weights: list[float]
) -> tuple[complex, float]:
    """The shift and turn that carry `places` onto `last_places`, by weighted least squares."""
    total = sum(weights) or 1.0
    centre = last_centre = product = 0j
    for place, last_place, weight in zip(places, last_places, weights, strict=True):
        centre += weight / total * place
        last_centre += weight / total * last_place
        product += weight / total * last_place * place.conjugate()
    turn = cmath.phase(product - last_centre * centre.conjugate())
    return last_centre - centre * cmath.rect(1, turn), turn
