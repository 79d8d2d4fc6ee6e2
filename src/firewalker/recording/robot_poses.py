"""Where a recorded robot was, in the one frame in which all its figures are given."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from firewalker.decoding import read_pose, to_nanoseconds
from firewalker.errors import BadInput
from firewalker.job import Job, Progress
from firewalker.recording.tf_history import Link, TfHistory, frame_name
from firewalker.recording.timeline import Timeline
from firewalker.transform import Transform

_BASE_FRAMES = ("base_link", "base_footprint")


class RobotPoses:
    """Of messages by their roles. Our own recorder stores the map's frame; others need tf."""

    def __init__(
        self, messages: Mapping[str, Timeline[Any]], is_ours: bool, prefer_tf: bool, job: Job
    ) -> None:
        self._messages = messages
        self._job = job
        self._tf = TfHistory()
        self._has_one_frame = bool(
            messages["odom_origin"].arrivals or (is_ours and messages["pose"].arrivals)
        )
        self.track = self._our_track() if self._has_one_frame else self._foreign_track(prefer_tf)
        """The robot's poses. Its `parent` is the frame of all the figures."""

    def placement(self, frame: str, arrival: int) -> Transform | None:
        """The pose of a message's frame in ours; None if the recording does not tell it."""
        frame = frame_name(frame)
        if self._has_one_frame or not (frame and self.track.parent):
            return Transform()
        if not self._tf.connects(self.track.parent, frame):
            return None
        return self._tf.lookup(self.track.parent, frame, arrival)

    def _our_track(self) -> Link:
        if not self._messages["odom_origin"].arrivals:
            return self._read_track("pose")
        origins = Link("")
        for arrival, message in self._messages["odom_origin"]:
            transform = message.transform
            origins.add(arrival, 0.0, read_pose(transform.translation, transform.rotation))
        track = self._read_track("odom")
        poses = [origins.at(arrival) @ pose for arrival, pose in _timed(track)]
        return Link(frame_name(message.header.frame_id), track.arrivals, track.stamps, poses)

    def _foreign_track(self, prefer_tf: bool) -> Link:
        for arrival, message in chain(self._messages["tf_static"], self._messages["tf"]):
            for transform in message.transforms:
                self._tf.add(arrival, transform)
        odometry = self._read_track("odom")
        # tf comes first: it is what a localiser's correction applies to, whichever odometry fed it.
        track = self._track_in_tf(odometry.parent) if prefer_tf or not odometry.poses else None
        track = track or odometry
        if not track.poses:
            track = self._read_track(
                "localised" if self._messages["localised"].arrivals else "pose"
            )
        elif track.parent not in self._tf.links:
            self._link_by_localiser(track)

        frames = [self._frame_of("map"), "map", self._frame_of("costmap"), self._frame_of("plan")]
        candidates = [*frames, self._tf.ancestry(track.parent)[-1]]
        frame = next(
            each
            for each in candidates
            if each is not None and self._tf.connects(each, track.parent)
        )
        poses = [self._tf.lookup(frame, track.parent, at) @ pose for at, pose in _timed(track)]
        return Link(frame, track.arrivals, track.stamps, poses)

    def _track_in_tf(self, odometry_frame: str) -> Link | None:
        """The base's poses under the lowest frame that it moves in, or None if tf lacks them."""
        first = self._first("odom")
        child = frame_name(first.child_frame_id) if first else ""
        for base in (child, *_BASE_FRAMES) if "base" in child else (*_BASE_FRAMES, child):
            frames = self._tf.ancestry(base)
            if odometry_frame:
                top = odometry_frame if odometry_frame in frames else None
            else:
                top = "odom" if "odom" in frames else frames[-1]
            links = [self._tf.links[name] for name in frames[: frames.index(top)]] if top else []
            fastest = max(links, key=lambda link: len(link.poses), default=None)
            if top and fastest and len(fastest.poses) > 1:
                poses = [self._tf.lookup(top, base, arrival) for arrival in fastest.arrivals]
                return Link(top, fastest.arrivals, fastest.stamps, poses)
        return None

    def _link_by_localiser(self, odometry: Link) -> None:
        """Without tf, a localiser's poses tell where the odometry's frame lies on the map."""
        localised = self._read_track("localised")
        if not localised.poses or self._tf.connects(localised.parent, odometry.parent):
            return
        poses = [pose @ odometry.at(arrival).inverse() for arrival, pose in _timed(localised)]
        link = Link(localised.parent, localised.arrivals, localised.stamps, poses)
        self._tf.links[odometry.parent] = link

    def _read_track(self, role: str) -> Link:
        """The finite poses of a topic of Odometry or of stamped poses."""
        timeline = self._messages[role]
        track = Link(self._frame_of(role) or "")
        for count, (arrival, message) in enumerate(timeline):
            if count % 5000 == 0:
                self._job.report(Progress(0.5 + 0.5 * count / len(timeline.arrivals)))
            fields = message.pose if role == "pose" else message.pose.pose
            try:
                pose = read_pose(fields.position, fields.orientation)
            except BadInput:
                continue
            track.add(arrival, to_nanoseconds(message.header.stamp) / 1e9, pose)
        return track

    def _frame_of(self, role: str) -> str | None:
        first = self._first(role)
        return frame_name(first.header.frame_id) if first else None

    def _first(self, role: str) -> Any:
        return next((message for _, message in self._messages[role]), None)


def _timed(track: Link) -> Iterator[tuple[int, Transform]]:
    return zip(track.arrivals, track.poses, strict=True)
