"""The one gait generator: a wanted velocity in, 18 joint angles out, once a control period."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from firewalker.hexapod.gaits import CONTROL_PERIOD, FOOTWORK, GAITS, GaitMode
from firewalker.hexapod.kinematics import Floats, approach
from firewalker.hexapod.model import RAMP_TIME, Hexapod
from firewalker.hexapod.posture import Posture, resting_posture

GENTLE_SPEED = 1.0
"""Rad/s at which joints move while the robot is not standing."""
RISE_SPEED = 0.06
"""Metres a second at which the body stands up and sits down."""
LEVELLING_RATE = 2.0
"""The share of the body's lean that is taken out in a second."""
LEVEL_ENOUGH = math.radians(0.3)
AT_HOME = 0.004
"""Metres from home that count as there."""


class Velocity(NamedTuple):
    """A velocity in the robot's own frame."""

    linear: complex = 0j
    """Forward + i·left, in m/s."""
    angular: float = 0.0
    """Counter-clockwise, in rad/s."""

    def times(self, factor: float) -> "Velocity":
        return Velocity(self.linear * factor, self.angular * factor)


STILL = Velocity()


class GaitGenerator:
    """Keeps each foot's place on the ground, relative to the body.

    Planted feet move against the body's velocity. A swinging foot heads for the spot that will be
    its home half-way through its next stance. To change pace or to sit, it first comes to a stand.
    """

    def __init__(self, hexapod: Hexapod, angles: Floats, pace: GaitMode) -> None:
        """Start from the measured `angles`, whatever they are."""
        self.hexapod = hexapod
        self.wanted_mode = pace
        self.wants_to_sit = False
        self.keeps_feet = False
        """Shift the body over its planted feet while they have room. On rough ground, a step
        would move it further than the small correction that is wanted."""
        self.angles = hexapod.legs.clip(angles)
        self.velocity = STILL
        """The velocity of the latest step."""
        self.scaled_to = 1.0
        """Below 1, the wanted velocity was beyond the legs and was scaled down by this factor."""

        xy, z = hexapod.legs.forward(self.angles)
        found = resting_posture(xy, z)
        height = min(max(found.height, hexapod.sit_height), hexapod.stand_height)
        self.posture = Posture(height, _at_most(found.tilt, hexapod.max_levelling))
        self._home: list[complex] = hexapod.home.tolist()
        self._feet = [
            home + _at_most(foot - home, hexapod.foot_range)
            for home, foot in zip(self._home, found.to_plane(xy, z)[0].tolist(), strict=True)
        ]
        self._swung = [0] * 6  # ticks that each foot has been in the air; 0 while planted
        self._intent = STILL
        self._throttle = 1.0
        self._settled = False
        self._adopt(pace)

    @property
    def planted(self) -> list[bool]:
        """For each leg, whether its foot is on the ground."""
        return [ticks == 0 for ticks in self._swung]

    @property
    def stepping(self) -> bool:
        return self._intent != STILL or any(self._swung) or any(map(self._must_tidy, range(6)))

    @property
    def ready(self) -> bool:
        """Whether it would take a velocity now."""
        return self._risen and not self.wants_to_sit and self.wanted_mode == self.pace

    @property
    def _risen(self) -> bool:
        return self._settled and self.posture.height == self.hexapod.stand_height

    def step(self, wanted: Velocity, lean: complex = 0j) -> Floats:
        """The next angles. `lean` is x + iy of the upward unit vector in `base_link`."""
        self._accelerate(wanted if self.ready else STILL)
        stepping = self._risen and self.stepping
        if stepping:
            self._move_feet()
        else:
            self.velocity = STILL
            if self.wanted_mode != self.pace:
                self._adopt(self.wanted_mode)
        if self._settled:
            self._hold_body(lean, sit=self.wants_to_sit and not stepping)

        feet = map(self.posture.to_body, self._feet, [self._lift[ticks] for ticks in self._swung])
        target = self.hexapod.legs.inverse(*zip(*feet, strict=True))
        speed = self.hexapod.robot.servo.speed if self._risen else GENTLE_SPEED
        self.angles = approach(self.angles, target, speed * CONTROL_PERIOD)
        self._settled = self._risen or np.array_equal(self.angles, target)
        return self.angles

    def _adopt(self, pace: GaitMode) -> None:
        self.pace, gait = pace, GAITS[pace.gait]
        self.top_speed = self.hexapod.top_speed(pace)
        self._swing_ticks = self.hexapod.swing_ticks(pace)
        self._cycle = self._swing_ticks * gait.swings_per_cycle
        self._wait = [self._cycle * sixths // 6 for sixths in gait.lift_off]
        covered, lift = FOOTWORK[pace.footwork].curve(np.linspace(0, 1, self._swing_ticks + 1))
        left = 1 - covered
        self._share_of_rest: list[float] = (1 - left[1:] / np.maximum(left[:-1], 1e-9)).tolist()
        self._lift: list[float] = (self.hexapod.robot.stance.lift * lift).tolist()

    def _foot_speed(self, velocity: Velocity) -> float:
        linear, spin = velocity.linear, 1j * velocity.angular
        return max([abs(linear + spin * home) for home in self._home])

    def _accelerate(self, wanted: Velocity) -> None:
        self.scaled_to = self.top_speed / max(self._foot_speed(wanted), self.top_speed)
        wanted, now = wanted.times(self.scaled_to), self._intent
        change = Velocity(wanted.linear - now.linear, wanted.angular - now.angular)
        excess = self._foot_speed(change) / (self.top_speed * CONTROL_PERIOD / RAMP_TIME)
        if excess > 1:
            change = change.times(1 / excess)
            wanted = Velocity(now.linear + change.linear, now.angular + change.angular)
        self._intent = wanted

    def _must_tidy(self, leg: int) -> bool:
        """The legs can fold only from home."""
        return self.wants_to_sit and abs(self._feet[leg] - self._home[leg]) > AT_HOME

    def _room(self, leg: int, ticks: int) -> float:
        """The share of the intended velocity that keeps a planted foot in range for `ticks`."""
        foot, (linear, angular) = self._feet[leg], self._intent
        travel = -(linear + 1j * angular * foot) * ticks * CONTROL_PERIOD
        if abs(travel) < 1e-9 or abs(foot + travel - self._home[leg]) <= self.hexapod.foot_range:
            return 1.0
        # Where the ray from the foot along its travel leaves the disc about home.
        offset = (foot - self._home[leg]) / travel
        radius = self.hexapod.foot_range / abs(travel)
        return max(0.0, math.sqrt(max(0.0, radius**2 - offset.imag**2)) - offset.real)

    def _move_feet(self) -> None:
        down = [leg for leg in range(6) if not self._swung[leg]]
        shifts = self.keeps_feet and self.ready and all(self._room(leg, 5) >= 1 for leg in down)
        room = 1.0 if shifts else min([self._room(leg, self._wait[leg]) for leg in down])
        self._throttle = min(1.0, room, self._throttle + CONTROL_PERIOD / RAMP_TIME)
        self.velocity = self._intent.times(self._throttle)
        turn = cmath.rect(1, -self.velocity.angular * CONTROL_PERIOD)
        advance, (linear, angular) = self.velocity.linear * CONTROL_PERIOD, self._intent
        half_stance = (self._cycle - self._swing_ticks) / 2
        strides = bool(linear or angular) and not shifts

        for leg, home in enumerate(self._home):
            foot = (self._feet[leg] - advance) * turn
            lifts = self._wait[leg] == 0 and (strides or self._must_tidy(leg))
            self._wait[leg] = (self._wait[leg] - 1) % self._cycle
            if lifts or self._swung[leg]:
                swung = self._swung[leg] + 1
                pace = (linear + 1j * angular * home) * CONTROL_PERIOD
                ticks_ahead = half_stance + (self._swing_ticks - swung) * self._throttle
                foot += (home + pace * ticks_ahead - foot) * self._share_of_rest[swung - 1]
                self._swung[leg] = swung % self._swing_ticks
            self._feet[leg] = foot

    def _hold_body(self, lean: complex, sit: bool) -> None:
        hexapod, (height, tilt) = self.hexapod, self.posture
        goal = hexapod.sit_height if sit else hexapod.stand_height
        step = RISE_SPEED * CONTROL_PERIOD
        height = min(max(goal, height - step), height + step)
        tilt *= cmath.rect(1, -self.velocity.angular * CONTROL_PERIOD)
        if abs(lean) > LEVEL_ENOUGH:
            tilt += _at_most(lean, 0.1) * LEVELLING_RATE * CONTROL_PERIOD
        # Folded legs have no travel left for levelling.
        risen = (height - hexapod.sit_height) / max(hexapod.stand_height - hexapod.sit_height, step)
        self.posture = Posture(height, _at_most(tilt, hexapod.max_levelling * risen))


def _at_most(vector: complex, length: float) -> complex:
    return vector if abs(vector) <= length else vector * length / abs(vector)
