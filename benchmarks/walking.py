"""How well the robots walk, by each simulator's own state and steering by the true pose.

The parts that begin with `learned` walk by the learned gait, and all others by the classic one.
`plots` takes every default. Only it and the parts that end in `forest` steer by the localiser.
"""

import cmath
import math
import time
from itertools import product

from _parts import run_parts  # isort: skip
import numpy as np
from _rough_ground import PARTS as ROUGH_GROUND

import firewalker as fw
from firewalker.hexapod.gaits import GAITS
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.start_and_goal import start_and_goal
from firewalker.world.survey import read_survey
from firewalker.world.world import World

ROBOTS = ("firewalker", "phantomx", "jethexa")
ANY_GROUND = {"max_slope": 90, "max_roughness": 1}
"""So that the route crosses whatever the ground is like, and not only its best parts."""


def walk(args, world, start, goals, limit=150, **options):
    """The figures at each goal in turn, until one is missed."""
    stack = Stack(
        simulator=args.simulator,
        start=start,
        headless=True,
        lidar=False,
        sensors="ideal",
        locomotion="classic",
        **options,
    )
    runs = []
    with Simulation(stack, world) as simulation:
        for goal in goals:
            runs.append(simulation.walk(goal, limit).figures())
            if not runs[-1]["arrived"]:
                break
    return runs[-1]


def verdict(runs):
    arrived = [run for run in runs if run["arrived"]]
    return {
        "runs": len(runs),
        "arrived": len(arrived),
        "collisions": sum(run["collisions"] for run in runs),
        "falls": sum(run["falls"] for run in runs),
        "speed_m_s": np.mean([run["distance_m"] / run["sim_seconds"] for run in runs]),
        "worst_off_path_cm": 100 * max(run["max_cross_track_m"] for run in runs),
        "worst_error_cm": 100 * max((run["final_error_m"] for run in arrived), default=math.nan),
        "worst_error_deg": max((run.get("final_yaw_error_deg", 0) for run in arrived), default=0),
    }


def route(seeds, args):
    """A corridor of 10 m with four turns, at any angle, from and to any heading."""
    runs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        cuts = np.sort(rng.choice(np.arange(1, 10), 4, replace=False))
        steps = np.eye(2, dtype=int)[np.searchsorted(cuts, np.arange(10), "right") % 2]
        cells = np.cumsum([(1, 1), *steps], axis=0)
        occupancy = np.full((13, 13), 100, np.int8)
        occupancy[*cells.T] = 0
        yaws = rng.uniform(-math.pi, math.pi, 3)
        grid = fw.GridMap(occupancy, 1.0, (0.0, 0.0, yaws[0]))
        start, goal = (*grid.to_world(*cells[0]), yaws[1]), (*grid.to_world(*cells[-1]), yaws[2])
        runs.append(walk(args, World.from_map(grid), start, [goal]))
    return verdict(runs) | {"speed_m_s": np.mean([10 / run["sim_seconds"] for run in runs])}


def hillside(slope, roughness, limit=60):
    def measure(seeds, args):
        """Two metres up, two across and two down."""
        runs = []
        for seed in seeds:
            bare = {"size": (4, 4), "hills": 0, "trees": 0, "logs": 0, "rocks": 0, "seed": seed}
            world = make_forest(ForestOptions(slope=slope, roughness=roughness, **bare))
            yaw = np.random.default_rng(seed).uniform(-math.pi, math.pi)
            goals = [(3.025, 1.025, yaw), (3.025, 3.025, yaw), (1.025, 3.025, yaw + 1)]
            runs.append(walk(args, world, (1.025, 1.025, yaw), goals, limit, **ANY_GROUND))
        return verdict(runs)

    return measure


def robots(seeds, args):
    """Every shipped robot in every gait, round the corner of a wall as closely as it may."""
    occupancy = np.zeros((40, 40), np.int8)
    occupancy[:20, :20] = 100
    world, runs = World.from_map(fw.GridMap(occupancy, 0.05, (-1.0, -1.0, 0.0))), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        for robot, gait in product(ROBOTS, GAITS):
            yaw, near = rng.uniform(-math.pi, math.pi), rng.uniform(0.35, 0.4, 2)
            start, goal = (near[0], 0.05, yaw), (0.05, near[1], yaw + rng.uniform(-0.5, 0.5))
            options = {"robot": robot, "gait": gait, "inflation_radius": 0}
            runs.append(walk(args, world, start, [goal], **options))
    return verdict(runs)


def surveys(seeds, args):
    """One crossing of each tree survey, on hilly ground with logs and rocks."""
    figures = {}
    for file in sorted(args.data.glob("stems/*.csv")) if args.data else ():
        world = make_forest(ForestOptions(seed=seeds.iterable[0]), read_survey(file))
        start, goal = start_and_goal(Stack(locomotion="classic").costmap_of(world.grid))
        run = walk(args, world, start, [goal], 3000)
        names = ("arrived", "distance_m", "collisions", "falls")
        figures |= {f"{file.stem}_{name}": run[name] for name in names}
    return figures


def step(seeds, args):
    """The gait controller's CPU time in each period: following, the gait and six legs' angles."""
    stack = Stack(
        simulator=args.simulator, headless=True, lidar=False, sensors="ideal", locomotion="classic"
    )
    times = []
    with Simulation(stack) as simulation:
        controller_step = simulation.controller.step

        def timed(*inputs):
            began = time.thread_time()
            angles = controller_step(*inputs)
            times.append(time.thread_time() - began)
            return angles

        simulation.controller.step = timed
        for seed in seeds:
            goal = cmath.rect(1, seed)
            assert simulation.walk((goal.real, goal.imag, seed), 60).figures()["arrived"]
    return {"mean_ms": 1000 * np.mean(times), "p99_ms": 1000 * np.percentile(times, 99)}


if __name__ == "__main__":
    parts = {
        "route": (route, 20),
        "slope_25": (hillside(25, 0), 20),
        "slope_15_rms_1cm": (hillside(15, 0.01), 20),
        "slope_15_rms_2cm": (hillside(15, 0.02, limit=40), 20),
        "robots": (robots, 20),
        "surveys": (surveys, 1),
        "step": (step, 10),
    }
    run_parts(__doc__, parts | ROUGH_GROUND, simulators=True)
