"""Each driver against its emulator, and against packets printed in the makers' manuals."""

import math
import os
import subprocess
import sys
import time
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servo_rig import KINDS, SERIAL, make_rig

from firewalker.bodies.emulators.pca9685 import Boards
from firewalker.bodies.servos.bus import open_bus
from firewalker.bodies.servos.lx import packet
from firewalker.errors import BadInput
from firewalker.hexapod.model import Hexapod

REACH = dict.fromkeys(("pca9685", "freenove", "servo2040"), 90)
REACH |= dict.fromkeys(("lx", "jethexa", "hiwonder_rrc"), 120)
REACH |= {"dynamixel1": 150, "dynamixel2": 180, "feetech": 180}
READABLE = [*SERIAL, "jethexa", "hiwonder_rrc"]


@pytest.fixture
def far_end():
    ours, theirs = os.openpty()
    yield ours, os.ttyname(theirs)
    os.close(ours), os.close(theirs)


@pytest.fixture
def pair(kind):
    _, wiring, rig = make_rig(kind)
    with rig, closing(open_bus(wiring, rig.bus)) as bus:
        yield bus, rig.bus


@pytest.mark.parametrize(
    ("kind", "degrees", "expected"),
    [
        ("dynamixel1", 150, "ff ff fe 07 83 1e 02 01 ff 03 54"),
        ("dynamixel2", -90, "ff ff fd 00 fe 0c 00 83 74 00 04 00 01 00 04 00 00"),
        ("lx", 0, "55 55 01 07 01 f4 01 14 00 ed"),
        ("feetech", 90, "ff ff fe 07 83 2a 02 01 00 0c 3e"),
        ("hiwonder_rrc", 0, "aa 55 05 07 01 14 00 01 01 f4 01"),
        ("servo2040", 45, "d3 00 12 00 00 50 0f 00 00"),
    ],
)
def test_a_goal_goes_out_as_worked_out_by_hand(kind, degrees, expected, far_end):
    _, wiring, rig = make_rig(kind)
    with rig, closing(open_bus(wiring.replace(port=far_end[1]))) as bus:
        bus.write({1: math.radians(degrees)})
        assert os.read(far_end[0], 100).hex(" ").startswith(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_goals_arrive_in_the_servos_units_and_never_wrap(kind, pair):
    bus, emulator = pair
    servos = list(emulator.motors)[:4]
    bus.engage(dict(zip(servos, (math.radians(40), math.radians(-75), -9.0, 9.0), strict=True)))
    emulator.tick()
    goals = [emulator.motors[servo].goal for servo in servos]
    assert goals == pytest.approx([40, -75, -REACH[kind], REACH[kind]], abs=0.3)
    assert [servo for servo, motor in emulator.motors.items() if motor.torque] == servos
    assert bus.release(servos[:3]) == []
    emulator.tick()
    assert [servo for servo, motor in emulator.motors.items() if motor.torque] == servos[3:]


@pytest.mark.parametrize("kind", READABLE)
def test_readings_come_in_our_units_and_a_bad_reply_is_no_reading(kind, pair):
    bus, emulator = pair
    motor = emulator.motors[5]
    motor.angle, motor.celsius, motor.volts = -33.0, 51, 9.7
    reply = bus.read_with_retries(5)
    assert math.degrees(reply.angle) == pytest.approx(-33, abs=0.2)
    assert reply[1:] == (51, 9.7, False, "")

    motor.corrupt = 1
    assert bus.read(5) is None
    motor.late = 1
    assert bus.read(5) is None
    emulator.motors[6].lost = True
    assert bus.read(6) is None  # the late reply comes now, and is not taken for this servo's
    assert bus.read_with_retries(5) == reply


@pytest.mark.parametrize("kind", [*SERIAL, "hiwonder_rrc"])
def test_a_damaged_reply_is_never_a_wrong_reading_and_spoils_no_later_one(kind, pair):
    bus, emulator = pair
    motor, answer = emulator.motors[5], emulator.answer

    @given(st.floats(-110, 110), st.integers(20, 60), st.binary(max_size=6), st.data())
    def check(angle, celsius, noise, choices):
        motor.angle, motor.celsius = angle, celsius
        sound = bus.read_with_retries(5)
        assert (math.degrees(sound.angle), sound.celsius) == pytest.approx(
            (angle, celsius), abs=0.2
        )
        where, bit = choices.draw(st.floats(0, 0.999)), 1 << choices.draw(st.integers(0, 7))
        how = choices.draw(st.integers(0, 3))

        def damaged(servo, whole):
            head, tail = whole[: (at := int(where * len(whole)))], whole[at + 1 :]
            flipped = head + bytes([whole[at] ^ bit]) + tail
            answer(servo, (flipped, head, head + tail, noise + whole)[how])

        with mock.patch.object(emulator, "answer", damaged):
            assert bus.read(5) in (None, sound)
        assert bus.read_with_retries(5) == sound

    check()


@pytest.mark.parametrize("kind", [*SERIAL, "pca9685"])
def test_the_emulator_charges_for_every_bit(kind):
    _, wiring, rig = make_rig(kind, baud=38400)
    with rig, closing(open_bus(wiring, rig.bus)) as bus:
        began = time.monotonic()
        bus.write(dict.fromkeys(rig.bus.motors, 0.0))
        rig.bus.tick()
        assert bus.read_with_retries(1)
        assert time.monotonic() - began > wiring.bus_kind.period_bits / 38400


@pytest.mark.parametrize("kind", READABLE)
def test_a_late_reply_to_another_question_is_no_proof_that_the_torque_is_off(kind, pair):
    bus, emulator = pair
    bus.engage({5: 0.0})
    emulator.tick()
    emulator.motors[5].late = 1
    assert bus.read(5) is None
    assert not bus.is_released(5)


def test_lx_passes_over_its_own_echo_and_reads_a_negative_position(far_end, monkeypatch):
    _, wiring, rig = make_rig("lx")
    with rig, closing(open_bus(wiring.replace(port=far_end[1]))) as bus:
        monkeypatch.setattr(bus._port, "reset_input_buffer", lambda: None)
        os.write(far_end[0], packet(2, 28) + bytes.fromhex("55 55 02 05 1c f6 ff e7"))
        assert math.degrees(bus.quick_read(2).angle) == pytest.approx(-122.4)


def test_a_port_that_is_absent_busy_or_at_another_rate():
    _, wiring, rig = make_rig("dynamixel2")
    with rig:
        with pytest.raises(BadInput, match="plug the adapter in"):
            open_bus(wiring.replace(port=rig.bus.device + "2"))
        with closing(open_bus(wiring.replace(baud=57600), rig.bus)) as bus:
            assert bus.read(1) is None
            with pytest.raises(BadInput, match="another program"):
                open_bus(wiring, rig.bus)


HOLD_THE_BOARDS = """
import sys
from firewalker.bodies.emulators.pca9685 import Boards
from firewalker.bodies.servos.bus import open_bus
from firewalker.hexapod.model import Hexapod
wiring = Hexapod.load("pikit").robot.bus
wiring = wiring.replace(pwm={"boards": list(map(int, sys.argv[1:]))})
boards = Boards(wiring)
boards.name = "shared by a test"
bus = open_bus(wiring, boards)
print(flush=True)
sys.stdin.read()
"""


def test_two_programs_cannot_drive_one_pwm_board():
    wiring = Hexapod.load("pikit").robot.bus.replace(pwm={"boards": [0x7C, 0x7D]})
    boards = Boards(wiring)
    boards.name = "shared by a test"
    untouched = bytes(boards.registers[0x7C])
    command = [sys.executable, "-c", HOLD_THE_BOARDS, str(0x7D), str(0x7E)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        with pytest.raises(BadInput, match="0x7d; another program"):
            open_bus(wiring, boards)
        assert boards.registers[0x7C] == untouched
        other.kill()
    open_bus(wiring, boards).close()
    open_bus(wiring, boards).close()
