"""Pairs the trunks in a scan with those on the map."""

import cmath
import math
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.transform import Transform

RANGE_NOISE = 0.015
"""Metres: the standard deviation of one ray's range."""
BEARING_NOISE = 0.002
"""Radians: that of a ray's direction, after deskewing."""
GATE = 3.5
"""Standard deviations within which a trunk in the scan can be one on the map."""
MEDIAN_CHI_SQUARED = 2 * math.log(2)
"""The median of the squared Mahalanobis distance in the plane."""
MAX_GATE = 0.5
"""Metres. A robot that is less sure than this searches for its pose, and does not guess a pair."""
SURE_RANGE_SHARE = 0.75
"""The share of the lidar's range within which a mapped trunk should show."""
DEPTH_OF_CENTRE = math.pi / 4
"""Radii by which a disc's centre lies behind the mean of evenly spaced returns from it."""


class KnownTrunks(Protocol):
    """The trunks of a given map, or those in sight while a map is built. All are in metres."""

    trunks: Points
    radii: NDArray[np.float64]
    trunk_std_dev: float
    radius_std_dev: float


class TrunkMatches(NamedTuple):
    """The first six arrays have an entry for each pair."""

    landmarks: NDArray[np.intp]
    """The trunk's number on the map."""
    centres: Points
    """Where the scan puts its centre, in the robot's level frame."""
    range_std_devs: NDArray[np.float64]
    """Metres along the line of sight."""
    cross_std_devs: NDArray[np.float64]
    """Metres across it."""
    rays: NDArray[np.intp]
    """How many rays it spans."""
    in_scan: NDArray[np.intp]
    """Its number among the scan's trunks."""
    unmatched: NDArray[np.intp]
    """The scan's trunks that are none on the map."""
    missing: NDArray[np.intp]
    """The map's trunks that rays passed straight through."""
    share_too_far: float = 0.5
    """Of the trunks near one on the map, those further from it than half are expected to be."""

    def only(self, chosen: NDArray[np.bool_]) -> Self:
        """With only the `chosen` pairs."""
        return self._replace(**{name: getattr(self, name)[chosen] for name in self._fields[:6]})


def match_trunks(
    seen: ScanFeatures, known: KnownTrunks, pose: Transform, std_dev: float, yaw_std_dev: float
) -> TrunkMatches:
    """Nearest neighbours within a gate, for a `pose` uncertain by so many metres and radians."""
    from_lidar = (known.trunks - pose.xy) * cmath.rect(1, -pose.yaw) - seen.origin
    nearby = np.flatnonzero(abs(from_lidar) < seen.max_range + MAX_GATE)
    if not len(nearby):
        none = np.empty(0)
        unmatched = np.arange(len(seen.trunk_faces))
        return TrunkMatches(
            nearby, none.astype(complex), none, none, nearby, nearby, unmatched, nearby
        )
    expected = from_lidar[nearby]
    faces = seen.trunk_faces - seen.origin
    radii = known.radii[nearby]
    expected_faces = expected * (1 - DEPTH_OF_CENTRE * radii / np.maximum(abs(expected), 1e-6))
    nearest = abs(faces[:, None] - expected_faces).argmin(axis=1)

    centres, along, across = _centres(seen, radii[nearest], known.radius_std_dev)
    # The offset's real part is along the line of sight, and its imaginary part across it.
    offsets = (expected[nearest] - centres) * abs(centres) / centres
    shared = std_dev**2 + known.trunk_std_dev**2
    along_variance = along**2 + shared
    across_variance = across**2 + shared + (yaw_std_dev * abs(centres)) ** 2
    mahalanobis = offsets.real**2 / along_variance + offsets.imag**2 / across_variance
    least_radii = (seen.trunk_rays - 1) * seen.ray_spacing * abs(faces) / 2
    is_too_thick = least_radii > radii[nearest] + GATE * known.radius_std_dev
    is_pair = (mahalanobis < GATE**2) & (abs(offsets) < MAX_GATE) & ~is_too_thick

    # Where two claim one landmark, the nearer has it.
    by_fit = np.flatnonzero(is_pair)[np.argsort(mahalanobis[is_pair])]
    pairs = by_fit[np.unique(nearest[by_fit], return_index=True)[1]]
    is_missing = are_seen_through(seen, expected, radii)
    is_missing[nearest[pairs]] = False
    near = mahalanobis[abs(offsets) < MAX_GATE]
    return TrunkMatches(
        landmarks=nearby[nearest[pairs]],
        centres=centres[pairs] + seen.origin,
        range_std_devs=along[pairs],
        cross_std_devs=across[pairs],
        rays=seen.trunk_rays[pairs],
        in_scan=pairs,
        unmatched=np.flatnonzero(~is_pair),
        missing=nearby[is_missing],
        share_too_far=float(np.mean(near > MEDIAN_CHI_SQUARED)) if len(near) > 2 else 0.5,
    )


def _centres(
    seen: ScanFeatures, mapped_radii: NDArray, radius_std_dev: float
) -> tuple[Points, NDArray, NDArray]:
    """Each centre from the lidar, and its standard deviations along and across the line of sight.

    The map's radius holds unless the count of rays rules it out, as for the top of a boulder.
    """
    faces = seen.trunk_faces - seen.origin
    ranges = abs(faces)
    spacing = seen.ray_spacing * ranges
    least = (seen.trunk_rays - 1) * spacing / 2
    radii = np.clip(mapped_radii, least, least + spacing)
    mismatch = np.minimum(abs(mapped_radii - radii), 4 * radius_std_dev)
    centres = faces * (1 + DEPTH_OF_CENTRE * radii / ranges)

    sampling = 0.25 * radii / seen.trunk_rays
    by_noise = RANGE_NOISE**2 / seen.trunk_rays + sampling**2
    along = np.sqrt(by_noise + radius_std_dev**2 + mismatch**2)
    across = np.sqrt(spacing**2 / 20 + (BEARING_NOISE * ranges) ** 2 + (mismatch / 2) ** 2)
    return centres, along, across


def are_seen_through(seen: ScanFeatures, expected: Points, radii: NDArray) -> NDArray[np.bool_]:
    """Whether all the rays toward each trunk, `expected` from the lidar, went on beyond it."""
    rays = seen.rays - seen.origin
    ranges = abs(expected)
    in_line = rays * (expected.conj() / np.maximum(ranges, 1e-6))[:, None]
    half_angles = radii / np.maximum(ranges, radii) + seen.ray_spacing
    toward = abs(in_line.imag) < half_angles[:, None] * in_line.real
    stopped = toward & (in_line.real < (ranges + radii)[:, None])
    is_wide_enough = 2 * radii > seen.ray_spacing * ranges
    should_show = is_wide_enough & (ranges < SURE_RANGE_SHARE * seen.max_range)
    return should_show & toward.any(axis=1) & ~stopped.any(axis=1)
