"""Another host can command the robot only when the user has opened the network."""

import json
import os
import subprocess
import sys
from unittest import mock

import pytest
from namespaces import two_hosts

from firewalker import processes
from firewalker.stack.network import keep_to_loopback

FIREWALKER = (sys.executable, "-m", "firewalker")
OPEN = {"FIREWALKER_NETWORK": "open"}
SOURCED = {"ROS_DISTRO": "jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
CLEAN = {k: v for k, v in os.environ.items() if not k.startswith(("ROS_", "FAST", "FIREWALKER"))}


@pytest.mark.parametrize(
    ("variables", "private"),
    [
        ({}, True),
        (SOURCED, True),
        ({"ROS_DOMAIN_ID": "7"}, True),
        (OPEN, False),
        (SOURCED | OPEN, False),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, False),
        (SOURCED | {"ROS_STATIC_PEERS": "127.0.0.2"}, False),
    ],
)
def test_only_a_choice_of_the_users_opens_the_network(variables, private):
    with mock.patch.dict(os.environ, variables, clear=True):
        keep_to_loopback()
        assert ("FASTRTPS_DEFAULT_PROFILES_FILE" in os.environ) == private
        assert private or os.environ == variables


@pytest.mark.extended
@pytest.mark.parametrize(("variables", "reachable"), [(SOURCED, False), (OPEN, True)])
def test_a_second_host_can_send_a_goal_only_when_it_is_open(variables, reachable):
    def goal(host, env, *more):
        command = host.command(*FIREWALKER, "goal", "0.3,0", "--json", *more)
        return json.loads(subprocess.run(command, env=env, capture_output=True, check=False).stdout)

    with two_hosts() as (robot, other):
        sim = robot.command(*FIREWALKER, "sim", "--simulator", "gazebo", "--headless", "--no-lidar")
        stack = processes.start(sim, CLEAN | variables)
        try:
            assert goal(robot, CLEAN | variables, "--start-up", "120")["arrived"]
            answer = goal(other, CLEAN | OPEN, "--no-wait")
            assert ("No planner is running" in answer.get("error", "")) != reachable
            if not reachable:
                sockets = subprocess.check_output(robot.command("ss", "-Htuln"), text=True)
                addresses = {line.split()[4] for line in sockets.splitlines()}
                exposed = {each for each in addresses if not each.startswith("127.0.0.1:")}
                assert exposed <= {"0.0.0.0:10317", "0.0.0.0:10318"}  # Gazebo's discovery
        finally:
            processes.stop([stack], timeout=20)
