"""Means with 95% intervals, and learning curves over many runs."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.experiments.trials import BIN_EDGES, TrialResult
from firewalker.view.plots.curves import Curve

_Z = 1.959964
_STUDENT = (12.7062, 4.3027, 3.1824, 2.7764, 2.5706)
"""The 97.5% point of Student's t, for 1 to 5 degrees of freedom."""


class Estimate(NamedTuple):
    """A mean and its 95% interval; None where there are too few runs."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


def _student(freedom: int) -> float:
    if freedom <= len(_STUDENT):
        return _STUDENT[freedom - 1]
    return _Z + 2.37227 / freedom + 2.8225 / freedom**2 + 2.55585 / freedom**3  # Cornish–Fisher


def mean_of(values: Iterable[float | None]) -> Estimate:
    """With Student's interval, for values that are never negative; None is left out."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Estimate(*known)
    mean, half = fmean(known), _student(len(known) - 1) * stdev(known) / math.sqrt(len(known))
    return Estimate(mean, max(mean - half, 0.0), mean + half)


def share_of(events: Iterable[bool]) -> Estimate:
    """With Wilson's interval, which stays honest when all or none succeed."""
    results = list(events)
    count, share = len(results), fmean(results)
    extra = _Z**2 / count
    centre = (share + extra / 2) / (1 + extra)
    half = _Z * math.sqrt((share * (1 - share) + extra / 4) / count) / (1 + extra)
    return Estimate(share, max(centre - half, 0.0), min(centre + half, 1.0))


def running_mean(values: NDArray, window: int) -> NDArray[np.float64]:
    """Along the first axis, over the latest `window` values or as many as there are."""
    sums = np.cumsum(values, axis=0)
    sums[window:] -= sums[:-window].copy()
    return (sums.T / np.minimum(np.arange(len(values)) + 1, window)).T


def pooled_curve(outcomes: Sequence[TrialResult], window: int) -> Curve | None:
    """The runs' running means, for as long as half of the runs last; None if none has a curve."""
    curves = [running_mean(np.array(run.curve), window) for run in outcomes if run.curve]
    if not curves:
        return None
    length = sorted(map(len, curves))[len(curves) // 2]
    stack = np.full((len(curves), length, 2), np.nan)
    for row, curve in zip(stack, curves, strict=True):
        row[: len(curve)] = curve[:length]
    low, high = np.nanpercentile(stack, (2.5, 97.5), axis=0)
    return Curve(BIN_EDGES[1 : length + 1], np.nanmean(stack, axis=0), low, high)
