"""Runs of the whole stack on legs, with the localiser's every answer set beside the truth."""

import math
import time
from dataclasses import dataclass, field

import mujoco
import numpy as np

from firewalker.localisation.status import LocaliserState
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.transform import wrapped
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.start_and_goal import start_and_goal

SURE = (LocaliserState.TRACKING, LocaliserState.DEAD_RECKONING)


def random_forest(seed, **options):
    """Slopes up to 15°, hills, and 200 to 1,500 trees a hectare."""
    draw = np.random.default_rng([seed, 15]).uniform
    kind = {
        "slope": draw(0, 15),
        "uphill": draw(0, 360),
        "hills": draw(0.05, 0.3),
        "density": draw(200, 1500),
    }
    return make_forest(ForestOptions(seed=seed, **kind | options))


def ends(grid):
    """A start and a goal that ground within the default robot's limits connects."""
    return start_and_goal(Stack().costmap_of(grid))


def open_places(grid):
    """The (x, y) of the cells in the map's largest region that are well clear of obstacles."""
    costmap = Stack().costmap_of(grid)
    regions = costmap.regions * (costmap.levels == 0)
    largest = np.bincount(regions[regions > 0]).argmax()
    return costmap.centres(np.argwhere(regions == largest))


@dataclass
class Log:
    """One entry for each scan."""

    errors: list = field(default_factory=list)
    """(x, y, yaw), believed less true."""
    std_devs: list = field(default_factory=list)
    states: list = field(default_factory=list)
    cpu_seconds: list = field(default_factory=list)
    scans: list = field(default_factory=list)
    truths: list = field(default_factory=list)

    def sure(self, column):
        """The entries at which the localiser gave its pose for use."""
        return np.array(column)[[state in SURE for state in self.states]].reshape(-1, 3)


class Run(Simulation):
    """A `Simulation` with every default, and a `log`."""

    def __init__(self, world, start, seed, grid=None, keep_scans=False, **options):
        stack = Stack(simulator="mujoco", headless=True, start=start, sensor_seed=seed, **options)
        super().__init__(stack, world, grid=grid)
        self.log = log = Log()
        localiser = self.localiser
        on_scan = localiser.on_scan

        def logged(scan, stated):
            began = time.thread_time()
            on_scan(scan, stated)
            log.cpu_seconds.append(time.thread_time() - began)
            believed = localiser.pose
            true = self.truth.pose
            shift = believed.xy - true.xy
            log.errors.append((shift.real, shift.imag, wrapped(believed.yaw - true.yaw)))
            log.std_devs.append(np.sqrt(np.diag(localiser.covariance)))
            log.states.append(localiser.state)
            if keep_scans:
                log.scans.append(scan)
                log.truths.append(true)

        localiser.on_scan = logged

    def stand(self, seconds):
        """Let time pass."""
        for _ in range(round(50 * seconds)):
            self.step()

    def carry(self, x, y, yaw):
        """Set the robot down elsewhere, with no sign of the way in its legs or its IMU."""
        body = self.body
        here = self.truth.pose
        rise = float(body.scene.world.height(x, y) - body.scene.world.height(*here.position[:2]))
        half_turn = (yaw - here.yaw) / 2
        turn = np.array([math.cos(half_turn), 0, 0, math.sin(half_turn)])
        mujoco.mju_mulQuat(body.data.qpos[3:7], turn, body.data.qpos[3:7].copy())
        body.data.qpos[:3] = x, y, here.position[2] + rise + 0.06
        mujoco.mj_forward(body.model, body.data)
