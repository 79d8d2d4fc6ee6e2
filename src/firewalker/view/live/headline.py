"""One headline: what the robot is doing, and what the operator can do next."""

from enum import StrEnum
from typing import NamedTuple

from firewalker.bodies.guard import E_STOP_IS_ON
from firewalker.fire.mission import result
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.navigation.control.stop_conditions import E_STOP
from firewalker.navigation.status import GaitStatus, GoalState, StopCause, WalkState
from firewalker.view.snapshot import JobKind, Snapshot

TAP = "Tap the ground to set a goal."


class Tone(StrEnum):
    """The headline's colour."""

    CALM = "calm"
    BUSY = "busy"
    WARNING = "warning"
    DANGER = "danger"


class Headline(NamedTuple):
    """Plain text."""

    title: str
    detail: str
    tone: Tone = Tone.CALM


ENDED = Headline("The stack has ended", "This page picks up the next one.", Tone.DANGER)


def headline(snapshot: Snapshot) -> Headline:
    """The gravest thing that is true now. What has passed is told in the past tense."""
    return _stopped(snapshot) or _working(snapshot) or _unable(snapshot) or _idle(snapshot)


def _stopped(snapshot: Snapshot) -> Headline | None:
    body = snapshot.body
    silent = sorted(snapshot.silent & {"planner", "gait_controller", "body"})
    if len(silent) > 1 and not (body or snapshot.gait):
        detail = "The stack has ended, or cannot be heard. This page picks up the next one."
        return Headline("No robot", detail, Tone.DANGER)
    if snapshot.is_stopped:
        return Headline("Stopped", "The e-stop is on. Release it when it is safe.", Tone.DANGER)
    if silent:
        detail = "It has fallen silent, so the robot follows no plan. See 'firewalker doctor'."
        return Headline(f"No {silent[0].replace('_', ' ')}", detail, Tone.DANGER)
    if body and not body.accepts_commands:
        return Headline("Disarmed", body.reason, Tone.WARNING)
    return None


def _working(snapshot: Snapshot) -> Headline | None:
    status = snapshot.status
    gait = snapshot.gait
    mission = snapshot.mission
    if snapshot.is_driven:
        return Headline("Driven by hand", "Letting go stops the robot.", Tone.BUSY)
    if snapshot.job is JobKind.MISSION and "fire_mission" in snapshot.silent:
        detail = "It is busy, or has ended. If it stays silent, the robot is sent to the base."
        return Headline("The mission is silent", detail, Tone.WARNING)
    if snapshot.job is JobKind.MISSION and mission:
        tone = Tone.WARNING if mission.state is Phase.RETREATING else Tone.BUSY
        return Headline(f"Mission: {mission.state}", mission.reason, tone)
    if snapshot.is_starting_exploration:
        return Headline("Exploration starting", "It takes a few seconds.", Tone.BUSY)
    if snapshot.job is JobKind.TASK and snapshot.task:
        title = f"{snapshot.task.name.removeprefix('The ').capitalize()} under way"
        return Headline(title, snapshot.task.reason, Tone.BUSY)
    if snapshot.job is None:
        return None
    if status.state is GoalState.PLANNING and status.episodes:
        return Headline("Training", f"{status.episodes:,} episodes of {status.planner}.", Tone.BUSY)
    if status.state is not GoalState.FOLLOWING:
        return Headline(status.state.capitalize(), status.reason, Tone.BUSY)
    if gait is None:
        return Headline("Planned", "No gait controller has been heard, to walk it.", Tone.WARNING)
    if gait.state is WalkState.WAITING and not gait.is_ready:
        return Headline("Waiting", gait.reason, Tone.WARNING)
    return Headline("Walking", f"{status.remaining:.1f} m to go, by {status.planner}.", Tone.BUSY)


def _unable(snapshot: Snapshot) -> Headline | None:
    gait = snapshot.gait or GaitStatus(is_ready=True)
    if not snapshot.has_planner:
        return Headline("Starting", "Waiting for the planner.", Tone.WARNING)
    if snapshot.costmap is None or snapshot.pose is None:
        return Headline("Starting", gait.not_ready_reason or snapshot.status.reason, Tone.WARNING)
    has_missed_release = gait.not_ready_reason in (E_STOP_IS_ON, E_STOP.reason)
    if gait.is_ready or has_missed_release:
        return None
    if gait.stop_cause is StopCause.LOST:
        detail = "It is unsure where it is. Place the robot on the map, or drive it by hand."
        return Headline("Lost", detail, Tone.DANGER)
    title = "Starting" if gait.stop_cause is StopCause.STARTING else "Not ready"
    return Headline(title, gait.not_ready_reason, Tone.WARNING)


def _idle(snapshot: Snapshot) -> Headline:
    status = snapshot.status
    last_job = snapshot.last_job
    if snapshot.was_released:
        resume = "Resume carries on. " if snapshot.resumable else ""
        return Headline("Released", f"The robot stands. {resume}{TAP}")
    if last_job is JobKind.MISSION and not (snapshot.mission and snapshot.mission.starts):
        return Headline("No mission", "Its node is silent, or was started again.", Tone.WARNING)
    if last_job is JobKind.MISSION and snapshot.mission:
        return _mission_outcome(snapshot, snapshot.mission)
    if last_job is JobKind.TASK and snapshot.task:
        return Headline(f"{snapshot.task.name} has ended", _past(snapshot.task.reason, snapshot))
    if last_job is None or status.state is GoalState.IDLE:
        can_start = snapshot.mission and not snapshot.mission.starts
        return Headline("Ready", "Start the mission, or choose another job." if can_start else TAP)
    if status.state is GoalState.ARRIVED:
        place = f"({status.goal_x:.2f}, {status.goal_y:.2f})"
        return Headline("Arrived", f"At {place}. Tap for another goal.")
    if status.state is GoalState.CANCELLED:
        return Headline("Ready", f"The last goal was cancelled. {TAP}")
    if status.was_stopped:
        return Headline("Ready", _past(status.reason, snapshot))
    return Headline("Goal not reached", f"{status.reason} {TAP}", Tone.WARNING)


def _past(reason: str, snapshot: Snapshot) -> str:
    """A stop's own sentence would tell of a condition that has passed."""
    status = snapshot.status
    if not status.was_stopped:
        return reason
    cause = status.stop_cause.replace("e_stop", "e-stop").replace("_", " ")
    return f"The robot was stopped earlier ({cause}), and can go on. {TAP}"


def _mission_outcome(snapshot: Snapshot, mission: MissionStatus) -> Headline:
    if mission.state is Phase.NO_GO:
        return Headline("No go", mission.reason, Tone.WARNING)
    if mission.state is Phase.ABORTED:
        detail = f"It ended at {mission.seconds:.0f} s, unfinished. Resume carries on."
        return Headline("The mission was broken off", detail, Tone.WARNING)
    figures = result.figures(mission, {"returned": True} | (snapshot.fire_score or {}))
    failure = result.failure(figures)
    title = result.headline(figures).rstrip(".")
    return Headline(title, failure or mission.reason, Tone.WARNING if failure else Tone.CALM)
