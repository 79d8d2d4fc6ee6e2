import numpy as np
import pytest

import firewalker as fw
from firewalker.view.canvas import paint, rgb
from firewalker.view.plots.figures import BLOCKED_COLOURS, SAFE_COLOUR
from firewalker.view.q_tables import arrows, best_moves, sample_q
from firewalker.view.snapshot import Snapshot

RED = rgb(BLOCKED_COLOURS[100][1])


def test_row_0_is_at_the_bottom_in_the_papers_colours():
    costmap = fw.Costmap(np.array([[100, 0, 0], [0, 0, 0]], np.int8))
    pixels = paint(costmap, Snapshot(costmap=costmap), 90).pixels
    assert pixels.shape == (60, 90, 3)
    assert (tuple(pixels[45, 15]), tuple(pixels[15, 15])) == (RED, rgb(SAFE_COLOUR))


def test_one_thin_wall_survives_shrinking_and_the_q_values():
    levels = np.zeros((1000, 700), np.int8)
    levels[1:, 333] = 100
    costmap = fw.Costmap(levels)
    q = sample_q(fw.make_planner().q_table(costmap, (5, 5)))
    pixels = paint(costmap, Snapshot(costmap=costmap, q=q), 256, ["Arrows"]).pixels
    assert max(pixels.shape) <= 256 and (pixels == RED).all(axis=2).sum(axis=1).min() == 1
    assert not (pixels == rgb(SAFE_COLOUR)).all(axis=2)[:, :80].mean() > 0.01


@pytest.mark.parametrize("connectivity", [4, 8])
def test_on_open_ground_every_arrow_points_toward_the_goal(connectivity):
    costmap, goal = fw.Costmap(np.zeros((7, 9), np.int8)), (2, 6)
    q = sample_q(fw.make_planner(connectivity=connectivity).q_table(costmap, goal))
    tails, heads = np.moveaxis(arrows(best_moves(q, 1))[:, 0] - 0.5 - goal, 1, 0)
    assert len(tails) == 7 * 9 - 1
    assert (np.hypot(*heads.T) < np.hypot(*tails.T)).all()


def test_the_values_of_an_earlier_map_are_not_drawn():
    costmap, old = fw.Costmap(np.zeros((4, 4), np.int8)), np.ones((3, 3, 4), np.float32)
    plain, stale = (paint(costmap, Snapshot(costmap=costmap, q=q), 64).pixels for q in (None, old))
    assert np.array_equal(plain, stale)
