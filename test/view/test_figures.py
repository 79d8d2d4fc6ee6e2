import math

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.quiver import Quiver

from firewalker import Costmap, make_planner
from firewalker.errors import BadInput
from firewalker.outputs import check_outputs
from firewalker.view.plots import figures
from firewalker.view.plots.picture_file import picture_output, save_picture


def colours_at(figure, points):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255
    places = figure.axes[0].transData.transform(points).astype(int)
    return [to_hex(pixels[y, x]) for x, y in places]


def test_a_turned_map_is_drawn_where_it_lies_in_the_papers_colours():
    levels = np.full((5, 6), -1)
    levels[2:, 2:] = 0
    levels[3, 3] = 100
    costmap = Costmap(levels, 0.5, (4.0, -1.0, 2.0))
    figure = figures.path_figure(costmap, costmap.centres([(2, 2), (2, 5)]))
    assert colours_at(figure, costmap.centres([(2, 2), (2, 5), (3, 3), (4, 5)])) == [
        figures.ROBOT_COLOUR,
        figures.GOAL_COLOUR,
        figures.BLOCKED_COLOURS[100][1],
        figures.SAFE_COLOUR,
    ]


def test_a_thin_wall_on_a_big_map_is_drawn():
    levels = np.zeros((3000, 3000), np.int8)
    levels[:, 1234] = 100
    across = [(x, 1500) for x in range(1220, 1250)]
    assert figures.BLOCKED_COLOURS[100][1] in colours_at(
        figures.path_figure(Costmap(levels), []), across
    )


def test_arrows_point_along_the_best_move_in_the_world():
    costmap = Costmap([[0, 0, 0]], 1.0, (0.0, 0.0, math.pi / 2))
    table = make_planner("q_sweep").q_table(costmap, (0, 2))
    axes = figures.path_figure(costmap, [], q_table=table).axes[0]
    [arrows] = [each for each in axes.collections if isinstance(each, Quiver)]
    np.testing.assert_allclose([arrows.U, arrows.V], [[0, 0], [1, 1]], atol=1e-9)


@pytest.mark.parametrize("name", ["png", "SVG", "pdf", "eps", "ps", "jpg", "gif", "tif", "webp"])
def test_a_picture_replaces_our_own_in_every_format_and_nobody_elses(tmp_path, name):
    figure = figures.path_figure(Costmap([[-1]]), [], [(0.5, 0.5), (3, 3)], title="$1_ $x^")
    output = picture_output(tmp_path / f"a.{name}")
    save_picture(figure, output)
    check_outputs([output])
    assert name != "SVG" or "walked" in output.path.read_text()
    figure.savefig(output.path)
    with pytest.raises(BadInput, match="not a picture that firewalker made"):
        check_outputs([output])


def test_a_picture_needs_a_format_and_a_folder(tmp_path):
    for name, reason in (("a.doc", "not a kind of picture"), ("gone/a.png", "does not exist")):
        with pytest.raises(BadInput, match=reason):
            check_outputs([picture_output(tmp_path / name)])


def test_a_picture_of_the_first_version_is_ours_too(tmp_path):
    figures.path_figure(Costmap([[0]]), []).savefig(tmp_path / "a.png", dpi=130)
    check_outputs([picture_output(tmp_path / "a.png")])
