"""Calling an exploration home early, as a low battery does."""

from firewalker.navigation.explorer import ExplorationState, Explorer
from firewalker.navigation.status import Goal, GoalState, NavStatus
from firewalker.transform import Transform


def test_a_recall_sends_one_goal_home():
    explorer = Explorer(Transform.planar(1, 2, 0.5))
    explorer.recall("The battery is low.")
    goal = explorer.goals.goal
    explorer.recall("The battery is low.")
    assert explorer.goals.goal is goal
    assert (goal.point, explorer.state) == (1 + 2j, ExplorationState.RETURNING)


def test_a_recall_does_not_restart_a_robot_that_a_person_has_stopped():
    explorer = Explorer(Transform())
    explorer.goals.send(Goal(3 + 0j))
    explorer.goals.update(NavStatus(state=GoalState.CANCELLED, goal=1, goal_x=3.0, goal_y=0.0))
    explorer.recall("The battery is low.")
    assert explorer.goals.goal.point == 3
