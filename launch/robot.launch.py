"""The stack on a real robot, or with `emulate:=true` on emulated servos. It starts disarmed."""

from firewalker.ros.launch import describe
from firewalker.ros.settings import NODES
from firewalker.ros.stack import RobotStack


def generate_launch_description():
    return describe(tuple(NODES), RobotStack)
