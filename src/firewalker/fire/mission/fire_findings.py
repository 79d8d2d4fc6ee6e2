"""The flames that a mission has met, as findings for a crew's map."""

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.belief import Belief
from firewalker.fire.search.findings import Finding, FindingState

_JOINED = np.ones((7, 7), np.uint8)


def fire_findings(belief: Belief, peak_celsius: NDArray, litres: NDArray) -> list[Finding]:
    """One at the middle of each burnt patch. It is out once nothing in or beside it is suspect.

    `peak_celsius` is −inf for the cells that were never seen hot, and `litres` is each cell's.
    """
    burnt = np.isfinite(peak_celsius) | belief.hot
    if not burnt.any():
        return []
    count, labels = cv2.connectedComponents(cv2.dilate(burnt.view(np.uint8), _JOINED))
    alive = set(labels.flat[belief.suspects].tolist())
    cells = np.flatnonzero(burnt)
    water = np.bincount(labels.ravel(), litres.ravel(), count)
    findings = []
    for label in range(1, count):
        patch = cells[labels.flat[cells] == label]
        middle = belief.grid.points(patch).mean()
        peak = float(peak_celsius.flat[patch].max())
        state = FindingState.STILL_HOT if water[label] else FindingState.OUT_OF_REACH
        if label not in alive:
            state = FindingState.OUT
        if state is FindingState.OUT and not water[label]:
            continue  # a far glimpse that was placed wrongly, on ground that proved cold
        findings.append(
            Finding(
                x=round(float(middle.real), 3),
                y=round(float(middle.imag), 3),
                state=state,
                peak_celsius=round(peak, 1) if np.isfinite(peak) else None,
                litres=round(float(water[label]), 3),
                confirmed=bool(np.isfinite(peak)),
                kind="fire",
            )
        )
    return findings
