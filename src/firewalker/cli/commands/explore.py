"""`firewalker explore`: map all the ground that the robot can reach, come home and save the map."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import given, position
from firewalker.cli.connection import prepare_ros
from firewalker.cli.goal_output import figure_lines
from firewalker.cli.map_folder import MapFolder
from firewalker.cli.observers import Observers
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.cli.stack_runner import (
    INPUT_FIELDS,
    add_stack_options,
    check_stack_outputs,
    refuse_a_blocked_start,
    refuse_ineffective_options,
    start_stack,
)
from firewalker.errors import BadInput, FirewalkerError
from firewalker.experiments.exploration_score import explored_share
from firewalker.grid.costmap import Costmap
from firewalker.grid.files import load_map
from firewalker.grid.geometry import GridMap
from firewalker.job import Progress
from firewalker.kernels import compile_notice
from firewalker.navigation.explorer import ExplorationState, Explorer, polygon
from firewalker.navigation.frontiers import area_mask
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.route import as_points
from firewalker.processes import interrupt_on_signals
from firewalker.stack.description import START_UP_TIMEOUT, Stack

if TYPE_CHECKING:
    from firewalker.ros.client.connection import Client

Area = NDArray[np.complex128] | None


class ExplorationStack(Stack):
    """The robot has no map, and chooses its own goals."""

    unused = (
        *Stack.unused,
        *("map", "goal", "waypoints", "laps", "picture"),
        *("slam", "mapping", "mission", "virtual_fire"),
    )


class _Run(NamedTuple):
    """How an exploration ended."""

    explorer: Explorer
    outcome: Outcome
    grid: GridMap
    failure: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The exploration's own arguments, and the stack's options."""
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the map")
    parser.add_argument(
        "--area",
        nargs="+",
        type=position,
        metavar="X,Y",
        help="two opposite corners, or all of a polygon's in order "
        "(default: the simulated world's edges, or 50 m each way)",
    )
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--no-ros", action="store_true", help="run in this one process, in MuJoCo")
    ways.add_argument("--running", action="store_true", help="use a running stack that is mapping")
    add_stack_options(parser, ExplorationStack)


def run(args: argparse.Namespace) -> Result:
    """Explore to the end. However it ends, the map so far is saved."""
    interrupt_on_signals()
    folder = MapFolder(args.out)
    area = polygon(args.area) if args.area else None
    if args.running:
        return _use_running_stack(args, folder, area)

    has_ros = not args.no_ros and find_spec("rclpy") is not None
    stack = _gather_stack(args, has_ros)
    refuse_ineffective_options(args, stack, has_ros)
    check_stack_outputs(stack)
    folder.check(list(stack.model_dump(include=set(INPUT_FIELDS)).values()))
    world = load_map(stack.world)
    if area is None:
        rows, cols = world.shape
        area = polygon(
            world.centres(np.array([(0, 0), (0, cols), (rows, cols), (rows, 0)]) - 0.5).tolist()
        )
    if not area_mask(world, area).any():
        raise BadInput("No part of --area is in the simulated world; check its corners.")
    observers = Observers(stack)
    with compile_notice():
        refuse_a_blocked_start(stack, Costmap.from_map(world))
        ended = _explore_with_ros(stack, observers, area) if has_ros else _explore_here(stack, area)
    share = explored_share(ended.grid, world, stack, area)
    return observers.add_to(_report(ended, folder, share))


def _gather_stack(args: argparse.Namespace, has_ros: bool) -> ExplorationStack:
    stack = ExplorationStack.gather(given(args, ExplorationStack))
    if not stack.world:
        raise BadInput("Give --world, the place to simulate; or --running, for a stack that runs.")
    if not has_ros and stack.simulator == "gazebo":
        raise BadInput("Exploring in Gazebo needs ROS; leave out --no-ros, or use mujoco.")
    stack = stack.replace(simulator=choose_simulator(stack.simulator if has_ros else "mujoco"))
    is_watched = stack.has_window or stack.view or "speed" in stack.model_fields_set
    return stack if is_watched else stack.replace(speed=0)


@contextmanager
def _show_progress() -> Iterator[Callable[[Explorer], None]]:
    with progress_bar("exploring") as show:

        def draw(explorer: Explorer) -> None:
            area = explorer.area
            area_m2 = abs((area.conj() * np.roll(area, 1)).imag.sum()) / 2
            is_seen = explorer.state is not ExplorationState.EXPLORING
            show(Progress(1.0 if is_seen else explorer.known_m2 / area_m2))

        yield draw


def _explore_here(stack: Stack, area: Area) -> _Run:
    from firewalker.stack.in_process import Simulation
    from firewalker.stack.in_process_exploration import InProcessExploration

    with Simulation(stack) as simulation, _show_progress() as show:
        exploration = InProcessExploration(simulation, area)
        failure = ""
        try:
            with suppress(KeyboardInterrupt):
                exploration.follow(show)
        except FirewalkerError as error:
            failure = str(error)
        return _Run(exploration.explorer, exploration.outcome, exploration.map, failure)


def _explore_with_ros(stack: Stack, observers: Observers, area: Area) -> _Run:
    from firewalker.ros.client.goal import GoalClient
    from firewalker.ros.client.wait_for_viewer import wait_for_viewer

    with start_stack(stack, observers) as client:
        with busy("starting"):
            GoalClient(client, lambda _: None).await_robot(START_UP_TIMEOUT)
        wait_for_viewer(client, stack, browser=False, ended=observers.losses)
        return _explore_with(client, area)


def _use_running_stack(args: argparse.Namespace, folder: MapFolder, area: Area) -> Result:
    if set(given(args, ExplorationStack)) - {"namespace"}:
        raise BadInput(
            "With --running the stack has its options; give --out, --area and --namespace."
        )
    folder.check()
    prepare_ros()
    from firewalker.ros.client.connection import connect

    with connect(getattr(args, "namespace", "")) as client:
        return _report(_explore_with(client, area), folder, share=None)


def _explore_with(client: "Client", area: Area) -> _Run:
    from firewalker.ros.client.mapping import ExplorationClient, fetch_map

    exploration = ExplorationClient(client)
    explorer = exploration.start(area)
    failure = ""
    score = None
    try:
        with _show_progress() as show:
            exploration.follow(explorer, show)
        score = exploration.score()
    except KeyboardInterrupt:
        client.trigger("cancel", timeout=1.0)
    except FirewalkerError as error:
        failure = str(error)
        client.check = lambda: None  # the nodes that are left may still have the map
    home = (*explorer.home.position[:2], explorer.home.yaw)
    outcome = Outcome(home, exploration.nav_status, score=score)
    return _Run(explorer, outcome, fetch_map(client, exploration.frame), failure)


def _report(ended: _Run, folder: MapFolder, share: float | None) -> Result:
    explorer = ended.explorer
    score = ended.outcome.score
    figures: dict[str, Any] = ended.outcome.figures()
    returned = explorer.state is ExplorationState.RETURNED and figures["arrived"]
    figures |= {"arrived": returned, "returned": returned, "explored_share": share}
    trail = as_points(np.array(score["trail"])) if score else np.empty(0, complex)
    is_finished = returned and not explorer.recall_reason
    lines, keys = (folder if is_finished else folder.for_unfinished_map()).save(ended.grid, trail)
    passed_over = figures["frontiers_passed_over"] = explorer.frontiers_passed_over
    if passed_over:
        lines.insert(0, f"  passed over {passed_over} frontiers that it could not reach or see")
    if share is not None:
        lines.insert(0, f"  explored    {share:.1%} of the ground that can truly be reached")
    headline = "Explored, and came home." if is_finished else "The exploration did not finish."
    text = "\n".join([headline, *(figure_lines(figures) if score else []), *lines])
    if is_finished:
        return Result(text, figures | keys)
    if returned:
        return Result(text, figures | keys, f"{explorer.recall_reason} The robot came home.", 1)
    if explorer.state.is_active and not ended.failure:
        return Result(text, figures | keys, "Interrupted.", 130)
    reason = ended.failure or explorer.reason
    if explorer.state is ExplorationState.RETURNED:
        reason = "The robot believes that it is home, but is not."
    return Result(text, figures | keys, reason, 1)
