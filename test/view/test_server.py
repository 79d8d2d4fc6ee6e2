import http.client
import socket
import time
from unittest import mock

import psutil
import pytest
from browser import bare_client, send, until
from websockets.exceptions import InvalidStatus

from firewalker.errors import BadInput
from firewalker.stack.settings import ViewerSettings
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
    with pytest.raises(InvalidStatus, match="403"), bare_client(server.address, origin=origin):
        pass


def test_its_own_page_connects_but_gets_no_tunnel(server):
    with (
        mock.patch("viser._viser.ViserTunnel", side_effect=RuntimeError) as tunnel,
        bare_client(server.address, origin=server.address) as connection,
    ):
        until(server.get_clients, 5)
        send(connection, "ShareUrlRequest")
        time.sleep(0.5)
    tunnel.assert_not_called()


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
