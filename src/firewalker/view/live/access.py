"""Who may reach the page: its secret, and the addresses to give a phone."""

import ipaddress
import os
import re
import secrets
import socket
import struct
import sys
from contextlib import suppress
from io import StringIO
from pathlib import Path

SECRET_BYTES = 16
_SIOCGIFADDR = 0x8915


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach that address. Any name but localhost counts as open."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def secret_for(host: str) -> str:
    """Empty on loopback. It is kept between runs, so that an open tab finds the next stack."""
    if is_loopback(host):
        return ""
    secret = secrets.token_urlsafe(SECRET_BYTES)
    with suppress(OSError, RuntimeError):  # with no home to write to, it lasts for this run
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        file = state / "firewalker" / "page_secret"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        kept = file.read_text(errors="replace").strip()
        is_private = not file.stat().st_mode & 0o077
        if is_private and re.fullmatch(r"[A-Za-z0-9_-]{20,}", kept):
            return kept
        file.chmod(0o600)
        file.write_text(secret)
    return secret


def reachable_hosts(host: str) -> list[str]:
    """For a server that listens everywhere, this machine's addresses, the wireless ones first."""
    if host not in ("0.0.0.0", "::"):
        return [host]
    found = _interface_addresses() if sys.platform == "linux" and host == "0.0.0.0" else []
    return [each for each in found if not is_loopback(each)] or [socket.gethostname()]


def qr_code(address: str) -> str:
    """Lines for a terminal, in white on black whatever its own colours are."""
    import segno

    text = StringIO()
    segno.make_qr(address).terminal(text, compact=True, border=2)
    if not sys.stderr.isatty():
        return text.getvalue().rstrip("\n")
    return "\n".join(f"\x1b[97;40m{line}\x1b[0m" for line in text.getvalue().splitlines())


def _interface_addresses() -> list[str]:
    import fcntl

    names = [name for _, name in socket.if_nameindex()]
    addresses = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for name in sorted(names, key=lambda name: not name.startswith("wl")):
            with suppress(OSError):  # it has no address
                request = fcntl.ioctl(handle, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                addresses.append(socket.inet_ntoa(request[20:24]))
    return addresses
