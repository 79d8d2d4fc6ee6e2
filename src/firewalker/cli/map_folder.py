"""The folder in which `map` and `explore` save a map, with its landmarks and its picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.csv_files import encode_csv
from firewalker.errors import FirewalkerError
from firewalker.grid.geometry import FREE, UNKNOWN, GridMap
from firewalker.grid.growing import cropped
from firewalker.grid.map_writer import map_files, map_output
from firewalker.outputs import Output, beginning_with, check_outputs, write_outputs
from firewalker.transform import Transform
from firewalker.view.plots.picture_file import encode_picture, picture_output

_TRUNK_COLUMNS = ("x_m", "y_m", "dbh_cm", "mapped_by")
MIN_TRUNK_RADIUS = 0.025
"""Metres. Anything thinner may be a stray piece of a wall."""
_TUM_HEADING = "# timestamp tx ty tz qx qy qz qw, by firewalker\n"


class MapFolder:
    """Call `check` before the work, and `save` after it."""

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder).expanduser()
        self._map = folder / "map.yaml"
        trunks = beginning_with("a list of trunks", ",".join(_TRUNK_COLUMNS).encode())
        self._trunks = Output(folder / "trunks.csv", trunks, makes_folder=True)
        self._picture = picture_output(folder / "map.png", makes_folder=True)
        poses = beginning_with("a trajectory", _TUM_HEADING.encode())
        self._trajectory = Output(folder / "trajectory.tum", poses, makes_folder=True)

    def for_unfinished_map(self) -> "MapFolder":
        """This folder, unless that would replace a map that may be whole."""
        return MapFolder(self._map.with_name("unfinished")) if self._map.exists() else self

    def check(self, inputs: Sequence[str | Path | None] = ()) -> None:
        """Refuse now any file that `save` could not write."""
        check_outputs([map_output(self._map)], inputs)
        layers = dict.fromkeys(
            ("elevation", "landmarks", "footholds"), np.zeros((1, 1), np.float32)
        )
        empty = GridMap(np.zeros((1, 1), np.int8), layers=layers)
        others = (self._trunks, self._picture, self._trajectory)
        check_outputs([*map_files(empty, self._map), *others], inputs)

    def save(
        self,
        grid: GridMap,
        trail: NDArray[np.complex128],
        trajectory: Sequence[tuple[float, Transform]] = (),
    ) -> tuple[list[str], dict[str, Any]]:
        """Write all of the files or none. Gives the lines to print, and the JSON keys."""
        from firewalker.localisation.map_features import MapFeatures
        from firewalker.view.plots.built_map import built_map_figure

        if (grid.occupancy == UNKNOWN).all():
            raise FirewalkerError("The map is still empty, so nothing was saved.")
        grid = cropped(grid)
        features = MapFeatures(grid)
        is_trunk = features.radii > MIN_TRUNK_RADIUS
        centres = features.trunks[is_trunk].tolist()
        radii = features.radii[is_trunk].tolist()
        free_m2 = float(np.count_nonzero(grid.occupancy == FREE) * grid.resolution**2)
        title = f"{free_m2:,.0f} m² of free ground, and {len(centres)} trunks or posts"
        trunks = (
            (round(centre.real, 3), round(centre.imag, 3), round(200 * radius, 1), "firewalker")
            for centre, radius in zip(centres, radii, strict=True)
        )
        files = map_files(grid, self._map)
        files[self._trunks] = encode_csv(_TRUNK_COLUMNS, trunks)
        files[self._picture] = encode_picture(built_map_figure(grid, trail, title), self._picture)
        files[self._trajectory] = _encode_tum(trajectory) if trajectory else None
        write_outputs(files)

        paths = {"map": self._map, "trunks": self._trunks.path, "picture": self._picture.path}
        if trajectory:
            paths["trajectory"] = self._trajectory.path
        lines = [
            f"  {'mapped':<12}{title}",
            *(f"  {name:<12}{path}" for name, path in paths.items()),
        ]
        keys = {name: str(path.resolve()) for name, path in paths.items()}
        return lines, {
            "trajectory": None,
            "free_m2": free_m2,
            "trunk_count": len(centres),
        } | keys


def _encode_tum(trajectory: Sequence[tuple[float, Transform]]) -> bytes:
    rows = ((stamp, *pose.position, *pose.rotation) for stamp, pose in trajectory)
    lines = (" ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)
    return (_TUM_HEADING + "".join(lines)).encode()
