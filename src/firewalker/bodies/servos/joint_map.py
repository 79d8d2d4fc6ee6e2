"""Between the robot's 18 joints and the servos that turn them."""

from collections.abc import Sequence

import numpy as np

from firewalker.bodies.servos.bus import Motion
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import JOINTS, Servo, Wiring


class JointMap:
    """A joint is its place in `JOINTS`, and a servo is its ID. Angles are in radians."""

    def __init__(self, wiring: Wiring) -> None:
        self.ids = [wire.id for wire in wiring.wires]
        self._directions = np.array([wire.direction for wire in wiring.wires])
        self._offsets = np.array([wire.offset for wire in wiring.wires])

    def name(self, joint: int) -> str:
        """For messages."""
        return f"{JOINTS[joint]} (ID {self.ids[joint]})"

    def goals(self, angles: Floats) -> dict[int, float]:
        """Each servo's own angle for these 18 joint angles."""
        servo_angles = self._offsets + self._directions * angles.ravel()
        return dict(zip(self.ids, servo_angles.tolist(), strict=True))

    def joint_angle(self, joint: int, servo_angle: float) -> float:
        """The inverse of `goals`, for one joint."""
        return float(self._directions[joint] * (servo_angle - self._offsets[joint]))

    def angles_and_loads(self, motions: Sequence[Motion], servo: Servo) -> tuple[Floats, Floats]:
        """The joints' angles and their N·m, each as [leg, joint].

        A DC motor's torque is its stall torque times the voltage that its speed has not used up.
        """
        servo_angles, speeds, duties = np.array(motions).T
        angles = self._directions * (servo_angles - self._offsets)
        loads = self._directions * servo.torque * (duties - speeds / servo.speed)
        return angles.reshape(6, 3), loads.reshape(6, 3)
