"""The stack with a simulated robot. Without a map it is the demo; with one it waits for goals."""

from firewalker.ros.launch import describe
from firewalker.stack.settings import NODES


def generate_launch_description():
    return describe(tuple(NODES))
