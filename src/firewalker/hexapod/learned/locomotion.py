"""Walking by a learned policy, which feels the ground through the joints and the IMU."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from firewalker.hexapod.classic_locomotion import ClassicLocomotion
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.learned.edge_detector import CAUTIOUS_SPEED, EdgeDetector
from firewalker.hexapod.learned.observer import Measurements, Observer
from firewalker.hexapod.learned.policy import GaitPolicy
from firewalker.hexapod.learned.tripod import ACTIONS, ClockedTripod
from firewalker.hexapod.locomotion import STILL, GaitState, LocomotionOptions, Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.sensors.proprioception import Proprioception

SENSE_TIMEOUT = 0.25
"""Seconds for which the policy makes do with its latest measurements."""
MAX_REARING = math.radians(27)
"""The body's tilt against its way. A lower limit turns it back from steps that it can climb."""
SWINGS_RETRACED = 3
"""The swing that put a foot over an edge, and those whose feet may stand on its very lip."""

_ONLY_ROBOT = np.array([0])
_NO_ACTIONS = np.zeros((1, 6, ACTIONS))


class LearnedLocomotion:
    """A `Locomotion` whose legs pass between a policy and the classic gait, always at a stand.

    The classic gait stands up and sits down. It also walks while a `gait` or a `footwork` is
    chosen, and while a sensor that the policy needs is silent.

    With `feel_edges` the classic gait never walks. Where a foot then finds no ground, and wherever
    a climb is too steep, the last joint goals are played backwards. That leads onto footholds that
    have held, which a new step backwards might not.
    """

    def __init__(self, hexapod: Hexapod, policy: GaitPolicy) -> None:
        self._robot = hexapod.robot
        self._policy = policy
        self._options = LocomotionOptions()
        self._classic = ClassicLocomotion(hexapod)
        self._gait = ClockedTripod(hexapod, 1)
        self._observer = Observer(hexapod, self._gait)
        self._measured = Measurements(
            np.zeros((1, 6, 3)), np.zeros((1, 6, 3)), np.zeros(1, complex), np.zeros((1, 3))
        )
        self._edge_detector = EdgeDetector(hexapod, self._gait, self._observer)
        self._swings: deque[list[Floats]] = deque(maxlen=SWINGS_RETRACED)
        """The joint goals of the latest swings, each from the goals before it."""
        self._way_back: list[Floats] = []
        self._edge: complex | None = None
        self._joints_age = math.inf
        self._imu_age = math.inf
        self._is_handing_back = False
        self.policy_has_legs = False
        """False while the classic gait has them, or nothing does."""

    @property
    def state(self) -> GaitState | None:
        """None until `take_over`. It is not ready while the legs change hands."""
        if not self.policy_has_legs:
            state = self._classic.state
            return state._replace(ready=False) if state and not self._classic_may_walk else state
        gait = self._gait
        if self._way_back:
            return GaitState(gait.speed_limit, stepping=True, ready=False)
        return GaitState(
            top_speed=gait.speed_limit,
            velocity=Velocity(complex(gait.linear[0]), float(gait.angular[0])),
            stepping=bool(gait.is_moving[0]),
            ready=self._wants_policy,
            scaled_to=float(gait.scaled_to[0]),
            edge=self._edge,
        )

    def configure(self, options: LocomotionOptions) -> None:
        """Take settings. The policy carries the body along the slope, whatever `levelling` is."""
        self._options = options
        self._gait.speed_limit = self._gait.top_speed * (
            CAUTIOUS_SPEED if options.feel_edges else 1
        )
        self._configure_classic()

    def take_over(self, angles: Floats) -> None:
        """Start from these measured joint angles, in radians."""
        self.policy_has_legs = False
        self._classic.take_over(angles)

    def release(self) -> None:
        """Forget where the legs are."""
        self.policy_has_legs = False
        self._classic.release()

    def step(self, wanted: Velocity, senses: Proprioception, settling: bool) -> Floats | None:
        """The joint angles in radians for this control period."""
        self._remember(senses)
        if self.policy_has_legs and self._way_back:
            return self._step_back()
        self._edge = None
        if self.policy_has_legs:
            return self._step_policy(wanted, settling)
        return self._step_classic(wanted, senses, settling)

    @property
    def _has_senses(self) -> bool:
        lacks_joints = self._robot.measures_joints and self._joints_age > SENSE_TIMEOUT
        lacks_imu = self._robot.imu is not None and self._imu_age > SENSE_TIMEOUT
        return not (lacks_joints or lacks_imu)

    @property
    def _wants_policy(self) -> bool:
        return self._has_senses and not (self._options.sit or self._options.chooses_classic_gait)

    @property
    def _classic_may_walk(self) -> bool:
        return not (self._wants_policy or self._options.feel_edges or self._options.sit)

    def _configure_classic(self) -> None:
        """The legs fold only from the classic stance, which it takes up after the policy."""
        options = self._options
        changes = {
            "levelling": options.levelling and options.chooses_classic_gait,
            "sit": options.sit and not self._is_handing_back,
        }
        self._classic.configure(options.model_copy(update=changes))

    def _remember(self, senses: Proprioception) -> None:
        """Keep the latest measurements. One that is not finite counts as missing."""
        measured = self._measured
        self._joints_age += CONTROL_PERIOD
        self._imu_age += CONTROL_PERIOD
        if _are_finite(senses.angles, senses.loads):
            measured.angles[0] = senses.angles
            measured.loads[0] = senses.loads
            self._joints_age = 0.0
        lean = senses.attitude.lean if senses.attitude else None
        if _are_finite(lean, senses.angular_rate):
            measured.lean[0] = lean
            measured.angular_rate[0] = senses.angular_rate
            self._imu_age = 0.0

    def _step_classic(
        self, wanted: Velocity, senses: Proprioception, settling: bool
    ) -> Floats | None:
        angles = self._classic.step(wanted if self._classic_may_walk else STILL, senses, settling)
        state = self._classic.state
        if self._is_handing_back and state and state.ready:
            self._is_handing_back = False
            self._configure_classic()
        if self._wants_policy and angles is not None and state and state.ready:
            self._start_policy(angles)
            self.policy_has_legs = not state.stepping
        return angles

    def _start_policy(self, angles: Floats, lean: complex = 0j) -> None:
        self._gait.start(_ONLY_ROBOT, angles[None], lean)
        self._observer.start(_ONLY_ROBOT)
        self._edge_detector.reset()
        self._swings.clear()
        self._way_back = []

    def _refuse_climb(self, lean: complex) -> Floats | None:
        """The joint goals for a robot that has reared up too far; it would go over backwards."""
        linear = complex(self._gait.linear[0])
        if not (linear and self._swings):
            return None
        ahead = linear / abs(linear)
        if (lean / ahead).real < math.sin(MAX_REARING):
            return None
        return self._retreat_from(ahead * self._gait.leg_length)

    def _retreat_from(self, edge: complex) -> Floats:
        self._edge = edge
        self._way_back = [angles for swing in self._swings for angles in swing]
        return self._step_back()

    def _step_back(self) -> Floats:
        angles = self._way_back.pop()
        if not self._way_back:
            self._start_policy(angles, complex(self._gait.lean[0]))
        return angles

    def _feel_for_ground(self) -> Floats | None:
        """The joint goals while a foot has found none."""
        detector = self._edge_detector
        if not (self._options.feel_edges and self._has_senses and detector.must_wait()):
            return None
        if detector.edge is not None:
            return self._retreat_from(detector.edge)
        self._swings[-1].append(self._gait.angles[0].copy())
        return self._gait.reach_down(detector.lowering[None])[0].copy()

    def _step_policy(self, wanted: Velocity, settling: bool) -> Floats:
        gait = self._gait
        measured = self._observer.usable(self._measured)
        features = self._observer.observe(measured)
        angles = self._refuse_climb(complex(measured.lean[0]))
        if angles is None:
            angles = self._feel_for_ground()
        if angles is not None:
            return angles

        before = gait.angles[0].copy()
        was_planted = gait.progress[0] == 1
        actions = self._policy.act(features) if self._has_senses else _NO_ACTIONS
        linear, angular = wanted if self._wants_policy else STILL
        goals = gait.step(np.array([linear]), np.array([angular]), actions, measured.lean, settling)
        angles = goals[0].copy()
        if gait.progress[0] < 1 or not was_planted:
            if was_planted:
                self._swings.append([])
            self._swings[-1].append(before)
        else:
            self._swings.clear()
        if not self._wants_policy and not gait.is_moving[0]:
            self._is_handing_back = True
            self._configure_classic()
            self.take_over(angles)
        return angles


def _are_finite(*values: ArrayLike | None) -> bool:
    return all(value is not None and np.isfinite(value).all() for value in values)
