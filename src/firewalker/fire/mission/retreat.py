"""Decides when the robot must retreat: a short way from the fire, or all the way home."""

from enum import Enum, auto
from typing import NamedTuple

from firewalker.bodies.guard import BATTERY_IS_LOW
from firewalker.errors import BadInput
from firewalker.fire.mission.active_perception import ActivePerception
from firewalker.fire.model.behaviour import Wind, turn_between
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.navigation.status import GoalState

CAMERA_TIMEOUT = 3.0
"""Seconds without an image after which the robot comes home."""
MAX_WIND_TURN = 45.0
"""Degrees by which the wind may turn before the robot is recalled."""
MAX_CALM_WIND = 0.3
"""Metres a second up to which the wind's direction does not matter."""


class RetreatKind(Enum):
    """How far the robot retreats."""

    TO_SAFE_GROUND = auto()
    HOME = auto()
    """There it decides afresh whether to go."""
    HOME_FOR_GOOD = auto()


class Retreat(NamedTuple):
    """A decision to retreat."""

    kind: RetreatKind
    reason: str = ""


def decide_retreat(
    perception: ActivePerception, risk: RiskAssessor, wind_at_base: Wind
) -> Retreat | None:
    """None while the robot may go on. `wind_at_base` is the wind in which it set out."""
    inputs = perception.inputs
    change_of_wind = _change_of_wind(risk, wind_at_base)
    has_failed = perception.goals.state is GoalState.FAILED
    if has_failed and inputs.navigation.error == BadInput.__name__:
        return Retreat(RetreatKind.HOME_FOR_GOOD, inputs.navigation.reason)
    if is_blind(perception):
        reason = inputs.camera_problem or "The thermal camera has fallen silent."
        return Retreat(RetreatKind.HOME_FOR_GOOD, reason)
    if inputs.is_battery_low:
        return Retreat(RetreatKind.HOME_FOR_GOOD, BATTERY_IS_LOW)
    if change_of_wind:
        return Retreat(RetreatKind.HOME, change_of_wind)
    if risk.is_fleeing:
        return Retreat(RetreatKind.HOME_FOR_GOOD, risk.no_go_reason())
    return Retreat(RetreatKind.TO_SAFE_GROUND) if perception.slack < 0 else None


def is_blind(perception: ActivePerception) -> bool:
    """Whether no thermal image has come for too long."""
    timeout = CAMERA_TIMEOUT * (3 if perception.inputs.camera_is_live else 1)
    return perception.now - perception.image_time > timeout


def _change_of_wind(risk: RiskAssessor, before: Wind) -> str:
    """Why the wind since the robot left the base calls it back; empty if it does not."""
    wind = risk.wind
    if wind is before:
        return ""
    turn = turn_between(before, wind)
    if min(wind.speed, before.speed) > MAX_CALM_WIND and turn > MAX_WIND_TURN:
        return f"The wind has turned by {turn:.0f}°."
    return risk.no_go_reason()
