"""What holds for every YAML file that users write, at every key in it."""

import copy
import math
import re
from contextlib import suppress
from functools import reduce
from operator import getitem

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image

from firewalker import load_map
from firewalker.errors import BadInput
from firewalker.fire.config import MissionConfig
from firewalker.hexapod.model import Hexapod
from firewalker.resources import find, share
from firewalker.stack.description import Stack

MAP = """
{image: map.pgm, mode: trinary, resolution: 0.05, origin: [1.5, -2, 0.25], negate: 0,
 occupied_thresh: 0.65, free_thresh: 0.25}
"""
JUNK = [None, "", "ten", -1, 0, 1e300, 10**400, math.inf, True, [], [1], {}, {"a": 1}, {1: 2}]


def read_map(path):
    grid = load_map(path)
    return grid.occupancy.tolist(), grid.resolution, grid.origin


KINDS = {
    "map": (MAP, read_map),
    "robot": (
        find("robot", "firewalker").read_text("utf-8"),
        lambda path: Hexapod.load(path).robot,
    ),
    "mission": (find("mission", "spot_fires").read_text("utf-8"), MissionConfig.load),
    "parameters": (
        (share() / "config" / "params.yaml").read_text("utf-8"),
        lambda path: Stack.gather({"params_file": str(path)}).nodes(),
    ),
}


class Sample:
    """A sound file, to be changed at a `place`: the keys that lead to one of its values."""

    def __init__(self, path, text, reader):
        self.path, self.text, self._reader = path, text, reader
        self.content = yaml.safe_load(text)
        self.places = list(places(self.content))

    def read(self, text, **saved_as):
        self.path.write_text(text, **{"encoding": "utf-8"} | saved_as)
        return self._reader(self.path)

    def read_with(self, place, value, key=None):
        content = copy.deepcopy(self.content)
        parent = reduce(getitem, place[:-1], content)
        parent[place[-1]] = value
        if key:
            parent[key] = parent.pop(place[-1])
        return self.read(yaml.safe_dump(content))

    def __getitem__(self, place):
        return reduce(getitem, place, self.content)


def places(content, above=()):
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield (*above, key)
            yield from places(content[key], (*above, key))


@pytest.fixture(scope="module", params=KINDS)
def sample(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    Image.frombytes("L", (3, 1), bytes([0, 205, 254])).save(folder / "map.pgm")
    return Sample(folder / "mein Käfer.yaml", *KINDS[request.param])


@given(
    style=st.fixed_dictionaries(
        {
            "default_flow_style": st.sampled_from([None, True, False]),
            "indent": st.integers(2, 8),
            "sort_keys": st.booleans(),
            "explicit_start": st.booleans(),
        }
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    number=st.sampled_from([r"\1.\2", r"'\1.\2'", r"\1.\g<2>00", r"\1.\2e0"]),
)
def test_however_it_is_saved_it_reads_the_same(sample, style, encoding, newline, number):
    text = re.sub(r"(-?\d+)\.(\d+)", number, yaml.safe_dump(sample.content, **style))
    saved = sample.read(f"# à 20 °C\n\n{text}\n", encoding=encoding, newline=newline)
    assert saved == sample.read(sample.text)


@given(st.data())
def test_a_misspelt_key_is_named(sample, choices):
    place = choices.draw(st.sampled_from([at for at in sample.places if isinstance(at[-1], str)]))
    key = place[-1]
    at = choices.draw(st.integers(0, len(key) - 1))
    wrong = choices.draw(st.sampled_from([key[: at + 1] + key[at:], key[:at] + key[at + 1 :]]))
    assume(wrong)
    with pytest.raises(BadInput, match=f"Käfer.yaml.*({wrong}|ros__parameters)"):
        sample.read_with(place, sample[place], wrong)


@given(st.data())
def test_a_nan_is_named(sample, choices):
    numbers = [at for at in sample.places if type(sample[at]) in (int, float)]
    place = choices.draw(st.sampled_from(numbers))
    assume(place != ("origin", 2))  # map savers write that
    field = [key for key in place if isinstance(key, str)][-1]
    with pytest.raises(BadInput, match=f"Käfer.yaml.*{field}"):
        sample.read_with(place, math.nan)


@given(st.data())
def test_any_other_mistake_is_refused_or_harmless_and_never_a_crash(sample, choices):
    try:
        sample.read_with(*map(choices.draw, map(st.sampled_from, (sample.places, JUNK))))
    except BadInput as error:
        assert "Käfer.yaml" in str(error)
    with suppress(BadInput):
        sample.read(sample.text[: choices.draw(st.integers(0, len(sample.text)))])
