"""viser's web server, closed to other web pages and with no tunnel.

viser checks no `Origin`, so any page in the user's browser could otherwise walk the robot.
"""

import ipaddress
import socket
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import rich
import viser
import websockets.asyncio.server

from firewalker.errors import BadInput, FirewalkerError

_POLICY = "connect-src 'self' blob: data:; img-src 'self' blob: data:; frame-ancestors 'none'"


class Server(viser.ViserServer):
    """Listens on `port`, or on the next that is free; 0 is any."""

    def __init__(self, host: str, port: int) -> None:
        try:  # viser would wait for ever
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.bind((host, 0))
        except OSError as error:
            raise BadInput(
                f"The page cannot listen on {host!r} ({error.strerror}); "
                "set view_host to an address of this machine."
            ) from error
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), machine, f"{machine}.local"}
        self._guarded = False
        rich.reconfigure(quiet=True)  # viser's banner
        # viser has no hook for requests, so its one call of `serve` is given ours.
        serve = self._guarding(websockets.asyncio.server.serve)
        with patch.object(websockets.asyncio.server, "serve", serve):
            super().__init__(host, port, verbose=False)
        if not self._guarded:
            self.stop()
            raise FirewalkerError("This viser cannot be kept private; pip install 'viser==1.1.*'.")

    @property
    def address(self) -> str:
        """What to type into a browser."""
        host = self.get_host()
        host = socket.gethostname() if host in ("0.0.0.0", "::") else host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Any browser can ask for a public tunnel, even with the button hidden. None is opened."""

    def _guarding(self, serve: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
            def process(connection: Any, request: Any) -> Any:
                refusal = self._refusal(request)
                if refusal:
                    return connection.respond(HTTPStatus.FORBIDDEN, refusal)
                response = process_request(connection, request)
                if response:
                    response.headers["Content-Security-Policy"] = _POLICY
                return response

            self._guarded = True
            return serve(*arguments, process_request=process, **options)

        return guarded

    def _refusal(self, request: Any) -> str:
        host = ",".join(request.headers.get_all("Host"))
        if not self._is_ours(host):
            return "Open this page by the machine's address, or give this name as view_host."
        if any(origin.partition("://")[2] != host for origin in request.headers.get_all("Origin")):
            return "Other web pages may not use this one."
        # A link could name another server in its query, whose scripts viser would run as ours.
        return "Open this page without a query." if "?" in request.path else ""

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but never an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
