"""The learners on maps that they have not seen, judged by SciPy's Dijkstra, beside their peers.

`./run bench learners [PART…] [--seeds A-B] [--data DIR] [--json]`. For `dqn` and the peers each
seed is one training from nothing, and the maps are the same for all. Times are CPU time on one
thread, after imports and a warm-up.
"""

import time
from functools import cache, partial
from statistics import median

import numpy as np
import torch
from _learner_peers import greedy_cost, train_peer
from _learner_problems import BARE, cost_to_go, inflated, mazes, movingai, scattered
from _parts import run_parts

import firewalker as fw
from firewalker.errors import PlannerFailed
from firewalker.learning.recurrent_network import RecurrentNetwork
from firewalker.learning.settings import DQNSettings
from firewalker.learning.world import far_corners
from firewalker.stack.description import demo_defaults

SEEDS = 5
SIZES = (10, 32, 64)
SAME_COST = 1e-6
"""Relative; a costmap's costs are float32."""
PEER_TIME = 10
"""A peer trains for this many times as long as `dqn` did with the same seed."""


def timed(work):
    """(the result, CPU seconds)"""
    began = time.process_time()
    result = work()
    return result, time.process_time() - began


def path_cost(planner, costmap, start, goal):
    try:
        return planner.plan(costmap, start, goal).cost
    except PlannerFailed:
        return np.inf


@cache
def trained(seed):
    """(the network of `firewalker train --planner dqn --seed SEED`, CPU seconds)"""
    planner = fw.make_planner("dqn", seed=seed, episodes=DQNSettings().episodes)
    _, seconds = timed(planner.learner.train)
    return planner.network, seconds


def excess_of(network, problems):
    """Each path's cost over the cheapest, less 1, with four moves and then with eight."""
    excess = []
    for connectivity in (4, 8):
        planner = fw.make_planner("dqn", connectivity=connectivity)
        planner.network = network
        for *request, cheapest in problems:
            excess.append(path_cost(planner, *request) / cheapest[connectivity] - 1)
    return excess


def scores(excess):
    """From [seed, query], in which infinity is a goal not reached."""
    excess = np.array(excess)
    is_reached = np.isfinite(excess)
    is_cheapest = excess < SAME_COST
    figures = {
        "seeds": len(excess),
        "paths": excess.size,
        "reached": is_reached.mean(),
        "cheapest": is_cheapest.mean(),
        "worst_seed_reached": is_reached.mean(axis=1).min(),
        "worst_seed_cheapest": is_cheapest.mean(axis=1).min(),
    }
    if is_reached.any():
        figures["mean_excess"] = excess[is_reached].mean()
        figures["max_excess"] = excess[is_reached].max()
    return figures


def training(seeds, _):
    seconds = [trained(seed)[1] for seed in seeds]
    return {"median_s": median(seconds), "max_s": max(seconds)}


def demo(seeds, _):
    """The demo's short training, with its plan across its map."""
    costmap = fw.Costmap.from_map(fw.load_map(demo_defaults()["map"]))
    start, goal = far_corners(costmap)
    runs = []
    for seed in seeds:
        planner = fw.make_planner("dqn", seed=seed, from_scratch=True)
        runs.append(timed(partial(path_cost, planner, costmap, start, goal)))
    costs, seconds = zip(*runs, strict=True)
    return {
        "seeds": len(runs),
        "shortest": costs.count(cost_to_go(costmap, goal, 4)[start]),
        "median_s": median(seconds),
        "max_s": max(seconds),
    }


def judged_on(make_problems, folder=None):
    """A part for `dqn`; `folder` is the one under --data that `make_problems` takes."""

    def measure(seeds, args):
        if folder and not args.data:
            return {}
        problems = make_problems(args.data / folder) if folder else make_problems()
        return scores([excess_of(trained(seed)[0], problems) for seed in seeds])

    return measure


def untrained(seeds, _):
    """What the network's form does without learning."""
    return scores([excess_of(RecurrentNetwork(seed), scattered(10)) for seed in seeds])


def plan_time(size, maps):
    """The shipped weights beside `q_sweep`, each on a costmap that is new to it."""

    def measure(*_):
        figures = {}
        for name in ("dqn", "q_sweep"):
            for connectivity in (4, 8):
                planner = fw.make_planner(name, connectivity=connectivity)
                seconds = [
                    timed(partial(planner.plan, fw.Costmap(costmap.levels), start, goal))[1]
                    for costmap, start, goal, _ in scattered(size, maps)
                ]
                figures[f"{name}_{connectivity}_ms"] = 1000 * median(seconds)
        return figures

    return measure


def peer(name):
    """The environment has four moves, so only those are judged."""

    def measure(seeds, _):
        models = [train_peer(name, seed, PEER_TIME * trained(seed)[1]) for seed in seeds]
        figures = {"seeds": len(models), "steps": median(model.num_timesteps for model in models)}
        for size in SIZES:
            excess = [
                [greedy_cost(model, each) / each.cheapest[4] - 1 for each in scattered(size)]
                for model in models
            ]
            figures |= {f"{key}_{size}": scores(excess)[key] for key in ("reached", "cheapest")}
        return figures

    return measure


def corner_to_corner(size, seed):
    costmap = fw.Costmap.from_map(fw.load_map(f"random:{size}:0.25:{seed}"), **BARE)
    return costmap, *far_corners(costmap)


def on_one_map(name, size):
    """A learner that trains on each map until it stops by its own rule; a seed is a map."""

    def measure(seeds, _):
        seconds = []
        shortest = 0
        for seed in seeds:
            costmap, start, goal = corner_to_corner(size, seed)
            planner = fw.make_planner(name, seed=seed)
            cost, spent = timed(partial(path_cost, planner, costmap, start, goal))
            seconds.append(spent)
            shortest += cost == cost_to_go(costmap, goal, 4)[start]
        return {
            "maps": len(seconds),
            "shortest": shortest,
            "median_s": median(seconds),
            "max_s": max(seconds),
        }

    return measure


def numpy_updates_per_second(rules, updates=100_000):
    """The same episodes and update as a plain NumPy loop, on ready-made tables of the rules."""
    rng = np.random.default_rng(0)
    successor, reward, ends = rules[:3]
    q = np.zeros(reward.shape)
    state = length = 0
    began = time.process_time()
    for _ in range(updates):
        action = rng.integers(4) if rng.random() < 0.1 else q[state].argmax()
        after = successor[state, action]
        q[state, action] += 1.0 * (reward[state, action] + q[after].max() - q[state, action])
        state = after
        length += 1
        if ends[state] or length == 32:
            state = rng.integers(len(q))
            length = 0
    return updates / (time.process_time() - began)


def updates(seeds, _):
    rates = []
    for seed in seeds:
        costmap, _, goal = corner_to_corner(100, seed)
        table = fw.make_planner("q_learning", seed=seed).begin(costmap, None, goal)
        _, seconds = timed(table.learner.train)
        rates.append((table.learner.steps / seconds, numpy_updates_per_second(table.world.rules)))
    ours, plain = np.median(rates, axis=0).tolist()
    return {"per_s": ours, "numpy_per_s": plain, "speedup": ours / plain}


PARTS = {  # how each is measured, and with how many seeds by default
    "training": (training, SEEDS),
    "demo": (demo, SEEDS),
    **{f"random_{size}": (judged_on(partial(scattered, size)), SEEDS) for size in SIZES},
    "mazes": (judged_on(mazes), SEEDS),
    "movingai": (judged_on(movingai, "movingai"), SEEDS),
    "rosmaps": (judged_on(inflated, "rosmaps"), SEEDS),
    "untrained": (untrained, SEEDS),
    "plan_64": (plan_time(64, 100), 1),
    "plan_256": (plan_time(256, 20), 1),
    "plan_1000": (plan_time(1000, 3), 1),
    "sb3_dqn": (peer("dqn"), SEEDS),
    "sb3_ppo": (peer("ppo"), SEEDS),
    "paper_dqn_10": (on_one_map("paper_dqn", 10), 10),
    "q_learning_100": (on_one_map("q_learning", 100), 20),
    "q_learning_256": (on_one_map("q_learning", 256), 3),
    "q_learning_updates": (updates, 5),
}


def warm_up():
    """Load torch and the compiled kernels."""
    torch.set_num_threads(1)
    request = corner_to_corner(5, 0)
    for name in ("q_sweep", "q_learning", "paper_dqn", "dqn"):
        path_cost(fw.make_planner(name), *request)
    fw.make_planner("dqn", episodes=1).learner.train()


if __name__ == "__main__":
    warm_up()
    run_parts(__doc__, PARTS)
