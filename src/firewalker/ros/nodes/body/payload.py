"""The part of `body` that serves a fire mission: the pump, and a simulator's fire and camera."""

from firewalker.bodies.base import Readings
from firewalker.bodies.guard import BodyState
from firewalker.bodies.pump import Pump
from firewalker.bodies.simulator import Simulator
from firewalker.decoding import read_grid
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, image_message
from firewalker.ros.node import BaseNode

REPEAT_EVERY = 5
"""Control periods between messages while the pump runs, so that its driver can have a watchdog."""


class Payload:
    """`pump` is an order, and `pump_on` what the pump's driver is to do."""

    def __init__(self, node: BaseNode, simulator: Simulator | None) -> None:
        self._pump, self._simulator = Pump(), simulator
        self._switch = node.advertise(topics.PUMP_ON)
        node.subscribe(topics.PUMP, lambda order: self._pump.command(order.data))
        self._ran_for = 0
        self._images = simulator and simulator.scene.thermal and node.advertise(topics.THERMAL)
        if simulator:
            node.subscribe(topics.VIRTUAL_FIRE, lambda m: simulator.show_fire(read_grid(m)))

    def step(self, state: BodyState, fault: bool, truth: Readings | None, stamp: int) -> None:
        """Call once a control period; `stamp` is that of `truth` on the robot's clock."""
        running = self._pump.step(state, fault)
        if (self._ran_for % REPEAT_EVERY == 0) if running else self._ran_for:
            self.switch(running)
        self._ran_for = (self._ran_for + 1) * running

        if self._images and truth and self._simulator and self._simulator.thermal:
            (time, image), self._simulator.thermal = self._simulator.thermal, None
            taken = max(stamp - round((truth.time - time) * 1e6) * 1000, 1)
            self._images.publish(image_message(image, header("thermal", taken), "mono16"))

    def switch(self, on: bool) -> None:
        self._switch.publish(topics.PUMP_ON.type(data=on))
