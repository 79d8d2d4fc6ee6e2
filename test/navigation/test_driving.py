"""Driving by hand: the controls, and the body's pose in the simulator."""

import os
import struct

import pytest
from scipy.spatial.transform import Rotation

from firewalker.cli.hand_controls import Joystick, Keyboard
from firewalker.errors import FirewalkerError
from firewalker.hexapod.locomotion import STILL
from firewalker.navigation.gamepad import Gamepad
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.transform import Transform


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0) as writer:
        yield reading, writer


def asked(controls, gamepad=None):
    return (gamepad or Gamepad()).read(controls.axes, controls.buttons, 0.2, 1.0)


def test_a_key_counts_as_down_for_as_long_as_it_repeats(pipe):
    keyboard = Keyboard(pipe[0], speed=0.5)
    gamepad = Gamepad()
    velocities = []
    for now, typed in ((0, b"\x1b[A"), (0.5, b""), (0.55, b"ww"), (0.75, b""), (0.8, b"")):
        pipe[1].write(typed)
        keyboard.poll(now)
        velocities.append(asked(keyboard, gamepad).velocity)
    assert [each.linear for each in velocities[:3]] == pytest.approx([0.1] * 3)
    assert velocities[3:] == [STILL, None]
    pipe[1].write(b"w ")
    keyboard.poll(1)
    assert asked(keyboard) == (None, None, True)


def test_a_gamepads_events_become_a_velocity_until_it_is_unplugged(pipe):
    joystick = Joystick(pipe[0])
    for value, kind, number in ((-32767, 0x82, 2), (-32767, 2, 1), (16384, 2, 3), (900, 2, 0)):
        pipe[1].write(struct.pack("IhBB", 0, value, kind, number))
    joystick.poll(0)
    assert asked(joystick).velocity == pytest.approx((0.2, -0.43), abs=0.01)
    pipe[1].close()
    with pytest.raises(FirewalkerError, match="gone"):
        joystick.poll(1)


def test_both_drivers_layouts_turn_and_a_resting_trigger_does_not():
    assert Gamepad().read([0, 0, 0.56, 0, 1, 1], [0] * 21, 1, 1).velocity.angular == pytest.approx(
        0.5
    )
    assert Gamepad().read([0, 0, 0, 1, 1, float("nan")], [0] * 12, 1, 1).velocity is None
    assert Gamepad().read([], [], 1, 1) == (None, None, False)


def test_the_body_moves_over_its_feet_within_their_reach_and_is_centred_for_a_walk():
    stack = Stack.gather({"simulator": "mujoco", "headless": True, "sensors": "ideal"})
    with Simulation(stack) as simulation:

        def after(seconds):
            for _ in range(round(50 * seconds)):
                simulation.step()
            return simulation.truth.pose

        standing = after(1.5)
        simulation.controller.pose_body(Transform.from_rpy((0.02, -0.01, 0.02), 0.1, -0.05, 0.08))
        moved = standing.inverse() @ after(2)
        assert moved.position == pytest.approx((0.02, -0.01, 0.02), abs=0.004)
        angles = Rotation.from_quat(moved.rotation).as_euler("xyz")
        assert angles == pytest.approx((0.1, -0.05, 0.08), abs=0.015)

        simulation.controller.pose_body(Transform((1e9, 0, 0)))
        assert 0.02 < after(2).xy.real < 0.06
        assert simulation.walk((0.4, 0)).figures()["arrived"]
        walked = after(1)
        assert walked.tilt < 0.02
        assert walked.position[2] == pytest.approx(standing.position[2], abs=0.012)
