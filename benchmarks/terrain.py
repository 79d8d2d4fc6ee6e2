"""Does `terrain_q` pay? It is measured on plots that it has never seen, beside its baselines.

Seeds below 500 are for training, and 500 to 1999 were used in tuning. Times are CPU time.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

for threads in ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(threads, "1")  # as the `firewalker` command does

# ruff: noqa: E402
import numpy as np
from _parts import seed_range
from _terrain_costmap import CostmapPlanner, search_weights
from _terrain_grid import CELL, HiddenWorld
from _terrain_walks import TIME_LIMIT, cross_plot
from tqdm import tqdm

import firewalker as fw
from firewalker.experiments.terrain.experience_files import load_rollouts
from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.experiments.terrain.training import train
from firewalker.grid.geometry import OCCUPIED
from firewalker.hexapod.model import Hexapod
from firewalker.learning.terrain.network import TrainingOptions
from firewalker.planners.sweep import Sweep

EXPERIENCE = Path(__file__).with_name("terrain_experience.safetensors")
PARTS = ("walks", "grid", "goals", "speed")
FIRST_UNSEEN_SEED = 2000
OTHERS_EVERY = 5
"""Walks take most of the time, so all but the headline's two planners cross only some plots."""
GRID_MAPS = 40
GRID_PLOTS, GRID_MOVES = 200, 1000
GRID_TRAINING = {"updates": 12_000, "batch_size": 1024, "weight_decay": 0.01}
QUERIES = 20


def spread(values):
    values = np.asarray(values, float)
    deviation = values.std(ddof=1) if len(values) > 1 else 0.0
    summary = {"mean": values.mean(), "sd": deviation, "median": np.median(values)}
    return summary | {"min": values.min(), "max": values.max(), "n": len(values)}


def saving(ours, theirs):
    """Of the total time, with a 95% interval from resampling the plots."""
    draws = np.random.default_rng(0).integers(len(ours), size=(10_000, len(ours)))
    low, high = np.quantile(1 - ours[draws].sum(1) / theirs[draws].sum(1), [0.025, 0.975])
    return {
        "saving": 1 - ours.sum() / theirs.sum(),
        "low": low,
        "high": high,
        "median_saving": np.median(1 - ours / theirs),
        "quicker_on": int((ours < theirs).sum()),
        "n": len(ours),
    }


def timed(work, *args):
    began = time.process_time()
    return work(*args), time.process_time() - began


def trained(rollouts, robot, connectivity, **options):
    """A planner with a new network, and the seconds that training took."""
    network, seconds = timed(train, rollouts, robot, TrainingOptions(**options))
    with tempfile.TemporaryDirectory() as folder:
        network.save(file := Path(folder, "weights.safetensors"))
        return fw.make_planner("terrain_q", policy_file=file, connectivity=connectivity), seconds


def walks(args):
    """The shipped network, and baselines made from the experience that it was trained on."""
    robot = Hexapod.load().robot.model_dump(mode="json")
    rollouts, moves = load_rollouts(EXPERIENCE, robot), 8 if args.motion == "smooth" else 4
    plain, with_cover = search_weights(rollouts)
    training = [trained(rollouts, robot, moves, seed=seed)[1] for seed in range(3)]
    planners = {
        "terrain_q": fw.make_planner("terrain_q", connectivity=moves),
        "supervised": trained(rollouts, robot, moves, method="supervised")[0],
        "costmap_with_cover": CostmapPlanner(with_cover, connectivity=moves),
        "costmap": CostmapPlanner(plain, connectivity=moves),
        "shortest": fw.make_planner("astar", connectivity=moves),
    }
    headline = {name: planners[name] for name in ("terrain_q", "costmap_with_cover")}
    plots = [
        cross_plot(seed, headline if index % args.every else planners, args.motion)
        for index, seed in enumerate(tqdm(args.seeds, "walks"))
    ]

    def figures(name, key, beside):
        return np.array([plot[name][key] for plot in plots if beside in plot])

    def summary(name, beside):
        seconds, falls, metres = (figures(name, k, beside) for k in ("seconds", "falls", "metres"))
        unfinished = (seconds >= TIME_LIMIT).sum()
        return spread(seconds) | {
            "falls": int(falls.sum()),
            "unfinished": int(unfinished),
            "failed": int(((falls > 0) | (seconds >= TIME_LIMIT)).sum()),
            "metres": metres.mean(),
        }

    rows = {name: summary(name, name) for name in planners}
    rows |= {f"{name}, on the same plots": summary(name, "shortest") for name in headline}
    savings = {
        name: saving(figures("terrain_q", "seconds", name), figures(name, "seconds", name))
        for name in list(planners)[1:]
    }
    return {
        "saving_over_costmap_with_cover": savings["costmap_with_cover"]["saving"],
        "saving_over_shortest": savings["shortest"]["saving"],
        "walking_seconds": rows,
        "savings": savings,
        "costmap_weights": {"costmap": plain.named(), "costmap_with_cover": with_cover.named()},
        "training_seconds": {"robot": spread(training)},
        "each_plot": [{"seed": seed} | plot for seed, plot in zip(args.seeds, plots, strict=True)],
    }


def grid(args):
    """Each policy's exact expected cost, from every cell to a random goal."""
    rng = np.random.default_rng(0)
    rollouts = [HiddenWorld(32, seed).experience(GRID_MOVES, rng) for seed in range(GRID_PLOTS)]
    print("Training in the grid world...", file=sys.stderr)
    ours, seconds = trained(rollouts, {}, 4, **GRID_TRAINING)
    plain, with_cover = search_weights(rollouts[::4], ahead=CELL)
    by_dijkstra = {
        "terrain_q_paths": ours,
        "supervised": trained(rollouts, {}, 4, method="supervised", **GRID_TRAINING)[0],
        "costmap_with_cover": CostmapPlanner(with_cover),
        "costmap": CostmapPlanner(plain),
        "shortest": None,
    }
    excess = {}
    for side, seeds in ((64, args.seeds[:GRID_MAPS]), (512, args.seeds[:GRID_MAPS:10])):
        for seed in tqdm(seeds, f"{side}×{side}"):
            world = HiddenWorld(side, seed)
            costmap = world.costmap
            goal = tuple(np.random.default_rng(seed).choice(np.argwhere(costmap.largest_region())))
            tables = {"terrain_q": -ours.q_table(costmap, goal)}
            tables["supervised_with_slip"] = -by_dijkstra["supervised"].q_table(costmap, goal)
            for name, planner in by_dijkstra.items():
                sweep = Sweep(costmap, 4, planner and planner.move_costs(costmap))
                tables[name] = sweep.action_costs(sweep.cost_to_go(goal))
            orders = {name: nearest_first(table, goal) for name, table in tables.items()}
            oracle = world.expected_seconds(orders["terrain_q"])
            for name, table in tables.items():
                cost = world.expected_seconds(orders[name], table.argmin(axis=2))
                excess.setdefault(f"{name} {side}", []).append(cost / oracle - 1)
    return {
        "excess_over_oracle": max(np.mean(excess[f"terrain_q {side}"]) for side in (64, 512)),
        "excess": {name: spread(values) for name, values in excess.items()},
        "grid_training_seconds": seconds,
    }


def nearest_first(action_costs, goal):
    to_go = action_costs.min(axis=2)
    to_go[goal] = 0
    return np.argsort(to_go, axis=None)[: np.isfinite(to_go).sum()]


def maze(rooms, rng):
    """A perfect maze with corridors of one cell: each room opens west or south."""
    cells = np.full((2 * rooms - 1,) * 2, OCCUPIED, np.int8)
    cells[::2, ::2] = cells[0] = cells[:, 0] = 0
    west = rng.random((rooms - 1, rooms - 1)) < 0.5
    cells[2::2, 1::2][west] = cells[1::2, 2::2][~west] = 0
    return fw.GridMap(cells)


def goals(args):
    """Each map bare, where the path must be a shortest one, and laid over a forest's ground."""
    seeds, rng = args.seeds[:5], np.random.default_rng(args.seeds[0])
    kinds = {
        "random": [fw.load_map(f"random:128:0.3:{seed}") for seed in seeds],
        "mazes": [maze(64, rng) for _ in seeds],
        "given": [fw.load_map(file) for folder in args.maps for file in folder.glob("*.map")],
    }
    ours, astar, rows = fw.make_planner("terrain_q"), fw.make_planner("astar"), {}
    for kind, grid in tqdm([(name, each) for name in kinds for each in kinds[name]], "goals"):
        row = rows.setdefault(kind, {"goals": 0, "bare_shortest": 0, "on_terrain_reached": 0})
        bare = fw.Costmap(grid.occupancy, 0.1)
        ground = random_plot(
            seeds[0], size=(np.array(grid.shape[::-1]) / 10).tolist(), resolution=0.1
        )
        hilly = replace(bare, layers=ground.grid.layers)
        for start, goal in rng.choice(np.argwhere(bare.largest_region()), (QUERIES, 2)):
            row["goals"] += 1
            shortest = astar.plan(bare, start, goal).cost
            try:
                row["bare_shortest"] += ours.plan(bare, start, goal).cost == shortest
                row["on_terrain_reached"] += bool(
                    (ours.plan(hilly, start, goal).cells[-1] == goal).all()
                )
            except fw.FirewalkerError as error:
                print(error, file=sys.stderr)
    return {"goals": rows}


def speed(args):
    """The first plan includes loading the weights, but not importing Python's modules."""
    times = {}
    for seed in tqdm(args.seeds[:5], "speed"):
        costmap = fw.Costmap.from_map(random_plot(seed, size=(25.6, 25.6)).grid)
        region = np.argwhere(costmap.largest_region())
        for moves in (4, 8):
            Sweep(costmap, moves).path(*map(tuple, region[:2]))  # loads compiled code
            fw.make_planner("astar", connectivity=moves).plan(costmap, *region[:2])
            ends = np.random.default_rng(seed).choice(region, (QUERIES, 2))
            planner, loading = timed(lambda n: fw.make_planner("terrain_q", connectivity=n), moves)
            found = {
                "first": [loading + timed(planner.plan, costmap, *region[[0, -1]])[1]],
                "later": [timed(planner.plan, costmap, *pair)[1] for pair in ends],
                "new_marks": [timed(planner.plan, replace(costmap), *pair)[1] for pair in ends[:5]],
            }
            for name, seconds in found.items():
                times.setdefault(f"{name} {moves}-connected", []).extend(seconds)
    return {"plan_seconds": {name: spread(seconds) for name, seconds in times.items()}}


def show(results):
    for title, rows in results.items():
        if isinstance(rows, dict):
            print(f"\n{title}")
            for name, row in rows.items():
                print(f"  {name:30}", "  ".join(f"{k} {v:.4g}" for k, v in row.items()))
        elif not isinstance(rows, list):
            print(f"\n{title}: {rows:.4g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, help="folders of MovingAI .map files")
    parser.add_argument("--seeds", type=seed_range, default="2000-2119", metavar="A-B")
    parser.add_argument(
        "--every",
        type=int,
        choices=range(1, 11),
        default=OTHERS_EVERY,
        metavar="N",
        help="planners other than terrain_q and the costmap with cover cross every Nth plot",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--motion", choices=("smooth", "moves"), default="smooth")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    if args.seeds[0] < FIRST_UNSEEN_SEED:
        print(f"Seeds below {FIRST_UNSEEN_SEED} were used in training or tuning.", file=sys.stderr)
    results = {}
    for part in (walks, grid, goals, speed):
        results |= part(args) if part.__name__ in args.only else {}
    if args.json:
        print(json.dumps(results, default=float))
    else:
        show(results)


if __name__ == "__main__":
    main()
