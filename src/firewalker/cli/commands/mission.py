"""`firewalker mission`: a simulated robot puts out fires, or searches an area for hot spots."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from firewalker.bodies.guard import E_STOP_IS_ON
from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import given, refuse_finer_cells
from firewalker.cli.connection import prepare_ros
from firewalker.cli.goal_output import with_picture
from firewalker.cli.mission_output import show_steps, summarise_mission
from firewalker.cli.observers import Observers
from firewalker.cli.progress import busy, say
from firewalker.cli.result import Result
from firewalker.cli.stack_runner import (
    INPUT_FIELDS,
    add_stack_options,
    check_stack_outputs,
    refuse_ineffective_options,
    start_stack,
)
from firewalker.errors import BadInput, OutsideMap, StartBlocked
from firewalker.fire.config import SHIPPED, MissionConfig
from firewalker.fire.mission.mission import Mission, tank_litres
from firewalker.fire.mission.result import MissionResult
from firewalker.fire.mission.setup import make_mission
from firewalker.fire.mission.status import Phase
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import gait_mode_of
from firewalker.fire.search.results_folder import DEFAULT_FOLDER, ResultsFolder
from firewalker.fire.search.scoring import score_findings
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.kernels import compile_notice
from firewalker.outputs import Output, check_outputs
from firewalker.processes import interrupt_on_signals
from firewalker.stack.description import START_UP_TIMEOUT, Stack
from firewalker.stack.in_process import Simulation
from firewalker.stack.in_process_mission import (
    TICKS_PER_SECOND,
    LeggedRobot,
    PointRobot,
    run_mission,
)
from firewalker.view.plots.picture_file import picture_output
from firewalker.world.world import World

TOP_SPEED = 8.0
"""Times real time, when nobody watches: the mission's nodes must keep up with the simulator."""
FIRST_LOOK_SECONDS = 2.0
"""For which a robot with no map stands and maps, before its mission begins."""


class MissionStack(Stack):
    """The mission file gives the ground, the start and the goals."""

    unused = (
        *Stack.unused,
        *("map", "start", "goal", "waypoints", "laps"),
        *("slam", "mission", "virtual_fire", "findings"),
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The mission's own arguments, and the stack's options."""
    parser.add_argument("file", nargs="?", help="a mission's YAML file; the shipped one otherwise")
    parser.add_argument(
        "--out",
        metavar="DIR",
        help=f"save the findings there, and go on with a search that was left unfinished there "
        f"(default for a search: {DEFAULT_FOLDER})",
    )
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
    results = ResultsFolder(stack.findings, config) if stack.findings else None
    if results:
        outputs = [*results.outputs, _findings_picture(results.path), picture]
        check_outputs(outputs, stack.model_dump(include=set(INPUT_FIELDS)).values())
    observers = Observers(stack)
    with compile_notice():
        is_mapless = stack.mapping and config.search is not None
        # With no map, the world serves here only to check the places and to draw the picture.
        world = stack.load_true_world() if is_mapless else config.load_world()
        refuse_finer_cells(args, world.grid.resolution)
        gait_mode = gait_mode_of(stack.gait, stack.footwork)
        mission = make_mission(config, world.grid, stack.hexapod, gait_mode)
        _check_area(mission, world)
        costmap = _costmap(config, world, stack)
        true_world = stack.load_true_world() if stack.world else world
        truth = FireGrid.from_map(true_world.grid)
        virtual_fire = FireSimulator(config, truth, tank_litres(stack.hexapod))
        if results and results.resume(mission.search):
            say(f"Going on with the unfinished search in {results.path}.")
            virtual_fire.pour_earlier_water(results.findings())
        if has_ros:
            # A first update settles a no-go at once, and leaves the kernels compiled for the nodes.
            point = PointRobot(config, truth, costmap, stack.hexapod)
            mission_result = run_mission(mission, virtual_fire, point, until=0)
            if not mission.status.state.is_over:
                mission_result = _run_with_ros(stack, observers)
        else:
            simulation = Simulation(stack, true_world, grid=world.grid)
            with simulation, show_steps(stack.speed) as show:
                if is_mapless:
                    for _ in range(round(FIRST_LOOK_SECONDS * TICKS_PER_SECOND)):
                        simulation.step()
                    mission = make_mission(
                        config, simulation.map, stack.hexapod, gait_mode, is_growing=True
                    )
                robot = LeggedRobot(simulation, virtual_fire)
                mission_result = run_mission(mission, virtual_fire, robot, show, results=results)
                mission_result.figures |= robot.figures()
    return observers.add_to(_report(mission, mission_result, results, picture))


def _report(
    mission: Mission,
    mission_result: MissionResult,
    results: ResultsFolder | None,
    picture: Output | None,
) -> Result:
    """The summary, with the pictures drawn. What a node has found is read from its files."""
    config = mission.config
    figures = mission_result.figures | {"missed": None, "false_alarms": None}
    pictures = [picture] if picture else []
    findings = []
    if results and figures["findings"]:
        results.resume(mission.search, even_if_complete=True)
        findings = results.findings()
        pictures.insert(0, _findings_picture(results.path))
        figures |= score_findings(
            findings,
            hot_spots=[spot.point for spot in config.virtual_fire.hot_spots],
            still_hot=[complex(*place) for place in figures.get("hot_spots_left") or ()],
            fires=[spot.point for spot in (*config.fires, *config.virtual_fire.hidden)],
        )
    result = summarise_mission(figures, findings)
    if not (pictures and mission_result.picture):
        return result

    from firewalker.view.plots.mission import mission_figure
    from firewalker.view.plots.search import search_figure

    title = (result.text or "No go").partition("\n")[0].rstrip(".")
    trail = mission_result.trail
    if mission.search:
        figure = search_figure(mission.search.coverage, findings, trail, config.home, title)
    else:
        figure = mission_figure(mission.risk.grid, mission_result.picture, trail, title, config)
    for output in pictures:
        result = with_picture(result, figure, output)
    return result


def _findings_picture(folder: Path) -> Output:
    return picture_output(folder / "findings.png", makes_folder=True)


def _check_area(mission: Mission, world: World) -> None:
    search = mission.search
    if search is None:
        return
    cells = world.grid.cells_under(
        search.coverage.grid.points(np.flatnonzero(search.coverage.in_area))
    )
    if not world.grid.holds(cells).any():
        raise OutsideMap("No part of the mission's 'search.area' is on the map; check its corners.")


def _gather_stack(args: argparse.Namespace, has_ros: bool) -> MissionStack:
    stack = MissionStack.gather(given(args, MissionStack) | {"mission": args.file or SHIPPED})
    folder = args.out or (stack.load_mission().search and DEFAULT_FOLDER)
    if folder:
        stack = stack.replace(findings=str(Path(folder).expanduser().absolute()))
    if not has_ros and stack.simulator == "gazebo":
        raise BadInput("A mission in Gazebo needs ROS; leave out --no-ros, or use mujoco.")
    stack = stack.replace(simulator=choose_simulator(stack.simulator if has_ros else "mujoco"))
    if not (stack.has_window or stack.view or "speed" in stack.model_fields_set):
        stack = stack.replace(speed=TOP_SPEED if has_ros else 0)
    return stack


def _run_with_ros(stack: Stack, observers: Observers) -> MissionResult:
    from firewalker.ros.client.mission import MissionClient
    from firewalker.ros.client.wait_for_viewer import PageWatch, wait_for_viewer

    with start_stack(stack, observers) as client, show_steps() as show:
        mission_client = MissionClient(client, show)
        with busy("starting"):
            mission_client.await_readiness(START_UP_TIMEOUT)
        is_attended = stack.view and sys.stdin.isatty()
        wait_for_viewer(client, stack, browser=is_attended, ended=observers.losses)
        page = PageWatch(client) if stack.view else None

        def stays_up() -> bool:
            """A mission that was broken off stays for the page's Resume, if anyone is there."""
            is_broken_off = mission_result.figures["phase"] == Phase.ABORTED
            is_resumable = is_broken_off and page is not None and page.was_opened
            return (is_attended or is_resumable) and "viewer" not in observers.losses

        mission_result = mission_client.run()
        if page and mission_result.figures["phase"] == Phase.ABORTED:
            client.wait(lambda: page.was_opened, 3.0)  # the viewer reports only once a second
        while stays_up():
            say(f"{mission_result.figures['reason']} The page stays; Ctrl-C ends and sums up.")
            if not mission_client.await_restart(stays_up):
                break
            mission_result = mission_client.follow()
    reason = mission_result.figures["reason"]
    mission_result.figures["reason"] = reason.replace(E_STOP_IS_ON, "The e-stop was pressed.")
    return mission_result


def _join_running_stack(args: argparse.Namespace) -> Result:
    if args.file or args.out or set(given(args, MissionStack)) - {"namespace"}:
        raise BadInput(
            "With --running the stack has its mission and options; give --namespace only."
        )
    prepare_ros()
    from firewalker.ros.client.connection import RESPONSE_TIMEOUT, connect
    from firewalker.ros.client.mission import MissionClient

    with connect(getattr(args, "namespace", "")) as client, show_steps() as show:
        mission_client = MissionClient(client, show)
        with busy("looking for the mission"):
            mission_client.await_readiness(RESPONSE_TIMEOUT)
        try:
            return summarise_mission(mission_client.run().figures)
        except KeyboardInterrupt:
            client.e_stop()
            raise


def _costmap(config: MissionConfig, world: World, stack: Stack) -> Costmap:
    costmap = stack.costmap_of(world.grid)
    if costmap.blocked.flat[costmap.flat_cells(config.home)]:
        raise StartBlocked(
            "The robot does not fit at the mission's 'base'; move it to open ground."
        )
    return costmap
