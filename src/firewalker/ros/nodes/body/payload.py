"""The part of `body` that serves a fire mission: the pump, and a simulator's fire and camera."""

from firewalker.bodies.body_loop import BodyLoop
from firewalker.bodies.simulator import Simulator
from firewalker.decoding import read_grid
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, image_message
from firewalker.ros.node import BaseNode

REPEAT_EVERY = 5
"""Control periods between messages while the pump runs, so that its driver can have a watchdog."""


class Payload:
    """`pump` is a command, and `pump_on` what the pump's driver is to do."""

    def __init__(self, node: BaseNode, loop: BodyLoop, simulator: Simulator | None) -> None:
        self._loop = loop
        self._simulator = simulator
        self._switch = node.advertise(topics.PUMP_ON)
        self._periods_on = 0
        node.subscribe(topics.PUMP, lambda message: loop.pump.command(message.data))
        if simulator:
            node.subscribe(topics.VIRTUAL_FIRE, lambda grid: simulator.show_fire(read_grid(grid)))
            if simulator.scene.thermal:
                self._images = node.advertise(topics.THERMAL)

    def publish(self, stamp: int) -> None:
        """Call once a control period; `stamp` is its nanoseconds on the robot's clock."""
        self._publish_pump()
        if self._simulator and self._simulator.thermal:
            time, image = self._simulator.thermal
            self._simulator.thermal = None
            age = round((self._loop.readings.time - time) * 1e6) * 1000
            head = header("thermal", max(stamp - age, 1))
            self._images.publish(image_message(image, head, "mono16"))

    def switch(self, on: bool) -> None:
        """Tell the pump's driver."""
        self._switch.publish(topics.PUMP_ON.type(data=on))

    def _publish_pump(self) -> None:
        if self._loop.pump_on:
            if self._periods_on % REPEAT_EVERY == 0:
                self.switch(True)
            self._periods_on += 1
        elif self._periods_on:
            self.switch(False)
            self._periods_on = 0
