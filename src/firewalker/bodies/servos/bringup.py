"""Gentle moves of one joint, and calibration with the owner's help."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

import numpy as np

from firewalker.bodies.servos.board_imu import mounting_from_gravity
from firewalker.bodies.servos.bus import Bus
from firewalker.errors import FirewalkerError
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.robot import JOINTS, LEGS, LINKS, Wire, Wiring
from firewalker.transform import Vector

SPEED = 0.4
"""Rad/s."""
SWING = 0.2
"""Radians by which a joint is moved to be looked at."""
NOTICEABLE = 0.1
"""Radians that a servo must turn for its direction to be certain."""
IMU_PERIODS = 15
"""Control periods over which the IMU is averaged."""
POSITIVE = {
    "coxa": "swing the leg counter-clockwise, seen from above",
    "femur": "lift the knee",
    "tibia": "swing the foot outward",
}
ZERO = {
    "coxa": "straight out from its mount",
    "femur": "level",
    "tibia": "square to the femur (straight down, if that is level)",
}
IMU_IS_SILENT = "The board's IMU is silent; check it, or remove 'imu' and 'bus.imu_rpy'."


class Owner(Protocol):
    """The person beside the robot."""

    def pose(self, request: str, leg: str, angle: float) -> None:
        """Return once they hold each of the leg's joints at about this angle."""

    def lift_nose(self, request: str, angle: float) -> None:
        """Return once they hold the chassis with its nose up by about this angle."""

    def answer(self, question: str) -> str:
        """What they type in reply."""


class Bench:
    """A bus on which one servo at a time is driven. `pause` lets a control period pass."""

    def __init__(self, bus: Bus, wiring: Wiring, pause: Callable[[], None]) -> None:
        self.bus = bus
        self.wiring = wiring
        self._pause = pause

    def angle(self, joint: str) -> float:
        """The servo's own angle in radians; raises unless it is sound and of the right model."""
        servo = self.wiring.joints[joint].id
        reply = self.bus.inspect(servo)
        if reply is None or reply.alarm:
            problem = reply.alarm if reply else "does not answer; see 'firewalker servo scan'"
            raise FirewalkerError(f"{joint} (ID {servo}) {problem}.")
        return reply.angle or 0.0

    @contextmanager
    def driving(self, joint: str, start: float) -> Iterator[Callable[[float], float]]:
        """A function that glides the servo to an angle, and tells how far its travel let it."""
        servo = self.wiring.joints[joint].id
        now = start

        def glide(goal: float) -> float:
            nonlocal now
            goal = min(max(goal, -self.bus.travel), self.bus.travel)
            steps = np.linspace(now, goal, 2 + int(abs(goal - now) / SPEED / CONTROL_PERIOD))
            for now in [*steps.tolist(), *[goal] * 10]:  # the last few let it settle
                self.bus.write({servo: now})
                self._pause()
            return now

        try:
            self.bus.engage({servo: start})
            yield glide
        finally:
            self._release([joint])

    def _release(self, joints: Sequence[str]) -> None:
        joint_of = {self.wiring.joints[joint].id: joint for joint in joints}
        unconfirmed = self.bus.release(joint_of)
        if unconfirmed:
            servo = unconfirmed[0]
            raise FirewalkerError(
                f"The torque may still be on at {joint_of[servo]} (ID {servo}); "
                "switch the power off."
            )

    def wiggle(self, joint: str, rest: float, limits: tuple[float, float]) -> tuple[float, float]:
        """Move a joint away and back; gives the radians asked for, and those it turned, or NaN.

        A servo that cannot be read is taken to be at the joint angle `rest`.
        """
        wire = self.wiring.joints[joint]
        start = self.angle(joint)
        if not self.bus.readable:
            start = wire.offset + wire.direction * rest
        has_room = wire.direction * (start - wire.offset) + SWING <= limits[1]
        with self.driving(joint, start) as glide:
            asked = glide(start + wire.direction * (SWING if has_room else -SWING)) - start
            turned = self.angle(joint) - start if self.bus.readable else math.nan
            glide(start)
        return wire.direction * asked, wire.direction * turned

    def calibrate(self, owner: Owner, leg: str) -> dict[str, Wire]:
        """The offsets and directions of a leg's joints."""
        joints = JOINTS[3 * LEGS.index(leg) :][:3]
        if not self.bus.readable:
            return {joint: self._by_eye(owner, joint) for joint in joints}
        for joint in joints:
            self.angle(joint)  # in another model, the torque's register is something else
        self._release(joints)
        zero = ", ".join(f"the {link} {ZERO[link]}" for link in LINKS)
        while True:
            owner.pose(f"Hold {leg} with {zero}.", leg, 0.0)
            offsets = [self.angle(joint) for joint in joints]
            owner.pose(f"Now, each by about 20°: {'; '.join(POSITIVE.values())}.", leg, 0.35)
            turns = [self.angle(joint) - at for joint, at in zip(joints, offsets, strict=True)]
            still = [j for j, turn in zip(joints, turns, strict=True) if abs(turn) < NOTICEABLE]
            if not still:
                return dict(zip(joints, map(self._wire, joints, offsets, turns), strict=True))
            if not agrees(owner, f"The servo of {still[0]} did not turn. Try this leg again?"):
                raise FirewalkerError(f"The servo of {still[0]} did not turn; check its ID.")

    def gravity(self) -> Vector | None:
        """The median m/s² of the board's IMU, in its own axes; None if it is silent."""
        self.bus.read_imu()  # what it has kept is of an earlier pose
        accelerations = []
        for _ in range(IMU_PERIODS):
            self._pause()
            sample = self.bus.read_imu()
            if sample:
                accelerations.append(sample.acceleration)
        if not accelerations:
            return None
        x, y, z = np.median(accelerations, axis=0).tolist()
        return x, y, z

    def calibrate_imu(self, owner: Owner) -> Vector:
        """The roll, pitch and yaw of the board's IMU. The chassis is level at the start."""
        level = self.gravity()
        while level:
            owner.lift_nose("Lift the robot's nose by about 20°, and hold it still.", 0.35)
            mounting = mounting_from_gravity(level, self.gravity() or level)
            owner.lift_nose("Rest it on the box again.", 0.0)
            if mounting:
                return mounting
            if not agrees(owner, "The IMU did not feel the nose go straight up. Try again?"):
                raise FirewalkerError("The IMU's mounting was not found; nothing is saved.")
        raise FirewalkerError(IMU_IS_SILENT)

    def _by_eye(self, owner: Owner, joint: str) -> Wire:
        link = joint.rpartition("_")[2]
        offset = self.wiring.joints[joint].offset
        self.angle(joint)
        owner.answer(f"{joint} will jump to about its zero; keep clear, and press Enter.")
        with self.driving(joint, offset) as glide:
            nudge = f"Is it {ZERO[link]}? Type degrees to turn it, such as -5, or Enter if so:"
            while typed := owner.answer(nudge).strip(" °"):
                with suppress(ValueError):
                    degrees = float(typed.replace(",", "."))
                    if abs(degrees) <= 90:
                        offset = glide(offset + math.radians(degrees))
            turn = glide(offset + math.copysign(SWING, -offset)) - offset
            positive = agrees(owner, f"Did that {POSITIVE[link]}?")
            glide(offset)
        return self._wire(joint, offset, turn if positive else -turn)

    def _wire(self, joint: str, offset: float, turn: float) -> Wire:
        return self.wiring.joints[joint].replace(
            offset=round(offset, 3) + 0.0, direction=1 if turn > 0 else -1
        )


def agrees(owner: Owner, question: str) -> bool:
    """There is no default: a guessed direction would drive a leg the wrong way."""
    answer = ""
    while answer not in ("y", "n"):
        answer = owner.answer(f"{question} (y/n)").strip().lower()[:1]
    return answer == "y"
