"""How well a scan agrees with the map at one pose."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.localisation.ground_matching import match_ground
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.trunk_matching import TrunkMatches, match_trunks
from firewalker.localisation.wall_matching import WallFit, match_walls
from firewalker.transform import Transform

RETURNS_PER_TRUNK = 12
"""Returns from a wall that are as much evidence as one trunk."""
EXPLAINED_WITHIN = 0.15
"""Metres from any obstacle on the map, such as a log, within which a thing is no surprise."""
GROUND_WEIGHT = 10.0
"""The evidence against a pose, if every ray disagreed with the map's heights."""
MAX_GROUND_SUPPORT = 1.0
"""The most evidence for a pose from the ground, since a hillside is much alike everywhere."""
ONE_RAY_WEIGHT = 0.75
"""The evidence in a trunk that only one ray met."""
MISSING_WEIGHT = 0.4
"""The evidence in a trunk that does not show. It is little, as a low boulder never does."""


class ScanFit(NamedTuple):
    """Evidence is counted in trunks."""

    trunks: TrunkMatches
    walls: WallFit
    support: float = 0.0
    """What the scan and the map both show."""
    unexplained: float = 0.0
    """What only the scan shows. People and new obstacles add to it at the right pose too."""
    contradicted: float = 0.0
    """What the map shows where the scan sees through."""

    @property
    def score(self) -> float:
        """The higher, the likelier is the pose."""
        return self.support - self.unexplained / 2 - self.contradicted

    @property
    def agreement(self) -> float:
        """The share of the evidence that is for the pose; 1 if there is none."""
        against = self.unexplained + self.contradicted
        return self.support / (self.support + against) if against else 1.0


def fit_scan(
    seen: ScanFeatures,
    known: MapFeatures,
    pose: Transform,
    std_dev: float,
    yaw_std_dev: float,
    with_ground: bool = False,
) -> ScanFit:
    """Match trunks and walls near `pose`, which is uncertain by so many metres and radians."""
    trunks = match_trunks(seen, known, pose, std_dev, yaw_std_dev)
    walls = match_walls(seen, known, pose, std_dev + 2 * yaw_std_dev)

    contradicted = MISSING_WEIGHT * len(trunks.missing) + walls.through_walls / RETURNS_PER_TRUNK
    if known.is_wood:  # where most returns that are on no trunk are from the ground
        support = float(np.where(trunks.rays > 1, 1, ONE_RAY_WEIGHT).sum())
        support += walls.on_walls / RETURNS_PER_TRUNK
        # One ray alone may have met a raindrop.
        others = trunks.unmatched[seen.trunk_rays[trunks.unmatched] > 1]
        if with_ground:
            is_obstacle = ~_are_off_the_map(seen.rays, known, pose)
            ground, is_bump = match_ground(seen, known.grid, pose, is_obstacle)
            others = others[~is_bump[others]]
            support += min(GROUND_WEIGHT * ground.on_ground, MAX_GROUND_SUPPORT)
            contradicted += GROUND_WEIGHT * (ground.through_ground + ground.above_ground / 2)
        unexplained = float(_are_off_the_map(seen.trunk_faces[others], known, pose).sum())
    else:
        off_the_map = _are_off_the_map(seen.wall_points, known, pose).sum()
        unexplained = max(off_the_map - walls.through_walls, 0) / RETURNS_PER_TRUNK
        on_trunks = trunks.rays.sum() / seen.rays_per_wall_point
        support = (walls.on_walls + on_trunks) / RETURNS_PER_TRUNK
    return ScanFit(trunks, walls, support, unexplained, contradicted)


def _are_off_the_map(points: Points, known: MapFeatures, pose: Transform) -> NDArray[np.bool_]:
    """Whether each point lies where the map has open ground. An empty map claims none."""
    field, distances = known.distance_field
    in_map = pose.moved_points(points)
    cells = field.flat_cells(in_map)
    is_open = (field.occupancy.flat[cells] > 0) & (distances.flat[cells] > EXPLAINED_WITHIN)
    return is_open & (not known.is_empty)
