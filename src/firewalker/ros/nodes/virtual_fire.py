"""Burns a mission file's fires around any robot, simulated or real."""

import cmath
import json
import math
from typing import Any

from rclpy.executors import Executor

from firewalker.decoding import read_status
from firewalker.errors import FirewalkerError
from firewalker.fire.mission.mission import tank_of
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.simulator import FireSimulator
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, image_message, write_vector
from firewalker.ros.node import ready, waiting
from firewalker.ros.nodes.fire_node import FireNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack.settings import VirtualFireSettings
from firewalker.transform import Transform
from firewalker.world.fire_cells import FRAME_RATE

POLL_PERIOD = 0.02


class VirtualFireNode(FireNode[VirtualFireSettings]):
    """The fire holds still until the mission has its first image, and takes the body's water."""

    name = "virtual_fire"
    picture_topic = topics.VIRTUAL_FIRE

    def __init__(self) -> None:
        super().__init__()
        self._tank = tank_of(self.settings.hexapod)
        self._virtual_fire: FireSimulator | None = None
        self._epoch: float | None = None
        self._framed_at = -math.inf
        self._aim: complex | None = None
        self._pumping = False

        self._images = self.advertise(topics.THERMAL) if self.settings.draw_images else None
        self._wind = self.advertise(topics.WIND)
        self._pump, self._nozzles = (
            PollingSubscriber(self, topics.PUMP_ON),
            PollingSubscriber(self, topics.NOZZLE),
        )
        self.subscribe(topics.MISSION_STATUS, self._on_mission)
        self.add_trigger("fire_score", self._score)

    def status(self) -> tuple[bytes, Any]:
        if self._virtual_fire is None:
            return waiting("the map")
        return ready("The fire waits for the mission." if self._epoch is None else "It is burning.")

    def on_map(self) -> None:
        if self.grid and self._epoch is None:
            self._virtual_fire = FireSimulator(
                self.config, FireGrid.from_map(self.grid), self._tank
            )

    def run(self, executor: Executor) -> None:
        while not self.closing:
            switches = self._pump.wait(POLL_PERIOD)
            self.catch_up(executor)
            self.safely(self.pose_source.update)
            if self._virtual_fire and (pose := self.pose_source.pose):
                self._burn(self._virtual_fire, pose, bool(switches))
            self._pumping = switches[-1].data if switches else self._pumping

    def _burn(self, virtual_fire: FireSimulator, pose: Transform, pump_is_heard: bool) -> None:
        now, nozzles = self.robot_time, self._nozzles.take()
        frame_is_due = not 0 <= now - self._framed_at < 1 / FRAME_RATE - 1e-3
        if self._epoch is not None and (frame_is_due or pump_is_heard or nozzles):
            aim = self._aim if self._pumping else None
            virtual_fire.step(max(now - self._epoch, virtual_fire.time), pose.xy, aim)
        for message in nozzles:
            aim = pose.xy + complex(message.point.x, message.point.y) * cmath.rect(1, pose.yaw)
            if cmath.isfinite(aim) and (self._aim is None or abs(aim - self._aim) > 0.02):
                self._aim = aim
        if not frame_is_due:
            return
        self._framed_at, stamp = now, self.pose_source.stamp
        if self._images:
            self._images.publish(
                image_message(virtual_fire.image(pose), header("thermal", stamp), "mono16")
            )
        self.show(virtual_fire.picture())
        if (wind := virtual_fire.reported_wind) is not self.config.wind:
            message = topics.WIND.type(header=header(self.settings.global_frame, stamp))
            blowing = cmath.rect(wind.speed, math.radians(wind.toward))
            write_vector(message.vector, (blowing.real, blowing.imag, 0))
            self._wind.publish(message)

    def _on_mission(self, message: Any) -> None:
        status = read_status(MissionStatus, message)
        if self._epoch is None and status.state is not Phase.BRIEFING:
            self._epoch = self.robot_time - status.seconds

    def _score(self) -> str:
        if self._virtual_fire is None:
            raise FirewalkerError("There is no fire yet, for want of a map.")
        return json.dumps(self._virtual_fire.summary())
