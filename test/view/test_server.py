import http.client
import socket
import time
from pathlib import Path
from unittest import mock

import cv2
import msgspec
import numpy as np
import psutil
import pytest
import viser
from browser import open_tab, until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from firewalker.errors import BadInput
from firewalker.stack.settings import ViewerSettings
from firewalker.view.live.access import qr_code, secret_for
from firewalker.view.live.server import Server


@pytest.fixture(scope="module")
def server():
    server = Server(ViewerSettings().view_host, 0)
    yield server
    server.stop()


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port())
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response


def test_it_listens_on_loopback_alone(server):
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [at.ip for at in listening if at.port == server.get_port()] == ["127.0.0.1"]


def test_the_page_can_be_neither_framed_nor_pointed_at_another_server(server):
    policy = get(server).headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy and "connect-src 'self'" in policy
    assert get(server, "/?websocket=ws://127.0.0.1:1").status == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("[::1]:8080", 200), ("rebound.example", 403), ("[", 403)],
)
def test_a_forwarded_port_works_and_a_strangers_name_does_not(server, host, status):
    assert get(server, Host=host).status == status


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_other_pages_cannot_connect(server, origin):
    with pytest.raises(InvalidStatus, match="403"), open_tab(server.origins[0], origin=origin):
        pass


def test_its_own_page_connects_but_gets_no_tunnel(server):
    with (
        mock.patch("viser._viser.ViserTunnel", side_effect=RuntimeError) as tunnel,
        connect(
            f"ws://127.0.0.1:{server.get_port()}/3d",
            subprotocols=[f"viser-v{viser.__version__}"],
            origin=server.origins[0],
            proxy=None,
            close_timeout=0.2,
        ) as connection,
    ):
        camera = {"wxyz": (1, 0, 0, 0), "position": (0, 0, 9), "look_at": (0, 0, 0)}
        camera |= {"up_direction": (0, 1, 0), "fov": 1.0, "near": 0.1, "far": 99.0}
        camera |= {"type": "ViewerCameraMessage", "image_height": 600, "image_width": 800}
        connection.send(msgspec.msgpack.encode(camera))
        until(server.get_clients, 5)
        connection.send(msgspec.msgpack.encode({"type": "ShareUrlRequest"}))
        time.sleep(0.5)
    tunnel.assert_not_called()


def test_with_a_secret_nothing_is_served_without_it():
    server = Server("127.0.0.1", 0, "open-sesame")
    server.pictures["ground.png"] = b"picture"
    try:
        for path in ("", "page.js", "3d/", "pictures/1/ground.png"):
            assert get(server, f"/open-sesame/{path}").status == 200
            assert (
                get(server, f"/{path}").status == get(server, f"/open-sesam/{path}").status == 403
            )
        assert get(server, "/open-sesame").headers["Location"] == "/open-sesame/"
        assert get(server, "/open-sesame/../server.py").status == 404
        with pytest.raises(InvalidStatus, match="403"), open_tab(server.origins[0]):
            pass
        with open_tab(server.addresses[0]):
            until(lambda: server.link.tabs, 5)
    finally:
        server.stop()


def test_only_loopback_needs_no_secret_and_the_secret_is_kept_privately(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert [secret_for(host) for host in ("127.0.0.1", "localhost", "::1")] == ["", "", ""]
    secret = secret_for("0.0.0.0")
    file = Path(tmp_path, "firewalker", "page_secret")
    assert (len(secret), secret_for("robot.local"), file.stat().st_mode & 0o777) == (
        22,
        secret,
        0o600,
    )
    file.unlink()
    assert secret_for("::") != secret


def test_opencv_reads_the_qr_code():
    address = "http://192.0.2.7:8080/abcdefghijklmnopqrstuv/"
    halves = [
        [(each in "█▀", each in "█▄") for each in line] for line in qr_code(address).split("\n")
    ]
    modules = np.transpose(halves, (0, 2, 1)).reshape(2 * len(halves), -1)
    pixels = np.kron(np.pad(modules, 2), np.full((6, 6), 255)).astype(np.uint8)
    assert cv2.QRCodeDetector().detectAndDecode(pixels)[0] == address


def test_a_stalled_links_backlog_stops_the_robot_but_does_not_drive_it(server):
    heard = []
    server.link.on_urgent = lambda _, request: heard.append((request.do, request.stick))
    with open_tab(server.origins[0]) as tab:
        tab.seen = time.monotonic() - 5
        for nonsense in ("[", "null", '{"do": "stick", "stick": [NaN, 2]}'):
            tab.connection.send(nonsense)
        tab.send("stick", stick=(1, 0))
        tab.send("stick", stick=(0, 0))
        tab.send("stop")
        until(lambda: len(heard) >= 2, 5)
    assert heard == [("stick", (0, 0)), ("stop", (0, 0))]


def test_a_busy_port_gives_way_to_the_next(server):
    second = Server("127.0.0.1", server.get_port())
    assert second.get_port() > server.get_port() and get(second).status == 200
    second.stop()


def test_an_address_that_cannot_be_bound_is_refused_at_once():
    refusal = OSError(99, "Cannot assign requested address")
    with (
        mock.patch.object(socket.socket, "bind", side_effect=refusal),
        pytest.raises(BadInput, match="view_host"),
    ):
        Server("127.0.0.1", 0)
