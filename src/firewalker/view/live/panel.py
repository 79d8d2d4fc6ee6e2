"""The page's text, and the state of its buttons, as parts of a frame."""

import math
from typing import Any

from firewalker.fire.search.coverage import Searched
from firewalker.fire.search.findings import FindingState
from firewalker.fire.search.gis_formats import describe
from firewalker.view.live.headline import headline
from firewalker.view.snapshot import JobKind, NodeState, Snapshot

UNSURE = 0.15
"""Metres of pose error from which the gauge warns."""
LOW_WATER = 0.15
"""Of the tank."""


def panel_parts(snapshot: Snapshot, tank_litres: float) -> dict[str, Any]:
    """By the names that page.js reads."""
    mission = snapshot.mission
    findings = snapshot.overview.findings if snapshot.overview else ()
    is_ready = snapshot.gait is None or snapshot.gait.is_ready
    return {
        "headline": headline(snapshot)._asdict(),
        "gauges": _gauges(snapshot, tank_litres),
        "can": {
            "move": not snapshot.is_stopped,
            "release": snapshot.is_stopped or (snapshot.body is None and snapshot.gait is not None),
            "resume": snapshot.resumable is not None and is_ready and not snapshot.is_stopped,
            "cancel": snapshot.job is not None,
            "mission": mission is not None and snapshot.job is not JobKind.MISSION,
        },
        "verdict": _verdict(snapshot),
        "findings": [f"({each.x:.1f}, {each.y:.1f}): {describe(each)}" for each in findings],
        "nodes": [_node(*each) for each in sorted(snapshot.nodes.items())],
        "curve": snapshot.curve,
    }


def _gauges(snapshot: Snapshot, tank_litres: float) -> list[tuple[str, str, bool]]:
    """Each one's label, its value, and whether that is worrying. What is not known is left out."""
    gauges = []
    error = snapshot.pose_error
    if error:
        gauges.append(("Pose", f"±{max(100 * error, 1):.0f} cm", error > UNSURE))
    if snapshot.battery:
        is_low = snapshot.body is not None and snapshot.body.is_battery_low
        gauges.append(("Battery", snapshot.battery, is_low))
    mission = snapshot.mission
    if mission and mission.starts:
        gauges.append(
            ("Water", f"{mission.litres:.2f} l", mission.litres < LOW_WATER * tank_litres)
        )
        gauges.append(("Time", f"{mission.seconds:.0f} s", False))
    if mission and snapshot.searched:  # the status has the share only as of the last save
        cells = snapshot.searched.occupancy
        seen = int(((cells == Searched.SOME_SIDES) | (cells == Searched.ALL_SIDES)).sum())
        share = seen / max(seen + int((cells == Searched.NOT_SEEN).sum()), 1)
        gauges.append(("Searched", f"{math.floor(100 * share)}%", False))
    findings = snapshot.overview.findings if snapshot.overview else ()
    if mission and findings:
        out = sum(each.state is FindingState.OUT for each in findings)
        gauges.append(("Known fires out", f"{out} of {len(findings)}", False))
    return gauges


def _verdict(snapshot: Snapshot) -> str:
    mission = snapshot.mission
    if "fire_mission" in snapshot.silent:
        return "The mission's node is silent."
    if mission is None:
        return "No mission is loaded; start the stack with --mission."
    if not mission.starts:
        return "Ready." if mission.is_ready else mission.reason
    return mission.verdict


def _node(name: str, node: NodeState) -> dict[str, Any]:
    state = node.state.replace("e_stop", "e-stop").replace("_", " ")
    return {"name": name, "level": node.level.name.lower(), "state": state, "reason": node.reason}
