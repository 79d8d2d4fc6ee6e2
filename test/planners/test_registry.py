import pytest

from firewalker import Costmap, make_planner
from firewalker.errors import BadInput
from firewalker.planners import registry

PLUGIN = """
from firewalker import Planner

class Hop(Planner):
    name = "hop"

    def find_path(self, costmap, start, goal, job):
        return [start, goal]
"""


def test_an_unknown_name_lists_the_valid_ones():
    with pytest.raises(BadInput, match="q_learning, dqn, q_sweep"):
        make_planner("rrt")


def test_options_are_validated():
    assert make_planner("astar", connectivity="8").options.connectivity == 8
    with pytest.raises(BadInput, match="'connectivity' is 6"):
        make_planner("astar", connectivity=6)
    with pytest.raises(BadInput, match="'conectivity' is not a known option"):
        make_planner("astar", conectivity=8)


def test_another_package_adds_a_planner_but_replaces_none(tmp_path, monkeypatch, request):
    (tmp_path / "hopper.py").write_text(PLUGIN)
    (about := tmp_path / "hopper-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: hopper\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[firewalker.planners]\nhop = hopper:Hop\nastar = hopper:Hop\nlame = hopper:Missing\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry._plugins.cache_clear()
    request.addfinalizer(registry._plugins.cache_clear)

    assert "hop" in registry.planner_names()
    assert make_planner("hop").plan(Costmap([[0, 0]]), (0, 0), (0, 1)).moves == [2]
    assert make_planner("astar").name == "astar"
    with pytest.raises(BadInput, match="lame cannot load"):
        make_planner("lame")
