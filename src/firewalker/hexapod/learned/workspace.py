"""Where the learned gait may put each foot, and the kinematics of many robots at once.

A foot is given in its leg's frame: `xy` is outward + i·counter-clockwise from the hip, and `z` is
up, in metres. Arrays have the shape (robots, 6), and angles (robots, 6, 3).
"""

import numpy as np

from firewalker.hexapod.kinematics import Floats, Points, approach
from firewalker.hexapod.model import Hexapod

RING = (0, 1, 2, 5, 4, 3)
"""The legs in counter-clockwise order."""
LEG_HALF_WIDTH = 1.6
"""In foot radii. The widest part of a leg, its knee, takes 1.4."""


def neighbours(places: int) -> list[int]:
    """For each leg, the one that is so many places further counter-clockwise."""
    return [RING[(RING.index(leg) + places) % 6] for leg in range(6)]


class Workspace:
    """Gives each leg a sector of its own, so that no action can make two legs meet.

    The boundary between two legs runs through the middle of their hips and of their feet at
    rest. A leg lies in one vertical plane, so a limit on its coxa angle keeps all of it inside.
    """

    def __init__(self, hexapod: Hexapod) -> None:
        self._legs = hexapod.legs
        foot_radius = hexapod.robot.leg.foot_radius
        self._footprint = hexapod.body_radius - foot_radius
        self._boundaries = []
        for side in (-1, 1):
            other = neighbours(side)
            start = (self._legs.hips + self._legs.hips[other]) / 2
            along = (hexapod.home + hexapod.home[other]) / 2 - start
            along /= abs(along)
            bearing = np.angle(along / self._legs.outward)
            from_hip = abs(((self._legs.hips - start) / along).imag)
            self._boundaries.append((bearing, from_hip - LEG_HALF_WIDTH * foot_radius))

    def within_footprint(self, xy: Points) -> Points:
        """The nearest points within the circle for which routes are planned."""
        hips = self._legs.hips / self._legs.outward
        from_centre = xy + hips
        return from_centre * np.minimum(self._footprint / abs(from_centre), 1.0) - hips

    def inverse(self, xy: Points, z: Floats) -> Floats:
        """Angles within the joints' limits and the sectors that put the feet there, or near."""
        legs = self._legs
        reach = abs(xy)
        out = reach - legs.coxa
        bend = (out * out + z * z - legs.femur**2 - legs.tibia**2) / (2 * legs.femur * legs.tibia)
        knee = np.arcsin(bend.clip(-1, 1)).clip(legs.lower[2], legs.upper[2])
        straight_leg = legs.femur - 1j * legs.tibia * np.exp(1j * knee)
        femur = (np.arctan2(z, out) - np.angle(straight_leg)).clip(legs.lower[1], legs.upper[1])
        coxa = np.angle(xy).clip(*self._sector(femur, knee)).clip(legs.lower[0], legs.upper[0])
        return np.stack([coxa, femur, knee], axis=-1)

    def approach(self, angles: Floats, goals: Floats, step: float) -> Floats:
        """`angles`, each moved toward its goal by `step` radians at most, within the sectors.

        A longer leg may swing less far, so a leg waits to stretch until its coxa has made room.
        """
        moved = approach(angles, goals, step)
        allowed = moved[..., 0].clip(*self._sector(moved[..., 1], moved[..., 2]))
        coxa = approach(angles[..., 0], allowed, step)
        moved = np.where((coxa == allowed)[..., None], moved, angles)
        moved[..., 0] = coxa
        return moved

    def forward(self, angles: Floats) -> tuple[Points, Floats]:
        """The centres of the feet."""
        xy, z = self._legs.forward(angles)
        return (xy - self._legs.hips) / self._legs.outward, z

    def forces(self, angles: Floats, loads: Floats) -> tuple[Points, Floats]:
        """The newtons on each foot, level and upward, that joint `loads` in N·m would balance."""
        legs = self._legs
        # In the leg's own plane, a point is outward + i·up from the femur's joint.
        thigh = legs.femur * np.exp(1j * angles[..., 1])
        shin = -1j * legs.tibia * np.exp(1j * (angles[..., 1] + angles[..., 2]))
        foot = thigh + shin
        # A straight leg feels nothing along itself, so the divisors are kept from 0.
        area = legs.femur * legs.tibia * np.maximum(np.cos(angles[..., 2]), 0.2)
        in_plane = (loads[..., 1] * shin - loads[..., 2] * foot) / area
        sideways = -loads[..., 0] / np.maximum(legs.coxa + foot.real, legs.femur / 2)
        return (in_plane.real + 1j * sideways) * np.exp(1j * angles[..., 0]), in_plane.imag

    def _sector(self, femur: Floats, knee: Floats) -> tuple[Floats, Floats]:
        """The lowest and the highest coxa angle of legs that are bent so."""
        legs = self._legs
        knee_out = legs.femur * np.cos(femur)
        foot_out = knee_out + legs.tibia * np.sin(femur + knee)
        furthest = legs.coxa + np.maximum(np.maximum(knee_out, foot_out), 0.0)
        (right, right_room), (left, left_room) = self._boundaries
        lowest = right - np.arcsin((right_room / furthest).clip(-1, 1))
        highest = left + np.arcsin((left_room / furthest).clip(-1, 1))
        return lowest, highest
