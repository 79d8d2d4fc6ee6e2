"""The part of a simulated `body` that knows the truth: `ground_truth`, and the score."""

import json
from typing import Any

from firewalker.bodies.body_loop import BodyLoop
from firewalker.bodies.score import Score
from firewalker.bodies.simulator import Simulator
from firewalker.decoding import read_plan, read_pose, to_nanoseconds
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, to_time
from firewalker.ros.node import BaseNode
from firewalker.ros.nodes.body.sensor_publisher import write_odometry
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.tf import read_link
from firewalker.stack.settings import BodySettings
from firewalker.transform import Transform


class Scoring:
    """The believed pose is `localiser/pose`, or the odometry where there is no localiser.

    With `pose_source: tf` the belief is the user's own, and its error is not reported.
    """

    def __init__(
        self, node: BaseNode, settings: BodySettings, loop: BodyLoop, simulator: Simulator
    ) -> None:
        self._loop = loop
        self._simulator = simulator
        self._scores = node.advertise(topics.SCORE)
        self._restart()
        self._ground_truth = node.advertise(topics.GROUND_TRUTH)
        self._message = topics.GROUND_TRUTH.type(
            header=header(settings.global_frame, 0), child_frame_id="base_link"
        )
        self._localiser = PollingSubscriber(node, topics.LOCALISER_POSE._replace(depth=10))
        self._believes_odometry = settings.pose_source in ("auto", "odom")
        self._odom_origin = Transform.planar(*settings.initial_pose)
        node.subscribe(topics.ODOM_ORIGIN, self._on_odom_origin)
        node.subscribe(topics.PLAN, lambda message: self._score.follow(read_plan(message).route))
        node.add_trigger("restart_score", self._restart)
        node.add_trigger("score", self._give_score)

    def publish(self, stamp: int) -> None:
        """Call once a control period; `stamp` is its nanoseconds on the robot's clock."""
        truth = self._loop.body.truth
        assert truth is not None
        if self._ground_truth.get_subscription_count():
            self._message.header.stamp = to_time(stamp)
            write_odometry(self._message, truth)
            self._ground_truth.publish(self._message)

        for message in self._localiser.take():
            self._believes_odometry = False
            age = (stamp - to_nanoseconds(message.header.stamp)) / 1e9
            pose = read_pose(message.pose.pose.position, message.pose.pose.orientation)
            self._score.on_believed_pose(truth.time - age, pose)
        if self._believes_odometry:
            self._score.on_believed_pose(truth.time, self._odom_origin @ self._loop.readings.pose)

    def _give_score(self) -> str:
        """It is published too, so that a recording holds the figures that a command has printed."""
        summary = self._score.summary()
        figures = {key: value for key, value in summary.items() if key != "trail"}
        self._scores.publish(topics.SCORE.type(data=json.dumps(figures)))
        return json.dumps(summary)

    def _on_odom_origin(self, message: Any) -> None:
        self._odom_origin = read_link(message).pose

    def _restart(self) -> str:
        self._score = self._loop.score = Score(self._simulator)
        self._scores.publish(topics.SCORE.type(data="{}"))
        return "The score starts from here."
