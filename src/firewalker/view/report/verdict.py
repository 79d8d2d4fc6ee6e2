"""How the whole job in a recording ended, by the same rules and figures as its command."""

import math
from typing import Any, NamedTuple

import numpy as np

from firewalker.fire.mission import result
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.navigation.outcome import CLOSE_ENOUGH
from firewalker.navigation.status import GaitStatus, GoalState, NavStatus
from firewalker.recording.reader import Recording
from firewalker.world.fire_cells import FireCellState

CUT_SHORT = "The recording ends before the {} did: it was interrupted, or the recorder was lost."
_WALK_FIGURES = (
    *("distance_m", "sim_seconds", "max_cross_track_m", "collisions", "falls"),
    *("pose_rms_m", "pose_max_error_m"),
)


class Verdict(NamedTuple):
    """`has_succeeded` is None where the recording does not tell."""

    headline: str
    detail: str
    has_succeeded: bool | None
    figures: dict[str, Any]


class _Goal(NamedTuple):
    """Times are nanoseconds of arrival."""

    began: int
    ended: int
    status: NavStatus


def judge(recording: Recording) -> Verdict:
    """A mission's outcome, or else a task's, or else the last goal's."""
    begun = [status for _, status in recording["mission_status"] if status.has_begun]
    if begun:
        return _judge_mission(recording, begun[-1])
    if not recording["nav_status"].arrivals:
        return Verdict("", "", None, {})
    goals = _goals(recording)
    if not goals:
        return Verdict("No goal was given.", "", False, {})
    figures = _scored(recording, goals)
    walk = _judge_walk(recording, goals, figures)
    tasks = recording["task_status"]
    if not tasks.arrivals or tasks.arrivals[-1] < goals[-1].began:
        return walk
    task = tasks.at(np.inf)
    assert task
    if task.is_active:
        return Verdict(f"{task.name} did not finish.", CUT_SHORT.format("task"), False, figures)
    if task.has_succeeded and not walk.has_succeeded:
        return walk
    headline = f"{task.name} {'was completed' if task.has_succeeded else 'was not completed'}."
    return Verdict(headline, task.reason, task.has_succeeded, figures)


def _judge_mission(recording: Recording, status: MissionStatus) -> Verdict:
    truth = {"returned": status.state is Phase.DONE} | (recording["fire_score"].at(np.inf) or {})
    truth |= result.walk_figures(recording["score"].at(np.inf) or {})
    figures = dict.fromkeys(("extinguished", "remaining", "burnovers")) | result.figures(
        status, truth
    )
    told = {
        key: value for key, value in figures.items() if key != "extinguished" or value is not None
    }
    headline = result.headline(told)
    failure = result.failure(figures)
    fire = recording["virtual_fire"].at(np.inf)
    if status.state is Phase.NO_GO:
        headline = "No go."
        failure = status.reason
    elif status.state is not Phase.DONE:
        figures["returned"] = figures["returned"] and status.state.is_over
        achieved = f" {headline}" if "extinguished" in told else ""
        headline = f"The mission did not finish.{achieved}"
        failure = status.reason if status.state.is_over else CUT_SHORT.format("mission")
    elif "extinguished" not in told and fire and (fire.levels == FireCellState.BURNING).any():
        failure = "A fire was still burning at the end."  # version 0.1.0 recorded no score
    return Verdict(headline, failure or status.reason, not failure, figures)


def _goals(recording: Recording) -> list[_Goal]:
    """Each goal with its last status, and the time at which it came to that state."""
    goals: dict[str, _Goal] = {}
    for arrival, status in recording["nav_status"]:
        if not status.goal:
            continue
        last = goals.get(status.goal_id, _Goal(arrival, arrival, status))
        ended = last.ended if status.state is last.status.state else arrival
        goals[status.goal_id] = _Goal(last.began, ended, status)
    return list(goals.values())


def _scored(recording: Recording, goals: list[_Goal]) -> dict[str, Any]:
    """The simulator's figures that a command printed, if they cover every goal."""
    scores = list(recording["score"])
    was_restarted = any(not score and arrival > goals[0].ended for arrival, score in scores)
    if not scores or was_restarted or scores[-1][0] < goals[-1].began:
        return {}
    return {key: value for key, value in scores[-1][1].items() if key in _WALK_FIGURES}


def _judge_walk(recording: Recording, goals: list[_Goal], figures: dict[str, Any]) -> Verdict:
    _, ended, status = goals[-1]
    missed = sum(goal.status.state is not GoalState.ARRIVED for goal in goals[:-1])
    earlier = f" {missed} of the {len(goals) - 1} earlier goals were not reached." if missed else ""
    if status.state is not GoalState.ARRIVED:
        reason = CUT_SHORT.format("walk") if status.state.is_active else status.reason
        return Verdict("Did not arrive.", reason + earlier, False, figures)
    truth = recording["ground_truth"].at(ended)
    if truth is not None:
        error = abs(truth - status.goal_point)
        figures["final_error_m"] = error
        tolerance = (recording["gait_status"].at(math.inf) or GaitStatus()).tolerance
        if error > max(CLOSE_ENOUGH, tolerance):
            reason = f"The robot believed that it had, but was {error:.2f} m from its goal."
            return Verdict("Did not arrive.", reason + earlier, False, figures)
    place = f"At ({status.goal_x:.2f}, {status.goal_y:.2f})."
    return Verdict("Arrived.", place + earlier, True, figures)
