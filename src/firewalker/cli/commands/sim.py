"""`firewalker sim`: the whole stack, with a simulated robot."""

import argparse
import signal
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from typing import Any

from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import given, policy_settings
from firewalker.cli.goal_output import check_picture, conclude, show_progress
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.cli.stack_runner import (
    add_stack_options,
    check_viewer_and_recorder,
    serve,
    start_up,
)
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.job import Job
from firewalker.kernels import compile_notice
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.processes import interrupt_on_signals
from firewalker.stack.description import START_UP_TIMEOUT, Stack
from firewalker.transform import Transform


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_options(parser, Stack)


def run(args: argparse.Namespace, defaults: Mapping[str, Any] | None = None) -> Result:
    interrupt_on_signals()
    stack = Stack.gather(chosen := given(args, Stack), defaults)
    if stack.policy_file:
        planner = chosen.get("planner")
        stack = Stack.gather(
            chosen, {**(defaults or {}), **policy_settings(stack.policy_file, planner)}
        )
    has_ros = find_spec("rclpy") is not None
    wanted = "mujoco" if stack.simulator == "auto" and not has_ros else stack.simulator
    stack = stack.replace(simulator=choose_simulator(wanted))
    check_picture(stack.picture)
    check_viewer_and_recorder(stack, has_ros)
    if stack.mission and not has_ros:
        raise BadInput("Without ROS, run a mission with 'firewalker mission'.")
    with compile_notice():
        _check_request(stack)

    if not has_ros:
        outcome = _walk_without_ros(stack)
    elif stack.goal:
        outcome = _walk_with_ros(stack, stack.goal)
    else:
        serve(stack, f"Starting ROS 2 and {stack.simulator}. Send goals with 'firewalker goal'")
        return Result(data={"simulator": stack.simulator, "planner": stack.planner})
    return conclude(outcome, stack.picture)


def _check_request(stack: Stack) -> None:
    """Refuse at once what the nodes would refuse only after the simulator had started."""
    options = stack.fitted().model_dump(include=set(CostmapOptions.model_fields))
    grid = stack.load_map()
    costmap = Costmap.from_map(grid, **options | ({"allow_unknown": True} if stack.slam else {}))
    start, context = (
        Transform.planar(*stack.start),
        PlanningContext(costmap, options["robot_radius"]),
    )
    room = stack.hexapod.body_radius
    if 0 < costmap.clearance(stack.start[0], stack.start[1], room) < room:
        raise BadInput(f"The start is within {room:.2f} m of an obstacle; move it further away.")
    if not stack.goal:
        context = PlanningContext(costmap)
    goal = Goal(complex(*(stack.goal or stack.start)[:2]))
    Router().route(RouterOptions(), context, start, goal, Job())


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _walk_without_ros(stack: Stack) -> Outcome:
    from firewalker.stack.in_process import Simulation

    if not stack.goal:
        raise BadInput("Without ROS nothing can send goals; give --goal, or install [standalone].")
    _say(f"ROS is not installed, so the stack runs in this one process, with {stack.simulator}.")
    with (
        ThreadPoolExecutor(1) as worker,
        Simulation(stack, worker=worker) as simulation,
        show_progress() as show,
    ):
        return simulation.walk(stack.goal, on_status=show, speed=stack.top_speed)


def _walk_with_ros(stack: Stack, goal: tuple[float, ...]) -> Outcome:
    from firewalker.ros.client.connection import GoalClient
    from firewalker.ros.client.wait_for_viewer import wait_for_viewer

    with start_up(stack) as client, ExitStack() as bars:
        active = GoalClient(client, bars.enter_context(show_progress()))
        with busy("starting"):
            active.await_robot(START_UP_TIMEOUT)
        if attended := stack.view and sys.stdin.isatty():
            _say("The robot sets off when the page is open.")
        wait_for_viewer(client, stack, browser=attended)
        active.send(goal, stack.global_frame)
        outcome = active.follow()
        bars.close()
        if attended:
            _say(f"{outcome.status.reason} The page takes more goals; Ctrl-C ends and sums up.")
            with suppress(KeyboardInterrupt):
                signal.pause()
        return outcome
