"""How well the robot knows where it is: on legs, with realistic sensors, judged by the truth."""

import cmath
import math
from dataclasses import replace
from functools import cache

from _parts import run_parts  # isort: skip
import numpy as np
from _localisation_runs import SURE, Run, ends, open_places, random_forest
from _point_matching import SETTINGS, errors

from firewalker.navigation.status import GoalState, StopCause
from firewalker.world.rasterise import rasterise
from firewalker.world.world import load_world

TIME_LIMIT = 600
"""Simulated seconds for each goal."""
RIGHT = (0.15, math.radians(3))
"""Metres and radians within which a pose that has been found is right."""


def visit(run, goal):
    """The figures of one goal, with what the robot itself said."""
    outcome = run.walk(goal, TIME_LIMIT)
    said = {
        "claimed": outcome.status.state is GoalState.ARRIVED,
        "lost": outcome.status.stop_cause is StopCause.LOST,
    }
    return outcome.figures() | said


def summary(logs, goals, collisions):
    sure = np.vstack([log.sure(log.errors) for log in logs])
    within = abs(sure) <= 2 * np.vstack([log.sure(log.std_devs) for log in logs])
    distances = np.hypot(sure[:, 0], sure[:, 1])
    claimed = [goal["final_error_m"] for goal in goals if goal["claimed"]]
    cpu_seconds = np.concatenate([log.cpu_seconds[1:] for log in logs])
    return {
        "goals": len(goals),
        "arrived": sum(goal["arrived"] for goal in goals),
        "said_lost": sum(goal["lost"] for goal in goals),
        "claimed_over_25_cm": sum(error > 0.25 for error in claimed),
        "worst_claim_cm": 100 * max(claimed, default=math.nan),
        "collisions": collisions,
        "pose_rms_cm": 100 * math.sqrt(np.mean(distances**2)),
        "pose_max_cm": 100 * distances.max(),
        **dict(
            zip(("x_in_2_sigma", "y_in_2_sigma", "yaw_in_2_sigma"), within.mean(0), strict=True)
        ),
        "scans_searching": sum(state not in SURE for log in logs for state in log.states),
        "ms_a_scan": 1000 * cpu_seconds.mean(),
    }


def cross(seed, world, grid=None, **options):
    start, goal = ends(world.grid)
    with Run(world, (*start, seed % 6 - 3), seed, grid, **options) as run:
        return run.log, visit(run, goal)


def crossings_summary(runs):
    logs, goals = zip(*runs, strict=True)
    figures = summary(logs, goals, sum(goal["collisions"] for goal in goals))
    figures["odometry_error_m"] = np.mean([goal["odometry_error_m"] for goal in goals])
    figures["replans"] = np.mean([goal["replans"] for goal in goals])
    return figures


@cache
def forest_crossing(seed):
    return cross(seed, random_forest(seed), keep_scans=True)


def forests(seeds, args):
    """Across a plot of 20 × 20 m."""
    return crossings_summary([forest_crossing(seed) for seed in seeds])


def peer(seeds, args):
    """kiss-icp on the scans of `forests`, with whichever of 18 settings does best on them."""
    runs = [(forest_crossing(seed)[0], random_forest(seed).grid) for seed in seeds]
    by_setting = [[errors(log, grid, *setting) for log, grid in runs] for setting in SETTINGS]
    theirs = [[rms(each) for each in found] for found in by_setting]
    ours = [rms(np.hypot(*np.array(log.errors)[:, :2].T)) for log, _ in runs]
    return {
        "ours_rms_cm": 100 * rms(ours),
        "kiss_icp_rms_cm": 100 * min(map(rms, theirs)),
        "ours_median_run_cm": 100 * np.median(ours),
        "kiss_icp_median_run_cm": 100 * min(map(np.median, theirs)),
    }


def rms(values):
    return math.sqrt(np.mean(np.square(values)))


def wrong_map(seeds, args):
    """A sixth of the mapped trunks are gone, a sixth of those that stand are on no map."""
    runs = []
    for seed in seeds:
        world = random_forest(seed)
        trunks = [shape for shape in world.obstacles if shape.kind == "trunk"]
        occupancy = world.grid.occupancy.copy()
        for shape in trunks[::6]:
            occupancy[rasterise(world.grid, shape)] = 0
        standing = tuple(shape for shape in world.obstacles if shape not in trunks[3::6])
        told = replace(world.grid, occupancy=occupancy)
        runs.append(cross(seed, replace(world, obstacles=standing), told))
    return crossings_summary(runs)


def rough_map(seeds, args):
    """Each trunk stands 7 cm from where the map has it, as a standard deviation on each axis."""
    runs = []
    for seed in seeds:
        world = random_forest(seed)
        random = np.random.default_rng(seed)
        standing = []
        for shape in world.obstacles:
            if shape.kind == "trunk":
                shift = np.append(random.normal(0, 0.07, 2), 0)
                shape = replace(
                    shape, start=tuple(shift + shape.start), end=tuple(shift + shape.end)
                )
            standing.append(shape)
        runs.append(cross(seed, replace(world, obstacles=tuple(standing))))
    return crossings_summary(runs)


def tour(world, seed, metres):
    """From goal to random goal, until the robot has walked so far."""
    random = np.random.default_rng(seed)
    places = open_places(world.grid)
    goals = []
    with Run(world, (*random.choice(places), random.uniform(-3, 3)), seed) as run:
        while not goals or (goals[-1]["distance_m"] < metres and len(goals) < metres):
            goals.append(visit(run, tuple(random.choice(places))))
        figures = summary([run.log], goals, goals[-1]["collisions"])
    return figures | {key: goals[-1][key] for key in ("distance_m", "odometry_error_m")}


def patrol(seeds, args):
    """500 m in a default forest of 30 × 30 m."""
    (seed,) = seeds
    return tour(random_forest(seed, size=(30, 30), slope=0, hills=0.05, density=600), seed, 500)


def building(name, metres):
    def measure(seeds, args):
        (seed,) = seeds
        path = name if name.endswith(".txt") else args.data and args.data / "rosmaps" / name
        return tour(load_world(path), seed, metres) if path else {}

    return measure


def recovery(trouble, in_buildings=False):
    """The robot stands, and has 10 s to find the right pose."""

    def measure(seeds, args):
        if in_buildings and not args.data:
            return {}
        trials = []
        for seed in seeds:
            name = BUILDINGS[seed % len(BUILDINGS)]
            world = building_world(args.data, name) if in_buildings else random_forest(seed)
            trials.append(trouble(world, seed))
        seconds = [each for each in trials if isinstance(each, float)]
        return {
            "trials": len(trials),
            "right": len(seconds),
            "said_lost": trials.count("lost"),
            "confidently_wrong": trials.count("wrong"),
            "median_seconds": np.median(seconds),
        }

    return measure


@cache
def building_world(data, name):
    return load_world(data / "rosmaps" / name)


def watch(run):
    """The seconds until the pose is right and stays so for one; or else what the robot says."""
    before = len(run.log.states)
    right_for = 0
    while len(run.log.states) - before < 112 and right_for < 10:
        run.stand(0.1)
        x, y, yaw = run.log.errors[-1] if run.log.errors else (9, 9, 9)
        is_right = math.hypot(x, y) < RIGHT[0] and abs(yaw) < RIGHT[1]
        right_for = right_for + 1 if is_right and run.log.states[-1] in SURE else 0
    if right_for == 10:
        return (len(run.log.states) - before - 9) / 10
    return "lost" if run.log.states[-1] not in SURE else "wrong"


def random_start(world, random):
    return (*random.choice(open_places(world.grid)), random.uniform(-math.pi, math.pi))


def told_wrongly(world, seed):
    random = np.random.default_rng(seed)
    x, y, yaw = start = random_start(world, random)
    shift = cmath.rect(1, random.uniform(0, math.tau))
    told = (x + shift.real, y + shift.imag, yaw + random.choice([-1, 1]) * math.radians(20))
    with Run(world, start, seed, initial_pose=told) as run:
        return watch(run)


def told_nothing(world, seed):
    start = random_start(world, np.random.default_rng(seed))
    with Run(world, start, seed, initial_pose=(0, 0, 0)) as run:
        return watch(run)


def carried(world, seed):
    random = np.random.default_rng(seed)
    places = open_places(world.grid)
    targets = []
    while not len(targets):
        start = random_start(world, random)
        distances = np.hypot(*(places - start[:2]).T)
        # A room may be too small for 5 m.
        targets = places[abs(distances - min(5, 0.8 * np.ptp(places, axis=0).max())) < 0.1]
    with Run(world, start, seed) as run:
        run.stand(1.5)
        run.carry(*random.choice(targets), random.uniform(-math.pi, math.pi))
        return watch(run)


BUILDINGS = (
    "nav2_tb3_sandbox/tb3_sandbox.yaml",
    "nav2_depot/depot.yaml",
    "nav2_warehouse/warehouse.yaml",
)
TROUBLES = (told_wrongly, carried, told_nothing)
PARTS = {
    "forests": (forests, 50),
    "peer": (peer, 20),
    "wrong_map": (wrong_map, 8),
    "rough_map": (rough_map, 8),
    "patrol": (patrol, 1),
    "demo": (building("maps/paper.txt", 60), 1),
    "sandbox": (building(BUILDINGS[0], 30), 1),
    "depot": (building(BUILDINGS[1], 100), 1),
    "warehouse": (building(BUILDINGS[2], 150), 1),
    **{each.__name__: (recovery(each), 100) for each in TROUBLES},
    **{f"{each.__name__}_indoors": (recovery(each, in_buildings=True), 30) for each in TROUBLES},
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
