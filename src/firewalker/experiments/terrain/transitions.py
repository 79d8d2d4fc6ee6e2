"""Cuts a walk into moves, from what the robot itself reports: its pose, plan and status."""

import cmath
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from firewalker.learning.terrain.experience import MOVE
from firewalker.navigation.route import Route
from firewalker.navigation.status import GoalState, NavStatus, StopCause

MOVE_LENGTH = 0.25
"""Metres of the route; a little more than the robot covers in one cycle of its gait."""
_ON_COURSE = 0.9
"""A move whose ends are closer than this share of its length turned a corner."""


def has_fallen(status: NavStatus) -> bool:
    """Whether the ground ended a goal: the robot tipped, was trapped or slid out of bounds."""
    return status.stop_cause is StopCause.TILT or status.error in ("Stuck", "StartBlocked")


@dataclass
class _Segment:
    """The time spent on one route."""

    route: Route
    from_rest: bool
    times: list[float] = field(default_factory=list)
    places: list[complex] = field(default_factory=list)
    distances: list[float] = field(default_factory=list)
    has_setback: bool = False


class TransitionRecorder:
    """Call `note` at least five times a second of the robot's time."""

    def __init__(self) -> None:
        self._rows: list[tuple] = []
        self._segment: _Segment | None = None
        self._setbacks = 0

    def note(self, time: float, place: complex, route: Route | None, status: NavStatus) -> None:
        """Take the robot's place on the map, and the route of the plan that `status` names."""
        segment = self._segment
        setbacks = status.recoveries + status.replans
        following = status.state is GoalState.FOLLOWING and route is not None and route.length > 0
        if segment is not None:
            before = segment.distances[-1]
            segment.times.append(time)
            segment.places.append(place)
            segment.distances.append(segment.route.locate(place, before, before + MOVE_LENGTH))
            # Sliding off the route, backing off and standing for the next plan all belong to the
            # move that went wrong.
            segment.has_setback |= setbacks > self._setbacks or has_fallen(status)
            if not status.state.is_active or (following and route is not segment.route):
                self._rows += _cut(segment, has_fallen(status))
                self._segment = None
        if following and self._segment is None:
            assert route is not None
            self._segment = _Segment(route, segment is None, [time], [place], [route.locate(place)])
            self._setbacks = setbacks

    def moves(self) -> NDArray[np.void]:
        """Every move so far, of the type `MOVE`."""
        return np.array(self._rows + (_cut(self._segment, False) if self._segment else []), MOVE)


def _cut(segment: _Segment, fell: bool) -> list[tuple]:
    route = segment.route
    distances = segment.distances
    # The robot slows for the goal whatever the ground is like.
    marks = np.arange(
        distances[0], min(distances[-1], route.length - MOVE_LENGTH) + 1e-9, MOVE_LENGTH
    )
    marks = marks if len(marks) else np.array(distances[:1])
    rising = np.array(distances) + 1e-9 * np.arange(len(distances))
    times = np.interp(marks, rising, segment.times)
    if segment.has_setback:
        marks = np.append(marks, distances[-1])
        times = np.append(times, segment.times[-1])
    on_route = np.interp(marks, route.marks, route.points)
    off_route = np.interp(times, segment.times, segment.places) - on_route

    rows = []
    for end in range(1, len(marks)):
        went_wrong = segment.has_setback and end == len(marks) - 1
        if end == 1 and segment.from_rest and not went_wrong:
            continue
        length = marks[end] - marks[end - 1]
        chord = route.point_at(marks[end - 1] + MOVE_LENGTH) - on_route[end - 1]
        if abs(chord) < _ON_COURSE * MOVE_LENGTH and not went_wrong:
            continue
        middle = on_route[end - 1] + chord / 2
        direction = cmath.phase(chord)
        slip = ((off_route[end] - off_route[end - 1]) * cmath.rect(1, -direction)).imag
        seconds = times[end] - times[end - 1]
        rows.append(
            (middle.real, middle.imag, direction, length, slip, seconds, fell and went_wrong)
        )
    return rows
