"""`firewalker mission`: a simulated robot puts out the fires of a mission file."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tqdm import tqdm

from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import given, refuse_finer_cells
from firewalker.cli.connection import prepare_ros
from firewalker.cli.goal_output import with_picture
from firewalker.cli.observers import Observers
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.cli.stack_runner import (
    add_stack_options,
    check_stack_outputs,
    refuse_ineffective_options,
    start_stack,
)
from firewalker.errors import BadInput, StartBlocked
from firewalker.fire.config import SHIPPED, MissionConfig
from firewalker.fire.mission.mission import Mission, tank_litres
from firewalker.fire.mission.result import MissionResult
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import RiskAssessor, gait_mode_of
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.kernels import compile_notice
from firewalker.processes import interrupt_on_signals
from firewalker.stack.description import START_UP_TIMEOUT, Stack
from firewalker.stack.in_process import Simulation
from firewalker.stack.in_process_mission import LeggedRobot, PointRobot, run_mission
from firewalker.world.world import World

TOP_SPEED = 8.0
"""Times real time, when nobody watches: the mission's nodes must keep up with the simulator."""


class MissionStack(Stack):
    """The mission file gives the ground, the start and the goals."""

    unused = (*Stack.unused, "map", "start", "goal", "slam", "mission", "virtual_fire")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The mission's own arguments, and the stack's options."""
    parser.add_argument("file", nargs="?", help="a mission's YAML file; the shipped one otherwise")
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--no-ros", action="store_true", help="run in this one process, in MuJoCo")
    ways.add_argument(
        "--running", action="store_true", help="start the mission of a stack that has --mission"
    )
    add_stack_options(parser, MissionStack)


def run(args: argparse.Namespace) -> Result:
    """Run the mission to its end, and report on it."""
    interrupt_on_signals()
    if args.running:
        return _join_running_stack(args)
    has_ros = not args.no_ros and find_spec("rclpy") is not None
    stack = _gather_stack(args, has_ros)
    config = stack.load_mission()
    refuse_ineffective_options(args, stack, has_ros)
    picture = check_stack_outputs(stack)
    observers = Observers(stack)
    with compile_notice():
        world = config.load_world()
        refuse_finer_cells(args, world.grid.resolution)
        tank = tank_litres(stack.hexapod)
        grid = FireGrid.from_map(world.grid)
        risk = RiskAssessor(config, grid, stack.hexapod, gait_mode_of(stack.gait, stack.footwork))
        costmap = _costmap(config, world, stack)
        mission = Mission(risk, tank)
        virtual_fire = FireSimulator(config, grid, tank)
        if has_ros:
            # A first update settles a no-go at once, and leaves the kernels compiled for the nodes.
            point = PointRobot(config, grid, costmap, stack.hexapod)
            mission_result = run_mission(mission, virtual_fire, point, until=0)
            if not mission.status.state.is_over:
                mission_result = _run_with_ros(stack, observers)
        else:
            true_world = stack.load_true_world() if stack.world else world
            simulation = Simulation(stack, true_world, grid=world.grid)
            with simulation, _progress(stack.speed) as show:
                robot = LeggedRobot(simulation, virtual_fire)
                mission_result = run_mission(mission, virtual_fire, robot, show)
                mission_result.figures |= robot.figures()
    result = _summarise(mission_result)
    if picture and mission_result.picture:
        from firewalker.view.plots.mission import mission_figure

        title = (result.text or "No go").partition("\n")[0].rstrip(".")
        figure = mission_figure(grid, mission_result.picture, mission_result.trail, title, config)
        result = with_picture(result, figure, picture)
    return observers.add_to(result)


def _gather_stack(args: argparse.Namespace, has_ros: bool) -> MissionStack:
    stack = MissionStack.gather(given(args, MissionStack) | {"mission": args.file or SHIPPED})
    if not has_ros and stack.simulator == "gazebo":
        raise BadInput("A mission in Gazebo needs ROS; leave out --no-ros, or use mujoco.")
    stack = stack.replace(simulator=choose_simulator(stack.simulator if has_ros else "mujoco"))
    if not (stack.has_window or stack.view or "speed" in stack.model_fields_set):
        stack = stack.replace(speed=TOP_SPEED if has_ros else 0)
    return stack


def _run_with_ros(stack: Stack, observers: Observers) -> MissionResult:
    from firewalker.ros.client.mission import MissionClient
    from firewalker.ros.client.wait_for_viewer import wait_for_viewer

    with start_stack(stack, observers) as client, _progress() as show:
        mission_client = MissionClient(client, show)
        with busy("starting"):
            mission_client.await_readiness(START_UP_TIMEOUT)
        wait_for_viewer(
            client, stack, browser=stack.view and sys.stdin.isatty(), ended=observers.losses
        )
        return mission_client.run()


def _join_running_stack(args: argparse.Namespace) -> Result:
    if args.file or set(given(args, MissionStack)) - {"namespace"}:
        raise BadInput(
            "With --running the stack has its mission and options; give --namespace only."
        )
    prepare_ros()
    from firewalker.ros.client.connection import RESPONSE_TIMEOUT, connect
    from firewalker.ros.client.mission import MissionClient

    with connect(getattr(args, "namespace", "")) as client, _progress() as show:
        mission_client = MissionClient(client, show)
        with busy("looking for the mission"):
            mission_client.await_readiness(RESPONSE_TIMEOUT)
        try:
            return _summarise(mission_client.run())
        except KeyboardInterrupt:
            client.e_stop()
            raise


def _costmap(config: MissionConfig, world: World, stack: Stack) -> Costmap:
    options = stack.fitted().model_dump(include=set(CostmapOptions.model_fields))
    costmap = Costmap.from_map(world.grid, **options)
    if costmap.blocked.flat[costmap.flat_cells(config.home)]:
        raise StartBlocked(
            "The robot does not fit at the mission's 'base'; move it to open ground."
        )
    return costmap


@contextmanager
def _progress(speed: float = 0.0) -> Iterator[Callable[[MissionStatus], None]]:
    """A callback that tells each new step of the mission, and keeps it to `speed`."""
    last_headlines = [""]
    began = time.monotonic()
    with tqdm(bar_format="{desc}", disable=None, leave=False) as line:

        def show(status: MissionStatus) -> None:
            line.set_description_str(
                f"{status.seconds:5.0f} s  {status.litres:.2f} l  {status.state}"
            )
            # The summary gives the last step and, of a no-go, the verdict.
            headlines = status.headlines[:1] if status.state.is_over else status.headlines
            for headline in headlines:
                if headline not in last_headlines and status.state is not Phase.NO_GO:
                    line.write(f"{status.seconds:5.0f} s  {headline}", file=sys.stderr)
            last_headlines[:] = "", *status.headlines
            if speed:
                time.sleep(max(began + status.seconds / speed - time.monotonic(), 0))

        yield show


def _summarise(mission_result: MissionResult) -> Result:
    """A real fire has no score, and a real robot no simulator's."""
    figures = mission_result.figures
    error = ""
    if figures["phase"] == Phase.NO_GO:
        return Result("", figures, figures["verdict"], 1)
    headline = "The mission has ended."
    left = figures.get("remaining", 0)
    if "extinguished" in figures:
        where = f" in {figures['simulator']}" if "simulator" in figures else ""
        headline = (
            f"Put out {figures['extinguished']} of {figures['extinguished'] + left} fires{where}."
        )
    lines = [
        f"  {label:<11} {form.format(figures[key])}"
        for key, label, form in _LINES
        if figures.get(key) is not None
    ]
    if figures.get("judged_by") == "believed_pose":
        lines.append(
            "  There is no ground truth, so this goes by the pose that the robot believes."
        )
    if figures.get("burnovers"):
        error = "The fire came within four flame heights of the robot; widen 'safety'."
    elif not figures["returned"] or figures["phase"] == Phase.ABORTED:
        error = figures["reason"]
    elif left:
        error = f"{left} of the fires were not put out; send people."
    return Result("\n".join([headline, *lines]), figures, error, int(bool(error)))


_LINES = (
    ("seconds", "time", "{:.0f} s"),
    ("distance_m", "walked", "{:.1f} m"),
    ("water_litres", "water", "{:.2f} l"),
    ("refills", "refills", "{}"),
    ("burnt_m2", "burnt", "{:.1f} m²"),
    ("retreats", "retreats", "{}"),
    ("burnovers", "burnovers", "{}"),
    ("pose_max_error_m", "pose error", "{:.2f} m at most"),
    ("reason", "outcome", "{}"),
)
