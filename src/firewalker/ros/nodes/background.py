"""A node that watches the robot, and gives way to those that move it."""

import os
import sys
from contextlib import suppress

from firewalker.ros.node import Node, S


class BackgroundNode(Node[S]):
    """Its threads keep their share of the processor, but a message's arrival interrupts nobody."""

    def __init__(self) -> None:
        if sys.platform == "linux":  # before DDS starts its threads, which inherit it
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        super().__init__()
