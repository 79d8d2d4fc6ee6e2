"""Simulated servos: what lies between a joint command and a simulator's position control.

A simulator pulls each joint toward a set point, as a spring of `servo_gains` would. A real
servo's imperfections are all made here, by moving that set point, so both simulators share them.
"""

import math
from collections import deque

import numpy as np

from firewalker.bodies.simulator import PHYSICS_STEPS
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import Robot
from firewalker.hexapod.urdf import servo_gains

_MEAN_TRAVEL_SHARE = (PHYSICS_STEPS - 1) / (2 * PHYSICS_STEPS)
"""Of a period's travel, as its physics steps begin."""


class IdealServos:
    """Pass each command on at once, and measure exactly."""

    def __init__(self, robot: Robot, angles: Floats) -> None:
        """`angles` are the joints' at the start, in radians."""
        self._stiffness, self._damping = servo_gains(robot)
        self._stall_torque = robot.servo.torque
        self._set_points = angles
        self._angles_before = angles

    def drive(self, goals: Floats, angles: Floats) -> Floats:
        """The simulator's set points for one control period, given the joints' true `angles`."""
        self._set_points = goals
        self._angles_before = angles.copy()
        return goals

    def measure(self, angles: Floats) -> Floats:
        """What the encoders make of the true `angles`."""
        return angles

    def loads(self, angles: Floats) -> Floats:
        """Each joint's mean torque in N·m over the period that has ended at the true `angles`.

        A moving joint lags its set point as a period begins, and has overrun it by the end. The
        torque of that last instant would show the joint's speed more than its load.
        """
        travel = angles - self._angles_before
        pull = self._pull(self._angles_before + _MEAN_TRAVEL_SHARE * travel)
        limited = _clip(pull, -self._stall_torque, self._stall_torque)
        return limited - self._damping * travel / CONTROL_PERIOD

    def _pull(self, angles: Floats) -> Floats:
        """The spring's N·m."""
        return self._stiffness * (self._set_points - angles)


class RealisticServos(IdealServos):
    """Add delay, steps, a torque-speed limit and backlash, as the robot's file gives them."""

    def __init__(self, robot: Robot, angles: Floats) -> None:
        super().__init__(robot, angles)
        self._servo = robot.servo
        self._delay_fraction, whole_periods = math.modf(robot.servo.delay / CONTROL_PERIOD)
        kept = int(whole_periods) + 2
        self._goals = deque([angles] * kept, maxlen=kept)
        self._motor_angles = angles

    def drive(self, goals: Floats, angles: Floats) -> Floats:
        """Call once a control period."""
        self._angles_before = angles.copy()
        self._goals.append(self.measure(goals))
        older = self._goals[0]
        newer = self._goals[1]
        delayed = newer + self._delay_fraction * (older - newer)

        # A DC motor's speed falls in a straight line with the load against it, to 0 at stall.
        wanted = delayed - self._motor_angles
        direction = np.sign(wanted)
        spare_torque = 1 - direction * self._pull(angles) / self._servo.torque
        reach = self._servo.speed * CONTROL_PERIOD * _clip(spare_torque, 0.0, 1.0)
        self._motor_angles = self._motor_angles + direction * np.minimum(np.abs(wanted), reach)

        # The gears pass on no torque until their play has been taken up.
        play = self._servo.backlash / 2
        self._set_points = self._motor_angles - _clip(self._motor_angles - angles, -play, play)
        return self._set_points

    def measure(self, angles: Floats) -> Floats:
        """The nearest whole steps."""
        return np.rint(angles / self._servo.step) * self._servo.step


def _clip(values: Floats, low: float, high: float) -> Floats:
    """`np.clip` takes several times as long on 18 values."""
    return np.minimum(np.maximum(values, low), high)
