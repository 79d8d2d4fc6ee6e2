"""Two public logs: the Intel Research Lab's scans, and the trees of Victoria Park."""

import math
import time
from collections import Counter, defaultdict
from pathlib import Path

import gtsam
import numpy as np

from firewalker.hexapod.model import Hexapod
from firewalker.localisation.mapping.mapper import Mapper
from firewalker.localisation.mapping.pose_graph import PoseGraph
from firewalker.localisation.mapping.trunk_loops import find_duplicates
from firewalker.localisation.mapping.trunk_tracks import Sighting
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.smoother import propagated
from firewalker.sensors.placed_scan import place
from firewalker.sensors.pose_history import PoseHistory
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

PARK_RANGE = 25.0
"""Metres at which the car's lidar sees trees."""
PARK_ODOMETRY_ERROR = 4.0
"""Times by which the odometry is worse than the file states."""
PARK_TREE_STD_DEV = 0.2
"""Metres. The file states 0.63, which is as far as some trees stand apart."""


def aligned_errors(points, reference):
    """Metres between two lists of x + iy, after the turn and shift that fit best."""
    points = points - points.mean()
    reference = reference - reference.mean()
    turn = np.exp(1j * np.angle(np.sum(reference * points.conj())))
    return abs(points * turn - reference)


def aligned_rms(points, reference):
    return math.sqrt(np.mean(aligned_errors(points, reference) ** 2))


def intel_lab(data, order):
    """`order` is 1, or −1 to play the log backwards."""
    log = {name: values[::order] for name, values in np.load(data / "scans" / "intel.npz").items()}
    mapper = Mapper(Hexapod.load("firewalker"), Transform(), keeps_all=True)
    anchors = []
    began = time.process_time()
    for stamp, ranges, odometry in zip(
        order * log["time"], log["ranges"], log["odometry"], strict=True
    ):
        poses = PoseHistory(1)
        poses.add(stamp, Transform.planar(*odometry))
        scan = Scan(stamp, ranges, -math.pi / 2, math.pi / 180, 0.05, 80.0)
        mapper.on_scan(place(scan, Transform(), poses), OdometryError())
        anchors.append(mapper.anchor)
    mapper.draw()
    seconds = time.process_time() - began
    graph = mapper.keyframes.graph
    found = np.array([(graph.pose(keyframe) @ step).xy for keyframe, step in anchors])
    reference = log["reference"][:, :2] @ (1, 1j)
    return {
        "rms_cm": 100 * aligned_rms(found, reference),
        "odometry_rms_cm": 100 * aligned_rms(log["odometry"][:, :2] @ (1, 1j), reference),
        "times_real_time": np.ptp(log["time"]) / seconds,
    }


def park_keyframes():
    """For each pose that saw trees: its step, that step's covariance, and (number, sighting)s."""
    keyframes = []
    step = Transform()
    noise = np.zeros((3, 3))
    for line in Path(gtsam.findExampleDataFile("victoria_park.txt")).read_text().splitlines():
        kind, _, number, *values = line.split()
        values = list(map(float, values))
        if kind == "ODOMETRY":
            part = Transform.planar(*values[:3])
            step = step @ part
            noise = propagated(noise, part) + PARK_ODOMETRY_ERROR**2 * np.diag(
                [values[3], values[6], values[8]]
            )
            continue
        if noise.any():
            keyframes.append((step, noise, []))
            step = Transform()
            noise = np.zeros((3, 3))
        std_dev = PARK_TREE_STD_DEV
        keyframes[-1][2].append((number, Sighting(complex(*values[:2]), std_dev, std_dev)))
    return keyframes


def drive_through_park(keyframes, hide_numbers):
    """The solved graph, and for each of its landmarks the file's numbers of its sightings."""
    graph = PoseGraph(Transform())
    landmark_of = {}
    numbers = defaultdict(Counter)
    for step, noise, sightings in keyframes:
        graph.add_keyframe(step, noise)
        for number, sighting in sightings:
            known = None if hide_numbers else landmark_of.get(number)
            landmark_of[number] = graph.add_sighting(known, sighting)
            numbers[landmark_of[number]][number] += 1
        graph.solve()
        duplicates = find_duplicates(graph, PARK_RANGE) if hide_numbers else {}
        for duplicate, original in duplicates.items():
            graph.merge(duplicate, original)
            numbers[original] += numbers.pop(duplicate)
        if duplicates:
            graph.solve(3)
    graph.solve(10)
    return graph, numbers


def victoria_park():
    """With the trees' numbers hidden, against the same graph with them."""
    keyframes = park_keyframes()
    told, trees = drive_through_park(keyframes, hide_numbers=False)
    found, numbers = drive_through_park(keyframes, hide_numbers=True)
    by_odometry = np.cumsum([0j, *np.zeros(len(keyframes))])
    pose = Transform()
    for index, (step, *_) in enumerate(keyframes, 1):
        pose = pose @ step
        by_odometry[index] = pose.xy
    reference = told.poses[:, :2] @ (1, 1j)
    right = sum(max(each.values()) for each in numbers.values())
    return {
        "trees": len(trees),
        "landmarks": len(numbers),
        "sightings_on_the_right_tree": right / sum(each.total() for each in numbers.values()),
        "rms_m": aligned_rms(found.poses[:, :2] @ (1, 1j), reference),
        "odometry_rms_m": aligned_rms(by_odometry, reference),
    }
