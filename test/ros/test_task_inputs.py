"""The planner's side of a task: goals that carry deadlines, and the watchdog."""

import array
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.escape_times import Deadlines
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.router import RouterOptions
from firewalker.navigation.status import GaitStatus, Goal, StopCause, WalkState
from firewalker.navigation.task import SILENT_CHECKS, TaskStatus
from firewalker.ros.messages.encoding import OK, status_message
from firewalker.ros.messages.task import deadlines_message, read_task_goal, task_goal_message
from firewalker.ros.nodes.planner.tasks import TaskInputs

ACTIVE = TaskStatus("patrol", True, "", 2.0, 2.0)
SILENCE = [None] * SILENT_CHECKS
GRID = Costmap(np.zeros((2, 3), np.int8), 0.5, (1.0, 2.0, 0.25))
DEADLINES = Deadlines(GRID, np.arange(6, dtype=np.float32).reshape(2, 3), 2 + 2j, 9, 0.2, 4, 1.8e9)


class Planner:
    """Takes the place of the node, so that the test turns the timer."""

    def __init__(self):
        self.callbacks = {}
        self.errors = []
        self.report_error = self.errors.append
        self.navigator = Navigator(RouterOptions(), ThreadPoolExecutor(1))
        self.router = DeadlineRouter(lambda: 0.0)
        TaskInputs(self, self.navigator, [self.router], lambda g: self.navigator.set_goal(g, 0.0))
        self.callbacks["task_goal"](task_goal_message(Goal(6 + 7j)))

    def subscribe(self, topic, callback):
        self.callbacks[topic.name] = callback

    def add_timer(self, _, callback):
        self.check = callback

    def tell(self, state, **fields):
        navigator = self.navigator
        navigator.on_gait_status(GaitStatus(state, "", navigator.status.goal_id, **fields), 0.0)
        navigator.update(0.0)

    def goal_after(self, *heartbeats):
        """None is a check in which the task says nothing."""
        for heartbeat in heartbeats:
            if heartbeat:
                self.callbacks["task_status"](status_message("", OK, heartbeat))
            self.check()
        status = self.navigator.status
        return status.goal, complex(status.goal_x, status.goal_y)


def test_a_silent_task_sends_the_robot_home_once():
    planner = Planner()
    assert planner.goal_after(*[ACTIVE] * 2 * SILENT_CHECKS) == (1, 6 + 7j)
    assert planner.goal_after(*SILENCE * 3) == (2, 2 + 2j)
    assert planner.errors == ["patrol has fallen silent; the robot is sent to the base."]


@pytest.mark.parametrize("last", [TaskStatus("patrol", False, "", 2, 2), TaskStatus("tour", True)])
def test_a_task_that_has_ended_or_has_no_home_sends_it_nowhere(last):
    assert Planner().goal_after(ACTIVE, last, *SILENCE)[0] == 1


@pytest.mark.parametrize(
    "stop",
    [
        lambda planner: planner.navigator.cancel(),
        lambda planner: planner.tell(WalkState.STOPPED, stop_cause=StopCause.TILT),
        lambda planner: planner.callbacks["body_status"](
            status_message("", OK, BodyStatus(BodyState.E_STOP, ""))
        ),
    ],
)
def test_a_robot_that_was_stopped_stays_stopped(stop):
    planner = Planner()
    planner.goal_after(ACTIVE)
    stop(planner)
    assert planner.goal_after(*SILENCE)[0] == 1


@pytest.mark.parametrize("heading", [None, 0.0, -2.5])
def test_a_goal_arrives_with_its_deadlines(heading):
    goal = read_task_goal(task_goal_message(Goal(3 - 4j, heading, DEADLINES)))
    deadlines = goal.deadlines
    assert goal[:2] == (3 - 4j, heading)
    assert deadlines.times.tolist() == DEADLINES.times.tolist()
    assert (deadlines.grid.origin, deadlines.grid.resolution) == (GRID.origin, 0.5)
    assert (deadlines.refuge, deadlines.home_by, deadlines.speed) == (2 + 2j, 9, 0.2)
    assert (deadlines.issued, deadlines.epoch) == (4, 1.8e9)


def test_standing_deadlines_bind_until_an_empty_message_lifts_them():
    planner = Planner()
    planner.callbacks["fire_deadlines"](deadlines_message(DEADLINES))
    assert planner.router.deadlines.home_by == 9
    planner.callbacks["fire_deadlines"](deadlines_message(None))
    assert planner.router.deadlines is None


@pytest.mark.parametrize("values", [[], [1, 2], [math.nan, 0, 0], [0, 0, math.inf], [0] * 19])
def test_a_malformed_goal_is_refused(values):
    message = task_goal_message(Goal(0j, 0.0, DEADLINES))
    message.data = array.array("d", values)
    with pytest.raises(BadInput, match="task_goal is malformed"):
        read_task_goal(message)
