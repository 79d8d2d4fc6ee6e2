"""Closes loops in a wood, by finding which of the newest landmarks are old ones seen again.

One trunk looks like any other, but their pattern does not. Pairs are chosen by joint
compatibility: each pair that is accepted narrows the uncertainty for the next.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.localisation.mapping.pose_graph import PoseGraph
from firewalker.localisation.smoother import Matrix, largest_std_dev

NEWEST = 12
"""Landmarks that are compared with the older ones."""
MAX_PAIRS = 80
"""The nearest possible pairs that are examined."""
OVERCONFIDENCE = 2.0
"""Times by which the graph's standard deviations may be too small, as when the legs have slid."""
GATE = 12.0
"""The squared Mahalanobis distance within which two landmarks can be one."""
MIN_STD_DEV = 0.03
"""Metres by which two views of one trunk may differ, besides half of its radius."""
MIN_EVIDENCE = 2.5
"""The log of the odds against chance that a merge needs,"""
MIN_LOOP_EVIDENCE = 7.0
"""and that one needs which moves the map by more than `SMALL_CORRECTION`."""
SMALL_CORRECTION = 0.3
"""Metres, or else the error of the sightings themselves."""
MIN_LEAD = 3.0
"""The evidence by which a pairing must beat any that contradicts it."""


class _Pairing(NamedTuple):
    """Pairs that fit together, by their indices."""

    evidence: float
    pairs: list[int]


def find_duplicates(graph: PoseGraph, lidar_range: float) -> dict[int, int]:
    """For each new landmark that is an old one, that one's number."""
    numbers = list(graph.sightings)
    new, old, errors, scatter = _possible_pairs(graph, numbers)
    if not len(new):
        return {}
    involved, places = np.unique([new, old], return_inverse=True)
    joint = graph.joint_covariance([numbers[each] for each in involved])
    selection = np.eye(len(involved))[places.reshape(2, -1)]
    jacobian = np.kron(selection[0] - selection[1], np.eye(2))
    covariance = OVERCONFIDENCE**2 * jacobian @ joint @ jacobian.T
    covariance += np.diag(np.repeat(errors**2, 2))
    offsets = (graph.centres[new] - graph.centres[old]).view(float)

    in_range = int(np.sum(abs(graph.centres - graph.head.xy) < lidar_range))
    density = max(in_range, 3) / (math.pi * lidar_range**2)
    seeds = np.flatnonzero(np.isfinite(_evidence(offsets, covariance, density)))
    pairings = [_grow(seed, offsets, covariance, new, density) for seed in seeds.tolist()]
    if not pairings:
        return {}
    best = max(pairings)
    rivals = [each.evidence for each in pairings if not set(each.pairs) & set(best.pairs)]
    correction = np.hypot(*offsets.reshape(-1, 2)[best.pairs].T)
    is_small = (correction < SMALL_CORRECTION + 3 * scatter).all()
    needed = MIN_EVIDENCE if is_small else max(MIN_LOOP_EVIDENCE, max(rivals, default=0) + MIN_LEAD)
    if best.evidence < needed:
        return {}
    duplicates: dict[int, int] = {}
    for pair in sorted(best.pairs, key=new.__getitem__):
        original = numbers[old[pair]]
        duplicates[numbers[new[pair]]] = duplicates.get(original, original)
    return duplicates


def _possible_pairs(
    graph: PoseGraph, numbers: list[int]
) -> tuple[NDArray, NDArray, NDArray, float]:
    """The indices of new landmarks and of older ones near them, and two errors in metres.

    The first is each pair's own, and the second that of a usual sighting.
    """
    newest = np.arange(max(len(numbers) - NEWEST, 0), len(numbers))
    latest = [next(reversed(graph.sightings[numbers[each]].values()))[0] for each in newest]
    errors = np.array([max(MIN_STD_DEV, each.radius / 2) for each in latest])
    scatter = float(np.median([each.across_std_dev for each in latest] or [0.0]))
    drift = OVERCONFIDENCE * largest_std_dev(graph.head_covariance())
    reach = math.sqrt(GATE) * (errors + scatter + drift)
    distances = abs(graph.centres[newest, None] - graph.centres)
    is_older = np.arange(len(numbers)) < newest[:, None]
    rows, old = np.nonzero(is_older & (distances < reach[:, None]))
    nearest = np.argsort(distances[rows, old])[:MAX_PAIRS]
    return newest[rows[nearest]], old[nearest], errors[rows[nearest]], scatter


def _evidence(offsets: NDArray, covariance: Matrix, density: float) -> NDArray[np.float64]:
    """For each pair, the log of the odds that it is one trunk and not two; −inf beyond the gate."""
    x = offsets[::2]
    y = offsets[1::2]
    xx = covariance.diagonal()[::2]
    yy = covariance.diagonal()[1::2]
    xy = covariance.diagonal(1)[::2]
    determinant = np.maximum(xx * yy - xy**2, 1e-18)
    mahalanobis = (yy * x**2 - 2 * xy * x * y + xx * y**2) / determinant
    evidence = -mahalanobis / 2 - np.log(math.tau * np.sqrt(determinant) * density)
    return np.where(mahalanobis < GATE, evidence, -np.inf)


def _grow(
    seed: int, offsets: NDArray, covariance: Matrix, new: NDArray, density: float
) -> _Pairing:
    """Accept `seed`, and then the likeliest remaining pair, for as long as one adds evidence."""
    evidence = _evidence(offsets, covariance, density)
    is_open = np.ones(len(new), bool)
    total = 0.0
    pairs: list[int] = []
    pair = seed
    while not pairs or evidence[pair] > 0:
        total += evidence[pair]
        pairs.append(pair)
        is_open &= new != new[pair]
        # A Kalman update, with the measurement that this pair's offset is zero.
        rows = slice(2 * pair, 2 * pair + 2)
        gain = covariance[:, rows] @ np.linalg.inv(covariance[rows, rows])
        offsets = offsets - gain @ offsets[rows]
        covariance = covariance - gain @ covariance[rows]
        evidence = np.where(is_open, _evidence(offsets, covariance, density), -np.inf)
        pair = int(evidence.argmax())
    return _Pairing(total, pairs)
