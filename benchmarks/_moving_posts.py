"""A room with a door, and posts that appear, move and vanish in the robot's way."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

import firewalker as fw

POSTS = 4
KEEP_OFF = 0.75
"""Metres between a post's centre and the robot's: both radii, and 0.3 m to see it and stop."""
WEST, EAST, DOOR = 0.8 + 2.5j, 7.2 + 2.5j, 4 + 2.5j


def room(seed):
    """8×5 m, walled, with a wall across it that has a door in the middle and perhaps another."""
    rng, occupancy = np.random.default_rng(seed), np.full((100, 160), 100, np.int8)
    occupancy[2:-2, 2:-2] = 0
    occupancy[:38, 79:81] = occupancy[62:, 79:81] = 100
    if rng.random() < 0.5:
        occupancy[4:26, 79:81] = 0
    for col in (rng.integers(35, 55), rng.integers(100, 120)):
        row = rng.choice([rng.integers(8, 22), rng.integers(72, 86)])
        occupancy[row : row + 6, col : col + 6] = 100
    return fw.GridMap(occupancy, 0.05)


@dataclass
class Post:
    at: complex
    velocity: complex = 0j
    moves_until: float = 0.0
    vanishes: float = math.inf


class MovingPosts:
    """One post appears on the route, one walks across it, and one shuts the door for a while.

    Those that stay are kept from the goal and the door, so a path always remains in the end.
    """

    def __init__(self, seed, goal):
        self._rng, self._goal, self._posts, self._time = np.random.default_rng(seed), goal, [], None
        kinds = self._rng.permutation(["appear", "walk", "shut"])
        self._events = sorted(zip(self._rng.uniform(0.3, 4.0, 3), kinds, strict=True))
        self._start = None

    def posts(self, time, robot, route):
        """Where the posts are now."""
        dt, self._time = time - (self._time or time), time
        self._start = self._start or robot
        if route and self._events and abs(robot - self._start) > self._events[0][0]:
            self._add(self._events[0][1], time, robot, route)
        for post in self._posts:
            moved = post.at + post.velocity * dt
            if time < post.moves_until and self._may_stay(moved, robot):
                post.at = moved
        self._posts = [post for post in self._posts if time < post.vanishes]
        return [post.at for post in self._posts]

    def _may_stay(self, at, robot):
        return abs(at - robot) > KEEP_OFF and abs(at - self._goal) > 0.6 and abs(at - DOOR) > 1.2

    def _add(self, kind, time, robot, route):
        rng = self._rng
        ahead = route.point_at(route.locate(robot) + rng.uniform(0.8, 2.0))
        if kind == "shut":
            post = Post(DOOR, vanishes=time + rng.uniform(3, 9))
        elif kind == "walk":
            velocity = cmath.rect(rng.uniform(0.1, 0.3), rng.uniform(0, math.tau))
            post = Post(ahead - 3 * velocity, velocity, time + rng.uniform(3, 8))
        else:
            post = Post(ahead + cmath.rect(0.15, rng.uniform(0, math.tau)))
        if abs(post.at - robot) > KEEP_OFF if kind == "shut" else self._may_stay(post.at, robot):
            self._posts.append(post)
            self._events.pop(0)
        else:  # try again a little later
            self._events = sorted([(self._events[0][0] + 0.2, kind), *self._events[1:]])
