"""A whole training run of the learned gait, in stretches that can each be saved."""

import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import torch

from firewalker.experiments.gait.ppo import PERIODS, ROBOTS, Ppo
from firewalker.experiments.gait.task import WalkingTask
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.learned.policy import CurvePoint, GaitPolicy
from firewalker.hexapod.model import Hexapod
from firewalker.job import Job, Progress

STEPS_PER_UPDATE = ROBOTS * PERIODS
UPDATES_PER_STRETCH = 10
MAX_CURVE_POINTS = 300
"""A longer curve is thinned, so that the file's header stays small."""


def train(
    hexapod: Hexapod, start: GaitPolicy, steps: int, threads: int, device: torch.device, job: Job
) -> Iterator[GaitPolicy]:
    """The policy after each stretch, until it has `steps` control periods of experience.

    `start` has no arrays, or is an unfinished policy from an earlier run. The result depends on
    its seed and on where runs were resumed, but not on the number of `threads`.
    """
    torch.set_num_threads(1)  # the networks are so small that more only wait for each other
    header = start.header
    random = np.random.default_rng((header.seed, header.steps))
    with closing(WalkingTask(hexapod, ROBOTS, random, threads)) as task:
        learner = Ppo(task, int(random.integers(2**31)), device)
        if start.arrays:
            learner.restore(dict(start.arrays))
        done = header.steps
        while not header.finished:
            results = []
            updates_left = math.ceil((steps - done) / STEPS_PER_UPDATE)
            for _ in range(min(max(updates_left, 1), UPDATES_PER_STRETCH)):
                results.append(learner.improve(done / steps))
                done += STEPS_PER_UPDATE
                job.report(Progress(done / steps, mean_return=results[-1][0]))
            reward, falls = np.mean(results, axis=0).tolist()
            point = CurvePoint(
                steps=done,
                reward=round(reward, 3),
                falls_per_minute=round(falls * 60 / CONTROL_PERIOD, 3),
            )
            curve = header.curve[:: 2 if len(header.curve) >= MAX_CURVE_POINTS else 1]
            header = header.replace(steps=done, finished=done >= steps, curve=(*curve, point))
            yield GaitPolicy(header, learner.arrays())
