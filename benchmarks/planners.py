"""Times q_sweep beside pyastar2d (C++), 4-connected, where both solve the same problem.

Give folders of MovingAI .map files, which are used bare, and map_server YAML files, which are
inflated. Without any, it makes maps of its own. Times are CPU time on one thread.
"""

import argparse
import json
import sys
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

import cv2
import numpy as np
import pyastar2d
from _parts import seed_range
from tqdm import tqdm

import firewalker as fw
from firewalker.errors import NoPath

BARE = {"robot_radius": 0, "inflation_radius": 0}
INFLATED = {"robot_radius": 0.25, "inflation_radius": 0.55}
QUERIES = 100


def seconds(work):
    """The best of up to five rounds, stopping once they have taken a second."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def stand_of_trees(side, rng):
    """Trunks of 10 to 50 cm, one to 8 m², on 5 cm cells."""
    occupancy = np.zeros((side, side), np.int8)
    for col, row, radius in rng.integers([0, 0, 1], [side, side, 6], (side**2 // 3200, 3)).tolist():
        cv2.circle(occupancy, (col, row), radius, 100, cv2.FILLED)
    return fw.GridMap(occupancy, 0.05)


def maps(folders, rng):
    """(name, map, costmap options)"""
    if not folders:
        for name in ("random:32:0.1:1", "random:512:0.1:1", "random:512:0.3:1"):
            yield name, fw.load_map(name), BARE
        for side in (400, 2000):
            yield f"trees {side}", stand_of_trees(side, rng), INFLATED
    for file in (file for folder in folders for file in sorted(folder.rglob("*"))):
        if file.suffix in (".map", ".yaml", ".yml"):
            try:
                yield file.stem, fw.load_map(file), BARE if file.suffix == ".map" else INFLATED
            except fw.FirewalkerError as error:
                print(f"Left out: {error}", file=sys.stderr)


def draw_queries(costmap, rng, reachable=True):
    """Pairs of different, passable cells; fewer than QUERIES if such pairs are very rare."""
    free = np.argwhere(~costmap.blocked)
    pairs = rng.choice(free, (100 * QUERIES, 2)) if len(free) else np.empty((0, 2, 2), int)
    regions = costmap.regions[pairs[..., 0], pairs[..., 1]]
    wanted = ((regions[:, 0] == regions[:, 1]) == reachable) & np.ptp(pairs, axis=1).any(axis=1)
    return [tuple(map(tuple, pair)) for pair in pairs[wanted][:QUERIES].tolist()]


def plan_all(levels, queries, connectivity=4):
    """With a new planner on a new costmap, so that all preparation counts."""
    planner, costmap = fw.make_planner("q_sweep", connectivity=connectivity), fw.Costmap(levels)
    return [planner.plan(costmap, *query).cost for query in queries]


def compare(grid, options, rng):
    """One map's figures, with times in seconds a query; None if nothing connects."""
    costmap = fw.Costmap.from_map(grid, **options)
    if len(queries := draw_queries(costmap, rng)) < QUERIES:
        return None
    weights, paths = np.array(costmap.cost), []

    def peer():
        paths[:] = [pyastar2d.astar_path(weights, *query) for query in queries]

    theirs = seconds(peer) / QUERIES
    expected = [weights[*path[1:].T].sum(dtype=float) for path in paths]
    np.testing.assert_allclose(plan_all(costmap.levels, queries), expected, rtol=1e-6)
    ours = seconds(lambda: plan_all(costmap.levels, queries)) / QUERIES

    # Each query meets a costmap that the planner has not seen. Making those is not planning.
    planner, unseen = fw.make_planner("q_sweep"), []
    unseen += (fw.Costmap(costmap.levels) for _ in range(5 * QUERIES))
    first = seconds(lambda: [planner.plan(unseen.pop(), *each) for each in queries]) / QUERIES

    free = (grid.occupancy != 100).view(np.uint8)
    transform = seconds(lambda: cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE))
    return {
        "cells": costmap.levels.size,
        "pyastar2d_s": theirs,
        "q_sweep_s": ours,
        "speedup": theirs / ours,
        "first_query_speedup": theirs / first,
        "eight_connected_s": seconds(lambda: plan_all(costmap.levels, queries, 8)) / QUERIES,
        "unreachable_over_reachable": unreachable_over_reachable(costmap, rng),
        "costmap_over_opencv": seconds(lambda: fw.Costmap.from_map(grid, **options)) / transform,
    }


def unreachable_over_reachable(costmap, rng):
    """With a wall through the middle of the free cells, after one query, labelling included."""
    levels = costmap.levels.copy()
    levels[:, int(np.median(np.nonzero(~costmap.blocked)[1]))] = 100
    walled, times = fw.Costmap(levels), []
    reachable, unreachable = draw_queries(walled, rng), draw_queries(walled, rng, reachable=False)
    if min(len(reachable), len(unreachable)) < QUERIES:
        return None
    for queries in (unreachable, reachable) * 3:
        planner, fresh = fw.make_planner("q_sweep"), fw.Costmap(levels)
        planner.plan(fresh, *reachable[0])
        began = time.process_time()
        for query in queries:
            with suppress(NoPath):
                planner.plan(fresh, *query)
        times.append(time.process_time() - began)
    return min(times[::2]) / min(times[1::2])


def at_scale(side, rng):
    """Seconds for each stage on a stand of trees, and the peak memory of planning."""
    grid = stand_of_trees(side, rng)
    costmap = fw.Costmap.from_map(grid, **INFLATED)
    queries, planner = draw_queries(costmap, rng), fw.make_planner("q_sweep")
    tracemalloc.start()
    plan_all(costmap.levels, queries)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {
        "costmap_s": seconds(lambda: fw.Costmap.from_map(grid, **INFLATED)),
        "query_s": seconds(lambda: plan_all(costmap.levels, queries)) / QUERIES,
        "first_query_s": seconds(lambda: plan_all(costmap.levels, queries[:1])),
        "eight_connected_s": seconds(lambda: plan_all(costmap.levels, queries[:20], 8)) / 20,
        "bytes_per_cell": peak / costmap.levels.size,
    } | (
        {"q_table_s": seconds(lambda: planner.q_table(costmap, queries[0][1]))}
        if side < 2000
        else {}
    )


def summarise(rows):
    def column(name):
        return [row[name] for row in rows.values() if row[name] is not None]

    return {
        "speedup": geometric_mean(column("speedup")),
        "worst_speedup": min(column("speedup")),
        "first_query_speedup": geometric_mean(column("first_query_speedup")),
        "worst_unreachable_over_reachable": max(column("unreachable_over_reachable"), default=None),
        "worst_costmap_over_opencv": max(column("costmap_over_opencv")),
    }


def show(title, rows):
    """A table whose columns named *_s are in milliseconds."""
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    heads = [name.removesuffix("_s") + "_ms" * name.endswith("_s") for name in names]
    print(f"\n{title:24}", *(f"{head:>9}" for head in heads))
    for label, row in rows.items():
        values = [
            (row.get(name) or np.nan) * (1000 if name.endswith("_s") else 1) for name in names
        ]
        cells = (
            f"{v:{max(len(head), 9)}.{4 if v < 1e4 else 9}g}"
            for v, head in zip(values, heads, strict=True)
        )
        print(f"{label:24}", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seeds", type=seed_range, default=[0], help="A-B, for the queries")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    rng, rows = np.random.default_rng(list(args.seeds)), {}
    warm = fw.Costmap.from_map(stand_of_trees(200, rng), **INFLATED)
    for connectivity in (4, 8):  # loading the kernels is no part of a query
        plan_all(warm.levels, draw_queries(warm, rng), connectivity)

    for name, grid, options in tqdm(maps(args.folders, rng), unit=" maps", disable=None):
        if row := compare(grid, options, rng):
            rows[name + "'" * (name in rows)] = row
        else:
            print(f"Left out: no two cells of {name} connect.", file=sys.stderr)
    if not rows:
        parser.error("those folders hold no map to plan on")
    summary = summarise(rows)
    scale = {f"{side} × {side}": at_scale(side, rng) for side in (1265, 4000)}
    if args.json:
        print(json.dumps(summary | {"maps": rows, "scale": scale}))
    else:
        show("map", rows)
        show("", {"all maps": summary})
        show("trees", scale)


if __name__ == "__main__":
    main()
