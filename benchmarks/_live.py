"""A stack of real nodes for a benchmark to drive."""

import os
from contextlib import contextmanager

from firewalker.ros.client import Errand, connect
from firewalker.ros.network import free_domain, keep_to_loopback
from firewalker.ros.settings import NODES
from firewalker.ros.stack import START_UP_PATIENCE, Stack
from firewalker.ros.supervisor import Supervisor

ALL_NODES = tuple(NODES)


@contextmanager
def live(names=ALL_NODES, await_robot=True, **options):
    """Gives the supervisor, a client and an errand, once a robot that there is could walk."""
    keep_to_loopback()
    os.environ["ROS_DOMAIN_ID"] = str(free_domain())
    stack = Stack.gather({"headless": True, "speed": 0} | options)
    with Supervisor(stack.nodes(names), log_level="fatal") as nodes, connect() as client:
        errand = Errand(client, lambda _: None)
        if await_robot and "gait_controller" in names:
            errand.await_robot(START_UP_PATIENCE)
        yield nodes, client, errand


def walk(goal, **options):
    """The figures of one walk by a new stack."""
    with live(**options) as (_, _, errand):
        errand.send(goal)
        return errand.follow().figures()
