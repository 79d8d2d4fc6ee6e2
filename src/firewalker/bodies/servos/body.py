"""A body of real servos: arming them, watching them and letting them go.

limp ── arm ──► waking ──► armed ── a fault, disarm or exit ──► sitting down ──► limp
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from firewalker.bodies.base import Body, Readings
from firewalker.bodies.guard import DISARMED, E_STOP_IS_ON, BodyState, Guard
from firewalker.bodies.servos.bus import TRIES, UNPLUGGED, Bus, Reply
from firewalker.errors import FirewalkerError
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import JOINTS, LEGS, Wiring
from firewalker.localisation.leg_odometry import LegOdometry

RANGE_SLACK = 0.1
"""Radians beyond its limits at which a limp joint may lie and still be armed."""
ASTRAY = 0.6
"""Radians from its goal beyond which a servo is blocked, not merely late."""
TICKS_PER_LEG = 15
"""Servos that cannot be read jump to their first goal; all at once would brown out the supply."""
REST_POSE = "on its belly, with each leg straight out from its mount, knee up and foot down"


class ServoBody(Body):
    """Give `move` what `guard.step` gives. One servo is checked in each control period.

    So the angles that it reports are measured while it is limp, and commanded once it is armed.
    """

    name = "servos"

    def __init__(
        self,
        hexapod: Hexapod,
        wiring: Wiring,
        connect: Callable[[], Bus],
        start: tuple[float, ...] = (0.0, 0.0),
    ) -> None:
        self.odometry = LegOdometry(hexapod, start, wiring.odometry_scale)
        self._fault = ""
        self.still_powered: list[int] = []
        self._hexapod, self._wiring, self._connect = hexapod, wiring, connect
        self._ids = [wire.id for wire in wiring.wires]
        self._directions = np.array([wire.direction for wire in wiring.wires])
        self._offsets = np.array([wire.offset for wire in wiring.wires])
        self._rest = hexapod.angles_at_rest(hexapod.sit_height)
        self._angles = self._rest.copy()
        self.guard = Guard(hexapod, self._angles, armed=False)
        self._bus: Bus | None = connect()
        self._time = 0.0
        self._powered = False
        self._waking: int | None = None
        self._watched = self._strikes = 0
        self._symptom: tuple[str, Reply | None] = "", None

    @property
    def fault(self) -> str:
        return self._fault

    @property
    def is_powered(self) -> bool:
        return self._powered or self._waking is not None

    def arm(self, at_rest: bool = False) -> str:
        """Raises if anything is amiss. `at_rest` is the owner's word for `REST_POSE`."""
        state = self.guard.state
        if state is BodyState.E_STOP:
            raise FirewalkerError(E_STOP_IS_ON)
        if state is not BodyState.DISARMED or self._waking is not None:
            return "The robot is armed already."
        if self._powered:
            raise FirewalkerError("The robot is still sitting down; try again in a moment.")
        if not self._wiring.calibrated:
            raise FirewalkerError(
                "The servos are not calibrated; run 'firewalker servo calibrate'."
            )
        self._hang_up()  # the adapter may have been replugged, or a board reset
        self._bus = bus = self._connect()
        try:
            self._check_fit(bus)
            if not (bus.readable or at_rest):
                raise FirewalkerError(
                    f"These servos cannot be read; lay the robot {REST_POSE}, "
                    "then run 'firewalker robot arm --at-rest'."
                )
            self._check_servos(bus)
            if bus.readable:
                bus.engage(self._goals(self._angles))
        except UNPLUGGED:
            self._unplugged()
            raise FirewalkerError(self._fault) from None
        self._fault, self._strikes = "", 0
        if bus.readable:
            self._take_commands()
            return "All 18 servos answer, and the robot is armed."
        self._angles, self._waking = self._rest.copy(), 0
        self.guard.disarm("Arming, leg by leg.")
        return "The robot is armed, leg by leg."

    def disarm(self) -> str:
        self.guard.disarm(self._fault or DISARMED)
        if not self.is_powered:
            return "The robot is disarmed already. If its servos still hold, arm it, then disarm."
        if self._waking is not None and self._bus:
            self._let_go(self._bus)
        return "The robot sits down, and then its torque goes off."

    def read(self) -> Readings:
        angles = self._angles.copy()
        pose, linear, angular, std_dev = self.odometry.step(angles, walking=self._powered)
        self._time += CONTROL_PERIOD
        return Readings(self._time, angles, pose, linear, angular, std_dev=std_dev)

    def move(self, angles: Floats) -> None:
        if not (bus := self._bus):
            return
        try:
            # Asking first lets the goals cross the wire while the caller does its other work.
            if self._watch(bus):
                return  # the guard gave these angles before the fault
            if self._waking is not None:
                self._wake(bus, self._waking)
            elif self._powered and self.guard.seated:
                self._let_go(bus)
            elif self._powered:
                self._angles = angles.copy()
                bus.write(self._goals(angles))
        except UNPLUGGED:
            self._unplugged()

    def close(self) -> None:
        """A robot that has not sat down is left standing: without torque it would fall."""
        self._hang_up()

    def _goals(self, angles: Floats) -> dict[int, float]:
        turned = self._offsets + self._directions * angles.ravel()
        return dict(zip(self._ids, turned.tolist(), strict=True))

    def _joint_angle(self, joint: int, servo_angle: float) -> float:
        return float(self._directions[joint] * (servo_angle - self._offsets[joint]))

    def _name(self, joint: int) -> str:
        return f"{JOINTS[joint]} (ID {self._ids[joint]})"

    def _check_fit(self, bus: Bus) -> None:
        """Whether these servos, on this bus, could follow the gait at all."""
        if (needed := bus.period_bits / CONTROL_PERIOD) > self._wiring.baud:
            raise FirewalkerError(
                f"Walking needs {needed:.0f} baud; set the servos and 'bus.baud' higher."
            )
        legs = self._hexapod.legs
        for limit in (legs.lower, legs.upper):
            for joint, angle in enumerate(self._goals(np.tile(limit, 6)).values()):
                if abs(angle) > bus.travel:
                    raise FirewalkerError(
                        f"{self._name(joint)} cannot turn as far as its joint's limits; "
                        "refit its horn nearer the centre and calibrate, or narrow the limits."
                    )

    def _check_servos(self, bus: Bus) -> None:
        legs, problems = self._hexapod.legs, []
        for joint, servo in enumerate(self._ids):
            reply = bus.ask(servo)
            problem = self._judge(joint, reply)
            if not problem and reply and reply.angle is not None:
                angle, link = self._angles.flat[joint], joint % 3
                if not legs.lower[link] - RANGE_SLACK <= angle <= legs.upper[link] + RANGE_SLACK:
                    problem = f"is at {angle:.2f} rad, beyond its limits; move it or calibrate"
            if problem:
                problems.append(f"{self._name(joint)} {problem}")
            if len(problems) == 3:  # a dead bus would keep us for seconds
                problems.append("see 'firewalker servo scan' for the rest")
                break
        if problems:
            raise FirewalkerError(f"Not armed: {'; '.join(problems)}.")

    def _judge(self, joint: int, reply: Reply | None) -> str:
        """What is wrong with a servo, if anything. The angle of a limp one is noted."""
        if reply is None:
            return "does not answer; check its cable and its power"
        if reply.angle is not None and not self._powered:
            self._angles.flat[joint] = self._joint_angle(joint, reply.angle)
        if reply.alarm:
            return reply.alarm
        if reply.celsius is not None and reply.celsius > self._wiring.max_temperature:
            return f"is overheating at {reply.celsius:g} °C; let it cool"
        if reply.volts is not None and reply.volts < self._wiring.min_voltage:
            return f"has a low voltage of {reply.volts:.1f} V; charge the battery"
        if self._powered and reply.holding is False:
            return "has let go, after a reset or by its watchdog; check its power"
        if reply.angle is not None:
            astray = abs(self._joint_angle(joint, reply.angle) - self._angles.flat[joint])
            if astray > ASTRAY:
                return f"is {astray:.1f} rad from its goal; free the leg"
        return ""

    def _watch(self, bus: Bus) -> bool:
        """Check the next servo, again and again if it seems amiss; true once that is certain."""
        joint = self._watched
        if self._fault and self.is_powered:
            return False  # waiting for a lost servo would only slow the sitting down
        look = bus.read if self._strikes or not self._powered else bus.glance
        problem = self._judge(joint, reply := look(self._ids[joint]))
        if reply or not self._strikes:  # one lost reply does not undo what the others have said
            self._symptom = problem, reply
        self._strikes = self._strikes + 1 if problem and self.is_powered else 0
        if self._strikes == TRIES:
            problem, reply = self._symptom
            self._fault = f"{self._name(joint)} {problem}, then arm the robot again."
            if reply and reply.holding is False and not reply.alarm:
                self._take_hold_again(bus)
            self.disarm()
        elif not self._strikes:
            self._watched = (joint + 1) % len(JOINTS)
        return self._strikes == TRIES

    def _take_hold_again(self, bus: Bus) -> None:
        """Servos that refuse goals would not sit, and would then be let go at full height."""
        for joint, servo in enumerate(self._ids):
            if (reply := bus.ask(servo, tries=2)) and reply.angle is not None:
                self._angles.flat[joint] = self._joint_angle(joint, reply.angle)
        bus.engage(self._goals(self._angles))
        self.guard.disarm()
        self.guard.arm(self._angles)  # so that it sits from the measured pose

    def _wake(self, bus: Bus, ticks: int) -> None:
        leg, self._waking = ticks // TICKS_PER_LEG, ticks + 1
        if self.guard.state is BodyState.E_STOP:
            self.disarm()
        elif leg == len(LEGS):
            self._take_commands()
        elif ticks % TICKS_PER_LEG == 0:
            bus.engage(dict(list(self._goals(self._angles).items())[3 * leg : 3 * leg + 3]))

    def _take_commands(self) -> None:
        self._powered, self._waking = True, None
        self.guard.arm(self._angles)

    def _let_go(self, bus: Bus) -> None:
        self._powered, self._waking = False, None
        bus.release(self._ids)

    def _unplugged(self) -> None:
        self._fault = (
            f"The adapter has gone, and with it {self._name(self._watched)} and all the others; "
            "plug it in, then arm the robot again."
        )
        self._powered, self._waking = False, None
        self._hang_up()
        self.disarm()

    def _hang_up(self) -> None:
        bus, self._bus = self._bus, None
        if bus:
            with suppress(*UNPLUGGED):
                bus.close()
