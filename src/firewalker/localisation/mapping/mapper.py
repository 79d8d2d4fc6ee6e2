"""Builds a map while the robot walks, and follows the robot's pose on it.

scans ─► lidar odometry ─ keyframes ─► pose graph ─ poses, trunks ─► the map
                                                feet, depth sensor ───┘
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from firewalker.grid.geometry import GridMap
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.correlative_search import Window
from firewalker.localisation.estimator import Estimator
from firewalker.localisation.localiser import FOUND_STD_DEV, TOLD_REACH, TOLD_TURN
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.mapping.heights import Footing, HeightMap
from firewalker.localisation.mapping.keyframes import Keyframes
from firewalker.localisation.mapping.lidar_odometry import Keyframe, LidarOdometry
from firewalker.localisation.mapping.map_drawing import RESOLUTION, MapDrawing, Rays
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.relocalisation import Relocalisation, Verdict
from firewalker.localisation.scan_features import Points, ScanFeatures
from firewalker.localisation.smoother import Matrix, in_map_axes, propagated
from firewalker.sensors.ground_view import MAX_RANGE, GroundView
from firewalker.transform import Transform

LEVEL_GRADIENT = math.tan(math.radians(1.6))
"""Ground whose slope under the feet is less on average is a floor."""
WIDEST_POST = 0.45
"""Metres. On a floor anything wider is matched by its faces, since it is seldom round."""
FIRST_LOOK = 1.2
"""Seconds for which the robot waits at first, so that what it sees fixes the map's heading."""
SLOPE_RATE = 0.02
"""The weight of each footing in the running mean of the ground's gradient."""
MISFITS_IN_A_ROW = 10
"""Scans that must fit nothing of those before them, for the robot to search for its pose."""
REDRAW_SHIFT = RESOLUTION
"""Metres by which a keyframe must have moved for the map to be drawn again."""
CELLS_PER_SECOND = 400_000
"""A larger map is given out less often, so that its share of the time stays the same."""
MIN_MAP_PERIOD = 1.0
"""Seconds."""


class Mapper(Estimator):
    """Besides the scans, give it the joint angles and a depth sensor's views, if there are any."""

    def __init__(self, hexapod: Hexapod, odom_origin: Transform, keeps_all: bool = False) -> None:
        """`odom_origin` fixes the map's frame. With `keeps_all`, no keyframe is ever dropped."""
        super().__init__(hexapod)
        self._odom_origin = odom_origin
        self._keeps_all = keeps_all
        self._start(odom_origin)
        self._began_at = math.inf
        self._footing: Footing | None = None
        self._slope = 0.0
        self._footings = 0
        self._misfits = 0
        self._search: tuple[Relocalisation, MapFeatures, Window] | None = None
        self._map_due_at = -math.inf

    @property
    def pose(self) -> Transform:
        """The robot's planar pose on the map, at the latest scan."""
        return self.keyframes.graph.head @ self._lidar_odometry.step

    @property
    def anchor(self) -> tuple[int, Transform]:
        """The newest keyframe's number, and the robot's pose in its frame."""
        return self.keyframes.graph.keyframes[-1], self._lidar_odometry.step

    @property
    def covariance(self) -> Matrix:
        """Of (x, y, yaw), in metres and radians. It grows with the distance from the start."""
        if self._searching_since is not None:
            extent = max(self._drawing.grid.shape) * RESOLUTION
            return np.diag(np.square([extent, extent, math.pi]))
        odometry = self._lidar_odometry
        covariance = propagated(self._head_covariance, odometry.step) + odometry.step_covariance
        return in_map_axes(covariance, self.pose)

    @property
    def trunks(self) -> tuple[Points, NDArray[np.float64]]:
        """The centres of the trunks on the map, as x + iy, and their radii, in metres."""
        return self.keyframes.landmarks.trunks(self.keyframes.graph)

    def tell(self, odom_origin: Transform, has_walked: bool = False) -> None:
        """Before the first scan this fixes the map's frame. Later it is a hint for a search."""
        if self._began_at == math.inf:
            self._odom_origin = odom_origin
        elif not has_walked:
            self._begin_search(Window(odom_origin @ self._odometry, TOLD_REACH, TOLD_TURN))

    def on_joints(self, angles: Floats, base: Transform) -> None:
        """Take the joint angles, and the pose of `base_link` in `odom` at that time."""
        footing = self._footing = Footing.of(self._hexapod, angles, base)
        self._footings += 1
        self._slope += max(SLOPE_RATE, 1 / self._footings) * (abs(footing.gradient) - self._slope)
        if self._can_draw:
            feet = (self.correction @ base.flattened()).moved_points(footing.feet)
            self._heights.add(feet, footing.heights, np.ones(len(feet)), corrects=False)

    def on_ground(self, view: GroundView) -> None:
        """Take what a depth sensor has seen."""
        if not self._can_draw:
            return
        pose = self.correction @ view.base.flattened()
        self._grow_to(pose.xy)
        points = pose.moved_points(view.points)
        self._drawing.add_ground(points, view)
        self._drawing.add_footprint(pose.xy, self._hexapod.radius + 2 * RESOLUTION)
        is_ground = np.isfinite(view.heights)
        weights = 1 / (1 + abs(view.points[is_ground]) ** 2)
        self._heights.add(points[is_ground], view.heights[is_ground], weights, corrects=True)

    def take_map(self) -> GridMap | None:
        """The map, if it is time for a new one."""
        if not self._has_started() or self._time < self._map_due_at:
            return None
        grid = self.draw()
        period = max(grid.occupancy.size / CELLS_PER_SECOND, MIN_MAP_PERIOD)
        self._map_due_at = self._time + period
        return grid

    def draw(self) -> GridMap:
        """The map as it is known now. Heights that only the feet have measured are `footholds`."""
        if self._drawn_at:
            self._follow_keyframes()
        drawing = self._drawing
        grid = drawing.occupancy(*self.trunks)
        if not (drawing.has_depth or self._footing):
            return grid
        self._heights.grid.grow_like(drawing.grid)
        name = "elevation" if drawing.has_depth else "footholds"
        return replace(grid, layers={**grid.layers, name: self._heights.smoothed(grid.shape)})

    @property
    def _can_draw(self) -> bool:
        return self._began_at < math.inf and self._searching_since is None and not self._misfits

    @property
    def _is_level(self) -> bool:
        return self._slope < LEVEL_GRADIENT

    def _has_started(self) -> bool:
        return self._time >= self._began_at + FIRST_LOOK

    def _widest_trunk(self) -> float:
        return WIDEST_POST if self._is_level else super()._widest_trunk()

    def _base_height(self) -> float | None:
        return self._heights.base_height if self._footing else None

    def _local_std_dev(self, std_dev: float) -> float:
        """What lies around the robot was drawn from this same pose, however it has drifted."""
        return 0.0 if self._searching_since is None else std_dev

    def _start(self, pose: Transform) -> None:
        self.keyframes = Keyframes(pose, self._keeps_all)
        self._head_covariance = self.keyframes.graph.head_covariance()
        self._lidar_odometry = LidarOdometry(self._noise)
        self._drawing = MapDrawing(pose.xy)
        self._heights = HeightMap(pose.xy, self._hexapod.robot.stance.height)
        self._drawn_at: dict[int, Transform] = {}
        self._grow_to(pose.xy)

    def _update(self, seen: ScanFeatures, step: Transform, stated: OdometryError) -> None:
        is_first = self._began_at == math.inf
        if is_first:
            self._began_at = self._time
            self._start(self._odom_origin @ self._odometry)
            step = Transform()
        odometry = self._lidar_odometry
        before = odometry.pose
        odometry.on_scan(seen, step, is_level=self._is_level)
        if self._search:
            self._go_on_searching(seen, step)
            return
        if self._footing:
            self._heights.climb(before.inverse() @ odometry.pose, self._footing.gradient)
        if odometry.is_matched:
            self._matched_at = self._time
        if odometry.is_pinned_down:
            self._noise.on_fix(self._odometry, odometry.pose)

        self._misfits = self._misfits + 1 if odometry.is_contradicted else 0
        if self._misfits >= MISFITS_IN_A_ROW:
            self._begin_search(Window(self.pose, TOLD_REACH, TOLD_TURN))
        elif odometry.is_due or is_first:
            self._add_keyframe(odometry.take_keyframe(), seen)

    def _add_keyframe(self, keyframe: Keyframe, seen: ScanFeatures) -> None:
        graph = self.keyframes.graph
        self._lidar_odometry.renumber(self.keyframes.add(keyframe, seen))
        self._head_covariance = graph.head_covariance()
        self._grow_to(graph.head.xy)
        head = graph.keyframes[-1]
        self._drawing.add_rays(graph.head, self.keyframes.rays[head])
        if head - 1 not in self.keyframes.rays:
            self._drawn_at.pop(head - 1, None)
        self._drawn_at[head] = graph.head

    def _grow_to(self, place: complex) -> None:
        for grid in (self._drawing.grid, self._heights.grid):
            grid.grow_to(place, MAX_RANGE + 1.5)

    def _follow_keyframes(self) -> None:
        """Once a closed loop has moved the keyframes, move what was drawn from them."""
        graph = self.keyframes.graph
        now = graph.poses[np.isin(graph.keyframes, list(self._drawn_at))]
        then = np.array([(*pose.position[:2], pose.yaw) for pose in self._drawn_at.values()])
        places = then[:, :2] @ (1, 1j)
        new_places = now[:, :2] @ (1, 1j)
        turns = np.exp(1j * (now[:, 2] - then[:, 2]))
        if (abs(new_places - places) + MAX_RANGE * abs(turns - 1)).max() < REDRAW_SHIFT:
            return
        tree = cKDTree(then[:, :2])

        def moved(points: Points) -> Points:
            _, nearest = tree.query(np.column_stack([points.real, points.imag]))
            return new_places[nearest] + turns[nearest] * (points - places[nearest])

        self._drawing.grid.move("ground", moved, ["ground"])
        self._heights.grid.move("weight", moved, ["weight", "height"])
        poses = [Transform.planar(*pose) for pose in now.tolist()]
        self._drawn_at = dict(zip(self._drawn_at, poses, strict=True))
        rays: dict[int, Rays] = self.keyframes.rays
        self._drawing.redraw_rays((pose, rays[each]) for each, pose in self._drawn_at.items())
        self._drawing.grid.grow_like(self._heights.grid)

    def _begin_search(self, hint: Window) -> None:
        self._search = (Relocalisation(), MapFeatures(self.draw()), hint)
        self._searching_since = self._time

    def _go_on_searching(self, seen: ScanFeatures, step: Transform) -> None:
        """Search the map so far, as on a given one. The robot may have been carried."""
        assert self._search
        relocalisation, known, hint = self._search
        hint = hint._replace(centre=hint.centre @ step)
        self._search = (relocalisation, known, hint)
        if not relocalisation.is_due(self._time):
            return
        verdict, found = relocalisation.run(seen, known, hint, self._time, is_told=False)
        is_as_believed = abs(hint.centre.xy - self.pose.xy) < TOLD_REACH
        if found is None and not (verdict is Verdict.KEPT and is_as_believed):
            return
        pose = found.pose if found else self.pose
        self._search = None
        self._searching_since = None
        self._misfits = 0
        self._noise.on_jump()
        self._lidar_odometry = LidarOdometry(self._noise)
        self._lidar_odometry.on_scan(seen, Transform(), self._is_level)
        jump = self.keyframes.graph.head.inverse() @ pose
        noise = np.diag(np.square(FOUND_STD_DEV))
        self._add_keyframe(
            self._lidar_odometry.take_keyframe()._replace(step=jump, noise=noise), seen
        )
