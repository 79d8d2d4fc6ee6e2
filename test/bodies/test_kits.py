"""The shipped kits on their emulators: their own sensors, and how each fault ends."""

import itertools
import math
import sys
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from servo_rig import emulated

from firewalker.bodies.servos.battery import BatteryGauge
from firewalker.bodies.servos.board_imu import mounting_from_gravity
from firewalker.bodies.servos.bus import open_bus
from firewalker.bodies.servos.hiwonder_rrc import crc8
from firewalker.bodies.servos.host import Host
from firewalker.errors import BadInput
from firewalker.hexapod import bus_kinds
from firewalker.hexapod.locomotion import STILL, Velocity
from firewalker.hexapod.model import Hexapod

FORWARD = Velocity(1 + 0j)
BOARDS = ["jethexa", "hiwonder_rrc", "freenove", "servo2040"]
MY_BUS = bus_kinds.BusKind(
    "firewalker.bodies.servos.lx:LX", "firewalker.bodies.emulators.lx:LxChain"
)


def set_volts(walk, volts):
    for motor in walk.rig.motors.values():
        motor.volts = volts


@pytest.mark.parametrize("kind", BOARDS)
def test_a_kit_walks_then_warns_of_a_low_battery_and_sits_on_a_flat_one(kind):
    with emulated(kind) as walk:
        wiring = walk.rig.bus.wiring
        walk.stand_up().until(lambda: walk.rig.truth.pose.xy.real > 0.2, FORWARD)
        assert abs(walk.readings.pose.xy - walk.rig.truth.pose.xy) < 0.02
        assert walk.readings.battery.volts == pytest.approx(walk.rig.bus.battery_volts, abs=0.06)
        assert not walk.readings.battery.is_low

        set_volts(walk, wiring.min_voltage + 0.05)
        walk.until(lambda: walk.readings.battery.is_low, STILL)
        assert not walk.body.fault

        set_volts(walk, wiring.min_voltage - 0.3)
        walk.until(lambda: "low voltage" in walk.body.fault, FORWARD, ticks=60)
        walk.until(lambda: not walk.body.is_powered)
        assert walk.height < walk.hexapod.sit_height + 0.02
        walk.tick()
        assert (walk.torques, walk.body.still_powered) == (0, [])


@pytest.mark.parametrize("kind", ["jethexa", "hiwonder_rrc"])
def test_a_dead_servo_behind_a_board_is_named_and_the_others_let_go(kind):
    with emulated(kind) as walk:
        walk.stand_up().rig.motors["left_rear_tibia"].lost = True
        walk.until(lambda: walk.body.fault, FORWARD, ticks=60)
        assert walk.body.fault.startswith("left_rear_tibia")
        walk.until(lambda: not walk.body.is_powered)
        assert [joint for joint, motor in walk.rig.motors.items() if motor.torque] == [
            "left_rear_tibia"
        ]


@pytest.mark.parametrize("kind", BOARDS[:3])
def test_the_boards_imu_is_read_in_base_link_and_without_its_bias(kind):
    with emulated(kind, imu_rpy=(math.pi, 0.0, math.pi / 2)) as walk:
        walk.stand_up().until(lambda: walk.rig.truth.pose.yaw > 0.6, Velocity(0j, 1.0))
        assert walk.readings.imu.attitude.yaw == pytest.approx(walk.rig.truth.pose.yaw, abs=0.04)
        assert abs(walk.readings.imu.attitude.lean - walk.rig.truth.pose.lean) < 0.04


def test_each_foot_switch_is_its_own_legs():
    with emulated("servo2040") as walk:
        walk.stand_up()
        for leg in range(6):
            angles = walk.hexapod.angles_at_rest()
            angles[leg, 1] += 0.4
            for _ in range(15):
                walk.guard.command(angles)
                walk.tick()
            assert np.flatnonzero(~walk.readings.contacts).tolist() == [leg]


def test_a_stalled_servo_2040_opens_its_relay():
    with emulated("servo2040") as walk:
        walk.stand_up().rig.bus.amperes = 12.0
        assert 95 < walk.until(lambda: "over 10 A" in walk.body.fault, STILL) < 115
        walk.until(lambda: not walk.body.is_powered)
        assert not walk.rig.bus.is_relay_on


def test_freenoves_switch_cuts_the_power_when_i2c_fails_and_wakes_no_old_pulse():
    with emulated("freenove") as walk:
        walk.stand_up()
        boards = dict(walk.rig.bus.registers)
        walk.rig.bus.unplug()
        walk.until(lambda: not walk.body.is_powered, FORWARD)
        assert (walk.torques, walk.body.still_powered) == (0, [])
        walk.rig.bus.registers |= boards
        walk.body.arm(at_rest=True)
        walk.tick()
        assert walk.torques == 3


def test_the_crc_gives_the_catalogues_check_value():
    assert crc8(b"123456789") == 0xA1


def test_every_square_mounting_of_an_imu_is_found_from_a_clumsy_tilt():
    level = Rotation.from_euler("xy", (3, -4), degrees=True).inv().apply((0, 0, 9.81))
    nose_up = Rotation.from_euler("xy", (8, -24), degrees=True).inv().apply((0, 0, 9.81))
    for mount in Rotation.create_group("O"):
        rpy = mounting_from_gravity(*mount.inv().apply([level, nose_up]))
        assert (Rotation.from_euler("xyz", rpy) * mount.inv()).magnitude() < 1e-9
    assert mounting_from_gravity(level, level) is None
    assert mounting_from_gravity((0, 0, 9.8), (3, 3, 8.8)) is None


def test_the_sag_of_a_step_is_no_low_battery_and_a_rest_is_no_charge():
    gauge = BatteryGauge(low_voltage=10.7)
    for volts in itertools.islice(itertools.cycle([10.3] * 5 + [11.3] * 15), 400):
        gauge.update(volts)
    assert not gauge.state.is_low
    for volts in [10.5] * 100 + [11.2] * 400:
        gauge.update(volts)
    assert gauge.state.is_low


def test_another_package_adds_a_bus(monkeypatch):
    plugins = {
        "mine": EntryPoint("mine", f"{__name__}:MY_BUS", bus_kinds.GROUP),
        "broken": EntryPoint("broken", "no_such_module:BUS", bus_kinds.GROUP),
    }
    monkeypatch.setattr(bus_kinds, "_plugins", lambda: plugins)
    with emulated("mine") as walk:
        assert walk.stand_up().torques == 18
    with pytest.raises(BadInput, match="broken cannot load"):
        Hexapod.load().robot.bus.replace(kind="broken")


def test_a_missing_gpio_library_is_named(monkeypatch, tmp_path):
    (tmp_path / "board.py").write_text(
        "try:\n    import no_gpiod\nexcept ImportError as error:\n"
        "    raise ImportError('bindings not found') from error\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "board", raising=False)
    with pytest.raises(BadInput, match="module no_gpiod; pip install"):
        open_bus(Hexapod.load("pikit").robot.bus, Host())
