"""Reads a recording without ROS: our own, or another robot's bag."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_costmap, read_layer, read_plan, read_q, read_status
from firewalker.fire.mission.overview import MissionOverview
from firewalker.fire.mission.status import MissionStatus
from firewalker.grid.costmap import Costmap
from firewalker.job import Job
from firewalker.navigation.route import Route
from firewalker.navigation.status import GaitStatus, NavStatus
from firewalker.navigation.task import TaskStatus
from firewalker.recording.bag import Bag, Topic
from firewalker.recording.robot_poses import RobotPoses
from firewalker.recording.timeline import Timeline
from firewalker.recording.topic_roles import GRID, IMAGE, ROLES, Role, assign_roles, has_role
from firewalker.transform import Transform

GRIDS_KEPT = 40
"""Of each topic of grids or images, which are large."""
GRID_BYTES_KEPT = 20_000_000
"""Small grids are kept up to this, so that a fire's course can be followed."""

_READERS: dict[str, Callable[[Any], Any]] = {
    "joint_states": lambda m: dict(zip(m.name, m.position.tolist(), strict=False)),
    "elevation": read_layer,
    "cover": read_layer,
    "q_values": read_q,
    "nav_status": partial(read_status, NavStatus),
    "gait_status": partial(read_status, GaitStatus),
    "body_status": partial(read_status, BodyStatus),
    "mission_status": partial(read_status, MissionStatus),
    "task_status": partial(read_status, TaskStatus),
    "mission_overview": lambda m: MissionOverview.from_json(m.data),
    "score": lambda m: dict(json.loads(m.data)),
    "fire_score": lambda m: dict(json.loads(m.data)),
    "ground_truth": lambda m: complex(m.pose.pose.position.x, m.pose.pose.position.y),
}
"""What to make of the messages that need no frame."""


class Recording:
    """`recording[role]` is a `Timeline` of our values, all in the frame of `track`.

    The roles are those of `_READERS`, `plan`, and the grids. `odometry` names the topic of the
    robot's pose, where the bag leaves a doubt.
    """

    def __init__(self, file: Path, job: Job | None = None, odometry: str = "") -> None:
        job = job or Job()
        self.file = file
        bag = Bag(file)
        by_topic = read_messages(bag, job)
        self.robot = bag.robot
        """The robot's description as JSON, if the file has it."""
        self.is_whole = bag.is_whole
        """False if the file ends early or is damaged; all before that place is read."""
        self.notes: list[str] = []
        """What had to be left out, for the reader of a report."""

        topics = assign_roles(by_topic, odometry, file)
        messages = {role: by_topic[topics[role]] if role in topics else _empty() for role in ROLES}
        self._poses = RobotPoses(messages, bool(bag.robot), not odometry, job)
        self.track = self._poses.track
        """The robot's poses."""

        self._timelines = {
            role: messages[role].converted(partial(_ignoring_arrival, read))
            for role, read in _READERS.items()
        }
        for role in ("plan", *(name for name in ROLES if ROLES[name].type == GRID)):
            if role in topics and self._can_place(topics[role], messages[role]):
                place = self._placed_route if role == "plan" else self._placed_grid
                self._timelines[role] = messages[role].converted(place)
            else:
                self._timelines[role] = _empty()

    def __getitem__(self, role: str) -> Timeline[Any]:
        return self._timelines[role]

    def _can_place(self, topic: Topic, messages: Timeline[Any]) -> bool:
        arrival, first = next(iter(messages))
        if self._poses.placement(first.header.frame_id, arrival) is not None:
            return True
        note = (
            f"{topic.name} is left out, as no transform links its frame '{first.header.frame_id}' "
            f"to the robot's '{self.track.parent}'; record /tf too."
        )
        if note not in self.notes:
            self.notes.append(note)
        return False

    def _placed_route(self, arrival: int, message: Any) -> Route | None:
        route = read_plan(message).route
        frame = self._poses.placement(message.header.frame_id, arrival)
        if route is None or frame is None:
            return None
        if frame == Transform():
            return route
        return Route(frame.xy + route.points * np.exp(1j * frame.yaw), route.heading + frame.yaw)

    def _placed_grid(self, arrival: int, message: Any) -> Costmap:
        grid = read_costmap(message)
        frame = self._poses.placement(message.header.frame_id, arrival)
        if frame is None or frame == Transform():
            return grid
        origin = frame.flattened() @ Transform.planar(*grid.origin)
        return replace(grid, origin=(*origin.position[:2], origin.yaw))


def read_messages(
    bag: Bag, job: Job, roles: Mapping[str, Role] = ROLES
) -> dict[Topic, Timeline[Any]]:
    """The messages of each topic that may have a role. A topic with none is left out."""
    store = get_typestore(Stores.ROS2_JAZZY)
    timelines: dict[Topic, Timeline[Any]] = {}
    for topic, arrival, data in bag.messages(partial(has_role, roles=roles), job):
        if topic not in timelines:
            decode = partial(_ignoring_arrival, partial(store.deserialize_cdr, typename=topic.type))
            most = max(GRIDS_KEPT, GRID_BYTES_KEPT // max(len(data), 20_000))
            timelines[topic] = Timeline(decode, most if topic.type in (GRID, IMAGE) else 0)
        timelines[topic].add(arrival, data)
    return timelines


def _ignoring_arrival(read: Callable[[Any], Any], _arrival: int, message: Any) -> Any:
    return read(message)


def _empty() -> Timeline[Any]:
    return Timeline(lambda _arrival, data: data)
