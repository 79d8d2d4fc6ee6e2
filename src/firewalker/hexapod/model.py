"""What follows from a robot's description: its footprint, its speed and whether it can walk."""

import math
from functools import cached_property
from itertools import product, starmap
from pathlib import Path

import numpy as np

from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.hexapod.gaits import CONTROL_PERIOD, FOOTWORK, GAITS, GaitMode, SwingProfile
from firewalker.hexapod.kinematics import Floats, Legs, Points
from firewalker.hexapod.posture import Posture
from firewalker.hexapod.robot import LEGS, Robot
from firewalker.resources import find
from firewalker.sensors.imu import GRAVITY

STRIDE_SLACK = 1.15
"""A foot may leave its place by this much more than half a stride, while the velocity changes."""
SPEED_SHARE = 0.9
"""The share of the servos' speed that steady walking uses."""
TRACKING_MARGIN = 0.025
"""Metres that the footprint allows for straying from the path."""
RAMP_TIME = 0.4
"""Seconds from rest to full speed."""

_COMPASS = np.exp(2j * np.pi * np.arange(16) / 16)


class Hexapod:
    """A robot that has been found able to walk."""

    def __init__(self, robot: Robot, source: object = None) -> None:
        self.robot = robot
        self.legs = Legs(robot)
        self.home = self.legs.hips + self.legs.outward * robot.stance.reach
        """Where each foot stands at rest."""
        self.foot_range = STRIDE_SLACK * robot.stance.stride / 2
        """Metres that a planted foot may be from home."""
        self.stand_height = robot.stance.height - robot.leg.foot_radius
        """Like every `Posture` height, from the centres of the feet."""
        self._extremes = self.home + self.foot_range * _COMPASS[:, None]
        problem = self._problem()
        if problem:
            raise BadInput(f"{source or robot.name}: {problem}.")

    @classmethod
    def load(cls, name: str | Path = "firewalker") -> "Hexapod":
        """A shipped robot by its name, or any robot by its file."""
        path = find("robot", name)
        with expecting("a robot's YAML file", path, (FileType.ROBOT, FileType.UTF16)):
            return cls(Robot.load(path), path)

    def angles_at_rest(self, height: float | None = None) -> Floats:
        """The joints with every foot at home, standing unless a height is given."""
        return self.legs.inverse(self.home, np.full(6, -(height or self.stand_height)))

    @cached_property
    def body_radius(self) -> float:
        """Metres from the centre that no part of the walking robot exceeds."""
        knee = np.abs(self.legs.hips).max() + self.legs.coxa + self.legs.femur
        limb = max(np.abs(self.home).max() + self.foot_range, knee) + self.robot.leg.foot_radius
        return float(max(limb, math.hypot(*self.robot.chassis.size[:2]) / 2))

    @property
    def radius(self) -> float:
        """Metres to keep between the path and any obstacle."""
        return math.ceil(100 * (self.body_radius + TRACKING_MARGIN)) / 100

    @cached_property
    def sit_height(self) -> float:
        """The height with the chassis on the ground, or as near to it as the legs fold."""
        belly = self.robot.chassis.size[2] / 2 - self.robot.leg.foot_radius
        heights = np.linspace(max(belly, 0.001), self.stand_height, 40).tolist()
        return next(h for h in heights if self.legs.reaches(self.home, np.full(6, -h)))

    @cached_property
    def max_levelling(self) -> float:
        """Radians by which the body can turn against the ground and keep its whole stride."""
        for angle in np.radians(np.arange(12, 0, -1)).tolist():
            if all(self._strides_with(angle * way) for way in _COMPASS.tolist()):
                return float(angle)
        return 0.0

    @cached_property
    def footwork(self) -> dict[str, SwingProfile]:
        """Each one, with as much of its extra lift and height as these legs can reach."""
        return {name: self._within_reach(profile) for name, profile in FOOTWORK.items()}

    def _within_reach(self, wanted: SwingProfile) -> SwingProfile:
        extremes = self.home + wanted.stride * self.foot_range * _COMPASS[:, None]

        def reaches(feet: Points, height: float, lift: float) -> bool:
            z = lift * self.robot.stance.lift - height * self.stand_height
            return self.legs.reaches(feet, np.full(6, z))

        heights = np.unique(np.linspace(1, wanted.height, 5)).tolist()
        height = max(each for each in heights if each == 1 or reaches(extremes, each, 0.0))
        lifts = np.unique(np.linspace(1, wanted.lift, 8)).tolist()
        lift = max(each for each in lifts if each == 1 or reaches(extremes, height, each))
        return wanted._replace(lift=lift, height=height)

    @cached_property
    def _swing_ticks(self) -> dict[GaitMode, int]:
        """All at once, so that a change of gait costs no control period."""
        return {
            mode: self._fewest_ticks(mode) for mode in starmap(GaitMode, product(GAITS, FOOTWORK))
        }

    def swing_ticks(self, mode: GaitMode) -> int:
        """The control periods that a foot spends in the air: as few as the servos allow."""
        return self._swing_ticks[mode]

    def _fewest_ticks(self, mode: GaitMode) -> int:
        stance = self.robot.stance
        phase = np.linspace(0, 1, 31)[:, None, None]
        footwork = self.footwork[mode.footwork]
        covered, lift = footwork.curve(phase)
        drift = 1 / (GAITS[mode.gait].swings_per_cycle - 1)  # the body's advance, in strides
        ahead = footwork.stride * stance.stride * ((1 + drift) * covered - drift * phase - 0.5)
        xy = self.home + ahead * _COMPASS[:, None]
        angles = self.legs.inverse_of_many(
            xy, stance.lift * lift - footwork.height * self.stand_height
        )
        radians_per_swing = np.abs(np.diff(angles, axis=0)).max() * (len(phase) - 1)
        seconds = max(footwork.shortest, radians_per_swing / (SPEED_SHARE * self.robot.servo.speed))
        return 2 * math.ceil(seconds / CONTROL_PERIOD / 2 - 1e-9)  # ripple steps at half swings

    def top_speed(self, mode: GaitMode) -> float:
        """Metres a second, in any direction."""
        stance_ticks = self.swing_ticks(mode) * (GAITS[mode.gait].swings_per_cycle - 1)
        stride = self.robot.stance.stride * FOOTWORK[mode.footwork].stride
        return stride / (stance_ticks * CONTROL_PERIOD)

    @property
    def needed_torque(self) -> float:
        """N·m at a middle femur, which carries half the weight in the tripod gait."""
        lever = self.robot.stance.reach + self.robot.stance.stride / 2 - self.legs.coxa
        return self.robot.mass * GRAVITY / 2 * lever

    @property
    def stability_margin(self) -> float:
        """The least metres between the centre and the edge of a supporting tripod."""
        corners = self.home[[[0, 2, 4], [1, 5, 3]]]  # both counter-clockwise
        sides = np.roll(corners, -1, axis=1) - corners
        return float(((corners.conj() * sides).imag / np.abs(sides)).min() - self.foot_range)

    def _strides_with(self, tilt: complex) -> bool:
        posture = Posture(self.stand_height, tilt)
        return self.legs.reaches(*posture.to_body(self._extremes, np.zeros(6)))

    def _problem(self) -> str:
        stance = self.robot.stance
        standing = np.full(6, -self.stand_height)
        gaps = np.abs(self.home - self.home[:, None]) + np.eye(6)
        if stance.height <= self.robot.chassis.size[2] / 2:
            return "the chassis drags on the ground; raise 'stance.height'"
        if not self.legs.reaches(self.home, standing):
            return "the legs cannot stand at 'stance.height' and 'stance.reach'; change either"
        if not self.legs.reaches(self.home, standing + stance.lift):
            return "the legs cannot fold as far as 'stance.lift'; lower it"
        if not self._strides_with(0j):
            return "'stance.stride' is beyond the legs' reach or joint limits; shorten it"
        if gaps.min() < 2 * (self.foot_range + self.robot.leg.foot_radius):
            first, second = (LEGS[leg] for leg in divmod(int(gaps.argmin()), 6))
            return f"{first} and {second} would collide; shorten 'stance.stride' or check 'mounts'"
        if self.stability_margin < 0.01:
            return "it would tip over on three legs; shorten 'stance.stride' or check 'mounts'"
        if self.needed_torque > self.robot.servo.torque:
            return (
                f"carrying {self.robot.mass:.1f} kg takes {self.needed_torque:.1f} N·m, more than "
                "'servo.torque'; shorten 'stance.reach' or check the masses"
            )
        return ""
