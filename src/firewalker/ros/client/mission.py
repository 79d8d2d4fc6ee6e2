"""Starts the mission of a running stack, and follows it to its end."""

import json
import time
from collections.abc import Callable

from firewalker.decoding import read_grid, read_status
from firewalker.errors import FirewalkerError
from firewalker.fire.mission.result import WALK_FIGURES, MissionResult, figures
from firewalker.fire.mission.status import READY, MissionStatus, Phase
from firewalker.ros import topics
from firewalker.ros.client.connection import RESPONSE_TIMEOUT, Client
from firewalker.ros.polling import PollingSubscriber


class MissionClient:
    """`on_status` hears each status from the start on."""

    def __init__(self, client: Client, on_status: Callable[[MissionStatus], None]) -> None:
        self._client, self._on_status = client, on_status
        self._status = MissionStatus(reason="fire_mission is silent.")
        self._heard_at = time.monotonic()
        self._pictures = PollingSubscriber(client, topics.VIRTUAL_FIRE)
        client.subscribe(topics.MISSION_STATUS, lambda m: self._hear(read_status(MissionStatus, m)))

    def await_readiness(self, seconds: float) -> None:
        if not self._client.wait(lambda: self._status.reason == READY, seconds):
            raise FirewalkerError(
                f"The mission is not ready after {seconds:g} s. {self._status.reason}"
            )

    def run(self) -> MissionResult:
        """A virtual fire and a simulator add their verdicts, where there are any."""
        client = self._client
        client.trigger("start_mission")
        while not client.wait(lambda: self._status.state.is_over, 0.5):
            if time.monotonic() - self._heard_at > 3 * RESPONSE_TIMEOUT:
                raise FirewalkerError("fire_mission has fallen silent; see 'firewalker doctor'.")

        def verdict(service: str) -> dict:
            return json.loads(client.trigger(service)) if client.offers(service) else {}

        walked = verdict("score")
        found = {"returned": self._status.state is not Phase.ABORTED} | verdict("fire_score")
        found |= {key: walked[key] for key in WALK_FIGURES if key in walked}
        trail = [complex(*pair) for pair in walked.get("trail", [])]
        picture = next(map(read_grid, self._pictures.take()), None)
        return MissionResult(figures(self._status, found), trail, picture)

    def _hear(self, status: MissionStatus) -> None:
        self._status, self._heard_at = status, time.monotonic()
        if status.state is not Phase.BRIEFING:
            self._on_status(status)
