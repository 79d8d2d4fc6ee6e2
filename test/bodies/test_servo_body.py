"""Arming, every fault, and sitting down, judged by the emulated servos and MuJoCo's state."""

import numpy as np
import pytest
from servo_rig import ROBOTS, SERIAL, Walk, changed, emulated

from firewalker.bodies.guard import SIT_AFTER
from firewalker.bodies.servos.bus import TRIES
from firewalker.errors import FirewalkerError
from firewalker.hexapod.locomotion import STILL, Velocity

FORWARD = Velocity(1 + 0j)
LOSSY = ["dynamixel1", "dynamixel2", "lx", "hiwonder_rrc", "pca9685"]
"""Buses on which only a packet, which may be lost, switches the torque off."""
JOINT = "right_middle_femur"


def goals(walk):
    return np.radians([motor.goal for motor in walk.rig.motors.values()])


def assert_sits_and_then_lets_go(walk, velocity=None):
    walk.until(lambda: not walk.body.is_powered, velocity)
    assert walk.height < walk.hexapod.sit_height + walk.hexapod.robot.leg.foot_radius + 0.01
    walk.tick()
    assert not any(motor.torque and not motor.lost for motor in walk.rig.motors.values())


@pytest.mark.parametrize("kind", SERIAL)
def test_it_starts_limp_ramps_from_the_measured_pose_and_limits_commands(kind):
    with emulated(kind) as walk:
        legs = walk.hexapod.legs
        for _ in range(5):
            walk.guard.command(np.zeros(18))
            walk.tick()
        assert walk.torques == 0
        found = np.radians([motor.angle for motor in walk.rig.motors.values()])
        walk.body.arm()
        walk.rig.bus.tick()
        assert walk.torques == 18
        assert goals(walk) == pytest.approx(found, abs=0.01)

        def fastest(command, ticks):
            history = []
            for _ in range(ticks):
                walk.guard.command(command)
                walk.tick()
                history.append(goals(walk))
            return np.abs(np.diff(history, axis=0)).max() / 0.02

        assert fastest(walk.hexapod.angles_at_rest(), 90) < 1.3
        assert 3 < fastest(np.full(18, 50.0), 25) < walk.hexapod.robot.servo.speed + 0.3
        sent = goals(walk).reshape(6, 3)
        wires = np.reshape([(w.offset, w.direction) for w in walk.rig.bus.wiring.wires], (6, 3, 2))
        assert sent == pytest.approx(wires[..., 0] + wires[..., 1] * legs.upper, abs=0.003)
        assert walk.guard.angles == pytest.approx(np.tile(legs.upper, (6, 1)))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"lost": True}, "does not answer"),
        ({"angle": 179.0}, "beyond its limits"),
        ({"volts": 9.0}, "low voltage"),
        ({"celsius": 90}, "shut down from overheating"),
    ],
)
def test_arming_is_refused_by_name(fault, words):
    with emulated("dynamixel2") as walk:
        vars(walk.rig.motors[JOINT]).update(fault)
        with pytest.raises(FirewalkerError, match=rf"{JOINT} \(ID 14\) .*{words}"):
            walk.body.arm()
        walk.tick()
        assert (walk.torques, walk.guard.state) == (0, "disarmed")


@pytest.mark.parametrize(
    ("bus", "words"), [({"calibrated": False}, "not calibrated"), ({"baud": 57600}, "baud")]
)
def test_arming_is_refused_for_a_bus_that_could_not_walk(bus, words):
    with emulated("dynamixel2", **bus) as walk, pytest.raises(FirewalkerError, match=words):
        walk.body.arm()


@pytest.mark.parametrize("kind", SERIAL)
def test_each_fault_stops_the_walk_names_the_joint_and_lasts_until_it_is_armed(kind):
    with emulated(kind, max_temperature=65) as walk:
        motor = walk.rig.motors[JOINT]
        for field, value, words in (
            ("celsius", 70, "is overheating at 7"),
            ("volts", 9.5, "has a low voltage of 9.5 V"),
            ("lost", True, "does not answer"),
        ):
            walk.stand_up().until(lambda: walk.walker.stepping, FORWARD)
            sound = getattr(motor, field)
            setattr(motor, field, value)
            walk.until(lambda: walk.body.fault, FORWARD, ticks=60 if kind == "lx" else 24)
            servo = walk.rig.bus.wiring.joints[JOINT].id
            assert walk.body.fault.startswith(f"{JOINT} (ID {servo}) {words}")
            if field == "lost":  # its leg stays as it is, so the robot cannot lie flat
                walk.until(lambda: not walk.body.is_powered, FORWARD)
            else:
                assert_sits_and_then_lets_go(walk, FORWARD)
            setattr(motor, field, sound)
            walk.tick(FORWARD)
            assert (walk.guard.state, walk.guard.status.reason) == ("disarmed", walk.body.fault)


@pytest.mark.parametrize("kind", ROBOTS)
def test_an_unplugged_adapter_stops_the_walk_and_can_be_plugged_in_again(kind):
    with emulated(kind) as walk:
        walk.stand_up().until(lambda: walk.walker.stepping, FORWARD)
        walk.rig.bus.unplug()
        walk.until(lambda: walk.body.fault, FORWARD, ticks=8)
        assert "(ID " in walk.body.fault
        assert walk.guard.state == "disarmed"
        walk.until(lambda: not walk.body.is_powered)
        with pytest.raises(FirewalkerError):
            walk.body.arm(at_rest=True)
        walk.rig.bus.plug()
        walk.stand_up()
        assert walk.height == pytest.approx(walk.hexapod.robot.stance.height, abs=0.01)


@pytest.mark.parametrize("kind", SERIAL)
def test_a_few_bad_replies_are_noise_and_many_are_a_fault(kind):
    with emulated(kind) as walk:
        motor = walk.stand_up().rig.motors[JOINT]
        for trouble in ("corrupt", "late"):
            setattr(motor, trouble, 2)
            for _ in range(25):
                walk.tick(FORWARD)
            assert (getattr(motor, trouble), walk.body.fault) == (0, "")
        motor.corrupt = 1000
        walk.until(lambda: JOINT in walk.body.fault, FORWARD, ticks=30)


def test_a_blocked_leg_is_a_fault(monkeypatch):
    with emulated("dynamixel1") as walk:
        walk.stand_up()
        jammed = walk.rig.truth.angles + np.outer(np.arange(6) == 4, [0, 0.9, 0])
        hold = walk.rig.hold
        monkeypatch.setattr(walk.rig, "hold", lambda _: hold(jammed))
        walk.until(lambda: walk.body.fault, STILL, ticks=30)
        assert walk.body.fault.startswith(f"{JOINT} (ID 16) is 0.9 rad from its goal")


def test_silence_holds_the_pose_and_then_sits():
    with emulated("dynamixel1") as walk:
        walk.stand_up().until(lambda: walk.rig.truth.pose.xy.real > 0.05, FORWARD)
        ticks = walk.until(lambda: walk.height < 0.1, ticks=700)
        assert SIT_AFTER < 0.02 * ticks < SIT_AFTER + 1
        assert walk.rig.truth.pose.xy.real < 0.1


def test_the_servos_own_watchdog_trips_is_noticed_and_is_cleared_by_arming():
    with emulated("dynamixel2") as walk:
        walk.stand_up()
        for _ in range(30):  # the computer hangs
            walk.rig.step()
        assert all(table[98] == 255 for table in walk.rig.bus.tables.values())
        walk.until(lambda: "watchdog" in walk.body.fault, STILL, ticks=10)
        assert_sits_and_then_lets_go(walk)
        walk.stand_up().until(lambda: walk.rig.truth.pose.xy.real > 0.1, FORWARD)


def test_after_a_hang_in_mid_stride_it_sits_from_where_the_legs_stopped():
    with emulated("dynamixel2") as walk:
        walk.stand_up().until(lambda: walk.rig.truth.pose.xy.real > 0.1, FORWARD)
        for _ in range(30):
            walk.rig.step()
        history = []
        walk.until(lambda: history.append(goals(walk)) or not walk.body.is_powered, FORWARD)
        assert np.abs(np.diff(history, axis=0)).max() < 0.05
        assert_sits_and_then_lets_go(walk)


def test_a_lost_reply_does_not_hide_that_the_servos_have_let_go():
    with emulated("dynamixel2") as walk:
        walk.stand_up()
        for _ in range(30):
            walk.rig.step()
        for _ in range(TRIES - 1):
            walk.tick(STILL)
        for motor in walk.rig.motors.values():
            motor.corrupt = 1
        walk.tick(STILL)
        assert "watchdog" in walk.body.fault
        assert_sits_and_then_lets_go(walk)


def test_servos_found_holding_are_not_dropped_and_disarming_says_so():
    with emulated("dynamixel1") as walk:
        walk.stand_up().body.close()
        walk = Walk(walk.hexapod, walk.rig.bus.wiring, walk.rig)  # a restarted body
        for _ in range(20):
            walk.tick()
        assert "still hold" in walk.body.disarm()
        for _ in range(20):
            walk.tick()
        assert walk.torques == 18
        walk.stand_up().body.disarm()
        assert_sits_and_then_lets_go(walk)
        walk.body.close()


def test_pwm_servos_wake_leg_by_leg_from_a_confirmed_pose_and_a_reset_board_is_a_fault():
    with emulated("pca9685") as walk:
        with pytest.raises(FirewalkerError, match="on its belly"):
            walk.body.arm()
        walk.body.arm(at_rest=True)
        counts = []
        walk.until(lambda: counts.append(walk.torques) or walk.guard.state == "holding")
        assert sorted(set(counts)) == list(range(0, 19, 3))
        assert counts.count(9) >= 10
        walk.rig.bus.plug()
        walk.until(lambda: "lost its power" in walk.body.fault, ticks=8)


def test_the_e_stop_ends_the_waking_and_forbids_arming():
    with emulated("pca9685") as walk:
        walk.body.arm(at_rest=True)
        walk.until(lambda: walk.torques == 6)
        walk.guard.e_stop()
        walk.until(lambda: walk.torques == 0, ticks=2)
        with pytest.raises(FirewalkerError, match="e-stop"):
            walk.body.arm(at_rest=True)


@pytest.mark.parametrize("kind", LOSSY)
def test_disarming_sits_down_first(kind):
    with emulated(kind) as walk:
        walk.stand_up().until(lambda: walk.rig.truth.pose.xy.real > 0.02, FORWARD)
        walk.body.disarm()
        assert_sits_and_then_lets_go(walk, FORWARD)


@pytest.mark.parametrize("mistake", [{}, {"direction": -1}, {"offset": 0.3}])
def test_a_robot_built_otherwise_than_its_file_says_does_not_get_there(mistake):
    """So the walks through the emulators can fail."""
    with emulated("pca9685", lambda wiring: changed(wiring, "left_middle_coxa", **mistake)) as walk:
        walk.stand_up().until(lambda: walk.readings.pose.xy.real > 0.5, FORWARD)
        missed = abs(walk.readings.pose.xy - walk.rig.truth.pose.xy) > 0.015
        astray = np.abs(walk.readings.angles - walk.rig.truth.angles).max() > 0.2
        assert (missed or astray) == bool(mistake)


def sit_until_the_torque_goes_off(walk):
    walk.stand_up().body.disarm()
    angles = walk.guard.step()
    while not walk.guard.seated:
        walk.body.move(angles)
        walk.rig.step()
        angles = walk.guard.step()
    walk.rig.bus.tick()


@pytest.mark.parametrize("kind", LOSSY)
def test_a_packet_lost_while_disarming_is_sent_again(kind):
    with emulated(kind) as walk:
        sit_until_the_torque_goes_off(walk)
        walk.rig.bus.lost_writes = 3
        walk.tick()
        assert (walk.rig.bus.lost_writes, walk.torques, walk.body.fault) == (0, 0, "")


@pytest.mark.parametrize("kind", LOSSY)
def test_a_torque_that_stays_on_is_a_fault(kind):
    with emulated(kind) as walk:
        sit_until_the_torque_goes_off(walk)
        walk.rig.bus.lost_writes = 10**6
        walk.tick()
        assert walk.torques == len(walk.body.still_powered) == 18
        assert "torque may still be on at left_front_coxa" in walk.body.fault
        assert walk.guard.status.reason == walk.body.fault

        walk.rig.bus.lost_writes = 0
        walk.stand_up().body.disarm()
        assert_sits_and_then_lets_go(walk)
        assert (walk.body.fault, walk.body.still_powered) == ("", [])


@pytest.mark.parametrize(("kind", "model"), [("dynamixel1", 29), ("dynamixel2", 350)])
def test_a_servo_of_another_family_is_not_armed(kind, model):
    """An MX-28 has four times the AX's steps, and an XL-320 has other registers than an XM430."""
    with emulated(kind) as walk:
        servo = walk.rig.bus.wiring.joints[JOINT].id
        walk.rig.bus.tables[servo][:2] = model.to_bytes(2, "little")
        with pytest.raises(FirewalkerError, match=rf"{JOINT} \(ID {servo}\) is of model {model}"):
            walk.body.arm()
        walk.tick()
        assert walk.torques == 0


def test_x_servos_give_their_angles_and_loads_in_every_period():
    with emulated("dynamixel2") as walk:
        walk.stand_up()
        for _ in range(40):
            truth = walk.rig.truth
            loads = walk.rig.devices.servos.loads(truth.angles)
            walk.tick(FORWARD)
            assert walk.readings.angles == pytest.approx(truth.angles, abs=0.001)
            assert np.median(np.abs(walk.readings.loads - loads)) < 0.02
        assert np.abs(walk.readings.angles - walk.guard.angles).max() > 0.02
        assert all(table[9] == 10 for table in walk.rig.bus.tables.values())

        walk.rig.motors[JOINT].corrupt = 2
        walk.until(lambda: walk.readings.loads is None, FORWARD, ticks=3)
        walk.until(lambda: walk.readings.loads is not None, FORWARD, ticks=45)
        assert not walk.body.fault
