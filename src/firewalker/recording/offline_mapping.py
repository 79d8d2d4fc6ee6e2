"""Builds a map from a recording, with the same mapper that runs on the robot."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from firewalker.grid.geometry import GridMap
from firewalker.hexapod.model import Hexapod
from firewalker.job import Job, Progress
from firewalker.localisation.mapping.mapper import Mapper
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.status import LocaliserState
from firewalker.recording.sensor_log import SensorLog
from firewalker.sensors.ground_view import GroundFilter
from firewalker.sensors.placed_scan import PlacedScan
from firewalker.transform import Transform

JOINTS_EVERY = 5
"""Messages, which gives the feet about as often as the scans."""

Event = tuple[float, Callable[[], None]]


class OfflineMap(NamedTuple):
    """The result, after every loop has been closed."""

    grid: GridMap
    trajectory: list[tuple[float, Transform]]
    """Each scan's stamp in seconds, and the robot's pose on the map."""
    lost_scans: int
    """Scans that fitted nowhere. Their poses are the odometry's, and they drew nothing."""


def build_map(
    log: SensorLog, hexapod: Hexapod, ground_filter: GroundFilter, job: Job
) -> OfflineMap:
    """Replay the senses in the order of their stamps."""
    mapper = Mapper(hexapod, log.odom_origin, keeps_all=True)
    anchors: list[tuple[float, int, Transform, Transform, float]] = []
    states: list[LocaliserState] = []

    def on_scan(stamp: float, placed: PlacedScan, error: OdometryError) -> None:
        mapper.on_scan(placed, error)
        tilt = placed.base.flattened().inverse() @ placed.base
        anchors.append((stamp, *mapper.anchor, tilt, mapper.height_correction))
        states.append(mapper.state)
        job.report(Progress(0.5 + 0.5 * len(anchors) / log.scan_count))

    def views() -> Iterator[Event]:
        for cloud, mount, base in log.clouds():
            yield cloud.time, partial(mapper.on_ground, ground_filter.view(cloud, mount, base))

    def feet() -> Iterator[Event]:
        for time, angles, base in log.joints(JOINTS_EVERY):
            yield time, partial(mapper.on_joints, angles, base)

    def scans() -> Iterator[Event]:
        for stamp, placed, error in log.scans():
            yield placed.scan.end_time, partial(on_scan, stamp, placed, error)

    for _, event in heapq.merge(feet(), scans(), views(), key=lambda event: event[0]):
        event()

    graph = mapper.keyframes.graph
    poses = {keyframe: graph.pose(keyframe) for keyframe in graph.keyframes}
    trajectory = [
        (stamp, poses[keyframe] @ step @ Transform((0.0, 0.0, rise)) @ tilt)
        for stamp, keyframe, step, tilt, rise in anchors
    ]
    lost = sum(state in (LocaliserState.SEARCHING, LocaliserState.LOST) for state in states)
    return OfflineMap(mapper.draw(), trajectory, lost)
