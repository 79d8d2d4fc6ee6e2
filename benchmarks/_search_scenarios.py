"""Seeded burns to search, a judge of what was seen, and the lawnmower pattern to compare with."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np
from _fire_scenarios import HEXAPOD

from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.setup import make_mission
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.search.scoring import score_findings
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.navigation.route import as_points
from firewalker.stack.in_process_mission import run_mission
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.shapes import Sphere
from firewalker.world.world import World

JUDGED_POINTS = 300
JUDGED_RANGE = 7.0
"""Metres within which a view counts."""


@dataclass(frozen=True)
class Burn:
    """A plot, its search area and its true hot spots."""

    config: MissionConfig
    world: World
    costmap: Costmap
    reachable: np.ndarray
    """The points at which the robot's centre can stand."""
    judged: np.ndarray
    """Random points of the area, within half a metre of those and under no obstacle."""
    hectares: float


def burn(seed, side=(20, 32), is_cold=False):
    """A five-sided area of forest, with three to six hot spots and rocks unless it `is_cold`.

    A third of the hot spots lie against an obstacle. A third show from one side, a sixth are too
    deep for any tank, and a quarter rekindle after 20 to 170 s.
    """
    import shapely

    rng = np.random.default_rng(seed)
    size = rng.uniform(*side, 2).round()
    forest = ForestOptions(
        size=tuple(size), density=rng.uniform(300, 1000), slope=rng.uniform(0, 3),
        uphill=rng.uniform(0, 360), resolution=0.1, seed=seed,
    )  # fmt: skip
    world = make_forest(forest)
    costmap = Costmap.from_map(world.grid, robot_radius=HEXAPOD.radius)
    walkable = costmap.largest_region()
    corners = np.array(
        [(0, 0), (1, 0), (1, rng.uniform(0.5, 0.9)), (rng.uniform(0.5, 0.9), 1), (0, 1)]
    )
    corners = 1 + corners * (size - 2) + rng.uniform(-0.5, 0.5, (5, 2))
    area = shapely.Polygon(corners)

    def points(cells):
        return as_points(costmap.centres(np.argwhere(cells)))

    def inside(places):
        return places[shapely.contains_xy(area, places.real, places.imag)]

    is_open = world.grid.occupancy == 0
    near = cv2.distanceTransform((~walkable).view(np.uint8), cv2.DIST_L2, 5) <= 5
    ground = inside(points(near & is_open))
    against = inside(points(near & is_open & (cv2.dilate((~is_open).view(np.uint8), None) > 0)))
    roomy = points(walkable & (costmap.levels == 0))
    base = roomy[np.abs(roomy - complex(*rng.uniform(1, 3, 2))).argmin()]

    taken = [base]

    def pick(places):
        taken.append(rng.choice(places[np.abs(places[:, None] - taken).min(axis=1) > 1.2]))
        return taken[-1].real, taken[-1].imag

    hot_spots = []
    rocks = []
    for _ in range(0 if is_cold else rng.integers(3, 7)):
        spot = {"at": pick(against if rng.random() < 1 / 3 else ground)}
        spot["celsius"] = 60 * (400 / 60) ** rng.random()
        spot["radius"] = rng.uniform(0.04, 0.12)
        spot["facing"] = rng.uniform(0, 360) if rng.random() < 1 / 3 else None
        spot["litres"] = rng.uniform(1, 5) if rng.random() < 1 / 6 else rng.uniform(0.01, 0.15)
        spot["rekindles"] = rng.uniform(20, 170) if rng.random() < 1 / 4 else 0
        hot_spots.append(spot)
        rocks.append(
            {"at": pick(ground), "celsius": rng.uniform(30, 52), "radius": rng.uniform(0.05, 0.15)}
        )
    config = MissionConfig(
        forest=forest, base=(base.real, base.imag), fuel="burnt", time_limit=7200,
        search={"area": corners.tolist()},
        virtual_fire={"hot_spots": hot_spots, "sunlit_rocks": rocks, "seed": seed},
    )  # fmt: skip
    judged = np.random.default_rng([seed, 1]).choice(ground, JUDGED_POINTS, replace=False)
    return Burn(config, world, costmap, points(walkable), judged, area.area / 10_000)


def in_sight(world, eyes, point):
    """Whether each eye, as (x + iy, z), sees a point 2 cm above the ground.

    It goes by the world's own shapes and height field, and by no grid of the mission's.
    """
    places, heights = eyes
    parts = np.linspace(0.02, 0.98, 49)
    lines = places[:, None] + (point - places[:, None]) * parts
    top = float(world.height(point.real, point.imag)) + 0.02
    z = heights[:, None] + (top - heights[:, None]) * parts
    is_clear = (z > world.height(lines.real, lines.imag)).all(axis=1)
    for shape in world.obstacles:
        ends = (shape.centre,) * 2 if isinstance(shape, Sphere) else (shape.start, shape.end)
        if abs(complex(*ends[0][:2]) - point) > JUDGED_RANGE + 4:
            continue
        # A row of points along a log, or the one point of a trunk or a rock, seen from above.
        first, last = (complex(*end[:2]) for end in ends)
        middles = np.linspace(first, last, 1 + int(abs(last - first) / 0.05))
        local = (middles - point) / (places[:, None] - point)
        length = np.abs(places - point)[:, None]
        across = np.abs(local - local.real.clip(0, 1)) * length
        is_clear &= (across > shape.radius).all(axis=1)
    return is_clear


def seen_shares(case, poses):
    """Of the judged points, the share in view of some true pose; and the share that a hot spot
    there, opening to a random side, would have been."""
    camera = case.config.camera
    eyes = [pose @ camera.mount for pose in poses]
    places = np.array([eye.xy for eye in eyes])
    heights = np.array([eye.position[2] for eye in eyes])
    headings = np.exp(1j * np.array([pose.yaw for pose in poses]))
    sides = np.exp(1j * math.tau * np.arange(12) / 12)
    seen = []
    for point in case.judged:
        offsets = (point - places) / headings
        is_framed = np.abs(np.angle(offsets)) < math.radians(camera.field_of_view / 2)
        views = np.flatnonzero(
            is_framed & (np.abs(offsets) > 0.4) & (np.abs(offsets) < JUDGED_RANGE)
        )
        # One view from each half metre of ground is enough.
        views = views[np.unique((2 * places[views]).round(), return_index=True)[1]]
        clear = views[in_sight(case.world, (places[views], heights[views]), point)]
        seen.append((((places[clear, None] - point) / sides).real > 0).any(axis=0).mean())
    return float(np.mean(np.array(seen) > 0)), float(np.mean(seen))


def can_be_seen(case, spot):
    """Whether any reachable place within range shows a hot spot."""
    places = case.reachable[::7]
    places = places[
        (np.abs(places - spot.point) < JUDGED_RANGE) & (np.abs(places - spot.point) > 0.5)
    ]
    if spot.facing is not None:
        places = places[((places - spot.point) / cmath.rect(1, math.radians(spot.facing))).real > 0]
    heights = case.world.height(places.real, places.imag) + 0.6
    return bool(in_sight(case.world, (places, heights), spot.point).any())


class Lawnmower:
    """Parallel lanes along the area's longer side, joined end to end, in place of the tour.

    The outer two run along its edges. The robot faces along each lane
    and goes round what lies in it. It stops only at a lane's ends.
    """

    def __init__(self, case, spacing):
        import shapely

        area = case.config.load_area()
        west, south, east, north = area.bounds
        turn = 1 if east - west >= north - south else 1j
        low, high = (south, north) if turn == 1 else (west, east)
        lanes = max(round((high - low) / spacing), 1)
        ends = []
        for index, across in enumerate(np.linspace(low + 0.5, high - 0.5, lanes + 1)):
            middle = across * (1j if turn == 1 else 1)
            line = [(end.real, end.imag) for end in (middle - 1000 * turn, middle + 1000 * turn)]
            lane = as_points(
                shapely.get_coordinates(area.buffer(0.5).intersection(shapely.LineString(line)))
            )
            ends += [lane[0], lane[-1]][:: -1 if index % 2 else 1]
        roomy = case.reachable[
            case.costmap.levels.flat[case.costmap.flat_cells(case.reachable)] == 0
        ]
        self.stops = np.array([roomy[np.abs(roomy - end).argmin()] for end in ends])

    def next_stop(self, *_):
        """The next end of a lane."""
        return complex(self.stops[0]) if len(self.stops) else None

    def bearings(self):
        """It looks all round at each end of a lane, which shows the far side of the area's edge."""
        return np.linspace(0, math.tau, 12, endpoint=False)

    def finish_stop(self):
        """On to the next."""
        self.stops = self.stops[1:]


def search(case, robot, spacing=None):
    """One search's figures; with a `spacing` in metres, the lawnmower's."""
    config = case.config
    mission = make_mission(config, case.world.grid, HEXAPOD)
    if spacing:
        mission.search.planner = Lawnmower(case, spacing)
    truth = FireSimulator(config, FireGrid.from_map(case.world.grid), HEXAPOD.robot.tank.litres)
    poses = []
    figures = run_mission(mission, truth, robot, lambda _: poses.append(robot.true_pose)).figures
    figures["seen"], figures["sides"] = seen_shares(case, poses)
    spots = [spot for spot in config.virtual_fire.hot_spots if can_be_seen(case, spot)]
    findings = mission.findings()
    everything = [spot.point for spot in config.virtual_fire.hot_spots]
    figures |= score_findings(findings, everything, [spot.point for spot in truth.hot_spots.left()])
    places = np.array([finding.point for finding in findings])
    trail = np.array([pose.xy for pose in poses])
    return figures | {
        "hectares": case.hectares,
        "visible": len(spots),
        "found": int(sum((np.abs(places - spot.point) <= 0.3).any() for spot in spots)),
        "states": [str(finding.state) for finding in findings],
        "walked_over": int(
            sum(np.abs(trail - s.point).min() < 0.25 for s in truth.hot_spots.left())
        ),
    }
