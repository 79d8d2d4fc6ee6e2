"""Simulated servos: what lies between a joint command and a simulator's position control.

A simulator pulls each joint toward a set point, as a spring of `servo_gains` would. A real
servo's imperfections are all made here, by moving that set point, so both simulators share them.
"""

import math
from collections import deque

import numpy as np

from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import Robot
from firewalker.hexapod.urdf import servo_gains


class IdealServos:
    """Pass each command on at once, and measure exactly."""

    def __init__(self, robot: Robot, angles: Floats) -> None:
        """`angles` are the joints' at the start, in radians."""
        self._stiffness, _ = servo_gains(robot)
        self._set_points = angles

    def drive(self, goals: Floats, angles: Floats) -> Floats:
        """The simulator's set points for one control period, given the joints' true `angles`."""
        self._set_points = goals
        return goals

    def measure(self, angles: Floats) -> Floats:
        """What the encoders make of the true `angles`."""
        return angles

    def loads(self, angles: Floats) -> Floats:
        """The torque at each joint in N·m, which follows from how far it has yielded."""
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
        self._goals.append(self.measure(goals))
        older = self._goals[0]
        newer = self._goals[1]
        delayed = newer + self._delay_fraction * (older - newer)

        # A DC motor's speed falls in a straight line with the load against it, to 0 at stall.
        wanted = delayed - self._motor_angles
        direction = np.sign(wanted)
        spare_torque = 1 - direction * self.loads(angles) / self._servo.torque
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
