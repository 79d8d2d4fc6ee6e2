"""A search's state as text, from which a stopped mission goes on."""

import base64
import hashlib
import json
import math
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from firewalker.fire.search.area_search import AreaSearch
from firewalker.fire.search.findings import Stage, Track
from firewalker.grid.geometry import GridMap
from firewalker.grid.resampling import resample

_KEPT_AS_THEY_ARE = ("peak_celsius", "litres", "wettings")


def identity(search: AreaSearch, setting: Any) -> str:
    """Tells one search from another, by its area and whatever else in `setting` places it."""
    corners = np.round(search.area.bounds, 2).tolist()
    text = json.dumps([corners, round(search.area.area, 1), setting])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def dump_progress(search: AreaSearch) -> dict[str, Any]:
    """What `restore_progress` takes, in JSON's types."""
    grid = search.coverage.grid
    packed = zlib.compress(search.coverage.sides.astype("<u2").tobytes(), 1)
    return {
        "grid": {"shape": grid.shape, "resolution": grid.resolution, "origin": grid.origin},
        "sides": base64.b64encode(packed).decode(),
        "tracks": [_dump_track(track) for track in search.findings.tracks],
    }


def restore_progress(search: AreaSearch, saved: dict[str, Any]) -> None:
    """Take up an earlier search. The wait before each check starts again."""
    place = saved["grid"]
    content = zlib.decompress(base64.b64decode(saved["sides"]))
    sides = np.frombuffer(content, "<u2").reshape(place["shape"])
    x, y, yaw = place["origin"]
    earlier = GridMap(np.empty(sides.shape, np.int8), place["resolution"], (x, y, yaw))
    search.coverage.sides |= resample(sides, earlier, search.coverage.grid, extend=False)
    search.findings.tracks = [_restore_track(track) for track in saved["tracks"]]


def _dump_track(track: Track) -> dict[str, Any]:
    values = asdict(track)
    return {key: values[key] for key in (*_KEPT_AS_THEY_ARE, "stage")} | {
        "point": _pair(track.point),
        "covariance": track.covariance.tolist(),
        "close_celsius": max(track.close_celsius, 0.0),
        "eyes": [_pair(eye) for eye in track.eyes],
        "stand": None if track.stand is None else _pair(track.stand),
    }


def _restore_track(saved: dict[str, Any]) -> Track:
    return Track(
        point=complex(*saved["point"]),
        covariance=np.array(saved["covariance"], float).reshape(2, 2),
        eyes=[complex(*eye) for eye in saved["eyes"]],
        stage=Stage(saved["stage"]),
        stand=saved["stand"] and complex(*saved["stand"]),
        close_celsius=saved["close_celsius"] or -math.inf,
        wetted_at=0.0,
        **{key: saved[key] for key in _KEPT_AS_THEY_ARE},
    )


def _pair(point: complex) -> tuple[float, float]:
    return point.real, point.imag
