"""The steps of a search: look round, confirm a find, wet it, and come back to check."""

import cmath
import math
from collections.abc import Callable, Generator

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.mission.active_perception import MIN_SLACK, ActivePerception, Steps
from firewalker.fire.mission.status import Phase
from firewalker.fire.search.area_search import AreaSearch, Job, JobKind
from firewalker.fire.search.findings import Stage, Track
from firewalker.navigation.status import Goal, GoalState
from firewalker.transform import wrapped

LOOK_SECONDS = 1.0
"""For which a spot must stay out of the images to count as cold."""
EXTRA_SQUIRTS = 2
"""After a spot first looks cold, as its surface cools before its core."""
AIM_OFFSETS = (0.0, 0.0, 0.1, 0.0, -0.1)
"""Metres beyond a spot at which the squirts aim in turn, since its range is the least sure."""
TURN_STEP = math.radians(120)
"""The most that one goal turns, so that the robot goes round the intended way."""


class SearchSteps:
    """Does one `Job` at a time, with the mission's own means of spraying and of saying so."""

    def __init__(
        self,
        search: AreaSearch,
        perception: ActivePerception,
        squirt: Callable[[complex], Steps],
        litres_left: Callable[[], float],
        set_phase: Callable[[Phase, str], None],
    ) -> None:
        self._search = search
        self._perception = perception
        self._squirt = squirt
        self._litres_left = litres_left
        self._set_phase = set_phase

    def litres_for(self, job: Job) -> float:
        """What the tank should hold before the job."""
        track = job.track
        if job.kind is not JobKind.WET or track is None:
            return 0.0
        share = self._search.options.litres - track.litres
        return share if track.wettings else share / 4

    def do(self, job: Job) -> Steps:
        """Walk to the job's place and do it. New deadlines may cut it short, to be chosen anew."""
        perception = self._perception
        target = job.track.point if job.track else job.stand
        self._set_phase(Phase.WALKING, f"Going to {job.kind} {_place(target)}.")
        offset = target - (job.stand if job.track else perception.position)
        state = yield from perception.walk(Goal(job.stand, cmath.phase(offset)))
        if state is GoalState.CANCELLED:
            return
        if job.track is None:
            if state is GoalState.ARRIVED:
                yield from self._look_round(self._search.planner.bearings())
            self._search.planner.finish_stop()
        elif state is not GoalState.ARRIVED:
            job.track.tried.append(job.stand)
        elif job.kind is JobKind.CHECK:
            yield from self._check(job.track)
        else:
            yield from self._inspect(job, job.track)

    def _look_round(self, bearings: NDArray[np.float64]) -> Steps:
        """Turn the shorter way that brings every bearing into view."""
        perception = self._perception
        yaw = perception.inputs.pose.yaw
        in_view = 0.42 * perception.field_of_view
        ahead = (bearings - yaw) % math.tau
        ahead = ahead[(ahead > in_view) & (ahead < math.tau - in_view)]
        if not len(ahead):
            return
        turn = min(ahead.max() - in_view, ahead.min() + in_view - math.tau, key=abs)
        steps = math.ceil(abs(turn) / TURN_STEP)
        for step in range(1, steps + 1):
            heading = wrapped(yaw + turn * step / steps)
            # Only the last turn is waited out, so the robot goes round without a pause.
            yield from perception.turn_to(heading, within=0.0 if step == steps else TURN_STEP / 3)

    def _inspect(self, job: Job, track: Track) -> Steps:
        findings = self._search.findings
        if track.stage is not Stage.SIGHTED or track not in findings.tracks:
            return  # the images on the way have settled it
        is_showing = yield from self._look_at(track)
        if track.stage is not Stage.SIGHTED:
            return
        if findings.is_refuted(track, is_showing):
            track.stage = Stage.DISMISSED
        elif is_showing and job.kind is JobKind.WET and self._can_wet(track):
            yield from self._wet(track)
        else:
            track.tried.append(job.stand)

    def _can_wet(self, track: Track) -> bool:
        perception = self._perception
        is_within_reach = abs(track.point - perception.position) <= perception.reach
        return is_within_reach and self._search.findings.is_hot(track)

    def _wet(self, track: Track) -> Steps:
        """Until it looks cold, and a little more. One that has rekindled gets its whole share."""
        perception = self._perception
        share = self._search.options.litres
        cold_squirts = 0
        squirts = 0
        while track.litres < share - 1e-6 and (track.wettings or cold_squirts < EXTRA_SQUIRTS):
            if self._litres_left() < 1e-6 or perception.slack < MIN_SLACK:
                return
            away = cmath.rect(1, cmath.phase(track.point - perception.position))
            aim = track.point + AIM_OFFSETS[squirts % len(AIM_OFFSETS)] * away
            was_cold = track.seen_at < perception.image_time
            before = self._litres_left()
            try:
                yield from self._squirt(aim)
            finally:  # a retreat or a stop may end the squirt early
                track.litres += before - self._litres_left()
            squirts += 1
            cold_squirts = cold_squirts + 1 if was_cold else 0
        track.wettings += 1
        track.wetted_at = perception.now
        track.stand = perception.position
        track.tried.clear()
        is_showing = yield from self._look_at(track)
        track.stage = Stage.GIVEN_UP if is_showing else Stage.WETTED

    def _check(self, track: Track) -> Steps:
        perception = self._perception
        self._set_phase(Phase.LOOKING, f"Checking {_place(track.point)}.")
        while track.stage is Stage.WETTED and perception.now < self._search.check_time(track):
            yield
        is_showing = yield from self._look_at(track)
        if is_showing:
            self._search.findings.rekindle(track)
        elif track.stage is Stage.WETTED:
            track.stage = Stage.OUT

    def _look_at(self, track: Track) -> Generator[None, None, bool]:
        """Face a spot, and give whether it shows."""
        perception = self._perception
        bearing = cmath.phase(track.point - perception.position)
        if abs(wrapped(bearing - perception.inputs.pose.yaw)) > perception.field_of_view / 4:
            yield from perception.turn_to(bearing)
        began = perception.now
        while track.seen_at < began and perception.image_time < began + LOOK_SECONDS:
            yield
        return track.seen_at >= began


def _place(point: complex) -> str:
    return f"({point.real:.1f}, {point.imag:.1f})"
