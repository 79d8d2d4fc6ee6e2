"""The learners beside their peers: `./run bench learners [PART…] [--seeds A-B] [--json]`.

Times are CPU seconds on one thread, after imports and a warm-up. Our learners run until they stop
by their own rule, and SciPy's Dijkstra judges the path afterwards. The peer is stopped at its first
optimal path, and is not charged for the judging. Settings were tuned on map seeds below 1000.
"""

import os
import tempfile
import time
from contextlib import suppress
from statistics import median

import numpy as np
import scipy.sparse
import torch
from _parts import run_parts
from scipy.sparse.csgraph import dijkstra
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv

import firewalker as fw
from firewalker.learning.environment import GridWorldEnv
from firewalker.learning.world import far_corners

PEER = {
    "worlds": 32,
    "world": {
        "observation": "position",
        "random_starts": True,
        "rewards": {"visited_reward": None},
    },
    "policy_kwargs": {"net_arch": [], "optimizer_kwargs": {"betas": (0.0, 0.999)}},
    "learning_rate": 0.05,
    "batch_size": 1024,
    "buffer_size": 20_000,
    "learning_starts": 1000,
    "train_freq": 1,
    "target_update_interval": 32,
    "gamma": 1.0,
    "exploration_initial_eps": 1.0,
    "exploration_final_eps": 1.0,
}
"""The best of some 130 tries over the encoding, the layers, the optimiser and these values."""
PEER_LIMIT = 10.0
"""Seconds; a peer that has not found the path by then is counted as if it just had."""


def problem(size, seed):
    grid = fw.load_map(f"random:{size}:0.25:{seed}")
    costmap = fw.Costmap.from_map(grid, robot_radius=0, inflation_radius=0)
    return costmap, *far_corners(costmap)


def fewest_moves(costmap, start, goal):
    line = scipy.sparse.eye(costmap.shape[0], k=1)
    free = scipy.sparse.diags((~costmap.blocked).ravel().astype(float))
    graph = (free @ scipy.sparse.kronsum(line, line) @ free).tocsr()
    graph.eliminate_zeros()
    start, goal = np.ravel_multi_index(np.transpose([start, goal]), costmap.shape)
    return dijkstra(graph, directed=False, indices=start)[goal]


def time_ours(name, size, seed):
    """(seconds, whether the path is optimal)"""
    costmap, start, goal = problem(size, seed)
    began = time.process_time()
    try:
        cost = fw.make_planner(name, seed=seed).plan(costmap, start, goal).cost
    except fw.FirewalkerError:
        cost = np.inf
    return time.process_time() - began, bool(cost == fewest_moves(costmap, start, goal))


class Stop(Exception):
    pass


def time_peer(size, seed, settings=PEER, limit=PEER_LIMIT):
    """(seconds, whether it found an optimal path) for stable-baselines3."""
    costmap, start, goal = problem(size, seed)
    best = fewest_moves(costmap, start, goal)
    settings = dict(settings)
    worlds, world = settings.pop("worlds"), settings.pop("world")
    probe = GridWorldEnv(costmap, **world | {"random_starts": False})
    judging, optimal = 0.0, False

    class Judged(DQN):
        def train(self, *args, **kwargs):
            nonlocal judging, optimal
            super().train(*args, **kwargs)
            paused = time.process_time()
            optimal = greedy_moves(self, probe) == best
            judging += time.process_time() - paused
            if optimal or time.process_time() - began - judging > limit:
                raise Stop

    began = time.process_time()
    env = DummyVecEnv([lambda: GridWorldEnv(costmap, **world)] * worlds)
    with suppress(Stop):
        Judged("MlpPolicy", env, seed=seed, device="cpu", **settings).learn(10**6)
    return time.process_time() - began - judging, bool(optimal)


def greedy_moves(model, env):
    observation, _ = env.reset()
    seen = set()
    while env.cell not in seen:
        seen.add(env.cell)
        observation, _, arrived, _, _ = env.step(model.predict(observation, deterministic=True)[0])
        if arrived:
            return len(seen)
    return np.inf


def numpy_updates_per_second(rules, updates=100_000):
    """The same episodes and update as a plain NumPy loop, on ready-made tables of the rules."""
    rng = np.random.default_rng(0)
    successor, reward, ends = rules[:3]
    q = np.zeros(reward.shape)
    state, length = 0, 0
    began = time.process_time()
    for _ in range(updates):
        action = rng.integers(4) if rng.random() < 0.1 else q[state].argmax()
        after = successor[state, action]
        q[state, action] += 1.0 * (reward[state, action] + q[after].max() - q[state, action])
        state, length = after, length + 1
        if ends[state] or length == 32:
            state, length = rng.integers(len(q)), 0
    return updates / (time.process_time() - began)


def summary(runs):
    seconds, optimal = zip(*runs, strict=True)
    return {
        "maps": len(runs),
        "optimal": sum(optimal),
        "median_s": median(seconds),
        "max_s": max(seconds),
    }


def alone(name, size):
    return lambda seeds: summary([time_ours(name, size, seed) for seed in seeds])


def beside_the_peer(seeds):
    time_peer(5, 0)
    pairs = [(time_ours("dqn", 10, seed), time_peer(10, seed)) for seed in seeds]
    ours, peer = map(summary, zip(*pairs, strict=True))
    speedup = peer["median_s"] / ours["median_s"]
    return ours | {f"peer_{key}": value for key, value in peer.items()} | {"speedup": speedup}


def updates(seeds):
    rates = []
    for seed in seeds:
        costmap, _, goal = problem(100, seed)
        training = fw.make_planner("q_learning", seed=seed).begin(costmap, None, goal)
        began = time.process_time()
        training.learner.train()
        ours = training.learner.explorer.steps / (time.process_time() - began)
        rates.append((ours, numpy_updates_per_second(training.world.rules)))
    ours, plain = np.median(rates, axis=0).tolist()
    return {"per_s": ours, "numpy_per_s": plain, "speedup": ours / plain}


PARTS = {  # how each is measured, and on how many maps by default
    "dqn_10": (beside_the_peer, 50),
    "dqn_32": (alone("dqn", 32), 50),
    "dqn_64": (alone("dqn", 64), 20),
    "dqn_128": (alone("dqn", 128), 5),
    "q_learning_100": (alone("q_learning", 100), 20),
    "q_learning_256": (alone("q_learning", 256), 3),
    "q_learning_updates": (updates, 5),
}


def main():
    torch.set_num_threads(1)
    os.environ["SB3_LOGDIR"] = tempfile.gettempdir()  # or each run leaves an empty folder
    for name in ("dqn", "q_learning"):
        time_ours(name, 5, 0)
    parts = {
        name: (lambda seeds, _, measure=measure: measure(seeds), maps)
        for name, (measure, maps) in PARTS.items()
    }
    run_parts(__doc__, parts)


if __name__ == "__main__":
    main()
