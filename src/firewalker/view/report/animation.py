"""A recording as a GIF: the whole map beside a close-up of the robot."""

import json
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from matplotlib.font_manager import findfont
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from firewalker.errors import BadInput
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import Robot
from firewalker.job import Job, Progress
from firewalker.navigation.route import as_pairs
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.recording.events import EventKind
from firewalker.recording.trajectory import Trajectory
from firewalker.view.canvas import MAX_ARROWS, PAINTED_FROM, Canvas, paint, rgb
from firewalker.view.plots.figures import GOAL_COLOUR, PLANNED_COLOUR, ROBOT_COLOUR
from firewalker.view.report.close_up import BACKGROUND, CloseUp
from firewalker.view.report.file_kinds import FRAME_SIZE
from firewalker.view.snapshot import Snapshot

CAPTION_HEIGHT = 36
GAP = 8
SIDE = FRAME_SIZE[1] - CAPTION_HEIGHT
CLOSE_UP_WIDTH = FRAME_SIZE[0] - SIDE - GAP
"""These four are in pixels."""
FRAME_SECONDS = 0.08
PLANNING_FRAMES = 6
REAL_TIME_FRAMES = 36
FAST_FORWARD_FRAMES = 90
"""The first steps play at their true speed; the rest of the walk is fitted into its frames."""
_SUPERSAMPLING = 2
"""Frames are drawn this much larger, then shrunk, for smooth edges."""
_TOPICS = {"costmap": "costmap", "q": "q_values", "route": "plan"}
"""The topic behind each field of a `Snapshot` that is copied as it is."""


def encode_gif(trajectory: Trajectory, job: Job) -> bytes:
    """The content of the GIF file."""
    recording = trajectory.recording
    if not recording["costmap"].arrivals:
        raise BadInput(f"{recording.file} holds no costmap to animate; record that topic too.")
    robot = Hexapod.load("firewalker").robot
    if recording.robot:
        robot = Robot.parse(json.loads(recording.robot), recording.file)
    close_up = CloseUp(robot, (_SUPERSAMPLING * CLOSE_UP_WIDTH, _SUPERSAMPLING * SIDE))
    font = ImageFont.truetype(findfont("DejaVu Sans"), 15)
    trail = np.array(trajectory.trail())
    moments = _frame_times(trajectory)
    frames = []
    painted: list[Any] = []
    for number, (index, speed_up) in enumerate(moments):
        last = number == len(moments) - 1
        now = np.inf if last else max(trajectory.arrivals[index], recording["costmap"].arrivals[0])
        copied: dict[str, Any] = {name: recording[topic].at(now) for name, topic in _TOPICS.items()}
        snapshot = Snapshot(
            **copied,
            angles=recording["joint_states"].at(now) or {},
            status=recording["nav_status"].at(now) or NavStatus(),
            trail=tuple(trajectory.places[trail[trail <= index]].tolist()),
        )
        assert snapshot.costmap is not None
        versions = [
            np.searchsorted(recording[_TOPICS[name]].arrivals, now, "right")
            for name in PAINTED_FROM
        ]
        if versions != painted:
            painted = versions
            chart = paint(snapshot.costmap, snapshot, _SUPERSAMPLING * SIDE)
            blurred = ["Arrows"] if max(snapshot.costmap.shape) > MAX_ARROWS else []
            ground = paint(snapshot.costmap, snapshot, 2400, blurred)
        pose = trajectory.poses[index]
        frame = Image.new("RGB", FRAME_SIZE, BACKGROUND)
        overview = _shrunk(_overview(chart, snapshot, pose.xy))
        frame.paste(overview, ((SIDE - overview.width) // 2, (SIDE - overview.height) // 2))
        frame.paste(_shrunk(close_up.draw(snapshot, pose, ground)), (SIDE + GAP, 0))
        pen = ImageDraw.Draw(frame)
        line = SIDE + CAPTION_HEIGHT // 2
        if recording["nav_status"].arrivals:
            pen.text((GAP, line), _caption(snapshot.status)[:78], PLANNED_COLOUR, font, "lm")
        clock = (
            f"{f'×{speed_up:.0f}   ' if speed_up >= 1.5 else ''}{trajectory.seconds[index]:.0f} s"
        )
        pen.text((frame.width - GAP, line), clock, PLANNED_COLOUR, font, "rm")
        frames.append(frame)
        job.report(Progress(number / len(moments)))
    return _encode(frames)


def _frame_times(trajectory: Trajectory) -> list[tuple[int, float]]:
    """Each frame's pose, and how many times faster than real time it plays."""
    seconds = trajectory.seconds
    moving = np.flatnonzero(trajectory.speed() > 0.02)
    set_off, end = seconds[moving[[0, -1]]] if len(moving) else (0.0, seconds[-1])
    goals = [event.seconds for event in trajectory.events() if event.kind is EventKind.GOAL]
    asked = max((at for at in goals if at < set_off), default=set_off)
    fast_from = min(set_off + REAL_TIME_FRAMES * FRAME_SECONDS, end)
    step = max((end - fast_from) / FAST_FORWARD_FRAMES, FRAME_SECONDS)
    times = np.r_[
        np.arange(asked, set_off, max((set_off - asked) / PLANNING_FRAMES, FRAME_SECONDS)),
        np.arange(set_off, fast_from, FRAME_SECONDS),
        np.arange(fast_from, end, step),
    ]
    speed_ups = np.diff(np.r_[times, end]) / FRAME_SECONDS
    speed_ups[times >= fast_from] = step / FRAME_SECONDS
    indices = np.searchsorted(seconds, times - 1e-6).tolist()
    return [*zip(indices, speed_ups.tolist(), strict=True), (len(seconds) - 1, 1.0)]


def _caption(status: NavStatus) -> str:
    if status.state is GoalState.FOLLOWING:
        return f"Walking the path from {status.planner}: {status.remaining:.1f} m to go"
    if status.state is GoalState.PLANNING and status.episodes:
        return f"Training {status.planner}: {status.episodes:,} episodes"
    if status.state is GoalState.PLANNING:
        return f"Planning with {status.planner}"
    return " ".join(status.reason.split()).rstrip(".")


def _overview(chart: Canvas, snapshot: Snapshot, robot: complex) -> NDArray[np.uint8]:
    pixels = chart.pixels.copy()

    def placed(points: ArrayLike) -> NDArray[np.int32]:
        return np.rint(chart.place(chart.costmap.in_cells(as_pairs(points)))).astype(np.int32)

    if snapshot.route:
        cv2.polylines(pixels, [placed(snapshot.route.points)], False, rgb(PLANNED_COLOUR), 4)
    cv2.polylines(pixels, [placed([*snapshot.trail, robot])], False, rgb(ROBOT_COLOUR), 10)
    for point, colour in ((snapshot.goal, GOAL_COLOUR), (robot, ROBOT_COLOUR)):
        if point is not None:
            cv2.circle(pixels, placed(point).tolist(), 20, (255, 255, 255), cv2.FILLED)
            cv2.circle(pixels, placed(point).tolist(), 16, rgb(colour), cv2.FILLED)
    return pixels


def _shrunk(pixels: NDArray[np.uint8]) -> Image.Image:
    return Image.fromarray(pixels).reduce(_SUPERSAMPLING)


def _encode(frames: list[Image.Image]) -> bytes:
    """With one palette and no dithering, what stands still costs nothing after its first frame."""
    samples = np.vstack([np.asarray(frame) for frame in frames[:: len(frames) // 8 + 1]])
    palette = Image.fromarray(samples).quantize(160, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [round(1000 * FRAME_SECONDS)] * len(rest) + [1800]
    content = BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return content.getvalue()
