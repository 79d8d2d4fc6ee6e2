"""Burns a mission file's fires around any robot, simulated or real."""

import cmath
import json
import math
from typing import Any

from rclpy.executors import Executor

from firewalker.decoding import read_pose, read_status, to_nanoseconds
from firewalker.errors import FirewalkerError
from firewalker.fire.mission.mission import tank_litres
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.files import load_map
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, image_message, write_vector
from firewalker.ros.node import ready, waiting
from firewalker.ros.nodes.fire_node import FireNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack.settings import VirtualFireSettings
from firewalker.transform import Transform
from firewalker.world.fire_cells import FRAME_RATE

POLL_PERIOD = 0.02
"""Seconds on the wall clock."""
SCORE_PERIOD = 1.0
"""Likewise."""


class VirtualFireNode(FireNode[VirtualFireSettings]):
    """The fire holds still until the mission has its first image, and takes the body's water.

    It goes by `ground_truth`. A real robot has none, so there it goes by the believed pose.
    """

    name = "virtual_fire"
    picture_topic = topics.VIRTUAL_FIRE

    def __init__(self) -> None:
        super().__init__()
        self._tank = tank_litres(self.settings.hexapod)
        self._virtual_fire: FireSimulator | None = None
        self._earlier_findings = self.results.findings(unfinished_only=True) if self.results else []
        self._world = load_map(self.settings.world) if self.settings.world else None
        self._epoch: float | None = None
        self._image_at = -math.inf
        self._is_pumping = False
        self._has_truth = False
        self._pose: Transform | None = None
        self._stamp = 0

        self._images = self.advertise(topics.THERMAL) if self.settings.draw_images else None
        self._wind = self.advertise(topics.WIND)
        self._scores = self.advertise(topics.FIRE_SCORE)
        self._final_score = ""
        """As it was when the mission ended, so that everyone reports the same."""
        self._ground_truth = PollingSubscriber(self, topics.GROUND_TRUTH)
        self._pump = PollingSubscriber(self, topics.PUMP_ON)
        self._nozzle = PollingSubscriber(self, topics.NOZZLE)
        self.subscribe(topics.MISSION_STATUS, self._on_mission_status)
        self.add_trigger("fire_score", self._score)
        self.add_timer(SCORE_PERIOD, self._publish_score)

    def status(self) -> tuple[bytes, Any]:
        """Whether the fire burns, and by which pose."""
        if self._virtual_fire is None:
            return waiting("the map")
        reason = "The fire waits for the mission." if self._epoch is None else "It is burning."
        if self._pose and not self._has_truth:
            reason += " There is no ground_truth, so it goes by the pose that the robot believes."
        return ready(reason)

    def on_map(self) -> None:
        """Lay the fires on the true world, or else on the new map, unless they are burning."""
        ground = self._world or self.map
        if ground and self._epoch is None and not (self._world and self._virtual_fire):
            grid = FireGrid.from_map(ground)
            self._virtual_fire = FireSimulator(self.config, grid, self._tank)
            self._virtual_fire.pour_earlier_water(self._earlier_findings)

    def run(self, executor: Executor) -> None:
        """Burn on at each image that is due, and whenever the pump or the nozzle changes."""
        while not self.closing:
            switches = self._pump.wait(POLL_PERIOD)
            self.catch_up(executor)
            self.safely(self._update_pose)
            if self._virtual_fire and self._pose:
                self._step(self._virtual_fire, self._pose, has_pump_message=bool(switches))
            if switches:
                self._is_pumping = switches[-1].data

    def _update_pose(self) -> None:
        for message in self._ground_truth.take():
            self._pose = read_pose(message.pose.pose.position, message.pose.pose.orientation)
            self._stamp = to_nanoseconds(message.header.stamp)
            self._has_truth = True
        if not self._has_truth:
            self.pose_source.update()
            self._pose = self.pose_source.pose
            self._stamp = self.pose_source.stamp

    def _step(self, virtual_fire: FireSimulator, pose: Transform, has_pump_message: bool) -> None:
        now = self._stamp / 1e9
        nozzles = self._nozzle.take()
        image_is_due = not 0 <= now - self._image_at < 1 / FRAME_RATE - 1e-3
        if self._epoch is not None and (image_is_due or has_pump_message or nozzles):
            until = max(now - self._epoch, virtual_fire.time)
            pumped_seconds = until - virtual_fire.time if self._is_pumping else 0.0
            virtual_fire.step(until, pose.xy, pumped_seconds)
        for message in nozzles:
            virtual_fire.point_nozzle(pose, complex(message.point.x, message.point.y))
        if image_is_due:
            self._image_at = now
            self._publish(virtual_fire, pose)

    def _publish(self, virtual_fire: FireSimulator, pose: Transform) -> None:
        if self._images:
            image = virtual_fire.image(pose)
            self._images.publish(image_message(image, header("thermal", self._stamp), "mono16"))
        self.publish_picture(virtual_fire.picture(), self._stamp)
        wind = virtual_fire.reported_wind
        if wind is not self.config.wind:
            message = topics.WIND.type(header=header(self.settings.global_frame, self._stamp))
            velocity = cmath.rect(wind.speed, math.radians(wind.toward))
            write_vector(message.vector, (velocity.real, velocity.imag, 0))
            self._wind.publish(message)

    def _on_mission_status(self, message: Any) -> None:
        status = read_status(MissionStatus, message)
        if self._epoch is None and self._pose and status.state is not Phase.BRIEFING:
            self._epoch = self._stamp / 1e9 - status.seconds
        if not status.state.is_over:
            self._final_score = ""
        elif self._virtual_fire and not self._final_score:
            self._final_score = self._score()
            self._publish_score()

    def _publish_score(self) -> None:
        if self._virtual_fire and self._scores.get_subscription_count():
            self._scores.publish(topics.FIRE_SCORE.type(data=self._score()))

    def _score(self) -> str:
        if self._final_score:
            return self._final_score
        if self._virtual_fire is None:
            raise FirewalkerError("There is no fire yet, for want of a map.")
        judged_by = "ground_truth" if self._has_truth else "believed_pose"
        return json.dumps(self._virtual_fire.summary() | {"judged_by": judged_by})
