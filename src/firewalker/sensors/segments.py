"""Cuts a scan into segments: runs of neighbouring rays that met the same surface."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import allocating
from firewalker.sensors.placed_scan import PlacedScan

MAX_STEP = 0.15
"""Metres between neighbouring returns on one surface, besides the spacing of the rays."""
MAX_SPACING = 0.2
"""The most metres that are allowed for that spacing."""
MAX_SKIPPED = 2
"""Rays in a row that may fail, or return from dust, within a segment."""
FREE_DEPTH = 0.3
"""Metres by which the background must lie behind a segment's end, for that end to be free."""


class Segments(NamedTuple):
    """`labels` has an entry for each ray, and the other arrays one for each segment."""

    labels: NDArray[np.intp]
    """The ray's segment, or −1 for a ray with no return."""
    counts: NDArray[np.intp]
    """How many returns it has."""
    first: NDArray[np.intp]
    last: NDArray[np.intp]
    """The rays at its two ends. A segment may run through the end of the scan to its start."""
    widths: NDArray[np.float64]
    """Metres between the returns at its ends."""
    free_ends: NDArray[np.intp]
    """How many of its ends stand in front of the background: 2 for a trunk or a post."""
    hidden_ends: NDArray[np.intp]
    """How many of its ends lie behind something nearer."""

    def of_rays(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each ray, whether its segment is among the `chosen`."""
        return np.append(chosen, False)[self.labels]

    def total(self, values: NDArray) -> NDArray:
        """Each segment's sum of a value that is given for each ray."""
        return np.bincount(self.labels + 1, values, len(self.counts) + 1)[1:]


def find_segments(placed: PlacedScan, chosen: NDArray[np.bool_]) -> Segments:
    """The segments among the `chosen` returns of a deskewed scan; the others are background."""
    points = placed.ends[:, 0] + 1j * placed.ends[:, 1]
    ranges = placed.scan.ranges.astype(np.float64)
    return Segments(*_segment(points, ranges, chosen, abs(placed.scan.angle_increment)))


@allocating
def _segment(points: NDArray, ranges: NDArray, chosen: NDArray, step: float) -> tuple:
    rays = len(ranges)
    is_ring = rays * step > math.tau - 1.5 * step
    labels = np.full(rays, -1)
    counts = np.zeros(rays, np.intp)
    first = np.zeros(rays, np.intp)
    last = np.zeros(rays, np.intp)
    start = _farthest_ray(ranges) if is_ring else 0
    found = 0
    for done in range(rays):
        ray = (start + done) % rays
        if not chosen[ray]:
            continue
        joined = _earlier_ray_on_surface(points, ranges, step, ray, min(done, MAX_SKIPPED + 1))
        if joined < 0 or not chosen[joined]:
            labels[ray] = found
            first[found] = ray
            found += 1
        else:
            labels[ray] = labels[joined]
        counts[labels[ray]] += 1
        last[labels[ray]] = ray

    widths = np.abs(points[last[:found]] - points[first[:found]])
    free_ends = np.zeros(found, np.intp)
    hidden_ends = np.zeros(found, np.intp)
    for segment in range(found):
        for ray, way in ((first[segment], -1), (last[segment], 1)):
            depth = _depth_beside(ranges, ray, way, is_ring)
            free_ends[segment] += depth > FREE_DEPTH
            hidden_ends[segment] += depth < -FREE_DEPTH
    return labels, counts[:found], first[:found], last[:found], widths, free_ends, hidden_ends


@allocating
def _farthest_ray(ranges: NDArray) -> int:
    """Where a ring of rays is cut open, since a free-standing thing cannot span it."""
    farthest = 0
    for ray in range(len(ranges)):
        if ranges[ray] > ranges[farthest] or np.isnan(ranges[farthest]):
            farthest = ray
    return farthest


@allocating
def _earlier_ray_on_surface(
    points: NDArray, ranges: NDArray, step: float, ray: int, look_back: int
) -> int:
    """The nearest of the rays before `ray` whose return is beside its own, or −1."""
    for back in range(1, look_back + 1):
        other = (ray - back) % len(ranges)
        if not np.isfinite(ranges[other]):
            continue
        spacing = min(back * step * ranges[ray], MAX_SPACING)
        if abs(points[ray] - points[other]) < MAX_STEP + spacing:
            return other
        if ranges[other] > ranges[ray]:  # the background shows between them
            break
    return -1


@allocating
def _depth_beside(ranges: NDArray, ray: int, way: int, is_ring: bool) -> float:
    """Metres by which the next return to one side lies behind this one; inf if there is none."""
    for skipped in range(MAX_SKIPPED):
        other = ray + way * (skipped + 1)
        if not (is_ring or 0 <= other < len(ranges)):
            break
        beside = ranges[other % len(ranges)]
        if np.isfinite(beside):
            return beside - ranges[ray]
    return np.inf
