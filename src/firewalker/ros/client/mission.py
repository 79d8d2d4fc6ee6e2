"""Starts the mission of a running stack, and follows it to its end."""

import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from firewalker.decoding import read_grid, read_status
from firewalker.errors import FirewalkerError
from firewalker.fire.mission.result import MissionResult, figures, walk_figures
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.grid.geometry import GridMap
from firewalker.ros import topics
from firewalker.ros.client.connection import RESPONSE_TIMEOUT, Client
from firewalker.ros.polling import PollingSubscriber


class MissionClient:
    """`on_status` is called with each status of the mission that `run` starts."""

    def __init__(self, client: Client, on_status: Callable[[MissionStatus], None]) -> None:
        self._client = client
        self._on_status = on_status
        self._status = MissionStatus(reason="fire_mission is silent.")
        self._status_at = time.monotonic()
        self._starts_before: int | None = None
        self._starts_at_end = 0
        self._pictures = PollingSubscriber(client, topics.VIRTUAL_FIRE)
        self._picture: GridMap | None = None
        client.subscribe(topics.MISSION_STATUS, self._on_mission_status)

    def await_readiness(self, seconds: float) -> None:
        """Wait for a first mission's inputs. For a later one, `run` gives any refusal."""
        if not self._client.wait(lambda: self._status.is_ready or self._status.starts, seconds):
            raise FirewalkerError(
                f"The mission is not ready after {seconds:g} s. {self._status.reason}"
            )

    def run(self) -> MissionResult:
        """Run the mission. A virtual fire and a simulator add their verdicts, if there are any."""
        self._starts_before = self._status.starts
        self._client.trigger("start_mission")
        return self.follow()

    def await_restart(self, keeps_waiting: Callable[[], bool]) -> bool:
        """Whether someone has started the mission again, before Ctrl-C or the end of the wait."""
        self._starts_before = self._starts_at_end
        with suppress(KeyboardInterrupt):
            self._client.wait(lambda: self._has_begun or not keeps_waiting(), math.inf)
            return self._has_begun
        return False

    def follow(self) -> MissionResult:
        """Wait for the end of the mission that has just been started."""
        while not self._client.wait(lambda: self._has_begun and self._status.state.is_over, 0.5):
            if time.monotonic() - self._status_at > 3 * RESPONSE_TIMEOUT:
                raise FirewalkerError("fire_mission has fallen silent; see 'firewalker doctor'.")

        ended = self._status  # it may be started again while the scores are fetched
        self._starts_at_end = ended.starts
        score = self._ask_for_score("score")
        truth = {"returned": ended.state is not Phase.ABORTED}
        truth |= self._ask_for_score("fire_score") | walk_figures(score)
        trail = [complex(*pair) for pair in score.get("trail", [])]
        self._picture = next(map(read_grid, self._pictures.take()), self._picture)
        return MissionResult(figures(ended, truth), trail, self._picture)

    @property
    def _has_begun(self) -> bool:
        """Whether the latest status is of our mission, and not the end of an earlier one."""
        return self._starts_before is not None and self._status.starts > self._starts_before

    def _ask_for_score(self, service: str) -> dict[str, Any]:
        return json.loads(self._client.trigger(service)) if self._client.offers(service) else {}

    def _on_mission_status(self, message: Any) -> None:
        self._status = read_status(MissionStatus, message)
        self._status_at = time.monotonic()
        if self._has_begun and self._status.state is not Phase.BRIEFING:
            self._on_status(self._status)
