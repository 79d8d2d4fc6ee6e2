"""Finds out why a running stack is not moving."""

from collections.abc import Iterator
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible

from firewalker.ros import topics
from firewalker.ros.client.connection import DISCOVERY_TIMEOUT, Client
from firewalker.ros.messages.encoding import OK
from firewalker.stack import node_lock
from firewalker.stack.settings import NODES

ESSENTIAL = ("grid_state", "planner", "gait_controller")
"""The map may come from SLAM, and the robot may have its own drivers."""


def diagnose(client: Client) -> tuple[dict[str, str], list[str]]:
    """Each node's state in words, and the problems, in the order in which data flows."""
    present = node_lock.present(client.get_namespace())
    statuses = (
        _collect_diagnostics(client, present) if present or not node_lock.is_complete() else {}
    )
    if not (statuses or present):
        return {}, [f"A stack runs with {place}." for place in sorted(_other_stacks(client))]

    problems = list(_mismatches(client))
    for name in NODES:
        if name not in statuses and name in present:
            problems.append(f"{name} runs but is silent; it is starting, or it hangs.")
        elif name not in statuses and name in ESSENTIAL:
            problems.append(f"{name} is not running; start it with 'firewalker node {name}'.")
        elif name in statuses and statuses[name].level != OK:
            problems.append(f"{name}: {statuses[name].message}")
    if "gait_controller" in statuses:
        values = {each.key: each.value for each in statuses["gait_controller"].values}
        not_ready_reason = values.get("not_ready_reason")
        if not_ready_reason and not any(not_ready_reason in each for each in problems):
            problems.append(f"gait_controller: {not_ready_reason}")
    return {name: status.message for name, status in statuses.items()}, problems


def _collect_diagnostics(client: Client, present: set[str]) -> dict[str, Any]:
    """Each node's latest diagnostics, which come once a second."""
    latest: dict[str, Any] = {}
    client.subscribe(topics.DIAGNOSTICS, lambda m: latest.update({s.name: s for s in m.status}))
    prefix = client.get_namespace().rstrip("/")
    client.wait(lambda: False, DISCOVERY_TIMEOUT)
    client.wait(lambda: all(f"{prefix}/{name}" in latest for name in present), DISCOVERY_TIMEOUT)
    full_names = {name: f"{prefix}/{name}" for name in NODES}
    return {name: latest[full] for name, full in full_names.items() if full in latest}


def _other_stacks(client: Client) -> set[str]:
    ours = node_lock.place(client.get_namespace())
    found = client.get_node_names_and_namespaces()
    places = {entry[:2] for entry in node_lock.running_nodes()}
    places |= {(ours[0], namespace) for name, namespace in found if name in NODES}
    return {f"ROS_DOMAIN_ID={domain} and --namespace {space}" for domain, space in places - {ours}}


def _mismatches(client: Client) -> Iterator[str]:
    """Publishers that a node of ours listens to but cannot hear."""
    for topic, _ in client.get_topic_names_and_types():
        listeners: dict[str, list[Any]] = {}
        for reader in client.get_subscriptions_info_by_topic(topic):
            if reader.node_name in NODES and reader.node_namespace == client.get_namespace():
                listeners.setdefault(reader.node_name, []).append(reader)
        for writer in client.get_publishers_info_by_topic(topic):
            for name, readers in listeners.items():
                reasons = [_mismatch(writer, reader) for reader in readers]
                if all(reasons):
                    yield f"{name} cannot hear {writer.node_name} on {topic}: {reasons[0]}."


def _mismatch(writer: Any, reader: Any) -> str:
    if writer.topic_type != reader.topic_type:
        return f"it takes {reader.topic_type}, not {writer.topic_type}"
    verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
    if verdict != QoSCompatibility.ERROR:
        return ""
    return f"their QoS does not match ({reason.replace('ERROR: ', '').strip('; ')})"
