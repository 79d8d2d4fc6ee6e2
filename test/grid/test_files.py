import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from firewalker import load_map
from firewalker.errors import BadInput
from firewalker.grid import limits
from firewalker.grid.movingai import Scenario, load_scenarios
from firewalker.resources import share

OCCUPANCY = [[0, 0, 100], [0, 100, 0]]
HEADER = "type octile\nheight 2\nwidth 3\nmap\n"
PICTURES = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=6))
NEWLINES = st.sampled_from(["\n", "\r\n", "\n\n"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("maps")


@pytest.fixture(scope="module")
def write(folder):
    def write(text, name="grid.txt"):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "010\n001",
        ".#.\n..#\n",
        ". # .\n. . #\n",
        "\ufeff0,1,0\r\n0,0,1\r\n",
        "\n0;1;0;\n;;;\n0;0;1;\n\n",
        ",0,1,0\n,0,0,1",
        "0,0;1,0;0,0\n0,0;0,0;1,0",
        "0\t1\t0\r0\t0\t1\r",
        '"0", "1", "0"\n"0", "0", "1"',
        "[[0, 1, 0],\n [0, 0, 1]]",
        "[[0. 1. 0.]\n [0. 0. 1.]]",
        "0.0e+00 1.0e+00 0.0e+00\n0 0 1",
    ],
)
def test_text_grids_as_people_write_them(write, text):
    grid = load_map(write(text))
    assert (grid.occupancy.tolist(), grid.resolution) == (OCCUPANCY, 1)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("grid.txt", "010\n\n00\n", "line 3 has 2 cells"),
        ("grid.txt", "0 1 0\n0 2 0", "line 2 holds '2'"),
        ("grid.txt", "0 100 0\n0 0 0", "line 1 holds '100'"),
        ("grid.txt", "0 1 0\n0 1.0 nan", "line 2 holds 'nan'"),
        ("grid.csv", "0,,1\n,0,1", "line 1 has an empty cell"),
        ("grid.csv", "0,1,\n,0,1", "line 2 has an empty cell"),
        ("grid.txt", "\n", "no cells"),
        ("grid.pgm", "P5", "give the YAML"),
        ("grid.map", ".T.\n..@\n", "must begin with"),
        ("grid.map", HEADER + ".T.\n..\n", "line 6 must hold 3 cells"),
        ("grid.map", HEADER + ".?.\n...\n", "line 5"),
        ("grid.map", HEADER + "...\n", "1 rows but 'height' says 2"),
        ("grid.map", "height 50000\nwidth 50000\nmap\n", "limit"),
    ],
)
def test_an_error_names_the_file_and_the_line(write, name, text, reason):
    with pytest.raises(BadInput, match=f"{name}.*{reason}"):
        load_map(write(text, name))


@given(
    PICTURES,
    st.sampled_from(["01", ".#", ("0.0", "1.0"), ('"0"', '"1"')]),
    st.sampled_from([" ", "  ", ",", ", ", ";", "\t"]),
    NEWLINES,
)
def test_any_text_grid_reads_back(write, picture, symbols, separator, newline):
    text = newline.join(separator.join(symbols[cell] for cell in row) for row in picture.tolist())
    assert np.array_equal(load_map(write(text)).occupancy, 100 * picture[::-1])


@given(PICTURES, NEWLINES, st.data())
def test_any_movingai_map_reads_back_and_a_cut_off_one_is_refused(write, picture, newline, choices):
    rows = ["".join(".@"[cell] for cell in row) for row in picture.tolist()]
    header = "type octile", f"height {len(rows)}", f"width {len(rows[0])}", "map"
    text = newline.join([*header, *rows])
    assert np.array_equal(load_map(write(text, "a.map")).occupancy, 100 * picture[::-1])
    with pytest.raises(BadInput, match=r"a\.map"):
        load_map(write(text[: choices.draw(st.integers(0, len(text) - 1))], "a.map"))


@given(st.text('01.#,; \t\n"[]e-x\0é', max_size=20), st.sampled_from(["a.txt", "a.map", "a.yaml"]))
def test_any_text_is_a_map_or_a_refusal(write, text, name):
    try:
        assert set(load_map(write(text, name)).occupancy.ravel()) <= {0, 100}
    except BadInput as error:
        assert name in str(error)


def test_a_huge_text_grid_is_refused_from_its_first_row(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 5)
    with pytest.raises(BadInput, match="limit"):
        load_map(write("000\n" + "???\n" * 9))


@pytest.mark.parametrize("name", ["gone.txt", "gone.map", "gone.yaml", ""])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(BadInput, match="Cannot read"):
        load_map(tmp_path / name)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_movingai_map(write, newline):
    file = write((HEADER + "GT.\nS.@\n\n").replace("\n", newline), "a.map")
    assert load_map(file).occupancy.tolist() == OCCUPANCY


@pytest.mark.parametrize(
    "text",
    [
        "version 1\n0\ta b.map\t3\t2\t0\t0\t1\t1\t2\n",
        "version 1.0\r\n0 maps/x/a b.map 3 2 0 0 1 1 2.00\r\n\r\n",
        "0\tmaps\\a b.map\t3\t2\t0\t0\t1\t1\t2",
    ],
)
def test_scenarios(write, folder, text):
    assert load_scenarios(write(text, "a.scen")) == [
        Scenario(folder / "a b.map", (1, 0), (0, 1), 2)
    ]


@pytest.mark.parametrize("line", ["0 a.map 3 2 0 0 1", "3 2 0 0 1 1 2", "0 a.map 3 2 0 0 x 1 2"])
def test_a_broken_scenario_names_its_line(write, line):
    with pytest.raises(BadInput, match="line 2"):
        load_scenarios(write(f"version 1\n{line}\n", "a.scen"))


@pytest.mark.parametrize("name", [f"random:10:0.35:{seed}" for seed in range(10)])
def test_random_maps_repeat_and_are_solvable(name):
    occupancy = load_map(name).occupancy
    regions, _ = ndimage.label(occupancy == 0)
    assert regions[9, 0] == regions[0, 9] != 0
    assert np.count_nonzero(occupancy == 100) == 35
    assert (occupancy == load_map(name).occupancy).all()
    assert (occupancy != load_map("random:10:0.35:99").occupancy).any()


@pytest.mark.parametrize("numbers", ["10", "10:x:1", "0:0.2:1", "10:1.5:1", "10:0.2:-1", "9:0.9:1"])
def test_a_bad_random_map(numbers):
    with pytest.raises(BadInput, match=f"random:{numbers}"):
        load_map(f"random:{numbers}")


def test_the_demo_map_is_solvable():
    regions, _ = ndimage.label(load_map(share() / "maps" / "paper.txt").occupancy == 0)
    assert regions.shape == (10, 10)
    assert regions[9, 0] == regions[0, 9] != 0
