import numpy as np
import pytest

import firewalker as fw
from firewalker.navigation.navigator import (
    BLOCKED_WAY_TIMEOUT,
    FUTILE_PLANS,
    LOSSES_IN_ONE_PLACE,
    RECOVERIES,
    Navigator,
)
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import GaitStatus, Goal, GoalState, WalkState
from firewalker.stack.in_process import SynchronousExecutor
from firewalker.transform import Transform


def surroundings(*walls):
    """8×8 m, with walls at x = 4 between pairs of y."""
    occupancy = np.zeros((80, 80), np.int8)
    for low, high in walls:
        occupancy[round(10 * low) : round(10 * high), 40] = 100
    return PlanningContext(fw.Costmap.from_map(fw.GridMap(occupancy, 0.1)), 0.32)


def under_way(*walls, **hooks):
    navigator = Navigator(RouterOptions(), SynchronousExecutor(), **hooks)
    navigator.context, navigator.pose = surroundings(*walls), Transform.planar(1.05, 4.05)
    navigator.set_goal(Goal(7.05 + 4.05j), 0)
    navigator.update(0)
    assert navigator.status.state is GoalState.FOLLOWING
    return navigator


def report(navigator, state, now=0.0):
    navigator.hear(
        GaitStatus(state, "Because.", navigator.status.goal_id, navigator.plan.stamp), now
    )
    navigator.update(now)
    return navigator.status


def test_a_blocked_route_is_replanned_at_once():
    navigator = under_way()
    navigator.context = surroundings((3, 5))
    navigator.update(0.01)
    assert (navigator.plan.route.length > 8, navigator.status.replans) == (True, 1)


def test_only_a_clearly_better_route_is_taken():
    navigator = under_way((2, 6.1))
    plan = navigator.plan
    for now, wall in enumerate([(2, 5.9), (2.2, 6.1), (2, 5.9)], 2):
        navigator.context = surroundings(wall)
        navigator.update(now)
        assert navigator.plan is plan
    navigator.context = surroundings()
    navigator.update(9)
    assert navigator.plan.route.length == pytest.approx(6)


def test_it_waits_for_a_closed_way_to_open():
    navigator = under_way()
    navigator.context = surroundings((0, 8))
    navigator.update(1)
    assert (navigator.status.state, navigator.plan.route) == (GoalState.RECOVERING, None)
    navigator.context = surroundings((0, 6))
    navigator.update(2)
    assert navigator.status.state is GoalState.FOLLOWING


def test_it_forgets_the_lidars_marks_and_then_gives_up_on_a_way_that_stays_closed():
    forgotten = []
    navigator = under_way(forget=lambda: forgotten.append(True))
    navigator.context = surroundings((0, 8))
    for attempt in range(RECOVERIES + 1):
        navigator.update(1 + attempt * (BLOCKED_WAY_TIMEOUT + 1))
    assert (navigator.status.state, navigator.status.error) == (GoalState.FAILED, "NoPath")
    assert len(forgotten) == RECOVERIES - 1


def test_a_stuck_robot_backs_off_tries_another_way_and_at_last_gives_up():
    navigator = under_way()
    for _ in range(RECOVERIES):
        assert report(navigator, WalkState.STUCK).state is GoalState.RECOVERING
        assert navigator.plan.route.length == pytest.approx(0.3)
        assert report(navigator, WalkState.ARRIVED).state is GoalState.FOLLOWING
        assert navigator.plan.route.length > 6.1
    status = report(navigator, WalkState.STUCK)
    assert (status.state, "stuck at (1.05, 4.05)" in status.reason) == (GoalState.FAILED, True)


@pytest.mark.parametrize(
    ("told", "state"),
    [
        (WalkState.ARRIVED, GoalState.ARRIVED),
        (WalkState.STOPPED, GoalState.FAILED),
        (WalkState.BY_HAND, GoalState.CANCELLED),
    ],
)
def test_the_pilots_report_ends_the_goal_and_the_plan(told, state):
    navigator = under_way()
    assert (report(navigator, told).state, navigator.plan.route) == (state, None)


def test_a_report_on_another_plan_is_ignored_and_silence_is_not():
    navigator = under_way()
    navigator.hear(GaitStatus(WalkState.ARRIVED, "", navigator.status.goal_id, plan=-1), 0)
    navigator.update(1)
    assert navigator.status.state is GoalState.FOLLOWING
    navigator.update(9)
    assert "fallen silent" in navigator.status.reason


def test_a_planner_that_crashes_fails_its_goal_only(monkeypatch):
    navigator = under_way()
    with monkeypatch.context() as patch:
        patch.setattr(Router, "planner", lambda *_: 1 / 0)
        navigator.set_goal(Goal(2 + 2j), 1)
        navigator.update(1)
    assert "q_sweep crashed: ZeroDivisionError" in navigator.status.reason
    navigator.set_goal(Goal(2 + 2j), 2)
    navigator.update(2)
    assert navigator.status.state is GoalState.FOLLOWING


def test_plans_that_get_nowhere_are_not_made_for_ever():
    navigator = under_way()
    states = [report(navigator, WalkState.LOST).state for _ in range(FUTILE_PLANS)]
    assert states == [GoalState.FOLLOWING] * (FUTILE_PLANS - 1) + [GoalState.FAILED]
    assert "heading" in navigator.status.reason


def test_a_pilot_that_died_before_the_goal_fails_it():
    navigator = under_way()
    navigator.hear(GaitStatus(), 0)
    navigator.update(9)
    assert "fallen silent" in navigator.status.reason


def test_a_robot_that_loses_its_way_in_one_place_again_and_again_gives_up():
    navigator, states = under_way(), []
    for turn in range(LOSSES_IN_ONE_PLACE):
        # Each slide is to the other side of the goal, so each plan has seen headway.
        navigator.pose = Transform.planar(7.05, 4.05 + 0.5 * (-1) ** turn)
        states.append(report(navigator, WalkState.LOST).state)
    assert states == [GoalState.FOLLOWING] * (LOSSES_IN_ONE_PLACE - 1) + [GoalState.FAILED]
    assert "keeps losing its way" in navigator.status.reason
