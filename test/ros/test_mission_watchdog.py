from concurrent.futures import ThreadPoolExecutor

import pytest
from fire_cases import cast, config

from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.navigation.deadline_router import DeadlineRouter
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.router import RouterOptions
from firewalker.navigation.status import Goal
from firewalker.ros.messages.encoding import OK, status_message
from firewalker.ros.messages.fire import deadlines_message
from firewalker.ros.nodes.planner.mission_watchdog import SILENT_CHECKS, MissionWatchdog


class Planner:
    """Takes the place of the node, so that the test turns the timer."""

    def __init__(self):
        self.callbacks, self.complaints = {}, []
        self.report_error = self.complaints.append
        self.navigator = Navigator(RouterOptions(), ThreadPoolExecutor(1))
        MissionWatchdog(self, self.navigator, [DeadlineRouter(lambda: 0.0)])
        self.callbacks["fire_deadlines"](deadlines_message(cast(config())[0].risk.deadlines(0), 0))
        self.navigator.set_goal(Goal(6 + 7j), 0.0)

    def subscribe(self, topic, callback):
        self.callbacks[topic.name] = callback

    def add_timer(self, _, callback):
        self.check = callback

    def goal_after(self, *phases):
        """None is a check in which the mission says nothing."""
        for phase in phases:
            if phase:
                self.callbacks["mission_status"](status_message("", OK, MissionStatus(phase)))
            self.check()
        status = self.navigator.status
        return status.goal, complex(status.goal_x, status.goal_y)


@pytest.mark.parametrize("then", [None, Phase.BRIEFING])
def test_a_dead_or_restarted_mission_sends_the_robot_home_once(then):
    planner = Planner()
    assert planner.goal_after(*[Phase.SPRAYING] * 2 * SILENT_CHECKS) == (1, 6 + 7j)
    assert planner.goal_after(*[then] * 3 * SILENT_CHECKS) == (2, 2 + 2j)
    assert len(planner.complaints) == 1


def test_a_mission_that_has_ended_sends_it_nowhere():
    assert Planner().goal_after(Phase.WALKING, Phase.ABORTED, *[None] * SILENT_CHECKS)[0] == 1


def test_a_robot_that_was_stopped_stays_stopped():
    planner = Planner()
    planner.navigator.cancel()
    assert planner.goal_after(Phase.WALKING, *[None] * SILENT_CHECKS)[0] == 1
