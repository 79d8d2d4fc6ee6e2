"""Walking with no map: on legs, with realistic sensors, judged by the truth."""

import math
import time
from dataclasses import replace
from functools import cache
from itertools import pairwise

from _parts import run_parts  # isort: skip
import numpy as np
import psutil
from _hazard_worlds import with_hazards
from _localisation_runs import Run, ends, open_places, random_forest
from _point_matching import MAPPING_SETTINGS, errors_without_map
from _real_logs import aligned_errors, intel_lab, victoria_park
from localisation import rms, summary, visit

from firewalker.experiments.exploration_score import explored_share
from firewalker.localisation.mapping.mapper import Mapper
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.navigation.explorer import ExplorationState, polygon
from firewalker.stack.in_process_exploration import InProcessExploration
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.survey import read_survey
from firewalker.world.world import load_world

LOOP_SIDE = 125
"""Metres."""
PASSED = 4.0
"""Metres from the trail within which a trunk has been passed."""
BUILDINGS = (
    "nav2_tb3_sandbox/tb3_sandbox.yaml",
    "nav2_depot/depot.yaml",
    "nobleo_basement_rgba/basement.yaml",
    "sentry_abs_path/scans.yaml",
    "willow/willow-2010-02-18-0.10.yaml",
)
BUILDING_REACH = 6.0
"""Metres each way from the start."""


@cache
def crossing(seed, mapping):
    world = random_forest(seed)
    start, goal = ends(world.grid)
    options = {"mapping": mapping, "motion": "smooth"}
    with Run(world, (*start, seed % 6 - 3), seed, keep_scans=mapping, **options) as run:
        return run.log, visit(run, goal)


def crossings(seeds, args):
    """Across a plot of 20 × 20 m, and the same walk with the map."""
    seeds = list(seeds)
    logs, goals = zip(*(crossing(seed, True) for seed in seeds), strict=True)
    mapped = [crossing(seed, False)[1] for seed in seeds]
    both = [
        pair
        for pair in zip(goals, mapped, strict=True)
        if pair[0]["claimed"] and pair[1]["claimed"]
    ]
    figures = summary(logs, goals, sum(goal["collisions"] for goal in goals))
    figures["falls"] = sum(goal["falls"] for goal in goals)
    figures["arrived_with_map"] = sum(goal["arrived"] for goal in mapped)
    figures["within_20_cm"] = sum(goal["final_error_m"] <= 0.2 for goal in goals)
    for key in ("distance_m", "sim_seconds"):
        ratio = sum(ours[key] for ours, _ in both) / sum(theirs[key] for _, theirs in both)
        figures[f"{key}_over_with_map"] = ratio
    return figures


def peer(seeds, args):
    """kiss-icp on the scans of `crossings`, with whichever of 12 settings does best on them."""
    runs = [(crossing(seed, True)[0], random_forest(seed).grid) for seed in seeds]
    theirs = [
        [rms(errors_without_map(log, grid, *setting)) for log, grid in runs]
        for setting in MAPPING_SETTINGS
    ]
    ours = [rms(np.hypot(*np.array(log.errors)[:, :2].T)) for log, _ in runs]
    return {
        "ours_rms_cm": 100 * rms(ours),
        "kiss_icp_rms_cm": 100 * min(map(rms, theirs)),
        "ours_median_run_cm": 100 * np.median(ours),
        "kiss_icp_median_run_cm": 100 * min(map(np.median, theirs)),
    }


def walk_loop(world, seed, corner):
    """Round a square and one goal further. Goals are 12.5 m apart, and a blocked one is skipped."""
    places = open_places(world.grid) @ (1, 1j)
    corners = corner + LOOP_SIDE * np.array([0, 1, 1 + 1j, 1j, 0])
    wanted = [
        *np.concatenate([np.linspace(a, b, 10, endpoint=False) for a, b in pairwise(corners)])
    ]
    start, *goals = (places[abs(places - each).argmin()] for each in [*wanted, *wanted[:2]])
    # Far from the start the robot claims no goal to 15 cm, since its map may have drifted more.
    options = {"mapping": True, "xy_goal_tolerance": 2.0}
    with Run(world, (start.real, start.imag, 0.0), seed, **options) as run:
        visits = [visit(run, (goal.real, goal.imag)) for goal in goals]
        figures = summary([run.log], visits, visits[-1]["collisions"])
        centres, _ = run.mapper.trunks
        trail = np.array(run.score.summary()["trail"]) @ (1, 1j)
    trunks = np.array(
        [complex(*each.start[:2]) for each in world.obstacles if each.kind == "trunk"]
    )
    passed = np.array([trunk for trunk in trunks if abs(trail - trunk).min() < PASSED])
    distances = abs(passed[:, None] - centres)
    rocks = np.array([complex(*each.centre[:2]) for each in world.obstacles if each.kind == "rock"])
    is_nearest = abs(np.append(trunks, rocks)[:, None] - centres).min(axis=0) >= distances - 1e-9
    # A small error in the first heading turns the whole map, so its shape is judged apart.
    found = centres[distances.argmin(axis=1)]
    misplaced = aligned_errors(found, passed)
    kept = ("pose_rms_cm", "pose_max_cm", "collisions", "x_in_2_sigma", "y_in_2_sigma", "ms_a_scan")
    return {key: figures[key] for key in kept} | {
        "distance_m": visits[-1]["distance_m"],
        "falls": visits[-1]["falls"],
        "pose_error_at_end_cm": 100 * math.hypot(*run.log.errors[-1][:2]),
        "trunks_passed": len(passed),
        "mapped_within_10_cm": np.mean(distances.min(axis=1) < 0.1),
        "within_10_cm_after_aligning": np.mean(misplaced < 0.1),
        "mapped_within_1_m": np.mean(distances.min(axis=1) < 1),
        "doubled": np.sum(np.sum(is_nearest & (distances < 1), axis=1) > 1),
    }


def loop(seeds, args):
    """500 m in a default forest."""
    (seed,) = seeds
    side = LOOP_SIDE + 16
    return walk_loop(make_forest(ForestOptions(size=(side, side), seed=seed)), seed, 8 + 8j)


def longleaf(seeds, args):
    """500 m in a surveyed stand of 146 trees a hectare, with no logs or rocks to steer by."""
    (seed,) = seeds
    if not args.data:
        return {}
    stems = read_survey(args.data / "stems" / "longleaf.csv")
    world = make_forest(ForestOptions(logs=0, rocks=0, seed=seed), stems)
    return walk_loop(world, seed, 37 + 37j)


def explore(world, start, seed, area):
    world = with_hazards(world, start, seed)
    with Run(world, start, seed, mapping=True, speed=0) as run:
        exploration = InProcessExploration(run, area)
        exploration.follow(lambda _: None, time_limit=3000)
        figures = exploration.outcome.figures()
        figures["returned"] = (
            exploration.explorer.state is ExplorationState.RETURNED and figures["arrived"]
        )
        figures["share"] = explored_share(exploration.map, world.grid, run.stack, area)
    return figures


def explorations_summary(runs):
    shares = [run["share"] for run in runs]
    return {
        "runs": len(runs),
        "mean_share": np.mean(shares),
        "least_share": min(shares),
        "over_99_percent": sum(share >= 0.99 for share in shares),
        **{key: sum(run[key] for run in runs) for key in ("returned", "falls", "collisions")},
        **{key: np.mean([run[key] for run in runs]) for key in ("distance_m", "sim_seconds")},
        "pose_rms_cm": 100 * rms([run["pose_rms_m"] for run in runs]),
    }


def explore_plot(seed):
    world = random_forest(seed, size=(12, 12))
    start, _ = ends(world.grid)
    return explore(world, (*start, seed % 6 - 3), seed, polygon([(0, 0), (12, 12)]))


def plots(seeds, args):
    """12 × 12 m, with pits and low logs."""
    return explorations_summary([explore_plot(seed) for seed in seeds])


def explore_building(seed, data):
    world = load_world(data / "rosmaps" / BUILDINGS[seed % len(BUILDINGS)])
    # The simulator builds no walls on unknown cells, so they become walls here.
    occupancy = np.where(world.grid.occupancy == 0, 0, 100).astype(np.int8)
    world = type(world).from_map(replace(world.grid, occupancy=occupancy))
    start = np.random.default_rng(seed).choice(open_places(world.grid))
    area = polygon([start - BUILDING_REACH, start + BUILDING_REACH])
    return explore(world, (*start, 0.0), seed, area)


def buildings(seeds, args):
    """12 × 12 m of each of five real maps, with pits and low logs."""
    if not args.data:
        return {}
    return explorations_summary([explore_building(seed, args.data) for seed in seeds])


def hour(seeds, args):
    """The scans of one closed patrol, given to the mapper again and again for an hour."""
    (seed,) = seeds
    world = random_forest(seed, slope=0, hills=0.05, density=600)
    places = open_places(world.grid)
    start, *goals = map(tuple, np.random.default_rng(seed).choice(places, 7))
    with Run(world, (*start, 0.0), seed, keep_scans=True) as run:
        for goal in (*goals, (*start, 0.0)):
            visit(run, goal)
        run.stand(1)
    scans = run.log.scans
    lap = scans[-1].base.flattened() @ scans[0].base.flattened().inverse()
    mapper = Mapper(
        run.stack.hexapod, run.log.truths[0].flattened() @ scans[0].base.flattened().inverse()
    )
    shift = lap.inverse() @ lap
    samples = []
    for number in range(36_000):
        if number and number % len(scans) == 0:
            shift = shift @ lap
        placed = scans[number % len(scans)].moved(shift)
        placed = replace(placed, scan=replace(placed.scan, time=number / 10))
        began = time.process_time()
        mapper.on_scan(placed, OdometryError())
        mapper.take_map()
        samples.append(time.process_time() - began)
        if number == 6000:
            early = (len(mapper.keyframes.graph.keyframes), psutil.Process().memory_info().rss)
    return {
        "lap_minutes": len(scans) / 600,
        "ms_a_scan_in_minutes_5_to_10": 1000 * np.mean(samples[3000:6000]),
        "ms_a_scan_in_minutes_55_to_60": 1000 * np.mean(samples[-3000:]),
        "keyframes_at_10_minutes": early[0],
        "keyframes_at_60_minutes": len(mapper.keyframes.graph.keyframes),
        "megabytes_gained": (psutil.Process().memory_info().rss - early[1]) / 1e6,
    }


PARTS = {
    "crossings": (crossings, 30),
    "peer": (peer, 15),
    "loop": (loop, 1),
    "longleaf": (longleaf, 1),
    "intel": (lambda _, args: intel_lab(args.data, 1) if args.data else {}, 1),
    "intel_backwards": (lambda _, args: intel_lab(args.data, -1) if args.data else {}, 1),
    "victoria_park": (lambda *_: victoria_park(), 1),
    "plots": (plots, 30),
    "buildings": (buildings, 5),
    "hour": (hour, 1),
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
