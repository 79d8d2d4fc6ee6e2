"""Runs the fire mission on seeded scenarios, beside an oracle and a keep-out baseline.

The true fire is half to twice as fast as forecast, with its wind turned by up to 45°. A burnover
is the robot's centre within four true flame heights of a burning cell. Times are CPU time.
"""

import argparse
import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
import numpy as np
from _fire_scenarios import HEXAPOD, KINDS, KeepOut, Oracle, ours, scenario
from _parts import seed_range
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
    stack = Stack(
        simulator="mujoco", start=case.config.base, headless=True, motion=MOTION, sensors=sensors
    )
    with Simulation(stack, case.world) as simulation:
        robot = LeggedRobot(simulation)
        return run(case, ours, robot) | robot.figures()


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


def main():
    """Run the scenarios, and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default=range(1000, 1200), metavar="A-B")
    parser.add_argument("--physics", type=int, default=10, help="how many also run in MuJoCo")
    parser.add_argument("--water", type=float, help="litres on a m² that put a fire out")
    parser.add_argument(
        "--sensors", choices=("realistic", "ideal"), default="realistic", help="of those on legs"
    )
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)

    with ProcessPoolExecutor(args.jobs, initializer=cv2.setNumThreads, initargs=(1,)) as pool:

        def each(run, seeds, **options):
            results = pool.map(partial(run, water=args.water, **options), seeds)
            return list(tqdm(results, run.__name__, len(seeds), unit=" scenarios", mininterval=5))

        rows = each(as_points, args.seeds)
        legged = [row for row in rows if row["mission"]["phase"] != "no_go"][: args.physics]
        walked = each(on_legs, [row["seed"] for row in legged], sensors=args.sensors)
        for row, legs in zip(legged, walked, strict=True):
            row["legs"] = legs

    kinds = {kind: summarise([row for row in rows if row["kind"] == kind]) for kind in KINDS}
    result = summarise(rows)
    result["calm_share"] = share(kinds["calm"]["extinguished"], kinds["calm"]["spots"])
    gaps = [row["mission"]["least_gap_m"] for row in rows if row["mission"]["seconds"] > 0]
    result["least_gap_m"] = min(filter(None, gaps), default=None)
    result["forecast_and_route_ms"] = forecast_and_route_ms()
    legs = [row["legs"] for row in legged]
    keys = "burnovers", "extinguished", "remaining", "returned", "collisions", "falls", "seconds"
    physics = {"scenarios": len(legs)} | {key: total(legs, key) for key in keys}
    physics["speed_m_s"] = share(total(legs, "distance_m"), total(legs, "walking_seconds"))
    physics["pose_max_error_m"] = max((run["pose_max_error_m"] for run in legs), default=None)
    for key in ("extinguished", "seconds"):
        physics[f"{key}_as_a_point"] = total([row["mission"] for row in legged], key)
    if args.json:
        print(json.dumps(result | {"kinds": kinds, "physics": physics, "runs": rows}))
        return

    def shown(value):
        return "" if value is None else f"{value:.3g}" if value % 1 > 0 else f"{value:.0f}"

    columns = [result, *kinds.values()]
    print(table(["", "all", *kinds], [[k, *(shown(c.get(k)) for c in columns)] for k in result]))
    print(f"\n{table(['in MuJoCo', ''], [[key, shown(value)] for key, value in physics.items()])}")


if __name__ == "__main__":
    main()
