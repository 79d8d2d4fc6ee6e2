"""Decides, when the scans do not fit, whether the robot is elsewhere, and where."""

import math
from enum import Enum, auto

from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.pose_search import Candidate, Window, examine, is_same, search
from firewalker.localisation.scan_features import ScanFeatures
from firewalker.localisation.scan_fit import MISSING_WEIGHT, ScanFit
from firewalker.transform import Transform

ROUGH_REACH = 1.5
"""Metres by which a told or a drifted pose may be wrong, and still be a hint."""
ROUGH_TURN = math.radians(30)
HINT_WORTH = 1.0
"""The evidence, in trunks, that such a hint is worth."""
MIN_SUPPORT = 3.0
"""The evidence that a pose needs, with the hint's. Two trunks fit some pair almost anywhere."""
MIN_AGREEMENT = 0.55
CLEAR_AGREEMENT = 0.8
"""A told pose that fits so well is not compared with the rest of the map."""
MIN_LEAD = 1.5
"""The evidence by which a pose must beat every other."""
MIN_CONTRADICTION = 1.5
"""The evidence from which the present pose is known to be wrong."""
FIRST_PAUSE = 0.5
"""Seconds between searches. It doubles while they find nothing."""
MAX_PAUSE = 4.0


class Verdict(Enum):
    """What a search makes of the present pose."""

    REPLACED = auto()
    """One pose fits clearly best."""
    CONTRADICTED = auto()
    """It is wrong, and no better one is certain."""
    KEPT = auto()
    """Nothing on the map speaks against it; what the scan shows may be new."""


class Relocalisation:
    """Remembers which of the map's trunks the lidar has shown to be real, and which too low."""

    def __init__(self) -> None:
        self._shows: dict[int, bool] = {}
        self._due = -math.inf
        self._pause = FIRST_PAUSE

    def on_match(self, fit: ScanFit) -> None:
        """Take a scan that fitted at the tracked pose."""
        self._shows |= dict.fromkeys(fit.trunks.missing.tolist(), False)
        self._shows |= dict.fromkeys(fit.trunks.landmarks.tolist(), True)
        self._pause = FIRST_PAUSE

    def contradicted(self, fit: ScanFit) -> float:
        """The fit's evidence against the pose, where a trunk that showed just now counts whole."""
        known = [self._shows[each] for each in fit.trunks.missing.tolist() if each in self._shows]
        return fit.contradicted - MISSING_WEIGHT * len(known) + sum(known)

    def is_due(self, time: float) -> bool:
        """Whether it is time, in seconds, to search again."""
        return time >= self._due

    def run(
        self, seen: ScanFeatures, known: MapFeatures, pose: Transform, time: float, is_told: bool
    ) -> tuple[Verdict, Candidate | None]:
        """Search around `pose` and, unless that settles it, the whole map."""
        self._due = time + self._pause
        self._pause = min(2 * self._pause, MAX_PAUSE)
        window = Window(pose, ROUGH_REACH, ROUGH_TURN)
        here = examine(seen, known, pose)
        candidates = [here, *search(seen, known, window)]
        best = _clear_best(candidates, window)
        here_fits = here.fit.agreement >= CLEAR_AGREEMENT
        if not (is_told and (here_fits or (best and best.fit.agreement >= CLEAR_AGREEMENT))):
            best = _clear_best(candidates + search(seen, known), window)
        if best:
            return Verdict.REPLACED, best
        is_wrong = self._is_contradicted(here.fit, is_told)
        return Verdict.CONTRADICTED if is_wrong else Verdict.KEPT, None

    def _is_contradicted(self, fit: ScanFit, is_told: bool) -> bool:
        contradicted = self.contradicted(fit)
        if fit.support >= contradicted + fit.unexplained / 2:
            return False
        if is_told:  # nothing has confirmed it yet
            return contradicted > 0 and fit.unexplained > 0
        return contradicted >= MIN_CONTRADICTION


def _clear_best(candidates: list[Candidate], hint: Window) -> Candidate | None:
    """The best candidate, if it fits well and no distinct one comes close."""

    def bonus(candidate: Candidate) -> float:
        return HINT_WORTH * hint.holds(candidate.pose)

    def merit(candidate: Candidate) -> float:
        return candidate.fit.score + bonus(candidate)

    best = max(candidates, key=merit)
    rivals = [merit(each) for each in candidates if not is_same(each.pose, best.pose)]
    is_supported = best.fit.support + bonus(best) >= MIN_SUPPORT
    leads = merit(best) - max(rivals, default=-math.inf) >= MIN_LEAD
    return best if is_supported and leads and best.fit.agreement >= MIN_AGREEMENT else None
