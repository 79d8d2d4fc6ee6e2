"""What a picture of a mission shows besides the fire, as JSON on `mission_overview`."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

from firewalker.errors import BadInput
from firewalker.fire.search.findings import Finding, FindingState

if TYPE_CHECKING:
    from shapely import Geometry

Ring = tuple[complex, ...]


@dataclass(frozen=True)
class MissionOverview:
    """Points are x + iy, in metres on the map."""

    base: complex
    area: tuple[Ring, ...] = ()
    """The outlines of the area to search."""
    findings: tuple[Finding, ...] = ()

    def to_json(self) -> str:
        """Points become [x, y]."""
        return json.dumps(asdict(self), default=lambda point: [point.real, point.imag])

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of `to_json`."""
        try:
            given = json.loads(text)
            area = tuple(tuple(complex(*point) for point in ring) for ring in given["area"])
            findings = tuple(
                Finding(**each | {"state": FindingState(each["state"])})
                for each in given["findings"]
            )
            return cls(complex(*given["base"]), area, findings)
        except (KeyError, TypeError, ValueError) as error:
            raise BadInput(
                "mission_overview is malformed; only fire_mission should send it."
            ) from error


def outlines(area: "Geometry") -> tuple[Ring, ...]:
    """The closed rings of a shapely geometry, holes included."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(area))
    return tuple(tuple(complex(*point) for point in ring.coords) for ring in rings)
