"""Reads a patrol from a command's options, and sums it up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from firewalker.cli.goal_output import figure_lines, summarise_walk, with_picture
from firewalker.cli.progress import say
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.patrol import Patrol, Visit, Waypoint
from firewalker.navigation.route import as_pairs
from firewalker.navigation.status import Goal, GoalState
from firewalker.outputs import Output


def make_patrol(
    positions: Sequence[tuple[float, ...]], file: str, laps: int, map_path: str
) -> Patrol:
    """A patrol of the `positions`, or of the waypoints in `file`."""
    if file and positions:
        raise BadInput("Give either goals or --waypoints, not both.")
    if file:
        from firewalker.navigation.waypoint_file import read_waypoints

        waypoints = read_waypoints(file, map_path)
    else:
        waypoints = [Waypoint(Goal.at(position)) for position in positions]
    if not waypoints:
        raise BadInput("There is nowhere to go; give X,Y or --waypoints FILE.")
    if laps > 1 and len(waypoints) == 1:
        raise BadInput("--laps does nothing with one goal; give more, or leave it out.")
    return Patrol(waypoints, laps)


class PatrolLog:
    """Give `note` the outcome of each of the patrol's walks."""

    def __init__(self, patrol: Patrol) -> None:
        self.patrol = patrol
        self.outcomes: list[Outcome] = []

    def note(self, outcome: Outcome) -> None:
        """Keep it, and say at once how the waypoint went."""
        patrol = self.patrol
        if self.outcomes:  # only the last costmap and trail are drawn
            previous = self.outcomes[-1]
            score = previous.score and previous.score | {"trail": []}
            self.outcomes[-1] = replace(previous, costmap=None, score=score)
        self.outcomes.append(replace(outcome))  # a client goes on updating its own
        if len(patrol.waypoints) > 1:
            say(_describe(patrol, _entry(patrol, patrol.visits[-1], outcome)))

    def summarise(self, picture: Output | None) -> Result:
        """The result, which is a failure unless every waypoint was reached."""
        unfinished = self.patrol.visits[len(self.outcomes) :]
        outcomes = self.outcomes + [Outcome(status=visit.status) for visit in unfinished]
        return _summarise(self.patrol, outcomes, picture)


def _summarise(patrol: Patrol, outcomes: Sequence[Outcome], picture: Output | None) -> Result:
    entries = [_entry(patrol, *pair) for pair in zip(patrol.visits, outcomes, strict=True)]
    if len(patrol.waypoints) == 1:
        result = summarise_walk(outcomes[0], picture)
        return replace(result, data=result.data | {"waypoints": entries})

    total = patrol.laps * len(patrol.waypoints)
    missed = [entry for entry in entries if not entry["arrived"]]
    reached = len(entries) - len(missed)
    last = outcomes[-1] if outcomes else Outcome()
    figures = last.figures() | {
        "arrived": reached == total,
        "replans": sum(outcome.status.replans for outcome in outcomes),
        "recoveries": sum(outcome.status.recoveries for outcome in outcomes),
        "laps": patrol.lap,
        "waypoints": entries + _not_tried(patrol),
    }
    headline = f"Reached {reached} of {total} waypoints"
    lines = [f"{headline}.", *(f"  {_describe(patrol, entry)}" for entry in missed)]
    if last.score and reached:
        errors = [entry.get("final_error_m", 0.0) for entry in entries if entry["arrived"]]
        lines += figure_lines(figures | {"final_error_m": max(errors)})
    result = Result("\n".join(lines), figures)
    if reached < total:
        result = result.with_failure(patrol.interruption or "Not every waypoint was reached.")
    return _with_picture(result, outcomes, headline, picture) if picture and outcomes else result


def _entry(patrol: Patrol, visit: Visit, outcome: Outcome) -> dict[str, Any]:
    """One waypoint's outcome, for `--json`. A simulator's verdict overrules the robot's."""
    figures = outcome.figures()
    status = visit.status
    entry = _place(patrol, visit.number, visit.lap) | {
        "arrived": visit.has_arrived and figures["arrived"],
        "state": "stopped" if status.was_stopped else str(status.state),
        "reason": status.reason,
        "error": status.error,
    }
    if "final_error_m" in figures:
        entry["final_error_m"] = figures["final_error_m"]
    if visit.has_arrived and not entry["arrived"]:
        entry["state"] = str(GoalState.FAILED)
        entry["reason"] = "The robot believes it has arrived, but has not."
    return entry


def _not_tried(patrol: Patrol) -> list[dict[str, Any]]:
    """The rest of the lap in which a patrol was ended."""
    numbers = range(patrol.number, len(patrol.waypoints)) if patrol.number else ()
    untried = {"arrived": False, "state": "not_tried", "reason": patrol.interruption, "error": ""}
    return [_place(patrol, number, patrol.lap) | untried for number in numbers]


def _place(patrol: Patrol, number: int, lap: int) -> dict[str, Any]:
    goal, name = patrol.waypoints[number]
    position = {"x": goal.point.real, "y": goal.point.imag}
    return {"number": number + 1, "lap": lap + 1, "name": name} | position


def _describe(patrol: Patrol, entry: dict[str, Any]) -> str:
    lap = f" of lap {entry['lap']}" if patrol.laps > 1 else ""
    name = f" ({entry['name']})" if entry["name"] else ""
    place = f"Waypoint {entry['number']}{name}{lap}, at {entry['x']:.2f}, {entry['y']:.2f}"
    verdict = "reached." if entry["arrived"] else f"not reached. {entry['reason']}"
    return f"{place}: {verdict}"


def _with_picture(
    result: Result, outcomes: Sequence[Outcome], headline: str, picture: Output
) -> Result:
    last = outcomes[-1]
    points = [point for each in outcomes if each.routes for point in each.routes[0].points]
    if not (last.costmap and points):
        return result.with_line(f"{picture.path} was not drawn, as no path was planned.")
    from firewalker.view.plots.figures import path_figure

    trail = last.score["trail"] if last.score else None
    figure = path_figure(last.costmap, as_pairs(points), trail, headline)
    return with_picture(result, figure, picture)
