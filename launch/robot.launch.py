"""The stack on a real robot, or with `emulate:=true` on emulated servos. It starts disarmed."""

from firewalker.ros.launch import describe
from firewalker.stack.description import RobotStack
from firewalker.stack.settings import NODES


def generate_launch_description():
    return describe(tuple(NODES), RobotStack)
