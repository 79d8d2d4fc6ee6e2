"""The planner's Q-values: as numbers on `q_values`, and drawn for RViz on `q_markers`."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import NDArray
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from firewalker.errors import BadInput, FirewalkerError
from firewalker.grid.costmap import Costmap
from firewalker.job import Job
from firewalker.navigation.navigator import Navigator
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, image_message, write_pose, write_vector
from firewalker.ros.node import BaseNode
from firewalker.transform import Transform
from firewalker.view.q_tables import arrows, best_moves, q_stride, sample_q, value_colours

MAX_CPU_SHARE = 0.03
"""The share of a core that keeping the table of one goal fresh may take."""
MAX_NUMBERED_CELLS = 400
"""On a larger map, the values are not written out."""


class QPublisher:
    """Works on a thread of its own, and only while someone subscribes."""

    def __init__(self, node: BaseNode, navigator: Navigator, frame: str) -> None:
        self._navigator = navigator
        self._frame = frame
        self._log = node.get_logger()
        self._values = node.advertise(topics.Q_VALUES)
        self._markers = node.advertise(topics.Q_MARKERS)
        self._worker = ThreadPoolExecutor(1)
        self._closed = Event()
        self._work: Future[None] | None = None
        self._subject: tuple[object, ...] = ()
        self._progress: tuple[object, ...] = ()
        self._due = 0.0
        node.add_timer(0.2, self._update)

    def close(self) -> None:
        """Cancel the work in hand, and wait for the thread."""
        self._closed.set()
        self._worker.shutdown(cancel_futures=True)

    def _update(self) -> None:
        navigator = self._navigator
        status = navigator.status
        wanted = [bool(each.get_subscription_count()) for each in (self._values, self._markers)]
        busy = self._work and not self._work.done()
        if not (any(wanted) and navigator.context and status.goal) or busy:
            return
        if status.state is GoalState.PLANNING and not status.episodes:
            return  # the plan comes first
        costmap = navigator.context.costmap
        subject = status.goal_id, status.planner, wanted
        progress = costmap, status.plan, status.episodes
        stale = progress != self._progress and time.monotonic() > self._due
        if subject != self._subject or stale:
            self._subject = subject
            self._progress = progress
            head = header(self._frame, navigator.stamp)
            self._work = self._worker.submit(self._publish, costmap, status, head, wanted[1])

    def _publish(self, costmap: Costmap, status: NavStatus, head: Header, drawn: bool) -> None:
        began = time.thread_time()
        try:
            q = sample_q(self._table(costmap, status))
        except Exception as error:  # another package's planner may raise anything
            if not isinstance(error, FirewalkerError):
                self._log.warning(f"The Q-values of {status.planner} cannot be shown: {error!r}.")
            q = np.empty((0, 0, 4), np.float32)
        self._values.publish(image_message(q, head))
        if drawn:
            self._markers.publish(q_markers(q, costmap, head))
        self._due = time.monotonic() + min((time.thread_time() - began) / MAX_CPU_SHARE, 30.0)

    def _table(self, costmap: Costmap, status: NavStatus) -> NDArray[np.floating]:
        """Q[row, col, move] of the planner in use: never another's, under its name."""
        made = self._navigator.router.made
        goal = costmap.to_cell(status.goal_x, status.goal_y)
        if not made or made[0].planner != status.planner or costmap.blocked[goal]:
            raise BadInput(f"{status.planner} has no Q-values for this goal.")
        return made[1].q_table(costmap, goal, job=Job(self._closed))


def q_markers(q: NDArray[np.float32], costmap: Costmap, head: Header) -> MarkerArray:
    """Tiles coloured by value, an arrow for each best move and, on a small map, the numbers."""
    markers = [Marker(header=head, action=Marker.DELETEALL)]
    chosen = best_moves(q, q_stride(costmap.shape)) if q.size else None
    if chosen is None or not len(chosen.cells):
        return MarkerArray(markers=markers)
    metres = costmap.resolution
    origin = Transform.planar(*costmap.origin)
    side = chosen.spacing * metres

    def add(name: str, kind: int, scale: Any, pose: Transform = origin, **content: Any) -> None:
        ink = ColorRGBA(r=0.2, g=0.2, b=0.22, a=1.0)
        marker = Marker(header=head, ns=name, id=len(markers), type=kind, color=ink, **content)
        write_pose(marker.pose.position, marker.pose.orientation, pose)
        write_vector(marker.scale, scale)
        markers.append(marker)

    def points(cells: NDArray, z: float) -> list[Point]:
        return [Point(x=x, y=y, z=z) for y, x in (cells.reshape(-1, 2) * metres).tolist()]

    colours = [
        ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in (value_colours(chosen.values) / 255).tolist()
    ]
    tiles = points(chosen.cells + 0.5, 0.002)
    strokes = arrows(chosen)
    add("values", Marker.CUBE_LIST, (0.96 * side, 0.96 * side, 0.002), points=tiles, colors=colours)
    add("moves", Marker.LINE_LIST, (side / 30, 0, 0), points=points(strokes, 0.01))
    if costmap.levels.size <= MAX_NUMBERED_CELLS:
        places = costmap.centres(chosen.cells - (0.33, 0)).tolist()
        for (x, y), value in zip(places, chosen.values, strict=True):
            pose = Transform((x, y, side / 8))
            add("numbers", Marker.TEXT_VIEW_FACING, (0, 0, side / 5), pose, text=f"{value:.2f}")
    return MarkerArray(markers=markers)
