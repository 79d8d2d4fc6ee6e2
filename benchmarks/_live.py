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
    """Gives the supervisor, a client and a goal client, once a robot that there is could walk."""
    keep_to_loopback()
    os.environ["ROS_DOMAIN_ID"] = str(free_domain())
    stack = Stack.gather({"headless": True, "speed": 0} | options)
    with Supervisor(stack.nodes(names), log_level="fatal") as nodes, connect() as client:
        goals = GoalClient(client, lambda _: None)
        if await_robot and "gait_controller" in names:
            goals.await_robot(START_UP_TIMEOUT)
        yield nodes, client, goals


def walk(goal, **options):
    """The figures of one walk by a new stack."""
    with live(**options) as (_, _, goals):
        goals.send(goal)
        return goals.follow().figures()
