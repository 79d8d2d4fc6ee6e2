"""The gait generator: a wanted velocity in, 18 joint angles out, once a control period."""

import cmath
import math

import numpy as np

from firewalker.hexapod.gaits import CONTROL_PERIOD, GAITS, GaitMode
from firewalker.hexapod.kinematics import Floats, approach
from firewalker.hexapod.locomotion import STILL, Velocity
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
SHIFT_TICKS = 5
"""Control periods for which every foot must have room, for the body to shift without a step."""


class GaitGenerator:
    """Keeps each foot's place on the ground, relative to the body.

    Planted feet move against the body's velocity. A swinging foot heads for the spot that will be
    its home half-way through its next stance. To change mode or to sit, it first comes to a stand.
    """

    def __init__(self, hexapod: Hexapod, angles: Floats, mode: GaitMode) -> None:
        """Start from the measured `angles`, whatever they are."""
        self.hexapod = hexapod
        self.wanted_mode = mode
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
        feet, _ = found.to_plane(xy, z)
        self._feet = [
            home + _at_most(foot - home, hexapod.foot_range)
            for home, foot in zip(self._home, feet.tolist(), strict=True)
        ]
        self._ticks_in_air = [0] * 6  # 0 while planted
        self._ramped = STILL  # the wanted velocity, with its acceleration limited
        self._throttle = 1.0
        self._at_target = False
        self._set_mode(mode)

    @property
    def planted(self) -> list[bool]:
        """For each leg, whether its foot is on the ground."""
        return [ticks == 0 for ticks in self._ticks_in_air]

    @property
    def stepping(self) -> bool:
        """Whether any foot is moving, or is about to."""
        if self._ramped != STILL or any(self._ticks_in_air):
            return True
        return self.wants_to_sit and any(map(self._must_step_home, range(6)))

    @property
    def ready(self) -> bool:
        """Whether it would take a velocity now."""
        return self._is_standing and not self.wants_to_sit and self.wanted_mode == self.mode

    @property
    def _is_standing(self) -> bool:
        return self._at_target and self.posture.height == self._stand_height

    def step(self, wanted: Velocity, lean: complex = 0j) -> Floats:
        """The next angles. `lean` is x + iy of the upward unit vector in `base_link`."""
        self._accelerate(wanted if self.ready else STILL)
        stepping = self._is_standing and self.stepping
        if stepping:
            self._move_feet()
        else:
            self.velocity = STILL
            if self.wanted_mode != self.mode:
                self._set_mode(self.wanted_mode)
        if self._at_target:
            self._adjust_posture(lean, sit=self.wants_to_sit and not stepping)

        lifts = [self._lift[ticks] for ticks in self._ticks_in_air]
        feet = map(self.posture.to_body, self._feet, lifts)
        xy, z = zip(*feet, strict=True)
        target = self.hexapod.legs.inverse(xy, z)
        is_up = self._at_target and self.posture.height >= self.hexapod.stand_height
        speed = self.hexapod.robot.servo.speed if is_up else GENTLE_SPEED
        self.angles = approach(self.angles, target, speed * CONTROL_PERIOD)
        self._at_target = self._is_standing or np.array_equal(self.angles, target)
        return self.angles

    def _set_mode(self, mode: GaitMode) -> None:
        self.mode = mode
        gait = GAITS[mode.gait]
        self.top_speed = self.hexapod.top_speed(mode)
        self._swing_ticks = self.hexapod.swing_ticks(mode)
        self._cycle_ticks = self._swing_ticks * gait.swings_per_cycle
        self._ticks_to_lift = [self._cycle_ticks * sixths // 6 for sixths in gait.lift_off]
        phases = np.linspace(0, 1, self._swing_ticks + 1)
        footwork = self.hexapod.footwork[mode.footwork]
        self._stand_height = footwork.height * self.hexapod.stand_height
        covered, lift = footwork.curve(phases)
        left = 1 - covered
        # In each tick of a swing, the foot covers this share of the way that is left.
        self._share_of_rest: list[float] = (1 - left[1:] / np.maximum(left[:-1], 1e-9)).tolist()
        self._lift: list[float] = (self.hexapod.robot.stance.lift * lift).tolist()

    def _foot_speed(self, velocity: Velocity) -> float:
        """The m/s of the fastest planted foot."""
        spin = 1j * velocity.angular
        return max([abs(velocity.linear + spin * home) for home in self._home])

    def _accelerate(self, wanted: Velocity) -> None:
        self.scaled_to = self.top_speed / max(self._foot_speed(wanted), self.top_speed)
        wanted = wanted.times(self.scaled_to)
        now = self._ramped
        change = Velocity(wanted.linear - now.linear, wanted.angular - now.angular)
        allowed = self.top_speed * CONTROL_PERIOD / RAMP_TIME
        excess = self._foot_speed(change) / allowed
        if excess > 1:
            change = change.times(1 / excess)
            wanted = Velocity(now.linear + change.linear, now.angular + change.angular)
        self._ramped = wanted

    def _must_step_home(self, leg: int) -> bool:
        """The legs can fold only from home."""
        return self.wants_to_sit and abs(self._feet[leg] - self._home[leg]) > AT_HOME

    def _room(self, leg: int, ticks: int) -> float:
        """The share of the wanted velocity that keeps a planted foot in range for `ticks`."""
        foot = self._feet[leg]
        from_home = foot - self._home[leg]
        linear, angular = self._ramped
        travel = -(linear + 1j * angular * foot) * ticks * CONTROL_PERIOD
        if abs(travel) < 1e-9 or abs(from_home + travel) <= self.hexapod.foot_range:
            return 1.0
        # Where the ray from the foot along its travel leaves the disc about home.
        offset = from_home / travel
        radius = self.hexapod.foot_range / abs(travel)
        half_chord = math.sqrt(max(0.0, radius**2 - offset.imag**2))
        return max(0.0, half_chord - offset.real)

    def _move_feet(self) -> None:
        down = [leg for leg in range(6) if not self._ticks_in_air[leg]]
        may_shift = self.keeps_feet and self.ready
        shifts = may_shift and all(self._room(leg, SHIFT_TICKS) >= 1 for leg in down)
        room = 1.0 if shifts else min([self._room(leg, self._ticks_to_lift[leg]) for leg in down])
        self._throttle = min(1.0, room, self._throttle + CONTROL_PERIOD / RAMP_TIME)
        self.velocity = self._ramped.times(self._throttle)
        turn = cmath.rect(1, -self.velocity.angular * CONTROL_PERIOD)
        advance = self.velocity.linear * CONTROL_PERIOD
        strides = self._ramped != STILL and not shifts

        for leg in range(6):
            self._feet[leg] = (self._feet[leg] - advance) * turn
            lifts = self._ticks_to_lift[leg] == 0 and (strides or self._must_step_home(leg))
            self._ticks_to_lift[leg] = (self._ticks_to_lift[leg] - 1) % self._cycle_ticks
            if lifts or self._ticks_in_air[leg]:
                self._swing(leg)

    def _swing(self, leg: int) -> None:
        home = self._home[leg]
        linear, angular = self._ramped
        travel_per_tick = (linear + 1j * angular * home) * CONTROL_PERIOD
        in_air = self._ticks_in_air[leg] + 1
        half_stance = (self._cycle_ticks - self._swing_ticks) / 2
        ticks_ahead = half_stance + (self._swing_ticks - in_air) * self._throttle
        foothold = home + travel_per_tick * ticks_ahead
        self._feet[leg] += (foothold - self._feet[leg]) * self._share_of_rest[in_air - 1]
        self._ticks_in_air[leg] = in_air % self._swing_ticks

    def _adjust_posture(self, lean: complex, sit: bool) -> None:
        hexapod = self.hexapod
        height, tilt = self.posture
        wanted_height = hexapod.sit_height if sit else self._stand_height
        rise = RISE_SPEED * CONTROL_PERIOD
        height = min(max(wanted_height, height - rise), height + rise)
        tilt *= cmath.rect(1, -self.velocity.angular * CONTROL_PERIOD)
        if abs(lean) > LEVEL_ENOUGH:
            tilt += _at_most(lean, 0.1) * LEVELLING_RATE * CONTROL_PERIOD
        # Folded legs have no travel left for levelling.
        travel = max(hexapod.stand_height - hexapod.sit_height, rise)
        unfolded = min((height - hexapod.sit_height) / travel, 1.0)
        self.posture = Posture(height, _at_most(tilt, hexapod.max_levelling * unfolded))


def _at_most(vector: complex, length: float) -> complex:
    return vector if abs(vector) <= length else vector * length / abs(vector)
