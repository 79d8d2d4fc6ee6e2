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
from firewalker.fire.search.gis_formats import STATE_COLOURS
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import Robot
from firewalker.job import Job, Progress
from firewalker.navigation.route import as_pairs
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.recording.events import EventKind
from firewalker.recording.trajectory import Trajectory
from firewalker.view.canvas import Canvas, paint, rgb
from firewalker.view.plots.figures import GOAL_COLOUR, PLANNED_COLOUR, ROBOT_COLOUR
from firewalker.view.q_tables import MAX_ARROWS
from firewalker.view.report.close_up import BACKGROUND, CloseUp
from firewalker.view.report.file_kinds import FRAME_SIZE
from firewalker.view.report.mission_timeline import ground_at
from firewalker.view.report.verdict import judge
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
_PAINTED_ROLES = (
    *("costmap", "q_values", "map"),
    *("virtual_fire", "fire_seen", "searched", "mission_overview"),
)
"""The topics behind the fields that the painters read."""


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
    verdict = judge(recording)
    frames = []
    painted: list[Any] = []
    for number, (index, speed_up) in enumerate(moments):
        last = number == len(moments) - 1
        now = np.inf if last else max(trajectory.arrivals[index], recording["costmap"].arrivals[0])
        versions = [
            np.searchsorted(recording[role].arrivals, now, "right") for role in _PAINTED_ROLES
        ]
        if versions != painted:
            painted = versions
            snapshot = ground_at(recording, now)
            assert snapshot.costmap is not None
            chart = paint(snapshot.costmap, snapshot, _SUPERSAMPLING * SIDE)
            blurred = ["Arrows"] if max(snapshot.costmap.shape) > MAX_ARROWS else []
            ground = paint(snapshot.costmap, snapshot, 2400, blurred)
        snapshot.route = recording["plan"].at(now)
        snapshot.angles = recording["joint_states"].at(now) or {}
        snapshot.status = recording["nav_status"].at(now) or NavStatus()
        snapshot.mission = recording["mission_status"].at(now)
        snapshot.trail = tuple(trajectory.places[trail[trail <= index]].tolist())
        pose = trajectory.poses[index]
        frame = Image.new("RGB", FRAME_SIZE, BACKGROUND)
        overview = _shrunk(_overview(chart, snapshot, pose.xy))
        frame.paste(overview, ((SIDE - overview.width) // 2, (SIDE - overview.height) // 2))
        frame.paste(_shrunk(close_up.draw(snapshot, pose, ground)), (SIDE + GAP, 0))
        pen = ImageDraw.Draw(frame)
        line = SIDE + CAPTION_HEIGHT // 2
        if recording["nav_status"].arrivals:
            caption = verdict.headline if last and snapshot.mission else _caption(snapshot)
            pen.text((GAP, line), caption[:78], PLANNED_COLOUR, font, "lm")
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


def _caption(snapshot: Snapshot) -> str:
    status = snapshot.status
    if snapshot.mission and snapshot.mission.has_begun:
        return f"{snapshot.mission.litres:.2f} l   {snapshot.mission.headlines[1]}"
    if status.state is GoalState.FOLLOWING:
        return f"Walking the path from {status.planner}: {status.remaining:.1f} m to go"
    if status.state is GoalState.PLANNING and status.episodes:
        return f"Training {status.planner}: {status.episodes:,} episodes"
    if status.state is GoalState.PLANNING:
        return f"Planning with {status.planner}"
    return " ".join(status.reason.split()).rstrip(".")


def _overview(chart: Canvas, snapshot: Snapshot, robot: complex) -> NDArray[np.uint8]:
    pixels = chart.pixels.copy()
    overview = snapshot.overview

    def placed(points: ArrayLike) -> NDArray[np.int32]:
        return np.rint(chart.place(chart.costmap.in_cells(as_pairs(points)))).astype(np.int32)

    if snapshot.route:
        cv2.polylines(pixels, [placed(snapshot.route.points)], False, rgb(PLANNED_COLOUR), 4)
    cv2.polylines(
        pixels, [placed([*snapshot.trail, robot])], False, rgb(ROBOT_COLOUR), 4 if overview else 10
    )
    if overview:
        base = placed(overview.base)
        cv2.rectangle(
            pixels, (base - 14).tolist(), (base + 14).tolist(), rgb(GOAL_COLOUR), cv2.FILLED
        )
        for finding in overview.findings:
            cv2.circle(
                pixels, placed(finding.point).tolist(), 26, rgb(STATE_COLOURS[finding.state]), 5
            )
    for point, colour in ((snapshot.goal, GOAL_COLOUR), (robot, ROBOT_COLOUR)):
        if point is not None:
            cv2.circle(pixels, placed(point).tolist(), 20, (255, 255, 255), cv2.FILLED)
            cv2.circle(pixels, placed(point).tolist(), 16, rgb(colour), cv2.FILLED)
    return pixels


def _shrunk(pixels: NDArray[np.uint8]) -> Image.Image:
    return Image.fromarray(pixels).reduce(_SUPERSAMPLING)


def _encode(frames: list[Image.Image]) -> bytes:
    """With one palette and no dithering, what stands still costs nothing after its first frame."""
    sampled = [*frames[:: len(frames) // 8 + 1], frames[-1]]
    samples = np.vstack([np.asarray(frame) for frame in sampled])
    palette = Image.fromarray(samples).quantize(160, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [round(1000 * FRAME_SECONDS)] * len(rest) + [1800]
    content = BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return content.getvalue()
