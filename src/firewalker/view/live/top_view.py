"""What a tab needs to draw the view from above: one picture of the ground, and shapes over it."""

import time
from io import BytesIO
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from firewalker.fire.search.gis_formats import STATE_COLOURS
from firewalker.grid.geometry import UNKNOWN, Grid
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name
from firewalker.navigation.route import as_pairs, as_points
from firewalker.view.canvas import PAINTED_FROM, colour_key, paint
from firewalker.view.live.layers import SCAN_COLOUR, TEXTURE_PIXELS, WATER_COLOUR
from firewalker.view.plots.figures import GOAL_COLOUR, PLANNED_COLOUR, ROBOT_COLOUR
from firewalker.view.snapshot import Snapshot

MAX_CPU_SHARE = 0.05
"""The share of a core that painting the ground may take."""
MIN_PAINT_PERIOD = 0.3
"""Seconds."""
TRAIL_CHUNK = 50
"""The trail is sent in two parts, of which the long one changes only once in so many points."""
RELIEF_POINTS = 24
"""Along a side of the heights that keep the 3D camera above the ground."""
COLOURS = {
    "robot": ROBOT_COLOUR,
    "goal": GOAL_COLOUR,
    "plan": PLANNED_COLOUR,
    "scan": SCAN_COLOUR,
    "water": WATER_COLOUR,
}


class TopView:
    """The latest picture goes into `pictures`, for the server."""

    def __init__(self, hexapod: Hexapod, pictures: dict[str, bytes]) -> None:
        self._hexapod = hexapod
        self._pictures = pictures
        self._painted_from: list[Any] = []
        self._due = 0.0
        self._ground: dict[str, Any] | None = None

    def parts(self, snapshot: Snapshot, hidden: frozenset[str]) -> dict[str, Any]:
        """By the names that top_view.js reads. `hidden` holds the labels of layers."""
        self._paint(snapshot, hidden)
        trail = () if "Trail" in hidden else snapshot.trail
        settled = max(len(trail) - 1, 0) // TRAIL_CHUNK * TRAIL_CHUNK
        route = None if "Plan" in hidden else snapshot.route
        scan = None if "Scan" in hidden else snapshot.scan
        return {
            "colours": COLOURS,
            "ground": self._ground,
            "robot": self._robot(snapshot),
            "goal": None if snapshot.goal is None else _rounded(snapshot.goal),
            "plan": _rounded(route.points if route else ()),
            "trail": _rounded(trail[:settled]),
            "trail_end": _rounded(trail[settled:]),
            "scan": _rounded(() if scan is None else as_points(scan)[:: len(scan) // 400 + 1]),
            "jet": None if snapshot.jet is None else _rounded(snapshot.jet),
            "mission": _mission(snapshot),
        }

    def _paint(self, snapshot: Snapshot, hidden: frozenset[str]) -> None:
        inputs = [hidden, snapshot.world, *(getattr(snapshot, name) for name in PAINTED_FROM)]
        is_same = self._painted_from and all(map(lambda a, b: a is b, inputs, self._painted_from))
        costmap = snapshot.costmap
        if costmap is None or is_same or time.monotonic() < self._due:
            return
        began = time.thread_time()
        content = BytesIO()
        pixels = paint(costmap, snapshot, TEXTURE_PIXELS, hidden).pixels
        Image.fromarray(pixels).save(content, "PNG", compress_level=3)
        is_new = content.getvalue() != self._pictures.get("ground.png")
        url = f"pictures/{uuid4().hex[:8]}/ground.png"
        self._pictures["ground.png"] = content.getvalue()
        self._ground = {
            "url": url if is_new or not self._ground else self._ground["url"],
            "origin": costmap.origin,
            "size": [side * costmap.resolution for side in costmap.shape[::-1]],
            "key": [*colour_key(snapshot, hidden), *_symbols(snapshot)],
            **_extent(snapshot, costmap),
        }
        self._painted_from = inputs
        rest = max((time.thread_time() - began) / MAX_CPU_SHARE, MIN_PAINT_PERIOD)
        self._due = time.monotonic() + rest

    def _robot(self, snapshot: Snapshot) -> dict[str, Any] | None:
        pose = snapshot.pose
        if pose is None:
            return None
        hexapod = self._hexapod
        angles = np.array([snapshot.angles.get(joint_name(joint), np.nan) for joint in JOINTS])
        is_measured = np.isfinite(angles).all()
        feet = hexapod.legs.forward(angles.reshape(6, 3))[0] if is_measured else hexapod.home
        return {
            "at": _rounded(pose.xy, 3),
            "yaw": round(pose.yaw, 3),
            "radius": hexapod.radius,
            "error": round(snapshot.pose_error, 2),
            "hips": _rounded(hexapod.legs.hips, 3),
            "feet": _rounded(feet, 3),
        }


def _symbols(snapshot: Snapshot) -> list[tuple[str, str, str]]:
    """The key's label, colour and symbol for each thing that is drawn over the ground."""
    symbols = [
        ("walked", ROBOT_COLOUR, "━"),
        ("plan", PLANNED_COLOUR, "╍"),
        ("goal", GOAL_COLOUR, "●"),
    ]
    symbols.append(("lidar", SCAN_COLOUR, "∴"))
    if snapshot.overview:
        symbols += [("base", GOAL_COLOUR, "■"), ("jet", WATER_COLOUR, "━")]
        states = dict.fromkeys(finding.state for finding in snapshot.overview.findings)
        symbols += [(state.replace("_", " "), STATE_COLOURS[state], "●") for state in states]
    return symbols


def _mission(snapshot: Snapshot) -> dict[str, Any] | None:
    overview = snapshot.overview
    if overview is None:
        return None
    findings = [
        {"at": _rounded(each.point), "colour": STATE_COLOURS[each.state]}
        for each in overview.findings
    ]
    area = [_rounded(ring) for ring in overview.area]
    return {"base": _rounded(overview.base), "area": area, "findings": findings}


def _extent(snapshot: Snapshot, costmap: Grid) -> dict[str, Any]:
    """The box around what is known, and the ground's heights in it."""
    grid: Grid = costmap
    first = np.zeros(2)
    last = np.array(costmap.shape)
    if snapshot.map is not None:
        known = snapshot.map.occupancy != UNKNOWN
        rows, cols = (np.flatnonzero(known.any(axis=axis)) for axis in (1, 0))
        if len(rows):
            grid = snapshot.map
            first = np.array([rows[0], cols[0]])
            last = np.array([rows[-1], cols[-1]]) + 1
    cells = np.array([first, last, (first[0], last[1]), (last[0], first[1])])
    corners = grid.centres(cells - 0.5)
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    x, y = np.linspace(low, high, RELIEF_POINTS).T
    heights = snapshot.on_ground(x + 1j * y[:, None])[..., 2]
    return {"bounds": np.round([low, high], 2).tolist(), "relief": heights.round(2).tolist()}


def _rounded(points: ArrayLike, digits: int = 2) -> Any:
    return as_pairs(np.asarray(points, complex)).round(digits).tolist()
