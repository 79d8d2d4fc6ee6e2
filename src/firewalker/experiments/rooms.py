"""The rooms tutorial: Q-learning on a matrix of rewards between rooms."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from firewalker.errors import BadInput, UnknownName
from firewalker.job import Job, Progress
from firewalker.learning.settings import Count, TableSettings
from firewalker.learning.table import TableLearner
from firewalker.learning.world import NO_DOOR, Rules
from firewalker.options import Options

MAX_ROOMS = 100
MAX_ROUTES = 20
"""For each room; ties can multiply without bound."""
_CONVERGED = 1e-13
_TIE = 1e-9


class RoomsOptions(Options):
    """How the rooms are learned."""

    goal: str = ""
    """The goal room; without it, the room that pays the most to enter."""
    discount: float = Field(0.8, gt=0, le=0.99)
    """Gamma."""
    episodes: Count | None = None
    """Stop after this many episodes; without it, when Q no longer changes."""
    seed: int = Field(0, ge=0)
    """One seed gives one result."""


@dataclass(frozen=True, eq=False)
class Rooms:
    """R[room, next room], with −1 where there is no door."""

    names: list[str]
    reward: NDArray[np.float64]

    @property
    def doors(self) -> NDArray[np.bool_]:
        return self.reward != NO_DOOR

    def goal(self, name: str = "") -> int:
        """The room of this name, or else the one that pays the most to enter."""
        if name:
            if name not in self.names:
                raise UnknownName("room", name, self.names)
            return self.names.index(name)
        best = np.where(self.doors, self.reward, -np.inf).max(axis=0)
        if np.count_nonzero(best == best.max()) > 1:
            raise BadInput("No one room pays the most to enter; name the goal with --goal.")
        return int(best.argmax())


def tutorial() -> Rooms:
    """The tutorial's six rooms, where room 5 is the outside."""
    reward = np.full((6, 6), float(NO_DOOR))
    for a, b in ((0, 4), (1, 3), (1, 5), (2, 3), (3, 4), (4, 5), (5, 5)):
        reward[a, b] = 100 * (b == 5)
        reward[b, a] = 100 * (a == 5)
    return Rooms(list("012345"), reward)


def read_rooms(path: Path) -> Rooms:
    """A square table of rewards. The rooms' names may stand above it, beside it, or both."""
    rows = _read_table(path)
    height = len(rows)
    width = max(map(len, rows), default=0)
    corner = height == width > 1 and _number(rows[0][0]) is None
    above = corner or (height == width + 1 > 1 and _are_names(rows[0]))
    beside = corner or (width == height + 1 and _are_names([row[0] for row in rows]))
    body = [row[beside:] for row in rows[above:]]
    if not 2 <= len(body) <= MAX_ROOMS or any(len(row) != len(body) for row in body):
        raise BadInput(
            f"{path} must hold a square table of 2 to {MAX_ROOMS} rooms and nothing else, "
            f"but it has {height} rows of up to {width} values."
        )
    across = rows[0][beside:]
    down = [row[0] for row in rows[above:]]
    names = down if beside else across if above else [str(room) for room in range(len(body))]
    columns = [name.casefold() for name in (across if above else names)]
    for name in names:
        if columns.count(name.casefold()) != 1 or names.count(name) != 1:
            raise BadInput(f"{path} must have one row and one column for the room {name!r:.40}.")
    body = [[row[columns.index(name.casefold())] for name in names] for row in body]
    numbers = [[_number(text) for text in row] for row in body]
    for name, row, texts in zip(names, numbers, body, strict=True):
        if None in row:
            column = row.index(None)
            raise BadInput(
                f"{path}: the reward from room {name} to room {names[column]} is "
                f"{texts[column]!r:.40}; give a number, or -1 where there is no door."
            )
    rooms = Rooms(names, np.array(numbers, float))
    if not rooms.doors.any():
        raise BadInput(f"{path} has no door; give at least one reward other than -1.")
    return rooms


def _read_table(path: Path) -> list[list[str]]:
    """The filled part of a sheet, without titles or notes of one cell."""
    try:
        text = path.read_text("utf-8-sig")
        delimiter = max(";\t,", key=lambda mark: text.count(mark) * (1 if mark == "," else 3))
        lines = [line for line in text.splitlines() if not line.startswith("#")]
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error):
        raise BadInput(f"{path} is not a CSV file in UTF-8; save it as that.") from None
    rows = [[cell.strip() for cell in row] for row in rows]
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    filled = {column for row in rows for column, cell in enumerate(row) if cell}
    return [[cell for column, cell in enumerate(row) if column in filled] for row in rows]


def _are_names(cells: list[str]) -> bool:
    """Words, or the rooms counted from 0 or 1; anything else may be rewards."""
    counted = [str(room) for room in range(len(cells) + 1)]
    return cells in (counted[:-1], counted[1:]) or all(_number(cell) is None for cell in cells)


def _number(text: str) -> float | None:
    if text[-4:-3] == ",":  # 1,000 is one to some and a thousand to others
        return None
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


@dataclass(frozen=True, eq=False)
class Learned:
    """What the episodes taught."""

    rooms: Rooms
    goal: int
    q: NDArray[np.float64]
    """0 where there is no door, as in the tutorial."""
    episodes: int

    @property
    def normalised(self) -> NDArray[np.float64]:
        """Scaled so that the largest value is 100."""
        return 100 * self.q / (np.abs(self.q).max() or 1.0)

    @property
    def best(self) -> NDArray[np.bool_]:
        """The doors with the highest Q in their room."""
        q = np.where(self.rooms.doors, self.q, -np.inf)
        top = q.max(axis=1, keepdims=True)
        return self.rooms.doors & np.isclose(q, top, rtol=_TIE, atol=0)

    def routes(self, start: int) -> list[list[int]]:
        """The ways to the goal through best doors alone."""
        best = self.best
        best[self.goal] = False

        def onward(route: list[int]) -> Iterator[list[int]]:
            if route[-1] == self.goal:
                yield route
                return
            # Rooms that still lead to the goal, so that the search meets no dead end.
            open_ = best.copy()
            open_[route] = False
            leads = np.arange(len(best)) == self.goal
            while (more := (open_ @ leads) & ~leads).any():
                leads |= more
            for room in np.flatnonzero(best[route[-1]] & leads).tolist():
                yield from onward([*route, room])

        return list(islice(onward([start]), MAX_ROUTES))


def learn_rooms(rooms: Rooms, options: RoomsOptions, job: Job) -> Learned:
    """Q(s, a) = R(s, a) + γ max Q(s', ·) along random walks, with the grid's own learner."""
    goal = rooms.goal(options.goal)
    doors = rooms.doors
    room_numbers = np.arange(len(doors), dtype=np.int32)
    ends = (room_numbers == goal) | ~doors.any(axis=1)
    rules = Rules(np.where(doors, room_numbers, np.int32(NO_DOOR)), rooms.reward, ends)
    settings = TableSettings(
        discount=options.discount,
        epsilon=1.0,
        seed=options.seed,
        episodes=options.episodes or 10**12,
    )
    learner = TableLearner(rules, settings, starts=np.ones_like(ends))
    explorer = learner.explorer
    change = math.inf
    while not explorer.finished and (options.episodes or change > _CONVERGED):
        before = learner.q[doors]
        every_door_tried = explorer.episodes + doors.sum() + 1
        while explorer.episodes < every_door_tried and not explorer.finished:
            learner.advance()
        after = learner.q[doors]
        change = float((np.abs(after - before) / np.maximum(np.abs(after), 1e-300)).max())
        digits = math.log(min(max(change, _CONVERGED), 1.0)) / math.log(_CONVERGED)
        job.report(Progress(learner.done() if options.episodes else digits, explorer.episodes))
    return Learned(rooms, goal, np.where(doors, learner.q, 0.0), explorer.episodes)
