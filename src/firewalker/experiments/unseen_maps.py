"""How well a planner does on random maps that no training has shown it."""

import numpy as np

from firewalker.errors import PlannerFailed
from firewalker.experiments.trials import SAME_COST
from firewalker.grid.costmap import Costmap
from firewalker.grid.files import load_map
from firewalker.learning.world import random_ends
from firewalker.planners.base import Planner
from firewalker.planners.q_sweep import QSweep

MAPS = 200
SIZE = 32
"""Four times the side of the maps that `dqn` trains on."""


def judge_on_unseen_maps(planner: Planner) -> dict[str, float]:
    """The shares of the goals that it reaches, `success`, and reaches by a cheapest path."""
    exact = QSweep(connectivity=planner.options.connectivity)
    rng = np.random.default_rng(0)
    reached = optimal = 0
    for seed in range(MAPS):
        costmap = Costmap.from_map(load_map(f"random:{SIZE}:0.25:{seed}"))
        request = (costmap, *random_ends(costmap, rng))
        try:
            cost = planner.plan(*request).cost
        except PlannerFailed:
            continue
        reached += 1
        optimal += cost <= exact.plan(*request).cost + SAME_COST
    return {"success": reached / MAPS, "optimal_share": optimal / MAPS}
