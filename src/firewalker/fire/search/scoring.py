"""Holds a mission's findings against the virtual fire's own hot spots."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from firewalker.fire.search.findings import Finding, FindingState

FOUND_WITHIN = 0.5
"""Metres within which a finding stands for a hot spot."""
FIRE_WITHIN = 2.0
"""The same for the place where a fire began, since its scar grows away from there."""


def score_findings(
    findings: Sequence[Finding],
    hot_spots: Sequence[complex],
    still_hot: Sequence[complex] = (),
    fires: Sequence[complex] = (),
) -> dict[str, Any]:
    """`missed`, `false_alarms`, `wrongly_out` and `worst_place_error_m`.

    Each finding stands for one hot spot at most, so a second one of the same is a false alarm.
    """
    from scipy.optimize import linear_sum_assignment

    points = np.array([finding.point for finding in findings], complex)
    gaps = np.abs(points[:, None] - np.array(hot_spots, complex))
    found, truths = linear_sum_assignment(np.where(gaps <= FOUND_WITHIN, gaps, 1e6))
    is_match = gaps[found, truths] <= FOUND_WITHIN
    found = found[is_match]
    truths = truths[is_match]
    is_true = (np.abs(points[:, None] - np.array(fires, complex)) <= FIRE_WITHIN).any(axis=1)
    is_true[found] = True
    wrongly_out = sum(
        findings[finding].state is FindingState.OUT and hot_spots[truth] in still_hot
        for finding, truth in zip(found, truths, strict=True)
    )
    return {
        "missed": len(hot_spots) - len(truths),
        "false_alarms": int(np.count_nonzero(~is_true)),
        "wrongly_out": int(wrongly_out),
        "worst_place_error_m": float(gaps[found, truths].max()) if len(found) else None,
    }
