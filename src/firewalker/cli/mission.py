"""`firewalker mission`: a simulated robot puts out the fires of a mission file."""

import argparse
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from firewalker.bodies.simulator import choose_simulator
from firewalker.cli.arguments import given
from firewalker.cli.errand import check_picture
from firewalker.cli.result import Result
from firewalker.cli.serving import add_stack_options
from firewalker.errors import StartBlocked
from firewalker.experiments.rehearsal import MOTION, Debrief, LeggedRobot, rehearse
from firewalker.experiments.simulation import Simulation
from firewalker.fire.blaze import Blaze
from firewalker.fire.brief import SHIPPED, Brief
from firewalker.fire.lookout import Lookout, pace_of
from firewalker.fire.mission import Mission, tank_of
from firewalker.fire.plot import Plot, cells_at
from firewalker.fire.status import MissionStatus, Phase
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.kernels import compile_notice
from firewalker.ros.stack import Stack
from firewalker.world.world import World


class MissionStack(Stack):
    """The mission file gives the ground, the start and the goals."""

    unused = (*Stack.unused, "map", "start", "goal", "slam", "view", "record")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=SHIPPED, help="a mission's YAML file")
    add_stack_options(parser, MissionStack)


def run(args: argparse.Namespace) -> Result:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    brief = Brief.load(args.file)
    stack = MissionStack.gather(given(args, MissionStack), {"motion": MOTION, "start": brief.base})
    wanted = "mujoco" if stack.simulator == "auto" and not find_spec("rclpy") else stack.simulator
    stack = stack.replace(simulator=choose_simulator(wanted))
    if not stack.has_window and "speed" not in stack.model_fields_set:
        stack = stack.replace(speed=0)
    check_picture(stack.picture)
    with compile_notice():
        world, tank = brief.load_world(), tank_of(stack.hexapod)
        plot = Plot.from_map(world.grid)
        lookout = Lookout(brief, plot, stack.hexapod, pace_of(stack))
        _check_base(brief, world, stack)
        blaze = Blaze(brief, plot, tank)
        with Simulation(stack, world) as simulation, _narration(stack.speed) as narrate:
            robot = LeggedRobot(simulation)
            debrief = rehearse(Mission(lookout, tank), blaze, robot, narrate)
            debrief.figures |= robot.figures()
    return _conclude(debrief, brief, plot, stack.picture)


def _check_base(brief: Brief, world: World, stack: Stack) -> None:
    options = stack.fitted().model_dump(include=set(CostmapOptions.model_fields))
    costmap = Costmap.from_map(world.grid, **options)
    if costmap.blocked.flat[cells_at(costmap, brief.home)]:
        raise StartBlocked(
            "The robot does not fit at the mission's 'base'; move it to open ground."
        )


@contextmanager
def _narration(speed: float = 0.0) -> Iterator[Callable[[MissionStatus], None]]:
    """A callback that tells each new step of the mission, and keeps it to `speed`."""
    told, began = {""}, time.monotonic()
    with tqdm(bar_format="{desc}", disable=None, leave=False) as line:

        def narrate(status: MissionStatus) -> None:
            line.set_description_str(
                f"{status.seconds:5.0f} s  {status.litres:.2f} l  {status.state}"
            )
            step = "Spraying." if status.reason.startswith("Spraying") else status.reason
            for news in (status.verdict, "" if status.state.is_over else step):
                if news not in told:
                    line.write(f"{status.seconds:5.0f} s  {news}", file=sys.stderr)
            told.clear()
            told.update(("", status.verdict, step))
            if speed:
                time.sleep(max(began + status.seconds / speed - time.monotonic(), 0))

        yield narrate


def _conclude(debrief: Debrief, brief: Brief, plot: Plot, picture: str) -> Result:
    figures = debrief.figures
    out, left = figures["extinguished"], figures["remaining"]
    if figures["phase"] == Phase.NO_GO:
        return Result("", figures, figures["verdict"], 1)
    headline = f"Put out {out} of {out + left} fires in {figures['simulator']}"
    lines = [
        f"{headline}.",
        f"  time        {figures['seconds']:.0f} s, walking {figures['distance_m']:.1f} m",
        f"  water       {figures['water_litres']:.2f} l, with {figures['refills']} refills",
        f"  burnt       {figures['burnt_m2']:.1f} m²",
        f"  burnovers   {figures['burnovers']}",
        f"  retreats    {figures['retreats']}",
        f"  returned    {'yes' if figures['returned'] else 'no'}",
    ]
    if picture and debrief.picture:
        from firewalker.view.mission import mission_figure

        mission_figure(plot, debrief.picture, debrief.trail, headline, brief).savefig(
            picture, dpi=130
        )
        figures["picture"] = str(Path(picture).resolve())
        lines.append(f"  picture     {picture}")
    error = ""
    if figures["burnovers"]:
        error = "The fire came within four flame heights of the robot; widen 'safety'."
    elif not figures["returned"]:
        error = figures["reason"]
    elif left:
        error = f"{left} of the fires were not put out; send people."
    return Result("\n".join(lines), figures, error, int(bool(error)))
