"""The walking task: follow a changing velocity over random ground, without falling."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.experiments.gait.courses import HALF_SIDE
from firewalker.experiments.gait.robots import RobotBatch
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.learned.observer import Observer
from firewalker.hexapod.learned.tripod import ClockedTripod, Rows
from firewalker.hexapod.model import Hexapod
from firewalker.sensors.imu import GRAVITY

EPISODE_SECONDS = (6.0, 9.0)
COMMAND_SECONDS = (2.0, 7.0)
STOP_SECONDS = (0.7, 1.0)
STOP_SHARE = 0.12
FULL_SPEED_SHARE = 0.7
TURN_SHARES = {0.0: 0.5, 0.25: 0.38, 1.5: 0.12}
"""The most of the feet's speed that a command gives to turning, and how often."""
FALLEN_BEYOND = math.radians(45)
FREE_TILT = math.radians(18)
VELOCITY_SMOOTHING = 0.2
"""The share of a change of velocity that the reward follows in a period."""
FIRM_SUPPORT = 0.15
"""The share of the robot's weight that a planted foot should carry at least."""

LIVING_REWARD = 2.5
FALL_COST = 20.0
BODY_COSTS = {
    "speed_error": 2.2,
    "sideways_error": 0.7,
    "turn_error": 0.9,
    "rocking": 0.12,
    "tilt": 4.0,
}
LEG_COSTS = {
    "slip": 2.5,
    "stumble": 3.0,
    "hover": 0.6,
    "torque": 1.0,
    "action_change": 0.1,
    "offset": 2.0,
}
"""The weights of the terms in `WalkingTask._body_costs` and `_leg_costs`."""
OWN_SHARE = 0.6
"""A leg pays this share of its own costs, and the rest of the six legs' mean. With one reward for
all, a leg's effect on it is lost among the others', and learning takes many times as long."""

LOOK_AHEAD = (0.0, 0.25, 0.5, 1.0)
"""Leg lengths ahead of each foot at which the critic is told the ground's height."""
PRIVILEGED_FEATURES = len(LOOK_AHEAD) + 11


class Step(NamedTuple):
    """What one control period came to, for each robot."""

    rewards: Floats
    """As [robot, leg]."""
    has_fallen: NDArray[np.bool_]
    is_cut_short: NDArray[np.bool_]
    """By the time limit or the edge of the course."""


class WalkingTask:
    """In each period: `observe`, `step`, and then `restart` the robots whose episodes ended."""

    def __init__(
        self, hexapod: Hexapod, robots: int, random: np.random.Generator, threads: int = 1
    ) -> None:
        self._hexapod = hexapod
        self._random = random
        self.robots = RobotBatch(hexapod, robots, random, threads)
        self.gait = ClockedTripod(hexapod, robots)
        self._observer = Observer(hexapod, self.gait)
        self._foot_circle = float(abs(hexapod.home).max())
        self._wanted_linear = np.zeros(robots, complex)
        self._wanted_angular = np.zeros(robots)
        self._command_left = np.zeros(robots)
        self._episode_left = np.zeros(robots)
        self._lean = np.zeros(robots, complex)
        self._linear = np.zeros(robots, complex)
        self._angular = np.zeros(robots)
        self._feet = np.zeros((robots, 6, 3))
        self.costs: dict[str, Floats] = {}
        """The latest period's, unweighted, and for the legs their mean."""
        self.restart(np.arange(robots))

    def restart(self, rows: Rows) -> None:
        """Begin new episodes, standing as the classic gait leaves a robot that has stood up."""
        if not rows.size:
            return
        for row in rows.tolist():
            self.robots.restart(row)
            self._draw_command(row)
        self.gait.start(rows, self.robots.angles[rows])
        self._observer.start(rows)
        self._episode_left[rows] = self._random.uniform(*EPISODE_SECONDS, len(rows))
        self._linear[rows] = 0
        self._angular[rows] = 0
        self._feet = self._locate_feet(self.robots.rotations)

    def observe(self) -> NDArray[np.float32]:
        """What the policy is told, as [robot, leg, feature]. Call once a period."""
        measured = self._observer.usable(self.robots.measure())
        self._lean = measured.lean
        return self._observer.observe(measured)

    def privileged(self) -> NDArray[np.float32]:
        """What only the critic is told, from the simulator's truth, as [robot, leg, feature]."""
        robots = self.robots
        gait = self.gait
        rotations = robots.rotations
        heading = np.exp(1j * np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0]))
        ahead = (gait.leg_length * heading * gait.linear / gait.top_speed)[:, None]
        feet = self._feet[..., 0] + 1j * self._feet[..., 1]
        ground = [robots.surface(feet + share * ahead) - self._feet[..., 2] for share in LOOK_AHEAD]
        clearance = robots.positions[:, 2:3] - robots.surface(feet.mean(axis=1, keepdims=True))
        error = ((self._linear - gait.linear) / gait.top_speed)[:, None]
        features = np.broadcast_arrays(
            *(4 * height / gait.leg_length for height in (*ground, clearance - gait.height)),
            (error * gait.to_leg).real,
            (error * gait.to_leg).imag,
            abs(error),
            abs(self._angular - gait.angular)[:, None],
            robots.velocities[:, 2:3] / gait.top_speed,
            3 * (robots.friction[:, None] - 0.8),
            3 * (robots.strengths.min(axis=2) - 1),
            10 * (1 - robots.up[:, 2:]),
            30 * robots.roughness[:, None],
            robots.has_barriers[:, None],
        )
        return np.stack(features, axis=-1, dtype=np.float32)

    def step(self, actions: Floats) -> Step:
        """Take actions, as [robot, leg, action], for one control period."""
        robots = self.robots
        last_actions = self.gait.actions
        robots.move(self.gait.step(self._wanted_linear, self._wanted_angular, actions, self._lean))
        rotations = robots.rotations
        tilt = np.arccos((rotations[:, :, 2] * robots.up).sum(axis=1).clip(-1, 1))
        has_fallen = tilt > FALLEN_BEYOND
        of_body = self._body_costs(rotations, tilt)
        of_legs = self._leg_costs(rotations, last_actions)
        self.costs = of_body | {name: cost.mean(axis=1) for name, cost in of_legs.items()}
        own = _weighted(of_legs, LEG_COSTS)
        shared = _weighted(of_body, BODY_COSTS) + (1 - OWN_SHARE) * own.mean(axis=1)
        rewards = (LIVING_REWARD - shared - FALL_COST * has_fallen)[:, None] - OWN_SHARE * own

        self._command_left -= CONTROL_PERIOD
        for row in np.flatnonzero(self._command_left <= 0).tolist():
            self._draw_command(row)
        self._episode_left -= CONTROL_PERIOD
        is_at_edge = abs(robots.positions[:, :2]).max(axis=1) > HALF_SIDE - 2 * self._foot_circle
        is_cut_short = ((self._episode_left <= 0) | is_at_edge) & ~has_fallen
        return Step(rewards, has_fallen, is_cut_short)

    def close(self) -> None:
        """End the threads."""
        self.robots.close()

    def _body_costs(self, rotations: Floats, tilt: Floats) -> dict[str, Floats]:
        """For each robot. Speeds are shares of the top speed, and angles are in radians."""
        robots = self.robots
        gait = self.gait
        velocity = np.einsum("ni,nij->nj", robots.velocities[:, :3], rotations)
        self._linear += VELOCITY_SMOOTHING * (velocity[:, 0] + 1j * velocity[:, 1] - self._linear)
        self._angular += VELOCITY_SMOOTHING * (robots.velocities[:, 5] - self._angular)
        error = (self._linear - gait.linear) / gait.top_speed * np.exp(-1j * np.angle(gait.linear))
        return {
            "speed_error": abs(error.real),
            "sideways_error": abs(error.imag),
            "turn_error": abs(self._angular - gait.angular) * self._foot_circle / gait.top_speed,
            "rocking": np.linalg.norm(robots.velocities[:, 3:5], axis=1),
            "tilt": np.maximum(tilt - FREE_TILT, 0),
        }

    def _leg_costs(self, rotations: Floats, last_actions: Floats) -> dict[str, Floats]:
        """As [robot, leg]. Forces are shares of the weight, and torques of the stall torque."""
        robots = self.robots
        gait = self.gait
        robot = self._hexapod.robot
        last_feet = self._feet
        self._feet = self._locate_feet(rotations)
        foot_speeds = np.linalg.norm(self._feet - last_feet, axis=-1) / CONTROL_PERIOD
        balancing_loads = -robots.contact_torques[:, 6:].reshape(-1, 6, 3) / (robot.mass * GRAVITY)
        push, support = gait.workspace.forces(robots.angles, balancing_loads)
        is_stepping = gait.progress[:, None] < 1
        aloft = gait.is_swinging * np.sin(np.pi * gait.progress[:, None])
        return {
            "slip": support.clip(0, 0.5) * foot_speeds / gait.top_speed,
            "stumble": aloft * np.hypot(abs(push), support).clip(0, 0.5),
            "hover": (is_stepping & ~gait.is_swinging) * (1 - support / FIRM_SUPPORT).clip(0, 1),
            "torque": np.square(robots.torques / robot.servo.torque).mean(axis=2),
            "action_change": np.square(gait.actions - last_actions).mean(axis=2),
            "offset": np.square(gait.offsets / gait.leg_length).sum(axis=2),
        }

    def _locate_feet(self, rotations: Floats) -> Floats:
        """In the course's frame, as [robot, leg, axis]."""
        xy, z = self._hexapod.legs.forward(self.robots.angles)
        in_body = np.stack([xy.real, xy.imag, z], axis=-1)
        return self.robots.positions[:, None, :3] + in_body @ rotations.transpose(0, 2, 1)

    def _draw_command(self, row: int) -> None:
        random = self._random
        linear = 0j
        angular = 0.0
        seconds = STOP_SECONDS
        if random.random() > STOP_SHARE:
            most_turn = random.choice(list(TURN_SHARES), p=list(TURN_SHARES.values()))
            turn = min(random.uniform(0, most_turn), 1.0)
            pace = 1.0 if random.random() < FULL_SPEED_SHARE else random.uniform(0.05, 1)
            foot_speed = pace * self.gait.top_speed
            linear = cmath.rect((1 - turn) * foot_speed, random.uniform(0, math.tau))
            angular = random.choice((-1, 1)) * turn * foot_speed / self._foot_circle
            seconds = COMMAND_SECONDS
        self._wanted_linear[row] = linear
        self._wanted_angular[row] = angular
        self._command_left[row] = random.uniform(*seconds)


def _weighted(costs: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return np.sum([weights[name] * cost for name, cost in costs.items()], axis=0)
