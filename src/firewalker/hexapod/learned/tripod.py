"""The tripod gait that a policy corrects, for many robots at once."""

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.gaits import CONTROL_PERIOD, GaitMode
from firewalker.hexapod.kinematics import Floats, Points
from firewalker.hexapod.learned.workspace import Workspace
from firewalker.hexapod.model import RAMP_TIME, Hexapod

Rows = NDArray[np.intp]
"""Which of the robots."""

ACTIONS = 4
"""For each leg: move the foot outward, counter-clockwise and up, and hasten the clock."""
MAX_ACTION = 2.0

# As multiples of the classic brisk tripod's, or of the robot's `stance`.
SPEED = 1.42
SWING_TIME = 1.1
HEIGHT = 1.12
REACH = 0.91

# In leg lengths: femur and tibia.
LIFT = 0.32
OFFSET_STEP = (0.02, 0.024, 0.036)
"""How far an action of 1 moves a foot in a period: outward, counter-clockwise and up."""
SHIFT_ROOM = 0.24
"""How far from home a planted foot may go while the body shifts without a step."""

ACTION_SMOOTHING = 0.5
"""The share of a change of action that is followed in a period. Jerks make a stiff robot hop."""
OFFSET_KEPT = 0.9
"""The share of a foot's offset that is left after a period."""
CLOCK_RATES = (0.2, 1.5)
DOWNHILL_SHIFT = 0.8
"""The share of the way to the body's plumb line by which the feet are moved on a slope."""
LEVELLING = 0.6
"""Radians by which the body is turned against its feet, for each radian that it still leans."""
LEAN_SMOOTHING = 0.1
"""The share of a change of lean that the feet follow in a period."""

_TRIPOD_OF_LEG = np.array([0, 1, 0, 1, 0, 1])


class ClockedTripod:
    """Two tripods swing in turn. Actions offset each foot from its curve, and set the clock's rate.

    With no velocity left, the swing under way ends and everything holds still, so a standing
    robot cannot creep. Feet are in their legs' frames, as in `Workspace`.
    """

    def __init__(self, hexapod: Hexapod, robots: int) -> None:
        self.workspace = Workspace(hexapod)
        self.leg_length = hexapod.legs.femur + hexapod.legs.tibia
        self.top_speed = SPEED * hexapod.top_speed(GaitMode())
        """M/s of the fastest planted foot."""
        self.speed_limit = self.top_speed
        """The same, where the robot is to go slower than it can."""
        self.height = HEIGHT * hexapod.stand_height
        """Metres from the centres of the planted feet up to the hips."""
        self.home = REACH * hexapod.robot.stance.reach
        """Metres from a hip out to its foot at rest."""
        self.to_leg: Points = hexapod.legs.outward.conj()
        """A vector in `base_link` times this is the vector in each leg's frame."""
        self._hips = hexapod.legs.hips * self.to_leg
        self._swing_time = SWING_TIME * hexapod.swing_ticks(GaitMode()) * CONTROL_PERIOD
        self._joint_step = hexapod.robot.servo.speed * CONTROL_PERIOD

        self.linear = np.zeros(robots, complex)
        """Forward + i·left in m/s: the wanted velocity, with its acceleration limited."""
        self.angular = np.zeros(robots)
        """Rad/s, likewise."""
        self.scaled_to = np.ones(robots)
        """Below 1, the wanted velocity was beyond the legs and was scaled down by this factor."""
        self.progress = np.ones(robots)
        """The share of the swing that is done; it stays at 1 while the robot stands."""
        self.feet = np.zeros((robots, 6), complex)
        """Where the gait alone would put the feet."""
        self.offsets = np.zeros((robots, 6, 3))
        """Metres from there: outward, counter-clockwise and up."""
        self.actions = np.zeros((robots, 6, ACTIONS))
        """The latest, smoothed."""
        self.lean = np.zeros(robots, complex)
        """The smoothed lean that the feet are shifted for."""
        self.angles = np.zeros((robots, 6, 3))
        """The latest joint goals, in radians."""
        self._swinging_tripod = np.zeros(robots, int)

    @property
    def is_swinging(self) -> NDArray[np.bool_]:
        """For each leg, whether it belongs to the tripod that swings, or swung last."""
        return self._swinging_tripod[:, None] == _TRIPOD_OF_LEG

    @property
    def is_moving(self) -> NDArray[np.bool_]:
        """For each robot, whether any foot is moving or is about to."""
        return (self.progress < 1) | (self.linear != 0) | (self.angular != 0)

    def start(self, rows: Rows, angles: Floats, lean: complex = 0j) -> None:
        """Stand with these joint angles. The first steps lead into the gait's own stance.

        `lean` is the one that the feet are already shifted for.
        """
        xy, z = self.workspace.forward(angles)
        uphill = lean * self.to_leg
        z = z - self._levelling(xy, uphill)
        xy = xy + DOWNHILL_SHIFT * self.height * uphill
        self.offsets[rows] = np.stack([xy.real - self.home, xy.imag, z + self.height], axis=-1)
        self.angles[rows] = angles
        self.feet[rows] = self.home
        self.progress[rows] = 1.0
        for state in (self.linear, self.angular, self.actions):
            state[rows] = 0
        self.lean[rows] = lean

    def hip_velocities(self, linear: Points, angular: Floats) -> Points:
        """The body's velocity over each foot's home, in the leg's frame."""
        return linear[:, None] * self.to_leg + 1j * angular[:, None] * (self._hips + self.home)

    def step(
        self, linear: Points, angular: Floats, actions: Floats, lean: Points, settling: bool = False
    ) -> Floats:
        """The joint goals for one control period, toward a wanted velocity.

        `lean` is x + iy of the upward unit vector in `base_link`. While `settling`, the body
        shifts over its planted feet for as long as they have room.
        """
        self._accelerate(linear, angular)
        self._begin_swings(settling)
        is_stepping = self.progress < 1
        change = ACTION_SMOOTHING * (actions.clip(-MAX_ACTION, MAX_ACTION) - self.actions)
        self.actions = (self.actions + change) * is_stepping[:, None, None]
        clock_rate = (1 + 0.5 * self.actions[..., 3].mean(axis=1)).clip(*CLOCK_RATES)
        lift = self._move_feet(clock_rate * CONTROL_PERIOD)

        moves = self.actions[..., :3] * np.multiply(OFFSET_STEP, self.leg_length)
        self.offsets = np.where(is_stepping, OFFSET_KEPT, 1.0)[:, None, None] * self.offsets + moves
        self.lean += LEAN_SMOOTHING * is_stepping * (lean - self.lean)
        return self._place_feet(lift)

    def reach_down(self, metres: Floats) -> Floats:
        """The joint goals for a period in which the clock waits, and feet are lowered so far."""
        self.offsets[..., 2] -= metres
        return self._place_feet(np.zeros_like(metres))

    def _place_feet(self, lift: Floats) -> Floats:
        xy = self.feet + self.offsets[..., 0] + 1j * self.offsets[..., 1]
        # Seen from above, the shift downhill keeps the feet about the body, within the footprint.
        xy = self.workspace.within_footprint(xy)
        uphill = self.lean[:, None] * self.to_leg
        xy -= DOWNHILL_SHIFT * self.height * uphill
        levelling = self._levelling(xy, uphill)
        goals = self.workspace.inverse(xy, lift + levelling + self.offsets[..., 2] - self.height)
        self.angles = self.workspace.approach(self.angles, goals, self._joint_step)
        return self.angles

    def _levelling(self, xy: Points, uphill: Points) -> Floats:
        """Metres by which feet are raised, for a lean that is given in each leg's frame."""
        return LEVELLING * (uphill.conj() * (xy + self._hips)).real

    def _accelerate(self, linear: Points, angular: Floats) -> None:
        foot_speed = abs(self.hip_velocities(linear, angular)).max(axis=1)
        self.scaled_to = self.speed_limit / np.maximum(foot_speed, self.speed_limit)
        linear = linear * self.scaled_to
        angular = angular * self.scaled_to
        linear_change = linear - self.linear
        angular_change = angular - self.angular
        change = abs(self.hip_velocities(linear_change, angular_change)).max(axis=1)
        allowed = self.top_speed * CONTROL_PERIOD / RAMP_TIME
        share_left = 1 - allowed / np.maximum(change, allowed)
        self.linear = linear - share_left * linear_change
        self.angular = angular - share_left * angular_change

    def _begin_swings(self, settling: bool) -> None:
        begins = (self.progress >= 1) & self.is_moving
        if settling:
            from_home = self.feet - self.home
            goes_further = (from_home.conj() * self.hip_velocities(self.linear, self.angular)).real
            lacks_room = (abs(from_home) > SHIFT_ROOM * self.leg_length) & (goes_further < 0)
            begins &= lacks_room.any(axis=1)
        self.progress[begins] = 0.0
        self._swinging_tripod ^= begins

    def _move_feet(self, seconds: Floats) -> Floats:
        """Run the clock on by `seconds`, and return each foot's lift in metres.

        Planted feet move against the body. A swinging foot heads for the spot that will be its
        home half-way through its next stance.
        """
        advance = (self.linear * seconds)[:, None] * self.to_leg
        turn = np.exp(-1j * self.angular * seconds)[:, None]
        self.feet = (self.feet + self._hips - advance) * turn - self._hips

        way_left = 1 - _smoothstep(self.progress)
        self.progress = np.minimum(self.progress + seconds / self._swing_time, 1.0)
        share_of_rest = (_smoothstep(self.progress) - 1 + way_left) / np.maximum(way_left, 1e-9)
        seconds_ahead = (1.5 - self.progress[:, None]) * self._swing_time
        footholds = self.home + self.hip_velocities(self.linear, self.angular) * seconds_ahead
        is_swinging = self.is_swinging
        self.feet += is_swinging * share_of_rest[:, None] * (footholds - self.feet)
        arch = np.sin(np.pi * self.progress) ** 1.5  # above 1, so that the foot lands at rest
        return is_swinging * LIFT * self.leg_length * arch[:, None]


def _smoothstep(share: Floats) -> Floats:
    return share * share * (3 - 2 * share)
