"""Cuts a walk into moves, from what the robot itself reports: its pose, plan and status."""

import cmath
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from firewalker.learning.terrain.experience import MOVE
from firewalker.navigation.route import Route
from firewalker.navigation.status import GoalState, NavStatus

MOVE_LENGTH = 0.25
"""Metres of the route; a little more than the robot covers in one cycle of its gait."""
_ON_COURSE = 0.9
"""A move whose ends are closer than this share of its length turned a corner."""


def has_fallen(status: NavStatus) -> bool:
    """Whether the ground ended a goal: the robot tipped, was trapped or slid out of bounds."""
    tipped = status.error == "Stopped" and "tilted" in status.reason
    return tipped or status.error in ("Stuck", "StartBlocked")


@dataclass
class _Stretch:
    """The time spent on one route."""

    route: Route
    from_rest: bool
    times: list[float] = field(default_factory=list)
    places: list[complex] = field(default_factory=list)
    alongs: list[float] = field(default_factory=list)
    troubled: bool = False


class TransitionRecorder:
    """Call `note` at least five times a second of the robot's time."""

    def __init__(self) -> None:
        self._rows: list[tuple] = []
        self._stretch: _Stretch | None = None
        self._setbacks = 0

    def note(self, time: float, place: complex, route: Route | None, status: NavStatus) -> None:
        """Take the robot's place on the map, and the route of the plan that `status` names."""
        stretch, setbacks = self._stretch, status.recoveries + status.replans
        following = status.state is GoalState.FOLLOWING and route is not None and route.length > 0
        if stretch is not None:
            before = stretch.alongs[-1]
            stretch.times.append(time)
            stretch.places.append(place)
            stretch.alongs.append(stretch.route.locate(place, before, before + MOVE_LENGTH))
            # Sliding off the route, backing off and standing for the next plan all belong to the
            # move that went wrong.
            stretch.troubled |= setbacks > self._setbacks or has_fallen(status)
            if not status.state.is_active or (following and route is not stretch.route):
                self._rows += _cut(stretch, has_fallen(status))
                self._stretch = None
        if following and self._stretch is None:
            assert route is not None
            self._stretch = _Stretch(route, stretch is None, [time], [place], [route.locate(place)])
            self._setbacks = setbacks

    def moves(self) -> NDArray[np.void]:
        """Every move so far, of the type `MOVE`."""
        return np.array(self._rows + (_cut(self._stretch, False) if self._stretch else []), MOVE)


def _cut(stretch: _Stretch, fell: bool) -> list[tuple]:
    route, alongs = stretch.route, stretch.alongs
    # The robot slows for the goal whatever the ground is like.
    marks = np.arange(alongs[0], min(alongs[-1], route.length - MOVE_LENGTH) + 1e-9, MOVE_LENGTH)
    marks = marks if len(marks) else np.array(alongs[:1])
    rising = np.array(alongs) + 1e-9 * np.arange(len(alongs))
    times = np.interp(marks, rising, stretch.times)
    if stretch.troubled:
        marks, times = np.append(marks, alongs[-1]), np.append(times, stretch.times[-1])
    on_route = np.interp(marks, route.marks, route.points)
    off_route = np.interp(times, stretch.times, stretch.places) - on_route

    rows = []
    for end in range(1, len(marks)):
        went_wrong = stretch.troubled and end == len(marks) - 1
        if end == 1 and stretch.from_rest and not went_wrong:
            continue
        length = marks[end] - marks[end - 1]
        chord = route.point_at(marks[end - 1] + MOVE_LENGTH) - on_route[end - 1]
        if abs(chord) < _ON_COURSE * MOVE_LENGTH and not went_wrong:
            continue
        middle, direction = on_route[end - 1] + chord / 2, cmath.phase(chord)
        slip = ((off_route[end] - off_route[end - 1]) * cmath.rect(1, -direction)).imag
        seconds = times[end] - times[end - 1]
        rows.append(
            (middle.real, middle.imag, direction, length, slip, seconds, fell and went_wrong)
        )
    return rows
