"""Means with 95% intervals, and learning curves over many runs."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from firewalker.experiments.trials import TrialResult
from firewalker.learning.curve import BIN_EDGES
from firewalker.view.plots.curves import Curve

_UPPER_QUANTILE = 0.975
"""That of a 95% interval."""
_Z = float(ndtri(_UPPER_QUANTILE))


class Estimate(NamedTuple):
    """A mean and its 95% interval; None where there are too few runs."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


def mean_of(values: Iterable[float | None]) -> Estimate:
    """With Student's interval, for values that are never negative; None is left out."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Estimate(*known)
    mean = fmean(known)
    student_t = float(stdtrit(len(known) - 1, _UPPER_QUANTILE))
    half = student_t * stdev(known) / math.sqrt(len(known))
    return Estimate(mean, max(mean - half, 0.0), mean + half)


def share_of(events: Iterable[bool]) -> Estimate:
    """With Wilson's interval, which stays honest when all or none succeed."""
    results = list(events)
    count = len(results)
    share = fmean(results)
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
