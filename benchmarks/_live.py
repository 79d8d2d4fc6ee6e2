"""A stack of real nodes for a benchmark to drive."""

import os
from contextlib import contextmanager

from firewalker.ros.client.connection import connect
from firewalker.ros.client.goal import GoalClient
from firewalker.stack.description import START_UP_TIMEOUT, Stack
from firewalker.stack.network import free_domain, keep_to_loopback
from firewalker.stack.settings import NODES
from firewalker.stack.supervisor import Supervisor

ALL_NODES = tuple(NODES)


@contextmanager
def live(names=ALL_NODES, await_robot=True, **options):
    """Gives the supervisor, a client and an errand, once a robot that there is could walk."""
    keep_to_loopback()
    os.environ["ROS_DOMAIN_ID"] = str(free_domain())
    stack = Stack.gather({"headless": True, "speed": 0, "sensors": "ideal"} | options)
    with Supervisor(stack.nodes(names), log_level="fatal") as nodes, connect() as client:
        active = GoalClient(client, lambda _: None)
        if await_robot and "gait_controller" in names:
            active.await_robot(START_UP_TIMEOUT)
        yield nodes, client, active


def walk(goal, **options):
    """The figures of one walk by a new stack."""
    with live(**options) as (_, _, active):
        active.send(goal)
        return active.follow().figures()
