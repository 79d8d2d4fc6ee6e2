"""Tells ground from hazards in one frame of a depth sensor: low logs, rocks, pits and edges.

Each sector is followed outward from the robot. A return counts as ground while it stays near the
line through the ground before it, so neither a slope nor an error in the tilt is a hazard.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.kernels import allocating
from firewalker.sensors.depth import DepthCloud
from firewalker.transform import Transform

SECTOR = math.radians(3)
MAX_RANGE = 2.4
"""Metres. Further out, the rays graze the ground too far apart."""
MAX_POINTS = 4000
"""A denser frame is thinned out."""
MAX_GAP = 0.35
"""Metres between two returns from the ground, over which the ground between counts as seen."""
SURE_GAP = 0.12
SURE_RANGE = 1.2
"""Metres of gap and of range within which ground is seen well enough to take back a hazard."""
MAX_EXTRAPOLATION = 1.0
"""Metres beyond the last ground, from which nothing more can be told in that sector."""
MAX_HAZARD_RANGE = 1.7
"""Metres. A return from further out is at worst doubtful."""
BUMP_HEIGHT = 0.025
"""Metres by which bumps may shift each end of the line, which widens the tolerance beyond it."""
BASELINE = (0.12, 0.9)
"""The line is fitted to the ground from so many metres before a return, and over so many."""
STEEPEST = math.tan(math.radians(30))
MIN_VISIBLE = 0.75
"""Metres. Ground that ends sooner, with nothing to hide the rest, ends at an edge."""
STEEPEST_VIEW = 0.5
"""Radians down. Steeper rays fan out so widely that some sectors get none."""
SAMPLE_SPACING = 0.04
"""Metres, less than a cell of the map."""

# What a sample tells of its cell.
SEEN = 0
CLEAR = 1
HAZARD = 2
DOUBTFUL = 3

UNSEEN = 0
HAZARD_FROM = 7
"""The evidence in a cell: `UNSEEN`, or from 1 up. Two frames make a hazard."""
FIRST_EVIDENCE = 3
SUSPECT = HAZARD_FROM - 1
"""The most that doubtful returns give. Such a cell needs a closer look."""
_HAZARD_GAIN = 3
_MAX_EVIDENCE = 16


class GroundView(NamedTuple):
    """Samples of the ground ahead, in the robot's level frame."""

    base: Transform
    """The pose of `base_link` in `odom` at that time."""
    points: NDArray[np.complex128]
    heights: NDArray[np.float64]
    """Metres above `base_link`; NaN for what is not ground."""
    kinds: NDArray[np.int8]
    """`SEEN`, `CLEAR`, `HAZARD` or `DOUBTFUL`."""

    def add_evidence(self, evidence: NDArray[np.uint8], cells: NDArray[np.intp]) -> None:
        """Update a flat array of evidence. `cells` has each sample's index in it, or −1."""
        inside = cells >= 0
        hazards = cells[inside & (self.kinds == HAZARD)]
        clear = cells[inside & (self.kinds == CLEAR)]
        evidence[cells[inside][evidence[cells[inside]] == UNSEEN]] = FIRST_EVIDENCE
        # A cell may get several kinds. Each write below overrules those before it.
        raised = np.minimum(evidence[hazards] + _HAZARD_GAIN, _MAX_EVIDENCE)
        seen = cells[inside & (self.kinds == SEEN)]
        doubtful = cells[inside & (self.kinds == DOUBTFUL)]
        before = evidence[doubtful]
        evidence[seen] -= (evidence[seen] > FIRST_EVIDENCE) & (evidence[seen] <= SUSPECT)
        evidence[clear] = np.maximum(evidence[clear] - 1, 1)
        evidence[doubtful] = before + (before < SUSPECT)
        evidence[hazards] = raised


class GroundFilter(NamedTuple):
    """How the frames of one robot's sensor are read. Lengths are in metres."""

    min_range: float
    """From `base_link`; nearer returns may be from the legs."""
    stand_height: float
    max_step: float
    """A rise or a drop of more is a hazard."""
    half_width: float = 0.0
    """Radians to each side within which the sensor surely sees; 0 where that is not known."""
    max_silence: float = math.inf
    """Radians up a sector with no return, beyond which the ground there is water or missing."""

    def warm_up(self) -> None:
        """Load the kernels. Compiling them at the first frame would hold up a node's heartbeat."""
        self.view(DepthCloud(0.0, np.ones((1, 3))), Transform(), Transform())

    def view(self, cloud: DepthCloud, mount: Transform, base: Transform) -> GroundView:
        """Of a frame from a sensor at `mount` in `base_link`, which was at `base` in `odom`."""
        level = Transform(base.position, base.flattened().rotation)
        sensor = level.inverse() @ base @ mount
        points = sensor.apply(cloud.points[:: max(len(cloud.points) // MAX_POINTS, 1)])
        planar = points[:, 0] + 1j * points[:, 1]
        from_sensor = planar - sensor.xy
        usable = (abs(planar) > self.min_range) & (abs(from_sensor) < MAX_RANGE)
        ranges = abs(from_sensor[usable])
        sectors = np.rint(np.angle(from_sensor[usable]) / SECTOR).astype(np.intp)
        order = np.lexsort((ranges, sectors))
        # From here on, ranges and heights count from the sensor.
        sensor_height = sensor.position[2]
        heights = points[usable, 2] - sensor_height
        floor = -self.stand_height - sensor_height
        limits = (self.min_range - abs(sensor.xy), floor, self.max_step, self.max_silence)
        sure_sectors = math.floor(self.half_width / SECTOR) - 1
        samples = _follow_sectors(
            sectors[order], ranges[order], heights[order], sure_sectors, *limits
        )
        return GroundView(base, sensor.xy + samples[0], samples[1] + sensor_height, samples[2])


@allocating
def _follow_sectors(
    sectors: NDArray,
    ranges: NDArray,
    heights: NDArray,
    sure_sectors: int,
    nearest: float,
    floor: float,
    max_step: float,
    max_silence: float,
) -> tuple[NDArray, NDArray, NDArray]:
    """The samples' points, heights and kinds, from returns sorted by sector and then by range."""
    samples = [(0j, 0.0, SEEN)][:0]  # an empty list whose type numba can tell
    half_turn = round(math.pi / SECTOR)
    for sector in range(-half_turn, half_turn + 1):
        first, last = np.searchsorted(sectors, np.array([sector, sector + 1]))
        bearing = sector * SECTOR
        ends_at = _follow(
            samples, bearing, ranges[first:last], heights[first:last], nearest, floor, max_step
        )
        if abs(sector) > sure_sectors:
            continue
        _mark_silence(samples, bearing, ranges[first:last], heights[first:last], max_silence)
        if ends_at < MIN_VISIBLE:
            _add_stretch(samples, bearing, ends_at + 0.05, ends_at + 0.15, np.nan, np.nan, HAZARD)
    points = np.array([sample[0] for sample in samples])
    found_heights = np.array([sample[1] for sample in samples])
    return points, found_heights, np.array([sample[2] for sample in samples], np.int8)


@allocating
def _follow(
    samples: list,
    bearing: float,
    ranges: NDArray,
    heights: NDArray,
    nearest: float,
    floor: float,
    max_step: float,
) -> float:
    """Add one sector's samples. Gives the range of its last return, or inf if it is hidden."""
    ground = [(0.0, floor)]  # the range and the height of each return that is ground
    is_hidden = False
    has_dropped = False
    for here, height in zip(ranges, heights):  # noqa: B905  # numba's zip has no `strict`
        last_range, last_height = ground[-1]
        gap = here - last_range
        if gap > MAX_EXTRAPOLATION:
            break
        expected, error = _line_at(ground, here)
        rise = height - expected
        if abs(rise) > max_step + error:
            # A drop begins right behind the last ground.
            start = here if rise > 0 else max(last_range + 0.05, nearest)
            if here < MAX_HAZARD_RANGE:
                _add_stretch(samples, bearing, start, here, np.nan, np.nan, HAZARD)
            else:
                _add_stretch(samples, bearing, here, here, np.nan, np.nan, DOUBTFUL)
            is_hidden = True
            has_dropped |= rise < 0
            continue
        if has_dropped:  # this may be the top of the pit's far wall
            break
        kind = CLEAR if gap < SURE_GAP and here < SURE_RANGE else SEEN
        if len(ground) > 1 and gap < MAX_GAP and not is_hidden:
            _add_stretch(samples, bearing, last_range, here, last_height, height, kind)
        else:
            _add_stretch(samples, bearing, here, here, height, height, kind)
        ground.append((here, height))
        is_hidden = False
    if is_hidden or ground[-1][1] > floor + max_step:  # rising ground fills the view
        return np.inf
    return ranges[-1] if len(ranges) else nearest


@allocating
def _mark_silence(
    samples: list, bearing: float, ranges: NDArray, heights: NDArray, max_silence: float
) -> None:
    """At a bump every ray returns. Over water, a whole band of them gives nothing."""
    angles = np.arctan2(heights, ranges)
    order = np.argsort(angles)
    for index in range(1, len(order)):
        near = order[index - 1]
        far = order[index]
        is_silent = angles[far] - angles[near] > max_silence
        if is_silent and angles[near] > -STEEPEST_VIEW and ranges[far] < MAX_HAZARD_RANGE:
            _add_stretch(samples, bearing, ranges[near] + 0.05, ranges[far], np.nan, np.nan, HAZARD)


@allocating
def _line_at(ground: list, here: float) -> tuple[float, float]:
    """The height of the ground's least-squares line at a range, and its error there, in metres.

    The nearest ground is left out, or the line would climb the face of a log. Each return counts
    for the stretch before it, since the rays lie much closer together near the robot.
    """
    last = len(ground) - 1
    while last and ground[last][0] > here - BASELINE[0]:
        last -= 1
    total = sum_x = sum_z = sum_xx = sum_xz = 0.0
    for index in range(last, -1, -1):
        distance, height = ground[index]
        weight = min(distance - ground[index - 1][0], 0.2) + 1e-3 if index else 0.03
        x = distance - here
        total += weight
        sum_x += weight * x
        sum_z += weight * height
        sum_xx += weight * x * x
        sum_xz += weight * x * height
        if distance < ground[last][0] - BASELINE[1]:
            break
    mean_x = sum_x / total
    spread = sum_xx / total - mean_x**2
    if spread < 1e-3:  # only the robot's own footing is known, and the slope may be any
        return sum_z / total, -STEEPEST * mean_x
    gradient = (sum_xz - mean_x * sum_z) / total / spread
    leverage = -mean_x / math.sqrt(spread)
    return sum_z / total - gradient * mean_x, BUMP_HEIGHT * max(leverage - 1.7, 0.0)


@allocating
def _add_stretch(
    samples: list, bearing: float, start: float, end: float, first: float, last: float, kind: int
) -> None:
    """Samples across a sector from one range to another, with heights from `first` to `last`."""
    along = max(math.ceil((end - start) / SAMPLE_SPACING), 1)
    across = math.ceil(end * SECTOR / SAMPLE_SPACING)
    for step in range(1, along + 1):
        distance = start + (end - start) * step / along
        height = first + (last - first) * step / along
        for side in range(across):
            angle = bearing + SECTOR * ((side + 0.5) / across - 0.5)
            samples.append((cmath.rect(distance, angle), height, kind))
