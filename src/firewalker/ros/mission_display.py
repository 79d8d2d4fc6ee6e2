"""Publishes what the live page and the report show of a mission: its area and its findings."""

from dataclasses import replace

import numpy as np

from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.mission import Mission
from firewalker.fire.mission.overview import MissionOverview, outlines
from firewalker.fire.mission.status import Phase
from firewalker.fire.search.findings import Finding, FindingState
from firewalker.ros import topics
from firewalker.ros.messages.encoding import grid_message, header
from firewalker.ros.node import BaseNode


class MissionDisplay:
    """Each of its two topics is latched, and is published only when it changes."""

    def __init__(self, node: BaseNode, frame: str, config: MissionConfig) -> None:
        self._frame = frame
        self._overviews = node.advertise(topics.MISSION_OVERVIEW)
        self._searched = node.advertise(topics.SEARCHED)
        self._last_searched = np.empty(0, np.int8)
        self.show_plan(config)

    def show_plan(self, config: MissionConfig) -> None:
        """The base and the area of a mission that has not begun."""
        area = outlines(config.load_area()) if config.search else ()
        self._publish(MissionOverview(config.home, area))

    def show(self, mission: Mission, stamp: int) -> None:
        """The findings and the searched ground so far; `stamp` is in nanoseconds."""
        findings = mission.findings()
        if mission.status.state is not Phase.DONE:
            findings = list(map(_while_under_way, findings))
        if tuple(findings) != self._overview.findings:
            self._publish(replace(self._overview, findings=tuple(findings)))
        if mission.search is None:
            return
        coverage = mission.search.coverage
        searched = coverage.picture().view(np.int8)
        if not np.array_equal(searched, self._last_searched):
            self._last_searched = searched
            self._searched.publish(
                grid_message(coverage.grid, searched, header(self._frame, stamp))
            )

    def _publish(self, overview: MissionOverview) -> None:
        self._overview = overview
        self._overviews.publish(topics.MISSION_OVERVIEW.type(data=overview.to_json()))


def _while_under_way(finding: Finding) -> Finding:
    """A fire that has had no water is out of reach only once the mission is done."""
    is_waiting = finding.kind == "fire" and finding.state is FindingState.OUT_OF_REACH
    return replace(finding, state=FindingState.STILL_HOT) if is_waiting else finding
