"""`firewalker drive` on a terminal, and `joy`, on a whole stack."""

import os
import pty
import signal
import subprocess
import sys
import time

import pytest
from nav_msgs.msg import Odometry
from ros_probe import private_domain, running
from sensor_msgs.msg import Joy


def test_keys_raise_and_walk_the_robot_and_it_stands_when_the_command_dies():
    options = {"simulator": "mujoco", "headless": True, "sensors": "ideal"}
    with private_domain(), running(**options) as probe:
        probe.watch("ground_truth", Odometry, 1)
        probe.until_said("body", "Following the joint commands")

        def place():
            return probe.last("ground_truth").pose.pose.position

        def until_it_stands():
            def stands():
                before = place().x
                time.sleep(0.4)
                return abs(place().x - before) < 0.002

            probe.until(stands, 10)

        typing, terminal = pty.openpty()
        command = [sys.executable, "-m", "firewalker", "drive", "--speed", "1"]
        with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE) as drive:
            try:
                assert any(b"Ctrl-C" in line for line in drive.stderr)
                height = place().z
                probe.until(lambda: os.write(typing, b"r") and place().z > height + 0.015)
                probe.until(lambda: os.write(typing, b"w") and place().x > 0.2)
                assert place().z == pytest.approx(height, abs=0.015)
            finally:
                drive.send_signal(signal.SIGKILL)
        os.close(typing)
        os.close(terminal)
        until_it_stands()

        probe.until(lambda: probe.publish("joy", Joy(axes=[1.0, 0.0])) or place().y > 0.1)
        probe.publish("joy", Joy(buttons=[0, 1]))
        probe.until_said("body", "e-stop is on")
