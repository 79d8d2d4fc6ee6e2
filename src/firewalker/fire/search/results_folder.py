"""The folder in which a mission keeps its findings, as it makes them."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from firewalker.errors import BadInput
from firewalker.fire.config import MissionConfig
from firewalker.fire.search import gis_formats
from firewalker.fire.search.area_search import AreaSearch
from firewalker.fire.search.findings import Finding, FindingState
from firewalker.fire.search.progress import dump_progress, identity, restore_progress
from firewalker.outputs import Kind, Output, check_outputs, write_outputs

DEFAULT_FOLDER = "firewalker-findings"
"""Where a search keeps its findings, if it is given no folder."""
_NAMES = ("findings.geojson", "findings.kml", "findings.gpx", "searched.tif", "progress.json")
_OURS = Kind("a mission's result", lambda file: gis_formats.MARK.encode() in file.read_bytes())


class ResultsFolder:
    """Its files are replaced together, so a mission that is killed leaves a whole set."""

    def __init__(self, path: str | Path, config: MissionConfig) -> None:
        self.path = Path(path).expanduser().absolute()
        self.georeference = georeference = config.load_georeference()
        self._outputs = {
            name: Output(self.path / name, _OURS, makes_folder=True) for name in _NAMES
        }
        self._setting = [Path(config.map).name, str(config.forest), str(georeference)]

    @property
    def outputs(self) -> list[Output]:
        """Every file that it may write."""
        return list(self._outputs.values())

    @property
    def findings_path(self) -> Path:
        """That of the GeoJSON file."""
        return self.path / "findings.geojson"

    def save(self, findings: Sequence[Finding], search: AreaSearch | None) -> None:
        """Write all the files; raises `WriteFailed`."""
        georeference = self.georeference
        progress: dict[str, Any] = {"generator": gis_formats.MARK, "version": 1}
        progress["is_complete"] = search is None or search.is_complete
        progress["findings"] = [asdict(finding) for finding in findings]
        if search:
            progress |= {"search": identity(search, self._setting), **dump_progress(search)}
        contents = {
            "findings.geojson": gis_formats.geojson(findings, georeference),
            "findings.kml": gis_formats.kml(findings, georeference) if georeference else None,
            "findings.gpx": gis_formats.gpx(findings, georeference) if georeference else None,
            "searched.tif": gis_formats.geotiff(search.coverage, georeference) if search else None,
            "progress.json": json.dumps(progress).encode(),
        }
        write_outputs({self._outputs[name]: content for name, content in contents.items()})

    def resume(self, search: AreaSearch | None, even_if_complete: bool = False) -> bool:
        """Let `search` go on from an unfinished one here, and say whether there was one.

        Raises `BadInput` if that was another search, or if any other file would be lost.
        """
        check_outputs(self.outputs)
        saved = self._read()
        if saved is None or (saved["is_complete"] and not even_if_complete):
            return False
        if search is None or saved.get("search") != identity(search, self._setting):
            raise BadInput(
                f"{self.path} holds an unfinished search of another area or map; "
                "choose another folder, or remove that one."
            )
        try:
            restore_progress(search, saved)
        except (KeyError, TypeError, ValueError, zlib.error) as error:
            raise self._damaged() from error
        return True

    def findings(self, unfinished_only: bool = False) -> list[Finding]:
        """Those that were last saved."""
        saved = self._read()
        if saved is None or (unfinished_only and saved["is_complete"]):
            return []
        try:
            return [
                Finding(**each | {"state": FindingState(each["state"])})
                for each in saved["findings"]
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise self._damaged() from error

    def _read(self) -> dict[str, Any] | None:
        file = self.path / "progress.json"
        if not file.is_file() or not file.stat().st_size:
            return None
        try:
            saved = json.loads(file.read_bytes())
            is_readable = saved["version"] == 1 and "is_complete" in saved
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise self._damaged() from error
        if not is_readable:
            raise self._damaged()
        return dict(saved)

    def _damaged(self) -> BadInput:
        return BadInput(
            f"{self.path / 'progress.json'} is damaged, or from a later version; remove it to "
            "start the search afresh."
        )
