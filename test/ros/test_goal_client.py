"""One goal after another on a running stack: each reports its own walk."""

import pytest
from ros_probe import private_domain, running

from firewalker.ros.client.connection import Client, connect
from firewalker.ros.client.goal import GoalClient


def test_a_goals_figures_are_its_own_however_late_the_score_is_discovered(monkeypatch):
    options = {"simulator": "mujoco", "headless": True, "speed": 4, "sensors": "ideal"}
    with private_domain(), running(**options), connect() as client:
        first = GoalClient(client, lambda _: None)
        first.await_robot(60)
        first.send((1.5, 0.0), rescore=True)
        assert first.follow().score["distance_m"] == pytest.approx(1.5, abs=0.2)

        # Discovery finds a node's services one by one, and these only after the goal is sent.
        with monkeypatch.context() as patch:
            patch.setattr(Client, "count_services", lambda *_: 0)
            second = GoalClient(client, lambda _: None)
            second.send((1.5, 0.5), rescore=True)
        assert second.follow().score["distance_m"] == pytest.approx(0.5, abs=0.2)

        # A goal that replaces one under way is first sent that one's latched plan.
        first.send((1.5, 8.0))
        assert client.wait(lambda: first.outcome.routes, 30)
        third = GoalClient(client, lambda _: None)
        third.send((1.0, 0.5), rescore=True)
        assert {route.goal for route in third.follow().routes} == {1.0 + 0.5j}
