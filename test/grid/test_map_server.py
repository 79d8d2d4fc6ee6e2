import json

import cv2
import numpy as np
import pytest
from PIL import Image

from firewalker import load_map
from firewalker.errors import BadInput

PIXELS = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
OCCUPANCY = [[0, 0, 100], [100, -1, 0]]
KEYS = {
    "image": "map.pgm",
    "resolution": "0.05",
    "origin": "[1, -2, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.25",
}


@pytest.fixture
def saved(tmp_path):
    """Writes map.pgm, and gives a function that writes a YAML file with some keys changed."""
    Image.fromarray(PIXELS).save(tmp_path / "map.pgm")

    def save(**changes):
        keys = {key: value for key, value in (KEYS | changes).items() if value is not None}
        (tmp_path / "map.yaml").write_text("".join(f"{k}: {v}\n" for k, v in keys.items()))
        return tmp_path / "map.yaml"

    return save


def test_a_saved_map_keeps_205_unknown(saved):
    grid = load_map(saved())
    assert (grid.occupancy.dtype, grid.occupancy.tolist()) == (np.int8, OCCUPANCY)
    assert (grid.resolution, grid.origin) == (0.05, (1, -2, 0))


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA", "LA"])
@pytest.mark.parametrize("name", ["other.png", "other.tif"])
def test_colour_modes(saved, tmp_path, mode, name):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / name)
    assert load_map(saved(image=name)).occupancy.tolist() == OCCUPANCY


@pytest.mark.parametrize(
    ("name", "pixels", "flags"),
    [
        ("other.bmp", PIXELS, []),
        ("other.pgm", PIXELS, [cv2.IMWRITE_PXM_BINARY, 0]),
        ("other.pgm", PIXELS * np.uint16(257), []),
        ("other.pgm", PIXELS * np.uint16(257), [cv2.IMWRITE_PXM_BINARY, 0]),
        ("other.png", PIXELS * np.uint16(257), []),
        ("other.png", PIXELS * np.uint16(256), []),
        ("other.png", np.dstack([PIXELS * np.uint16(257)] * 3), []),
    ],
)
def test_formats_and_depths(saved, tmp_path, name, pixels, flags):
    cv2.imwrite(str(tmp_path / name), pixels, flags)
    assert load_map(saved(image=name)).occupancy.tolist() == OCCUPANCY


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [100, -1, -1, 0, -1]),
        ({"negate": "true"}, [0, -1, -1, 100, -1]),
        ({"mode": "scale"}, [100, 89, 50, 0, -1]),
        ({"mode": "raw"}, [0, 100, -1, -1, 40]),
    ],
)
def test_modes_and_transparency(saved, tmp_path, keys, expected):
    pixels = np.array([[(0, 255), (100, 255), (140, 255), (255, 255), (40, 254)]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / "clear.png")
    assert load_map(saved(image="clear.png", **keys)).occupancy.tolist() == [expected]


def test_a_threshold_itself_counts(saved, tmp_path):
    Image.fromarray(np.array([[102, 103, 203, 204]], np.uint8)).save(tmp_path / "map.pgm")
    grid = load_map(saved(occupied_thresh=0.6, free_thresh=0.2))
    assert grid.occupancy.tolist() == [[100, -1, -1, 0]]


def test_a_file_as_people_save_it(saved, tmp_path):
    (folder := tmp_path / "forêt nord").mkdir()
    text = saved(
        resolution="5e-2", origin="[1, -2, -nan]", image="plan é.pgm", map_id=7
    ).read_text()
    (tmp_path / "map.pgm").rename(folder / "plan é.pgm")
    (folder / "a.YML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    grid = load_map(folder / "a.YML")
    assert (grid.occupancy.tolist(), grid.resolution, grid.origin) == (OCCUPANCY, 0.05, (1, -2, 0))


@pytest.mark.parametrize("image", ["/home/someone/maps/map.pgm", r"C:\maps\map.pgm"])
def test_an_image_from_another_machine_is_found_beside_the_file(saved, tmp_path, caplog, image):
    assert load_map(saved(image=image)).occupancy.tolist() == OCCUPANCY
    assert str(tmp_path / "map.pgm") in caplog.text


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"image": "gone.pgm"}, "'image' gone.pgm is missing"),
        ({"image": "map.yaml"}, "'image' map.yaml is cut off or not an image"),
        ({"free_thresh": None}, "'free_thresh' is missing"),
        ({"resolution": 0}, "'resolution' is 0"),
        ({"origin": "[.nan, 0, 0]"}, "'origin.0'"),
        ({"origin": "[0, 0]"}, "'origin.2' is missing"),
        ({"mode": "binary"}, "'mode'"),
        ({"free_thresh": 0.9}, "swap them"),
        ({"resolution": None, "resoluton": 0.05}, "'resoluton'.*'resolution'"),
        ({"mdoe": "raw"}, "'mdoe'.*'mode'"),
        ({"layers": "{heat: gone.npy}"}, "layer 'heat' cannot be read"),
    ],
)
def test_an_error_names_the_file_and_the_field(saved, keys, reason):
    with pytest.raises(BadInput, match=f"map.yaml.*{reason}"):
        load_map(saved(**keys))


@pytest.mark.parametrize("name", ["cut.pgm", "cut.png", "cut.bmp"])
def test_a_cut_off_image(saved, tmp_path, name):
    noise = np.random.default_rng(0).integers(256, size=(50, 50), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-500])
    with pytest.raises(BadInput, match=f"{name} is cut off"):
        load_map(saved(image=name))


@pytest.mark.parametrize("side", [12_001, 100_000])
def test_a_huge_image_is_refused_from_its_header(saved, tmp_path, side):
    (tmp_path / "map.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(BadInput, match="limit of 144,000,000"):
        load_map(saved())


def test_layers(saved, tmp_path):
    file, heat = saved(layers="{heat: heat.npy}", world="world.yaml"), np.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "heat.npy", heat)
    assert load_map(file).layers["heat"].tolist() == heat.tolist()
    for wrong, reason in ((heat.T, r"shape \(2, 3\)"), (heat.astype(object), "cannot be read")):
        np.save(tmp_path / "heat.npy", wrong)
        with pytest.raises(BadInput, match=reason):
            load_map(file)


def test_real_maps(data):
    for name, expected in json.loads((data / "rosmaps" / "expected.json").read_text()).items():
        if "error" in expected:
            with pytest.raises(BadInput, match="is missing"):
                load_map(data / "rosmaps" / name)
            continue
        cells = load_map(data / "rosmaps" / name).occupancy
        assert expected == {
            "rows": cells.shape[0],
            "cols": cells.shape[1],
            "free": (cells == 0).sum(),
            "occupied": (cells == 100).sum(),
            "unknown": (cells == -1).sum(),
            "occupied_in_lower_half": (cells[: len(cells) // 2] == 100).sum(),
        }
