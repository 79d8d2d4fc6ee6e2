"""Which of our nodes run on this machine. DDS takes seconds to tell, and never says "none".

A node holds an abstract socket under its name, which Linux takes back however the node ends.
"""

import errno
import os
import re
import socket
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from firewalker.errors import BadInput
from firewalker.stack.network import is_private

_HAS_ABSTRACT_SOCKETS = sys.platform == "linux"
ALREADY_RUNNING_HINT = "stop it, or give this one another namespace or ROS_DOMAIN_ID."
_locks: list[socket.socket] = []


class Entry(NamedTuple):
    """One running node."""

    domain: int
    namespace: str
    """As ROS gives it: `/`, or `/ant`."""
    node: str


def place(namespace: str) -> tuple[int, str]:
    """The domain that ROS_DOMAIN_ID names, and the namespace as ROS gives it."""
    return int(os.environ.get("ROS_DOMAIN_ID") or 0), f"/{namespace.strip('/')}"


def acquire(namespace: str, node: str) -> None:
    """For as long as we live. Two nodes under one name would both drive the same robot."""
    if not _HAS_ABSTRACT_SOCKETS:
        return
    lock = socket.socket(socket.AF_UNIX)
    _locks.append(lock)
    try:
        lock.bind("\0firewalker {} {} {}".format(*place(namespace), node))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise BadInput(f"The namespace {namespace} is too long.") from None
        raise BadInput(f"A node {node} is already running here; {ALREADY_RUNNING_HINT}") from None


def is_complete() -> bool:
    """Whether no node of ours can be within reach without holding a lock here."""
    return _HAS_ABSTRACT_SOCKETS and is_private()


def present(namespace: str) -> set[str]:
    """The nodes in a namespace of the domain that ROS_DOMAIN_ID names."""
    return {entry.node for entry in running_nodes() if entry[:2] == place(namespace)}


def refuse_taken(namespace: str, nodes: Iterable[str]) -> None:
    """Before starting these nodes, or anything that would talk to them."""
    taken = present(namespace) & set(nodes)
    if taken:
        raise BadInput(
            f"A stack is already running here ({', '.join(sorted(taken))}); {ALREADY_RUNNING_HINT}"
        )


def running_nodes() -> set[Entry]:
    """Every node that holds a lock, in any domain."""
    sockets = Path("/proc/net/unix").read_text(errors="replace") if _HAS_ABSTRACT_SOCKETS else ""
    found = re.findall(r"@firewalker (\d+) (\S+) (\S+)$", sockets, re.MULTILINE)
    return {Entry(int(domain), namespace, node) for domain, namespace, node in found}
