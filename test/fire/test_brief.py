import numpy as np
import pytest
from fire_cases import HEXAPOD, floor

from firewalker.errors import BadInput
from firewalker.fire.brief import Brief
from firewalker.fire.esri import read_raster
from firewalker.fire.lookout import Lookout
from firewalker.fire.plot import Plot

HEADER = "ncols 6\nnrows 2\nxllcorner 500000\nyllcorner 4100000\ncellsize 2\nNODATA_value -9999\n"
ARRIVAL = HEADER + "10 12 14 16 -9999 -9999\n11 13 15 17 -9999 -9999\n"
MISSION = """
map: plot.txt
base: 1, 1
fuel: TL3
wind: {speed: 1, toward: 90}
fires:
  - [2, 3]
  - {at: [3, 3], radius: 0.5}
forecast:
  arrival_time: arrival.asc
  flame_length: flames.asc
  time_unit: minutes
  length_unit: feet
  offset: [500000, 4100000]
  start: 10
"""


@pytest.fixture
def load(tmp_path):
    def load(old="", new=""):
        (tmp_path / "arrival.asc").write_text(ARRIVAL)
        (tmp_path / "flames.asc").write_text(HEADER + "1 1 2 2 0 0\n" * 2)
        (tmp_path / "mission.yaml").write_text(MISSION.replace(old, new))
        return Brief.load(tmp_path / "mission.yaml")

    return load


def test_files_are_found_beside_the_mission_and_read_in_its_units(load, tmp_path):
    brief = load()
    assert brief.map == str(tmp_path / "plot.txt")
    assert [(spot.point, spot.radius) for spot in brief.fires] == [(2 + 3j, 0.3), (3 + 3j, 0.5)]
    forecast = brief.forecast.read(Plot(np.zeros((40, 120), bool), np.zeros((40, 120), np.float32)))
    assert forecast.arrival_time[5, 10::20].tolist() == [0, 0, 120, 240, 360, np.inf]
    assert forecast.flame_height[5, 10::20] / 0.3048 == pytest.approx([1, 2, 2, 2, 2, 0])


@pytest.mark.parametrize(
    ("name", "model"), [("tl3", "TL3"), ("183", "TL3"), ("8", "FM8"), ("Compact litter", "FM8")]
)
def test_fuels_go_by_any_usual_name(load, name, model):
    assert load("TL3", name).fuel == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TL3", "peat", "'fuel': 'peat' is no fuel model"),
        ("toward: 90", "from: 90", "'wind.toward' is missing"),
        ("speed: 1", "speed: .nan", "wind.speed"),
        ("  time_unit: minutes\n", "", "'forecast.time_unit' is missing"),
        ("map: plot.txt", "map: a\nforest: {}", "not both"),
        ("[2, 3]", "[2, 30]", "'fires'.*not on the map"),
        ("  offset: [500000, 4100000]\n", "", r"\(500000, 4100000\).*'offset'"),
        ("flames.asc", "gone.asc", "Cannot read .*gone.asc"),
    ],
)
def test_mistakes_are_named(load, old, new, message):
    with pytest.raises(BadInput, match=message):
        Lookout(load(old, new), Plot.from_map(floor(4)), HEXAPOD)


@pytest.mark.parametrize(
    "text",
    [
        ARRIVAL,
        "\ufeff" + ARRIVAL.upper().replace("\n", " \r\n\r\n").replace(" ", "\t"),
        ARRIVAL.replace("xllcorner 500000", "xllcenter 500001"),
        ARRIVAL.replace("14 16", "14\n1.6e1").replace("NODATA_value -9999\n", ""),
        ARRIVAL.replace("-9999", "-3.4028235e+38"),
    ],
)
def test_a_grid_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.asc").write_bytes(text.encode())
    raster = read_raster(tmp_path / "a.asc")
    assert (raster.origin, raster.resolution) == ((500000, 4100000, 0), 2)
    assert np.nan_to_num(raster.values).tolist() == [[11, 13, 15, 17, 0, 0], [10, 12, 14, 16, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARRIVAL[:-7], "holds 11 values"),
        (ARRIVAL.replace("12", "12,5"), "decimal points"),
        (ARRIVAL.replace("12", "-1"), "NODATA_value"),
        (ARRIVAL.replace("cellsize 2", "cellsize 0"), "'cellsize'"),
        (ARRIVAL.replace("nrows 2", "nrows 90000000"), "too many"),
        ("", "'ncols'"),
    ],
)
def test_a_damaged_grid_is_refused(tmp_path, text, message):
    (tmp_path / "a.asc").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_raster(tmp_path / "a.asc")
