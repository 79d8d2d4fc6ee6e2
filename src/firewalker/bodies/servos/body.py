"""A body of real servos: arming them, reading and checking them, and switching them off.

limp ── arm ──► powering up ──► armed ── a fault, disarm or exit ──► sitting down ──► limp
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.base import Body, Readings
from firewalker.bodies.guard import DISARMED, E_STOP_IS_ON, BodyState, Guard
from firewalker.bodies.servos.battery import BatteryGauge
from firewalker.bodies.servos.board_imu import BoardImu
from firewalker.bodies.servos.bus import TRIES, UNPLUGGED, Bus, RawImu, Reply, check_baud
from firewalker.bodies.servos.joint_map import JointMap
from firewalker.errors import FirewalkerError
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import JOINTS, LEGS, Wiring
from firewalker.localisation.leg_odometry import LegOdometry

RANGE_SLACK = 0.1
"""Radians beyond its limits at which a limp joint may lie and still be armed."""
MAX_TRACKING_ERROR = 0.6
"""Radians from its goal beyond which a servo is blocked, not merely late."""
TICKS_PER_LEG = 15
"""Servos that cannot be read jump to their first goal; all at once would brown out the supply."""
MOST_NAMED = 3
"""Servos that one message names; asking all those of a dead bus would take seconds."""
REST_POSE = "on its belly, with each leg straight out from its mount, knee up and foot down"


class ServoBody(Body):
    """Give `move` what `guard.step` gives. One servo's health is checked in each control period.

    Where the bus has the time, all 18 angles and loads are read as well. Elsewhere the angles
    that it reports are measured while it is limp, and commanded once it is armed.
    """

    name = "servos"

    def __init__(
        self,
        hexapod: Hexapod,
        wiring: Wiring,
        connect: Callable[[], Bus],
        start: tuple[float, ...] = (0.0, 0.0),
    ) -> None:
        """`connect` opens the bus, again at each arming; `start` is the first pose in `odom`."""
        self.odometry = LegOdometry(hexapod, start, wiring.odometry_scale)
        self.still_powered: list[int] = []
        """The IDs of the servos that did not confirm the latest torque-off."""
        self._hexapod = hexapod
        self._wiring = wiring
        self._connect = connect
        self._joints = JointMap(wiring)
        self._rest = hexapod.angles_at_rest(hexapod.sit_height)
        self._angles = self._rest.copy()
        self.guard = Guard(hexapod, self._angles, armed=False)
        self._bus: Bus | None = connect()
        self._time = 0.0
        self._fault = ""
        self._powered = False
        self._power_up_ticks: int | None = None
        self._measured: tuple[Floats, Floats] | None = None
        self._ticks_unmeasured = 0
        self._battery = BatteryGauge(wiring.return_voltage)
        self._imu = BoardImu(wiring.imu_rpy) if wiring.imu_rpy else None
        self._raw_imu: RawImu | None = None
        self._contacts: NDArray[np.bool_] | None = None
        self._checked_joint = 0
        self._failed_checks = 0
        self._symptom: tuple[str, Reply | None] = ("", None)

    @property
    def fault(self) -> str:
        """Why it has disarmed itself, or could not; only arming clears it."""
        return self._fault

    @property
    def is_powered(self) -> bool:
        """Whether it is driving any servo."""
        return self._powered or self._power_up_ticks is not None

    def arm(self, at_rest: bool = False) -> str:
        """Raises if anything is amiss. `at_rest` is the owner's word for `REST_POSE`."""
        if self.guard.state is BodyState.E_STOP:
            raise FirewalkerError(E_STOP_IS_ON)
        if self.guard.state is not BodyState.DISARMED or self._power_up_ticks is not None:
            return "The robot is armed already."
        if self._powered:
            raise FirewalkerError("The robot is still sitting down; try again in a moment.")
        if not self._wiring.calibrated:
            raise FirewalkerError(
                "The servos are not calibrated; run 'firewalker servo calibrate'."
            )
        check_baud(self._wiring)
        self._disconnect()  # the adapter may have been replugged, or a board reset
        bus = self._bus = self._connect()
        try:
            self._check_travel(bus)
            if not (bus.readable or at_rest):
                raise FirewalkerError(
                    f"These servos cannot be read; lay the robot {REST_POSE}, "
                    "then run 'firewalker robot arm --at-rest'."
                )
            self._check_all_servos(bus)
            if bus.readable:
                bus.engage(self._joints.goals(self._angles))
        except UNPLUGGED:
            self._on_unplugged()
            raise FirewalkerError(self._fault) from None
        self._fault = ""
        self._failed_checks = 0
        self._battery.reset()
        self.still_powered = []
        if bus.readable:
            self._take_commands()
            return "All 18 servos answer, and the robot is armed."
        self._angles = self._rest.copy()
        self._power_up_ticks = 0
        self.guard.disarm("Arming, leg by leg.")
        return "The robot is armed, leg by leg."

    def disarm(self) -> str:
        """Sit down, and then switch the torque off."""
        self.guard.disarm(self._fault or DISARMED)
        if not self.is_powered:
            return "The robot is disarmed already. If its servos still hold, arm it, then disarm."
        if self._power_up_ticks is not None and self._bus:
            self._torque_off(self._bus)
        return "The robot sits down, and then its torque goes off."

    def read(self) -> Readings:
        """Call once a control period, since it steps the odometry."""
        angles, loads = self._measured or (self._angles.copy(), None)
        imu = None
        if self._imu and self._raw_imu:
            imu = self._imu.update(self._time, self._raw_imu, is_limp=not self.is_powered)
        if imu:
            self.odometry.on_imu(imu)
        pose, linear, angular, std_dev = self.odometry.step(
            angles, loads, walking=self._powered, contacts=self._contacts
        )
        self._time += CONTROL_PERIOD
        return Readings(
            self._time,
            angles,
            pose,
            linear,
            angular,
            std_dev=std_dev,
            imu=imu,
            loads=loads,
            contacts=self._contacts,
            battery=self._battery.state,
        )

    def move(self, angles: Floats) -> None:
        """Check one servo, read the joints and the board's sensors, and send the goals."""
        bus = self._bus
        self._measured = None
        self._raw_imu = None
        self._contacts = None
        if bus is None:
            return
        try:
            # Asking first lets the goals cross the wire while the caller does its other work.
            if self._check_next_servo(bus):
                return  # the guard gave these angles before the fault
            if self._power_up_ticks is not None:
                self._power_up(bus, self._power_up_ticks)
            elif self._powered and self.guard.seated:
                self._torque_off(bus)
            elif self._powered:
                self._read_joints(bus)
                self._angles = angles.copy()
                bus.write(self._joints.goals(angles))
            self._raw_imu = bus.read_imu() if self._imu else None
            self._contacts = None if self._fault else bus.read_contacts()
        except UNPLUGGED:
            self._on_unplugged()

    def close(self) -> None:
        """A robot that has not sat down is left standing: without torque it would fall."""
        self._disconnect()

    def _read_joints(self, bus: Bus) -> None:
        """A lost servo costs each read a timeout, so after one the checks get a round alone."""
        if self._fault or not self._wiring.measures_joints:
            return
        if self._ticks_unmeasured:
            self._ticks_unmeasured -= 1
            return
        motions = bus.read_motions(self._joints.ids)
        if motions:
            self._measured = self._joints.angles_and_loads(motions, self._hexapod.robot.servo)
        else:
            self._ticks_unmeasured = len(JOINTS)

    def _check_travel(self, bus: Bus) -> None:
        legs = self._hexapod.legs
        for limit in (legs.lower, legs.upper):
            for joint, angle in enumerate(self._joints.goals(np.tile(limit, 6)).values()):
                if abs(angle) > bus.travel:
                    raise FirewalkerError(
                        f"{self._joints.name(joint)} cannot turn as far as its joint's limits; "
                        "refit its horn nearer the centre and calibrate, or narrow the limits."
                    )

    def _check_all_servos(self, bus: Bus) -> None:
        problems = []
        for joint, servo in enumerate(self._joints.ids):
            reply = bus.inspect(servo)
            problem = self._diagnose(joint, reply)
            if not problem and reply and reply.angle is not None:
                angle = self._angles.flat[joint]
                lower, upper = self._hexapod.robot.links[joint % 3].limits
                if not lower - RANGE_SLACK <= angle <= upper + RANGE_SLACK:
                    problem = f"is at {angle:.2f} rad, beyond its limits; move it or calibrate"
            if problem:
                problems.append(f"{self._joints.name(joint)} {problem}")
            if len(problems) == MOST_NAMED:
                problems.append("see 'firewalker servo scan' for the rest")
                break
        if problems:
            raise FirewalkerError(f"Not armed: {'; '.join(problems)}.")

    def _diagnose(self, joint: int, reply: Reply | None) -> str:
        """What is wrong with a servo, if anything. The angle of a limp one is noted."""
        if reply is None:
            return "does not answer; check its cable and its power"
        if reply.angle is not None and not self._powered:
            self._angles.flat[joint] = self._joints.joint_angle(joint, reply.angle)
        if reply.alarm:
            return reply.alarm
        if reply.celsius is not None and reply.celsius > self._wiring.max_temperature:
            return f"is overheating at {reply.celsius:g} °C; let it cool"
        if reply.volts is not None and reply.volts < self._wiring.min_voltage:
            return f"has a low voltage of {reply.volts:.1f} V; charge the battery"
        if self._powered and reply.holding is False:
            return "has let go, after a reset or by its watchdog; check its power"
        if reply.angle is not None:
            error = abs(self._joints.joint_angle(joint, reply.angle) - self._angles.flat[joint])
            if error > MAX_TRACKING_ERROR:
                return f"is {error:.1f} rad from its goal; free the leg"
        return ""

    def _check_next_servo(self, bus: Bus) -> bool:
        """Check the next servo, again and again if it seems amiss; true once that is certain."""
        if self._fault and self.is_powered:
            return False  # waiting for a lost servo would only slow the sitting down
        joint = self._checked_joint
        read = bus.read if self._failed_checks or not self._powered else bus.quick_read
        reply = read(self._joints.ids[joint])
        if reply and reply.volts is not None:
            self._battery.update(reply.volts)
        problem = self._diagnose(joint, reply)
        if not (problem and self.is_powered):
            self._failed_checks = 0
            self._checked_joint = (joint + 1) % len(JOINTS)
            return False
        if reply or not self._failed_checks:  # one lost reply does not undo what the others said
            self._symptom = (problem, reply)
        self._failed_checks += 1
        if self._failed_checks < TRIES:
            return False

        problem, reply = self._symptom
        self._fault = f"{self._joints.name(joint)} {problem}, then arm the robot again."
        if reply and reply.holding is False and not reply.alarm:
            self._engage_again(bus)
        self.disarm()
        return True

    def _engage_again(self, bus: Bus) -> None:
        """Servos that refuse goals would not sit, and would then be released at full height."""
        for joint, servo in enumerate(self._joints.ids):
            reply = bus.read_with_retries(servo, tries=2)
            if reply and reply.angle is not None:
                self._angles.flat[joint] = self._joints.joint_angle(joint, reply.angle)
        bus.engage(self._joints.goals(self._angles))
        self.guard.disarm()
        self.guard.arm(self._angles)  # so that it sits from the measured pose

    def _power_up(self, bus: Bus, ticks: int) -> None:
        self._power_up_ticks = ticks + 1
        leg, ticks_of_leg = divmod(ticks, TICKS_PER_LEG)
        if self.guard.state is BodyState.E_STOP:
            self.disarm()
        elif leg == len(LEGS):
            self._take_commands()
        elif ticks_of_leg == 0:
            goals = self._joints.goals(self._angles)
            bus.engage({servo: goals[servo] for servo in self._joints.ids[3 * leg : 3 * leg + 3]})

    def _take_commands(self) -> None:
        self._powered = True
        self._power_up_ticks = None
        self.guard.arm(self._angles)

    def _torque_off(self, bus: Bus) -> None:
        self._powered = False
        self._power_up_ticks = None
        self.still_powered = self._joints.ids  # until the bus says otherwise: it may be unplugged
        self.still_powered = bus.release(self._joints.ids)
        if self.still_powered:
            named = self.still_powered[:MOST_NAMED]
            names = ", ".join(self._joints.name(self._joints.ids.index(servo)) for servo in named)
            others = len(self.still_powered) - len(named)
            more = f" and {others} more" if others else ""
            failure = f"The torque may still be on at {names}{more}; switch the power off."
            self._fault = f"{self._fault} {failure}".strip()
            self.guard.disarm(self._fault)

    def _on_unplugged(self) -> None:
        self._fault = (
            f"The adapter has gone, and with it {self._joints.name(self._checked_joint)} and all "
            "the others; plug it in, then arm the robot again."
        )
        if self.is_powered:
            self.still_powered = self._joints.ids
        self._powered = False
        self._power_up_ticks = None
        self._disconnect()
        self.disarm()

    def _disconnect(self) -> None:
        if self._bus:
            with suppress(*UNPLUGGED):
                self._bus.close()
        self._bus = None
