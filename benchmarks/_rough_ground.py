"""The learned gait beside the classic one, with realistic servos and sensors.

Each walk is a straight line over ground that is on no map, at a random heading. It is steered by
the true pose, so that it measures walking alone. Training draws none of these worlds.
"""

import copy
import json
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from firewalker.experiments.gait.robots import weaken
from firewalker.experiments.gait.trials import UPHILL, Trial
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.start_and_goal import start_and_goal
from firewalker.world.world import load_world

SLOWEST = 0.1
"""M/s; a walk that is slower has not arrived."""


@dataclass(frozen=True)
class Mismatch:
    """How the simulated robot differs from the one that its controller knows."""

    delay: float = 1.0
    torque: float = 1.0
    water: float = 1.0
    has_limp_servo: bool = False


HARD_GROUND = (Trial(15, 0.02), Trial(15, 0.03), Trial(0, 0.04), Trial(25, 0.01))
ROWS = {
    "flat": [Trial(length=10)],
    "15deg_2cm": HARD_GROUND[0:1],
    "15deg_3cm": HARD_GROUND[1:2],
    "level_4cm": HARD_GROUND[2:3],
    "25deg_1cm": HARD_GROUND[3:4],
    "step": [Trial(step=0.15)],
    "log": [Trial(log=0.15)],
    "debris": [Trial(10, 0.03, friction=0.6, log=0.08, sticks=7)],
    "15deg_4cm": [Trial(15, 0.04)],
    "level_5cm": [Trial(0, 0.05)],
    "double_delay": HARD_GROUND,
    "weak_servos": HARD_GROUND,
    "empty_tank": HARD_GROUND,
    "limp_servo": [Trial()],
}
MISMATCHES = {
    "double_delay": Mismatch(delay=2),
    "weak_servos": Mismatch(torque=0.7),
    "empty_tank": Mismatch(water=0.001),
    "limp_servo": Mismatch(has_limp_servo=True),
}


def stack_for(mismatch):
    class Mismatched(Stack):
        def scene(self, world):
            hexapod = copy.copy(self.hexapod)
            robot = hexapod.robot
            servo = robot.servo.replace(
                delay=mismatch.delay * robot.servo.delay,
                torque=mismatch.torque * robot.servo.torque,
            )
            tank = robot.tank.replace(litres=mismatch.water * robot.tank.litres)
            hexapod.robot = robot.model_copy(update={"servo": servo, "tank": tank})
            return replace(super().scene(world), hexapod=hexapod)

    return Mismatched


def make_limp(simulation, joint):
    """The servo gives no torque, and so reports no load."""
    strengths = (np.arange(18) != joint).astype(float)
    weaken(simulation.body.model, simulation.stack.hexapod, strengths)
    servos = simulation.robot._devices.servos
    loads = servos.loads
    servos.loads = lambda angles: strengths.reshape(6, 3) * loads(angles)


def walk(name, seed, **options):
    """The figures of one walk of a row."""
    trial = ROWS[name][seed // len(UPHILL) % len(ROWS[name])]
    mismatch = MISMATCHES.get(name, Mismatch())
    simulation, goal = trial.prepare(stack_for(mismatch)(**options), seed)
    with simulation:
        if mismatch.has_limp_servo:
            make_limp(simulation, seed % 18)
        outcome = simulation.walk(goal, trial.length / SLOWEST)
        stated = simulation.robot.read().std_dev.position
    return outcome.figures() | {"odometry_std_dev_m": stated, "reason": outcome.status.reason}


def row(name, locomotion, seeds, args):
    """The speed is the line's length over the time to stand at the goal, of those that arrive."""
    if name == "limp_servo" and args.simulator != "mujoco":
        return {"runs": 0}
    runs = [walk(name, seed, simulator=args.simulator, locomotion=locomotion) for seed in seeds]
    arrived = [run for run in runs if run["arrived"]]
    figures = {"runs": len(runs), "arrived": len(arrived), "falls": sum(r["falls"] for r in runs)}
    if not arrived:
        return figures
    length = ROWS[name][0].length
    return figures | {
        "speed_m_s": np.mean([length / run["sim_seconds"] for run in arrived]),
        "worst_error_cm": 100 * max(run["final_error_m"] for run in arrived),
        "worst_off_path_cm": 100 * max(run["max_cross_track_m"] for run in arrived),
        "odometry_error_percent": np.mean([100 * r["odometry_error_m"] / length for r in arrived]),
        "worst_odometry_std_devs": max(
            run["odometry_error_m"] / run["odometry_std_dev_m"] for run in arrived
        ),
    }


def forest(locomotion, seeds, args):
    """Across a default plot with every other default, so by the lidar and the localiser."""
    runs = []
    for seed in seeds:
        world = make_forest(ForestOptions(seed=seed))
        start, goal = start_and_goal(Stack(locomotion=locomotion).costmap_of(world.grid))
        stack = Stack(simulator=args.simulator, start=start, headless=True, locomotion=locomotion)
        with Simulation(stack, world) as simulation:
            runs.append(simulation.walk(goal, 300).figures())
    return {
        "runs": len(runs),
        **{name: sum(run[name] for run in runs) for name in ("arrived", "collisions", "falls")},
        "speed_m_s": np.mean([run["distance_m"] / run["sim_seconds"] for run in runs]),
        "worst_pose_rms_cm": 100 * max(run["pose_rms_m"] for run in runs),
        "worst_error_cm": 100 * max(run["final_error_m"] for run in runs),
        "odometry_error_m": np.mean([run["odometry_error_m"] for run in runs]),
    }


def plots(seeds, args):
    """The line that `forest` prints, on a plot of random options, for three robots in turn."""
    runs = []
    for seed in seeds:
        draw = np.random.default_rng(seed).uniform
        robot = ("firewalker", "phantomx", "jethexa")[seed % 3]
        plot = {"slope": draw(0, 20), "uphill": draw(0, 360), "hills": draw(0, 0.3), "seed": seed}
        plot |= {"roughness": draw(0, 0.02), "patches": draw(0, 0.5), "size": "10,8"}
        with tempfile.TemporaryDirectory() as folder:
            made = command("forest", plot | {"robot": robot, "out": folder})
            if made["start"]:
                world = load_world(made["map"])
                stack = Stack(
                    simulator=args.simulator, robot=robot, start=made["start"], headless=True
                )
                with Simulation(stack, world) as simulation:
                    runs.append(simulation.walk(made["goal"], 400).figures())
    totals = {name: sum(run[name] for run in runs) for name in ("arrived", "collisions", "falls")}
    return {"with_a_line": len(runs)} | totals


def command(name, options):
    words = ["firewalker", name, "--json", *(f"--{key}={value}" for key, value in options.items())]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


PARTS = {"plots": (plots, 100)}
for name in ("learned", "classic"):
    PARTS |= {f"{name}_{key}": (partial(row, key, name), 100) for key in ROWS}
    PARTS[f"{name}_forest"] = (partial(forest, name), 5)
