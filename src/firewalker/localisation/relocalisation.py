"""Decides, when the scans do not fit, whether the robot is elsewhere, and where."""

import math
from enum import Enum, auto

from firewalker.localisation.correlative_search import Window, is_same
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.pose_search import Candidate, examine, search
from firewalker.localisation.scan_features import ScanFeatures
from firewalker.localisation.scan_fit import MISSING_WEIGHT, ScanFit
from firewalker.transform import Transform

HINT_WORTH = 1.5
"""The evidence, in trunks, for a pose that lies where the robot was told or expected to be."""
HINT_AGREEMENT = 0.75
"""How well the scan must fit at such a pose, for that to count."""
MIN_SUPPORT = 2.5
"""The evidence that a pose needs, with the hint's. Two trunks fit some pair almost anywhere."""
AMPLE_SUPPORT = 6.0
"""With less, a pose must be found again from a later scan."""
MIN_AGREEMENT = 0.55
CLEAR_AGREEMENT = 0.95
"""A told pose that fits so well is not compared with the rest of the map."""
MIN_LEAD = 1.5
"""The evidence by which a pose must beat every other."""
MIN_LEAD_ON_WALLS = 0.6
"""The same for a pose that fits a building perfectly, where one alcove tells two rooms apart."""
MIN_CONTRADICTION = 1.0
"""The evidence from which a pose that the scan does not support is known to be wrong."""
ROUGH_SURVEY = 0.07
"""Metres by which each trunk is taken to be wrong, where none fit closely."""
FIRST_PAUSE = 0.25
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
        self._unconfirmed: Transform | None = None
        """What the last search found, in the frame of the pose that it would replace."""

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
        self, seen: ScanFeatures, known: MapFeatures, hint: Window, time: float, is_told: bool
    ) -> tuple[Verdict, Candidate | None]:
        """Search around the present pose, the centre of `hint`, and then the whole map.

        A pose that `is_told` has never been confirmed by a scan.
        """
        self._due = time + self._pause
        self._pause = min(2 * self._pause, MAX_PAUSE)
        here = examine(seen, known, hint.centre)
        candidates = [here, *search(seen, known, hint)]
        best = _clear_best(candidates, hint, known)
        if not (is_told and (best or here).fit.agreement >= CLEAR_AGREEMENT):
            candidates += search(seen, known)
            best = _clear_best(candidates, hint, known)

        if best is None and known.is_wood and known.trunk_std_dev < ROUGH_SURVEY:
            best = _search_rough_map(seen, known, hint)
        if self._is_confirmed(best, hint.centre):
            return Verdict.REPLACED, best
        has_rival = max(each.fit.score for each in candidates) >= here.fit.score + MIN_LEAD
        is_wrong = bool(best) or (is_told and has_rival) or self._is_contradicted(here.fit, is_told)
        return Verdict.CONTRADICTED if is_wrong else Verdict.KEPT, None

    def _is_confirmed(self, best: Candidate | None, pose: Transform) -> bool:
        earlier = self._unconfirmed
        self._unconfirmed = best and pose.inverse() @ best.pose
        if best is None:
            return False
        is_repeated = earlier is not None and is_same(pose @ earlier, best.pose)
        return is_repeated or best.fit.support >= AMPLE_SUPPORT or is_same(pose, best.pose)

    def _is_contradicted(self, fit: ScanFit, is_told: bool) -> bool:
        """A few things that are on no map do not contradict a pose that scans have confirmed."""
        contradicted = self.contradicted(fit)
        if fit.support >= contradicted + fit.unexplained / 2:
            return False
        if fit.unexplained >= AMPLE_SUPPORT:
            return True
        if is_told and fit.unexplained > 0 and contradicted > 0:
            return True
        return contradicted >= (MIN_CONTRADICTION if fit.unexplained else 2 * MIN_CONTRADICTION)


def _search_rough_map(seen: ScanFeatures, known: MapFeatures, hint: Window) -> Candidate | None:
    """Many trunks can tell the pose on a map that places each of them badly; that is then noted."""
    if min(len(seen.trunk_faces), len(known.trunks)) < AMPLE_SUPPORT - 1:
        return None
    rough = known.roughened(ROUGH_SURVEY)
    best = _clear_best(search(seen, rough, hint) + search(seen, rough), hint, rough)
    if best is None or best.fit.support < AMPLE_SUPPORT:
        return None
    known.trunk_std_dev = ROUGH_SURVEY
    return best


def _clear_best(candidates: list[Candidate], hint: Window, known: MapFeatures) -> Candidate | None:
    """The best candidate, if it fits well and no distinct one comes close."""

    def bonus(candidate: Candidate) -> float:
        is_plausible = candidate.fit.agreement >= HINT_AGREEMENT
        return HINT_WORTH * (is_plausible and hint.holds(candidate.pose))

    def merit(candidate: Candidate) -> float:
        return candidate.fit.score + bonus(candidate)

    if not candidates:
        return None
    best = max(candidates, key=merit)
    fit = best.fit
    rivals = [merit(each) for each in candidates if not is_same(each.pose, best.pose)]
    lead = merit(best) - max(rivals, default=-math.inf)
    misfit = fit.unexplained + fit.contradicted
    needed_lead = MIN_LEAD if known.is_wood else min(MIN_LEAD_ON_WALLS + misfit, MIN_LEAD)
    is_pinned_down = len(fit.trunks.landmarks) >= 2 or fit.walls.information.any()
    is_supported = is_pinned_down and fit.support + bonus(best) >= MIN_SUPPORT
    return best if is_supported and lead >= needed_lead and fit.agreement >= MIN_AGREEMENT else None
