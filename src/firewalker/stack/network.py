"""Keeps the `firewalker` commands' traffic on this machine, unless the user has opened it."""

import os
import random
import socket
from contextlib import suppress

from firewalker.errors import FirewalkerError
from firewalker.resources import share

OPEN = "FIREWALKER_NETWORK"
"""Set to `open`, it leaves discovery as ROS has it."""
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_DISCOVERY = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    _PROFILE,
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
_claims: list[socket.socket] = []


def user_configured_discovery() -> bool:
    """Sourcing ROS sets the range to SUBNET by itself, so there that is no choice of the user's."""
    reach = os.environ.get(_RANGE, "")
    chosen = reach not in ("", "SUBNET" if "ROS_DISTRO" in os.environ else "")
    return chosen or os.environ.get(OPEN) == "open" or any(map(os.environ.get, _DISCOVERY))


def is_private() -> bool:
    """Whether `keep_to_loopback` has shut other hosts out."""
    alone = os.environ.get(_RANGE) == "LOCALHOST" and not any(map(os.environ.get, _DISCOVERY))
    return alone or os.environ.get(_PROFILE) == _loopback_profile()


def _loopback_profile() -> str:
    return str(share() / "config" / "loopback.xml")


def keep_to_loopback() -> None:
    """Call before ROS starts; child processes inherit it."""
    if user_configured_discovery():
        return
    if "fastrtps" in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps"):
        # LOCALHOST would stop multicast, but still listen on every address.
        os.environ[_RANGE] = "SYSTEM_DEFAULT"
        os.environ[_PROFILE] = _loopback_profile()
    else:
        os.environ[_RANGE] = "LOCALHOST"


def free_domain() -> int:
    """A ROS domain that nothing on this machine uses, claimed for as long as we live."""
    for domain in random.sample(range(20, 101), 81):
        # DDS gives each domain 250 ports. Its first node takes the 10th, and none takes the last.
        first = 7400 + 250 * domain
        claim = socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", first + 10))
            claim.bind(("127.0.0.1", first + 249))
            _claims.append(claim)
            return domain
        claim.close()
    raise FirewalkerError("Every ROS domain is in use; set ROS_DOMAIN_ID.")
