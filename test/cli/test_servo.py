"""Bring-up, as its user types it."""

import io
import json
import math
import signal

import numpy as np
import pytest
from dynamixel_sdk import PortHandler
from servo_rig import ROBOTS, PromptRig, changed, make_rig

from firewalker.cli.main import main
from firewalker.errors import BadInput
from firewalker.hexapod.robot import JOINTS, Robot
from firewalker.resources import find


@pytest.fixture
def servo(capfd, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*words, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed) if isinstance(typed, str) else typed)
        capfd.readouterr()
        status = main(["servo", *map(str, words), "--json"])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return run


@pytest.fixture
def mine(tmp_path, kind):
    path = tmp_path / "my robot.yaml"
    assert main(["robot", ROBOTS[kind], "--copy", str(path)]) == 0
    return path


@pytest.mark.parametrize("robot", ROBOTS.values())
def test_scan_and_test_on_the_emulator(servo, robot):
    status, result = servo("scan", "--emulate", "--robot", robot)
    assert (status, len(result["found"]), result["missing"]) == (0, 18, [])
    status, result = servo("test", "left_rear_tibia", "--emulate", "--robot", robot, typed="\n")
    assert status == 0
    assert result.get("turned", 0.2) == pytest.approx(result["asked"], abs=0.05)


def test_scan_lists_the_missing_and_test_notices_a_blocked_joint(servo):
    with make_rig("dynamixel2")[2] as rig:
        rig.bus.motors[7].lost = True
        status, result = servo("scan", "--port", rig.bus.device)
        assert (status, result["missing"], len(result["found"])) == (1, [7], 17)
        status, result = servo("test", "left_front_coxa", "--port", rig.bus.device)
        assert (status, result["turned"]) == (1, 0)  # nothing steps this rig
        rig.step()
        assert not any(motor.torque for motor in rig.motors.values())


def test_ctrl_c_in_the_middle_of_a_packet_still_lets_the_joint_go(servo, monkeypatch):
    with make_rig("dynamixel2")[2] as rig:
        read = PortHandler.readPort

        def interrupted(port, length):
            if rig.motors["left_front_coxa"].torque:
                raise KeyboardInterrupt
            return read(port, length)

        monkeypatch.setattr(PortHandler, "readPort", interrupted)
        assert servo("test", "left_front_coxa", "--port", rig.bus.device)[0] == 130
        rig.step()
        assert not any(motor.torque for motor in rig.motors.values())


@pytest.mark.parametrize("kind", ["dynamixel1"])
@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
def test_calibration_finds_how_it_is_built_and_changes_nothing_else(servo, kind, mine, saved_as):
    block = "left_front_femur:\n      id: 3\n      direction: -1  # à vérifier\n      offset: 0\n"
    text = mine.read_text().replace(
        "left_front_femur: {id: 3, direction: -1, offset: -0.244}\n", block
    )
    mine.write_text(text, saved_as, newline="\r\n")
    rig = make_rig(kind, lambda w: changed(w, "left_front_femur", direction=1, offset=0.31))[2]
    poses = iter([0, 0, 0.02, *[0, 0.4] * 6])  # the first try barely moves

    class Owner:
        answers = iter(["\n", "\n", "\n", "y\n", *["\n"] * 12])

        def readline(self):
            if (answer := next(self.answers)) == "\n":
                rig.hold(np.full(18, next(poses)))
            return answer

    with rig:
        assert servo("calibrate", "--robot", mine, "--port", rig.bus.device, typed=Owner())[0] == 0
    found = Robot.load(mine).bus
    assert found.calibrated
    for joint in JOINTS:
        built = rig.bus.wiring.joints[joint].model_dump()
        assert found.joints[joint].model_dump() == pytest.approx(built, abs=0.004)
    after = mine.read_bytes().decode(saved_as)
    assert "direction: 1  # à vérifier\r\n" in after
    assert after.replace("\r", "").partition("  calibrated")[0] == text.partition("  calibrated")[0]


@pytest.mark.parametrize("kind", ["pca9685"])
def test_pwm_servos_are_calibrated_by_eye(servo, mine):
    typed = "\n" + "\n-5\nlots\n2,5°\n\n\nn\n" + "\n\ny\n" * 2
    words = "calibrate", "--robot", mine, "--emulate", "--leg", "left_rear"
    assert servo(*words, typed=typed)[0] == 0
    found = Robot.load(mine).bus
    assert found.joints["left_rear_coxa"].offset == pytest.approx(math.radians(-2.5), abs=1e-3)
    assert [found.joints[name].direction for name in JOINTS[6:9]] == [-1, 1, -1]
    assert not found.calibrated
    assert "got no answer" in servo(*words)[1]["error"]


@pytest.mark.parametrize("kind", ["hiwonder_rrc"])
def test_calibration_finds_how_the_boards_imu_is_mounted(servo, mine, monkeypatch):
    def built_otherwise(scene, wiring):
        return PromptRig(scene, wiring.replace(imu_rpy=(3.1416, 0, -1.5708)))

    monkeypatch.setattr("firewalker.cli.commands.servo.Rig", built_otherwise)
    assert servo("calibrate", "--robot", mine, "--emulate", typed="\n" * 15)[0] == 0
    roll, pitch, yaw = Robot.load(mine).bus.imu_rpy
    assert (abs(roll), pitch, yaw) == (3.1416, 0, -1.5708)


def test_the_owner_confirms_each_joint_in_turn(servo, monkeypatch):
    monkeypatch.setattr("firewalker.bodies.servos.bringup.SPEED", 4.0)
    typed = "\n" + "y\n" * 4 + "n\n" + "y\n" * 13
    status, result = servo("test", "--emulate", "--robot", "phantomx", typed=typed)
    assert (status, result["wrong"], len(result["confirmed"])) == (1, ["left_middle_femur"], 17)


@pytest.mark.parametrize("kind", ["pca9685"])
def test_a_rehearsal_does_not_overwrite_a_real_calibration(servo, mine):
    mine.write_text(text := mine.read_text().replace("calibrated: false", "calibrated: true"))
    words = "calibrate", "--robot", mine, "--emulate", "--leg", "left_rear"
    status, _ = servo(*words, typed="\n" + "\n\nn\n" * 3)
    assert (status, mine.read_text()) == (2, text)


def test_a_shipped_robot_is_not_overwritten(servo):
    assert "--copy" in servo("calibrate", "--emulate")[1]["error"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("id: 2,", "id: 1,", "left_front_coxa and left_front_femur share the ID 1"),
        ("left_rear_coxa:", "left_back_coxa:", "'left_back_coxa' is not a joint"),
        ("id: 1, direction: 1, offset: 0.0", "id: 1, direction: 1, offset: 15", "in radians"),
        ("id: 1, direction: 1", "id: 1, direction: 0", "left_front_coxa.direction"),
        ("kind: dynamixel2", "kind: dynamixel3", "dynamixel1, dynamixel2, feetech"),
        ("kind: dynamixel2", "kind: servo2040", "right_rear_tibia is on a channel that the board"),
        ("  calibrated:", "  imu_rpy: [0, 0, 0]\n  calibrated:", "has no IMU"),
        ("  calibrated:", "  foot_switches: [1, 2, 3, 4, 5, 6]\n  calibrated:", "dynamixel2 has 0"),
        ("  calibrated:", "  low_voltage: 9\n  calibrated:", "below 'min_voltage'"),
    ],
)
def test_a_wrong_bus_section_is_refused_by_field(tmp_path, old, new, words):
    path = tmp_path / "robot.yaml"
    path.write_text(find("robot", "firewalker").read_text().replace(old, new))
    with pytest.raises(BadInput, match=words):
        Robot.load(path)


def test_a_servo_of_another_family_is_named_and_not_moved(servo):
    with make_rig("dynamixel2")[2] as rig:
        rig.bus.tables[1][:2] = (350).to_bytes(2, "little")
        before = bytes(rig.bus.tables[1][:120])
        for words in (["scan"], ["test", "left_front_coxa"]):
            status, result = servo(*words, "--port", rig.bus.device)
            assert (status, "is of model 350" in result["error"]) == (1, True)
        assert rig.bus.tables[1][:120] == before


def test_a_torque_that_stays_on_fails_the_test(servo):
    with make_rig("dynamixel2")[2] as rig:
        rig.motors["left_front_coxa"].torque = True
        rig.bus.lost_writes = 10**6
        status, result = servo("test", "left_front_coxa", "--port", rig.bus.device)
        assert (status, "torque may still be on" in result["error"]) == (1, True)


@pytest.mark.parametrize("kind", ["dynamixel2"])
def test_the_factorys_baud_rate_is_refused_before_anything_moves(servo, mine, capfd):
    mine.write_text(mine.read_text().replace("baud: 1000000", "baud: 57600"))
    status, result = servo("test", "left_front_coxa", "--robot", mine, "--emulate")
    assert (status, "Walking needs 132500 baud" in result["error"]) == (2, True)
    assert main(["robot", str(mine)]) == 2
    assert "Walking needs 132500 baud" in capfd.readouterr().err
