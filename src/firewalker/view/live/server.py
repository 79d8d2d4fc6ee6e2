"""The page's web server: viser's, with our own files and link, and closed to strangers.

viser checks no `Origin`, so any page in the user's browser could otherwise walk the robot.
"""

import hmac
import ipaddress
import socket
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import rich
import viser
import websockets.asyncio.server
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from firewalker.errors import BadInput, FirewalkerError
from firewalker.view.live.access import reachable_hosts
from firewalker.view.live.link import Link

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".png": "image/png",
}
_POLICY = "connect-src 'self' blob: data:; img-src 'self' blob: data:"
_OUR_POLICY = f"default-src 'self'; {_POLICY}; frame-ancestors 'none'"
_SCENE_POLICY = f"{_POLICY}; frame-ancestors 'self'"
_SCENE_PATHS = ("3d", "3d/")


class Server(viser.ViserServer):
    """Listens on `port`, or on the next that is free; 0 is any.

    With a `secret`, everything lies under /SECRET/, and any other request is refused.
    """

    def __init__(self, host: str, port: int, secret: str = "") -> None:
        try:  # viser would wait for ever
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.bind((host, 0))
        except OSError as error:
            raise BadInput(
                f"The page cannot listen on {host!r} ({error.strerror}); "
                "set view_host to an address of this machine."
            ) from error
        self.link = Link()
        self.pictures: dict[str, bytes] = {}
        """PNG files by name. A browser asks for pictures/VERSION/NAME, so that it caches none."""
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), machine, f"{machine}.local"}
        self._prefix = f"/{secret}/" if secret else "/"
        self._files = {file.name: file for file in _STATIC.iterdir()}
        self._guarded = False
        rich.reconfigure(quiet=True)  # viser's banner
        # viser has no hook for requests, so its one call of `serve` is given ours.
        serve = self._guarding(websockets.asyncio.server.serve)
        with patch.object(websockets.asyncio.server, "serve", serve):
            super().__init__(host, port, verbose=False)
        if not self._guarded:
            self.stop()
            raise FirewalkerError("This viser cannot be kept private; pip install 'viser==1.1.*'.")
        self.origins = [
            f"http://{f'[{name}]' if ':' in name else name}:{self.get_port()}"
            for name in reachable_hosts(host)
        ]
        """Where it can be reached, the likeliest first, without the secret."""

    @property
    def addresses(self) -> list[str]:
        """What to type into a browser."""
        return [origin + self._prefix * (self._prefix != "/") for origin in self.origins]

    def request_share_url(self, verbose: bool = True) -> None:
        """Any browser can ask for a public tunnel, even with the button hidden. None is opened."""

    def _guarding(self, serve: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(scene: Any, *arguments: Any, process_request: Any, **options: Any) -> Any:
            async def connect(connection: Any) -> None:
                is_link = connection.request.path == f"{self._prefix}link"
                await (self.link.serve if is_link else scene)(connection)

            def process(connection: Any, request: Request) -> Any:
                refusal = self._refusal(request)
                if refusal:
                    return connection.respond(HTTPStatus.FORBIDDEN, refusal)
                # viser's answer is None for a websocket, and otherwise its own page.
                scene_page = process_request(connection, Request("/", request.headers))
                return scene_page and self._respond(request.path, scene_page)

            self._guarded = True
            return serve(connect, *arguments, process_request=process, **options)

        return guarded

    def _respond(self, path: str, scene_page: Response) -> Response:
        if not path.startswith(self._prefix):  # the page's links need the last slash
            return _response(HTTPStatus.FOUND, b"", {"Location": self._prefix})
        name = path.removeprefix(self._prefix) or "index.html"
        if name in _SCENE_PATHS:
            scene_page.headers["Content-Security-Policy"] = _SCENE_POLICY
            scene_page.headers["Referrer-Policy"] = "no-referrer"
            return scene_page
        content = self._files[name].read_bytes() if name in self._files else None
        if name.startswith("pictures/"):
            content = self.pictures.get(name.rpartition("/")[2])
        if content is None:
            return _response(HTTPStatus.NOT_FOUND, b"", {})
        return _response(HTTPStatus.OK, content, {"Content-Type": _TYPES[Path(name).suffix]})

    def _refusal(self, request: Request) -> str:
        host = ",".join(request.headers.get_all("Host"))
        if not self._is_ours(host):
            return "Open this page by the machine's address, or give this name as view_host."
        if any(origin.partition("://")[2] != host for origin in request.headers.get_all("Origin")):
            return "Other web pages may not use this one."
        given = f"{request.path}/"[: len(self._prefix)]
        if not hmac.compare_digest(given.encode(errors="replace"), self._prefix.encode()):
            return "Open the whole address that firewalker printed; it ends in a secret."
        # A link could name another server in its query, whose scripts viser would run as ours.
        return "Open this page without a query." if "?" in request.path else ""

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but never an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _response(status: HTTPStatus, content: bytes, headers: dict[str, str]) -> Response:
    always = {
        "Content-Length": str(len(content)),
        "Content-Security-Policy": _OUR_POLICY,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "Connection": "close",
    }
    return Response(status, status.phrase, Headers(always | headers), content)
