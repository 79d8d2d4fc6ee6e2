"""`firewalker sim`: the whole stack, with a simulated robot."""

import argparse
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from math import inf
from typing import Any

from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import given, policy_settings, refuse_finer_cells, refuse_options
from firewalker.cli.goal_output import show_progress
from firewalker.cli.observers import Observers
from firewalker.cli.patrol_output import PatrolLog, make_patrol
from firewalker.cli.progress import busy, say
from firewalker.cli.result import Result
from firewalker.cli.stack_runner import (
    add_stack_options,
    check_stack_outputs,
    refuse_a_blocked_start,
    refuse_ineffective_options,
    serve,
    start_stack,
)
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.grid.files import load_map
from firewalker.job import Job
from firewalker.kernels import compile_notice
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.processes import interrupt_on_signals
from firewalker.stack.description import START_UP_TIMEOUT, Stack
from firewalker.transform import Transform


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Every option of the stack."""
    add_stack_options(parser, Stack)


def run(args: argparse.Namespace, defaults: Mapping[str, Any] | None = None) -> Result:
    """Walk to `--goal` or the `--waypoints` and report, or else take goals until Ctrl-C."""
    interrupt_on_signals()
    has_ros = find_spec("rclpy") is not None
    stack = _gather_stack(args, defaults or {}, has_ros)
    refuse_ineffective_options(args, stack, has_ros)
    if not (stack.goal or stack.waypoints):
        refuse_options(args, ("picture", "laps"), "without --goal or --waypoints")
    if stack.mission and not has_ros:
        raise BadInput("Without ROS, run a mission with 'firewalker mission'.")
    picture = check_stack_outputs(stack)
    log = _plan_patrol(stack)
    with compile_notice():
        _check_request(args, stack)

    observers = Observers(stack)
    if log:
        if has_ros:
            _walk_with_ros(stack, log, observers)
        else:
            _walk_without_ros(stack, log)
        result = log.summarise(picture)
    elif not has_ros:
        raise BadInput("Without ROS nothing can send goals; give --goal, or install [standalone].")
    else:
        greeting = f"Starting ROS 2 and {stack.simulator}. Send goals with 'firewalker goal'"
        serve(stack, observers, greeting)
        result = Result(data={"simulator": stack.simulator, "planner": stack.planner})
    return observers.add_to(result)


def _gather_stack(args: argparse.Namespace, defaults: Mapping[str, Any], has_ros: bool) -> Stack:
    """The flags, over the parameter file, over a policy's own settings, over `defaults`."""
    flags = given(args, Stack)
    if "waypoints" in flags:
        defaults = {name: value for name, value in defaults.items() if name != "goal"}
    stack = Stack.gather(flags, defaults)
    if stack.policy_file:
        trained_with = policy_settings(stack.policy_file, flags.get("planner"))
        stack = Stack.gather(flags, {**defaults, **trained_with})
    wanted = "mujoco" if stack.simulator == "auto" and not has_ros else stack.simulator
    return stack.replace(simulator=choose_simulator(wanted))


def _plan_patrol(stack: Stack) -> PatrolLog | None:
    if not (stack.goal or stack.waypoints):
        return None
    goals = [stack.goal] if stack.goal else []
    return PatrolLog(make_patrol(goals, stack.waypoints, stack.laps, stack.map or stack.world))


def _check_request(args: argparse.Namespace, stack: Stack) -> None:
    """Refuse at once what the nodes would refuse only after the simulator had started."""
    options = stack.fitted().model_dump(include=set(CostmapOptions.model_fields))
    if stack.slam:
        options["allow_unknown"] = True
    grid = load_map(stack.world) if stack.mapping and stack.world else stack.load_map()
    refuse_finer_cells(args, grid.resolution)
    costmap = Costmap.from_map(grid, **options)
    refuse_a_blocked_start(stack, costmap)
    if stack.mapping:  # whether there is a way is for the robot to find out
        return
    if stack.goal:
        context = PlanningContext(costmap, options["robot_radius"])
    else:
        context = PlanningContext(costmap)
    goal = Goal(complex(*(stack.goal or stack.start)[:2]))
    Router().route(RouterOptions(), context, Transform.planar(*stack.start), goal, Job())


def _walk_without_ros(stack: Stack, log: PatrolLog) -> None:
    from firewalker.stack.in_process import Simulation

    say(f"ROS is not installed, so the stack runs in this one process, with {stack.simulator}.")
    with (
        ThreadPoolExecutor(1) as worker,
        Simulation(stack, worker=worker) as simulation,
        show_progress() as show,
    ):
        simulation.patrol(log.patrol, log.note, show, stack.top_speed)


def _walk_with_ros(stack: Stack, log: PatrolLog, observers: Observers) -> None:
    from firewalker.ros.client.goal import GoalClient
    from firewalker.ros.client.wait_for_viewer import wait_for_viewer

    is_attended = stack.view and sys.stdin.isatty()
    with start_stack(stack, observers) as client, ExitStack() as bars:
        goal_client = GoalClient(client, bars.enter_context(show_progress()))
        with busy("starting"):
            goal_client.await_robot(START_UP_TIMEOUT)
        if is_attended:
            say("The robot sets off when the page is open.")
        wait_for_viewer(client, stack, browser=is_attended, ended=observers.losses)
        goal_client.patrol(log.patrol, stack.global_frame, log.note)
        bars.close()
        if is_attended and "viewer" not in observers.losses:
            reason = goal_client.outcome.status.reason
            say(f"{reason} The page takes more goals; Ctrl-C ends and sums up.")
            goal_client.outcome = Outcome()  # the page's goals are not followed
            with suppress(KeyboardInterrupt):
                client.wait(lambda: "viewer" in observers.losses, inf)
