"""Runs fire missions on seeded scenarios, in three parts.

  search  burns with hot spots, and cold ones beside a lawnmower pattern
  harsh   an independent fire, far worse than its forecast
  spots   fires within the forecast's limits, beside an oracle and a keep-out baseline

A burnover is the robot's centre within four true flame heights of a burning cell. Times are CPU
time.
"""

import argparse
import json
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
import numpy as np
from _fire_scenarios import (
    HEXAPOD,
    KINDS,
    KeepOut,
    Oracle,
    harsh_scenario,
    ours,
    scenario,
    unmeasured,
)
from _parts import seed_range
from _search_scenarios import burn, search
from tqdm import tqdm

from firewalker.cli.tables import table
from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.mission import Mission, tank_litres
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.grid.costmap import Costmap
from firewalker.job import Job
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.router import PlanningContext, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.stack.description import MOTION, Stack
from firewalker.stack.in_process import Simulation
from firewalker.stack.in_process_mission import LeggedRobot, PointRobot, run_mission
from firewalker.transform import Transform
from firewalker.world.forest import ForestOptions, make_forest

MISSIONS = {"mission": ours, "oracle": Oracle, "baseline": KeepOut}
LANE_SPACINGS = (2.5, 3.5, 5.0, 7.0)
LEGGED_SIDES = (14, 20)


def run(case, make_risk_assessor, robot):
    """One mission's figures."""
    virtual_fire = case.virtual_fire()
    return run_mission(
        Mission(make_risk_assessor(case, virtual_fire), tank_litres(HEXAPOD)), virtual_fire, robot
    ).figures


def as_a_point(case, make_risk_assessor):
    """The same, with a point for the robot."""
    return run(case, make_risk_assessor, PointRobot(case.config, case.plot, case.costmap, HEXAPOD))


def as_points(seed, water):
    """The figures of each of `MISSIONS` on one scenario."""
    case = scenario(seed, water)
    row = {name: as_a_point(case, make) for name, make in MISSIONS.items()}
    return row | {"seed": seed, "kind": case.kind}


def on_legs(seed, water, sensors):
    """The mission's figures on the whole stack in MuJoCo."""
    case = scenario(seed, water)
    return walking(case, sensors, partial(run, case, ours))


def walking(case, sensors, run_with):
    """The figures of `run_with` a robot on legs, and the simulator's."""
    stack = Stack(
        simulator="mujoco",
        start=case.config.base,
        headless=True,
        motion=MOTION,
        sensors=sensors,
        locomotion="classic",
    )
    with Simulation(stack, case.world) as simulation:
        robot = LeggedRobot(simulation)
        return run_with(robot) | robot.figures()


def total(runs, key):
    """One figure, summed."""
    return sum(run[key] for run in runs)


def burnovers(runs):
    """A scenario can begin with the base too close to high flames, which no mission can help."""
    return [run["burnovers"] for run in runs if run["seconds"] > 0]


def share(part, whole):
    """A fraction, or None of nothing."""
    return part / whole if whole else None


def summarise(rows):
    """One column of the table."""
    runs = {name: [row[name] for row in rows] for name in MISSIONS}
    out = {name: total(each, "extinguished") for name, each in runs.items()}
    return {
        "scenarios": len(rows),
        "spots": out["mission"] + total(runs["mission"], "remaining"),
        "no_go": sum(run["phase"] == "no_go" for run in runs["mission"]),
        "returned": total(runs["mission"], "returned"),
        "burnovers": sum(burnovers(runs["mission"])),
        "too_close_at_the_start": total(runs["mission"], "burnovers")
        - sum(burnovers(runs["mission"])),
        "extinguished": out["mission"],
        "oracle_extinguished": out["oracle"],
        "oracle_burnovers": sum(burnovers(runs["oracle"])),
        "extinguished_share": share(out["mission"], out["oracle"]),
        "baseline_burnovers": sum(burnovers(runs["baseline"])),
        "baseline_burnt_scenarios": sum(map(bool, burnovers(runs["baseline"]))),
        "baseline_extinguished_share": share(out["baseline"], out["oracle"]),
    }


def forecast_and_route_ms():
    """From nothing but the map: rates, a forecast that fills 500×500 cells, and a checked route."""
    grid = make_forest(ForestOptions(size=(50, 50), resolution=0.1, slope=5, seed=7)).grid
    fires = [(x, y) for x in (12, 25, 38) for y in (12, 25, 38)]
    wind = {"speed": 2.2, "toward": 45}
    config = MissionConfig(base=(1.5, 1.5), wind=wind, fuel="FM8", fires=fires)
    times = []
    for _ in range(6):
        context = PlanningContext(Costmap.from_map(grid), HEXAPOD.radius)
        began = time.process_time()
        router = DeadlineRouter(lambda: 0.0)
        router.deadlines = RiskAssessor(config, FireGrid.from_map(grid), HEXAPOD).deadlines(0.0)
        router.route(RouterOptions(), context, Transform.planar(1.5, 1.5), Goal(3 + 45j), Job())
        times.append(time.process_time() - began)
    return 1000 * float(np.median(times[1:]))  # the first loads the kernels


def spots(each, seeds, args):
    """Fires that are half to twice as fast as forecast, with the wind turned by up to 45°."""
    rows = each(partial(as_points, water=args.water), seeds or range(1000, 1200))
    legged = [row for row in rows if row["mission"]["phase"] != "no_go"][: args.physics]
    walk = partial(on_legs, water=args.water, sensors=args.sensors)
    legs = each(walk, [row["seed"] for row in legged])
    columns = {"all": summarise(rows)}
    columns |= {kind: summarise([row for row in rows if row["kind"] == kind]) for kind in KINDS}
    gaps = [row["mission"]["least_gap_m"] for row in rows if row["mission"]["seconds"] > 0]
    columns["all"]["least_gap_m"] = min(filter(None, gaps), default=None)
    columns["all"]["forecast_and_route_ms"] = forecast_and_route_ms()
    columns["on legs"] = fire_totals(legs)
    columns["those as points"] = fire_totals([row["mission"] for row in legged])
    return columns


def fire_totals(runs):
    """The figures that any runs against a spreading fire have."""
    return {
        "scenarios": len(runs),
        "spots": total(runs, "extinguished") + total(runs, "remaining"),
        "no_go": sum(run["phase"] == "no_go" for run in runs),
        "returned": total(runs, "returned"),
        "burnt_scenarios": sum(map(bool, burnovers(runs))),
        "least_gap_m": min(
            (run["least_gap_m"] or 9 for run in runs if run["seconds"]), default=None
        ),
        "extinguished": total(runs, "extinguished"),
    } | walking_totals(runs)


def walking_totals(runs):
    """The simulator's figures, for runs on legs."""
    if not runs or "falls" not in runs[0]:
        return {}
    errors = {"pose_max_error_m": max(run["pose_max_error_m"] for run in runs)}
    return {key: total(runs, key) for key in ("collisions", "falls")} | errors


def harsh_as_a_point(seed, measures):
    """One mission against the independent fire; the baseline `measures` no spread."""
    case = harsh_scenario(seed)
    return as_a_point(case if measures else unmeasured(case), ours)


def harsh_on_legs(seed, sensors):
    """The same on the whole stack."""
    case = harsh_scenario(seed)
    return walking(case, sensors, partial(run, case, ours))


def harsh(each, seeds, args):
    """A robot that knew everything could stay at home, so every burnover after the start counts."""
    seeds = seeds or range(2000, 2200)
    runs = each(partial(harsh_as_a_point, measures=True), seeds)
    going = [seed for seed, run in zip(seeds, runs, strict=True) if run["phase"] != "no_go"]
    return {
        "mission": fire_totals(runs),
        "not measuring": fire_totals(each(partial(harsh_as_a_point, measures=False), seeds)),
        "on legs": fire_totals(
            each(partial(harsh_on_legs, sensors=args.sensors), going[: args.physics])
        ),
    }


def search_as_a_point(seed, is_cold=False, spacing=None):
    """One search."""
    case = burn(seed, is_cold=is_cold)
    robot = PointRobot(case.config, FireGrid.from_map(case.world.grid), case.costmap, HEXAPOD)
    return search(case, robot, spacing)


def search_on_legs(seed, sensors):
    """One on the whole stack, on a smaller plot."""
    case = burn(seed, side=LEGGED_SIDES)
    return walking(case, sensors, partial(search, case))


def search_totals(runs):
    """One column of the search's table."""
    if not runs:
        return {}
    states = Counter(state for run in runs for state in run["states"])
    keys = "returned", "visible", "found", "false_alarms", "wrongly_out", "walked_over"
    return {
        "plots": len(runs),
        "ground_seen": total(runs, "seen") / len(runs),
        "least_ground_seen": min(run["seen"] for run in runs),
        "sides_seen": total(runs, "sides") / len(runs),
        "hectares_an_hour": 3600 * total(runs, "hectares") / total(runs, "seconds"),
        **{key: total(runs, key) for key in keys},
        "worst_place_error_m": max(run["worst_place_error_m"] or 0 for run in runs),
        **states,
    } | walking_totals(runs)


def searches(each, seeds, args):
    """The rate of searching alone is taken on cold plots, which the lawnmower gets too."""
    seeds = seeds or range(3000, 3100)
    cold = seeds[: max(len(seeds) // 5, 1)]
    columns = {
        "hot spots": each(search_as_a_point, seeds),
        "on legs": each(partial(search_on_legs, sensors=args.sensors), seeds[: args.physics]),
        "cold": each(partial(search_as_a_point, is_cold=True), cold),
    }
    for spacing in LANE_SPACINGS:
        mown = each(partial(search_as_a_point, is_cold=True, spacing=spacing), cold)
        columns[f"lanes {spacing:g} m"] = mown
    return {name: search_totals(runs) for name, runs in columns.items()}


PARTS = {"search": searches, "harsh": harsh, "spots": spots}


def shown(value):
    """A figure in a table."""
    return "" if value is None else f"{value:.3g}" if value % 1 > 0 else f"{value:.0f}"


def main():
    """Run the scenarios, and print the tables."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--part", choices=PARTS, action="append", help="by default, all")
    parser.add_argument("--seeds", type=seed_range, metavar="A-B")
    parser.add_argument("--physics", type=int, default=30, help="how many also run in MuJoCo")
    parser.add_argument("--water", type=float, help="litres on a m² that put a fire out, in spots")
    parser.add_argument(
        "--sensors", choices=("realistic", "ideal"), default="realistic", help="of those on legs"
    )
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)

    results = {}
    with ProcessPoolExecutor(args.jobs, initializer=cv2.setNumThreads, initargs=(1,)) as pool:

        def each(run, seeds):
            return list(tqdm(pool.map(run, seeds), total=len(seeds), unit=" runs", mininterval=5))

        for part in args.part or PARTS:
            columns = results[part] = PARTS[part](each, args.seeds, args)
            keys = dict.fromkeys(key for column in columns.values() for key in column)
            rows = [[key, *(shown(column.get(key)) for column in columns.values())] for key in keys]
            if not args.json:
                print(f"{table([part, *columns], rows)}\n", flush=True)
    if args.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
