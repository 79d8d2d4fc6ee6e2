"""Measures what ground a robot can cross, by walking ever harder ground in simulation."""

import math
from collections.abc import Callable

from firewalker.errors import FirewalkerError
from firewalker.experiments.gait.trials import Trial
from firewalker.grid.ground_limits import GroundLimits
from firewalker.hexapod.gaits import GaitMode
from firewalker.job import Job, Progress
from firewalker.stack.description import Stack
from firewalker.world.relief import COVER_FRICTION

STEEPEST = 32.0
"""Degrees. With the body's rocking, a steeper slope would set off the default `max_tilt`."""
ROUGHEST = 0.25
"""In leg lengths."""
ROUGHEST_STRETCH = 1.3
"""Random ground has stretches of this multiple of its roughness, so a walk on it has met those."""
WALK_LENGTH = 2.0
SLOWEST = 0.25
"""The share of the classic tripod's top speed below which a walk has failed."""
HALVINGS = 5
SEARCHES = 5


def measure_limits(stack: Stack, walks: int, job: Job) -> GroundLimits:
    """The hardest ground on which all of `walks` walks arrive, without a recovery.

    It finds the steepest smooth slope and the roughest level ground, and shrinks both until their
    even mixture can be walked too. Then it finds the share of that mixture for each cover.
    """
    hexapod = stack.hexapod
    time_limit = WALK_LENGTH / (SLOWEST * hexapod.top_speed(GaitMode()))
    tried = 0

    def arrives(trial: Trial, seed: int) -> bool:
        simulation, goal = trial.prepare(stack, seed)
        with simulation:
            figures = simulation.walk(goal, time_limit).figures()
        return figures["arrived"] and not figures["recoveries"]

    def share_of(slope: float, roughness: float, friction: float = 1.0) -> float:
        def can_walk(share: float) -> bool:
            nonlocal tried
            job.report(Progress(tried / (SEARCHES * HALVINGS)))
            tried += 1
            trial = Trial(share * slope, share * roughness, friction, length=WALK_LENGTH)
            return all(arrives(trial, seed) for seed in range(walks))

        return largest_share(can_walk)

    slope = STEEPEST * share_of(STEEPEST, 0.0)
    roughest = ROUGHEST * (hexapod.legs.femur + hexapod.legs.tibia)
    roughness = roughest * share_of(0.0, roughest)
    mixture = (slope * math.sqrt(0.5), roughness * math.sqrt(0.5))
    firm, litter, moss = (share_of(*mixture, friction) for friction in COVER_FRICTION.values())
    if firm * slope < 1 or not roughness:
        raise FirewalkerError(
            f"{hexapod.robot.name} cannot cross even gentle ground in simulation; check its "
            "'servo' and 'stance'."
        )
    least = 0.5**HALVINGS
    return GroundLimits(
        max_slope=round(firm * slope, 1),
        max_roughness=round(ROUGHEST_STRETCH * firm * roughness, 3),
        litter_share=round(min(max(litter / firm, least), 1.0), 2),
        moss_share=round(min(max(moss / firm, least), 1.0), 2),
    )


def largest_share(holds: Callable[[float], bool]) -> float:
    """The largest share below 1 that bisection finds to hold; 0 if none does."""
    share = 0.0
    for halving in range(1, HALVINGS + 1):
        if holds(share + 0.5**halving):
            share += 0.5**halving
    return share
