from dataclasses import replace

import numpy as np
import pytest

import firewalker as fw
from firewalker.navigation.navigator import (
    BLOCKED_WAY_TIMEOUT,
    MAX_DEVIATIONS_IN_ONE_PLACE,
    MAX_PLANS_WITHOUT_PROGRESS,
    RECOVERIES,
    Navigator,
)
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import GaitStatus, Goal, GoalState, StopCause, WalkState
from firewalker.navigation.task import GoalTracker
from firewalker.stack.in_process import SynchronousExecutor
from firewalker.transform import Transform


def context(*walls):
    """8×8 m, with walls at x = 4 between pairs of y."""
    occupancy = np.zeros((80, 80), np.int8)
    for low, high in walls:
        occupancy[round(10 * low) : round(10 * high), 40] = 100
    return PlanningContext(fw.Costmap.from_map(fw.GridMap(occupancy, 0.1)), 0.32)


def under_way(*walls, **hooks):
    navigator = Navigator(RouterOptions(), SynchronousExecutor(), **hooks)
    navigator.context = context(*walls)
    navigator.pose = Transform.planar(1.05, 4.05)
    navigator.set_goal(Goal(7.05 + 4.05j), 0)
    navigator.update(0)
    assert navigator.status.state is GoalState.FOLLOWING
    return navigator


def report(navigator, state, now=0.0):
    navigator.on_gait_status(
        GaitStatus(state, "Because.", navigator.status.goal_id, navigator.plan.stamp), now
    )
    navigator.update(now)
    return navigator.status


def test_a_blocked_route_is_replanned_at_once():
    navigator = under_way()
    navigator.context = context((3, 5))
    navigator.update(0.01)
    assert (navigator.plan.route.length > 8, navigator.status.replans) == (True, 1)


def test_only_a_clearly_better_route_is_taken():
    navigator = under_way((2, 6.1))
    plan = navigator.plan
    for now, wall in enumerate([(2, 5.9), (2.2, 6.1), (2, 5.9)], 2):
        navigator.context = context(wall)
        navigator.update(now)
        assert navigator.plan is plan
    navigator.context = context()
    navigator.update(9)
    assert navigator.plan.route.length == pytest.approx(6)


def test_it_waits_for_a_closed_way_to_open():
    navigator = under_way()
    navigator.context = context((0, 8))
    navigator.update(1)
    assert (navigator.status.state, navigator.plan.route) == (GoalState.RECOVERING, None)
    navigator.context = context((0, 6))
    navigator.update(2)
    assert navigator.status.state is GoalState.FOLLOWING


def test_it_clears_the_lidars_obstacles_and_then_gives_up_on_a_way_that_stays_closed():
    forgotten = []
    navigator = under_way(clear_obstacles=lambda: forgotten.append(True))
    navigator.context = context((0, 8))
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


def test_an_edge_is_planned_round_for_as_long_as_the_goal_lasts():
    navigator = under_way()
    edge = navigator.plan.route.point_at(0.45)
    status = GaitStatus(WalkState.EDGE, "", navigator.status.goal_id, navigator.plan.stamp)
    navigator.on_gait_status(replace(status, edge_x=edge.real, edge_y=edge.imag), 0)
    navigator.update(0)
    assert (navigator.status.state, navigator.status.recoveries) == (GoalState.FOLLOWING, 1)
    assert navigator.plan.route.distances(edge) > 0.32


@pytest.mark.parametrize(
    ("told", "state"),
    [
        (WalkState.ARRIVED, GoalState.ARRIVED),
        (WalkState.STOPPED, GoalState.FAILED),
        (WalkState.BY_HAND, GoalState.CANCELLED),
    ],
)
def test_the_gait_status_ends_the_goal_and_the_plan(told, state):
    navigator = under_way()
    assert (report(navigator, told).state, navigator.plan.route) == (state, None)


def test_a_stop_passes_on_its_cause():
    navigator = under_way()
    stopped = GaitStatus(WalkState.STOPPED, "", navigator.status.goal_id, stop_cause=StopCause.TILT)
    navigator.on_gait_status(stopped, 0)
    navigator.update(0)
    assert (navigator.status.error, navigator.status.stop_cause) == ("Stopped", StopCause.TILT)
    navigator.set_goal(Goal(2 + 2j), 1)
    assert navigator.status.stop_cause is StopCause.NONE


def test_a_task_learns_of_a_cancel_between_its_goals_even_after_sending_the_next():
    navigator = under_way()
    navigator.cancel()  # before the task
    tracker = GoalTracker()
    tracker.update(navigator.status)
    tracker.send(Goal(2 + 4j))
    navigator.set_goal(tracker.goal, 0)
    navigator.update(0)
    tracker.update(report(navigator, WalkState.ARRIVED))
    assert (tracker.state, tracker.interruption) == (GoalState.ARRIVED, "")

    assert not navigator.cancel()
    tracker.send(Goal(3 + 4j))
    navigator.set_goal(tracker.goal, 0)
    tracker.update(navigator.status)
    assert tracker.interruption == "The goal was cancelled."


def test_a_report_on_another_plan_is_ignored_and_silence_is_not():
    navigator = under_way()
    navigator.on_gait_status(
        GaitStatus(WalkState.ARRIVED, "", navigator.status.goal_id, plan=-1), 0
    )
    navigator.update(1)
    assert navigator.status.state is GoalState.FOLLOWING
    navigator.update(9)
    assert "fallen silent" in navigator.status.reason
    assert navigator.status.stop_cause is StopCause.SILENT_INPUT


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
    states = [report(navigator, WalkState.LOST).state for _ in range(MAX_PLANS_WITHOUT_PROGRESS)]
    assert states == [GoalState.FOLLOWING] * (MAX_PLANS_WITHOUT_PROGRESS - 1) + [GoalState.FAILED]
    assert "heading" in navigator.status.reason


def test_a_controller_that_died_before_the_goal_fails_it():
    navigator = under_way()
    navigator.on_gait_status(GaitStatus(), 0)
    navigator.update(9)
    assert "fallen silent" in navigator.status.reason


def test_a_robot_that_loses_its_way_in_one_place_again_and_again_gives_up():
    navigator = under_way()
    states = []
    for turn in range(MAX_DEVIATIONS_IN_ONE_PLACE):
        # Each slide is to the other side of the goal, so each plan has seen headway.
        navigator.pose = Transform.planar(7.05, 4.05 + 0.5 * (-1) ** turn)
        states.append(report(navigator, WalkState.LOST).state)
    assert states == [GoalState.FOLLOWING] * (MAX_DEVIATIONS_IN_ONE_PLACE - 1) + [GoalState.FAILED]
    assert "keeps losing its way" in navigator.status.reason
