"""Headless Chromium, driven through ChromeDriver's W3C WebDriver interface."""

import base64
import json
import os
import re
import select
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, Request, build_opener

from websockets.sync.client import connect

from firewalker import processes

FLAGS = """--headless --disable-dev-shm-usage
--no-first-run --disable-background-networking --disable-component-update --disable-sync
--disable-quic --no-proxy-server""".split()  # noqa: SIM905
SOFTWARE_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def until(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.05)
    return value


class Browser:
    def __init__(self, address):
        self.address = address

    def ask(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.address + path, data, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as answer:
            return json.load(answer)["value"]

    def open(self, url):
        self.ask("/url", {"url": url})

    def run(self, script, *arguments):
        return self.ask("/execute/sync", {"script": script, "args": arguments})

    def text(self, selector="body"):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        return "\n".join(self.run(script, selector))

    def shows(self, words, where="#headline", seconds=60):
        try:
            until(lambda: words in self.text(where), seconds)
        except AssertionError:
            raise AssertionError(f"no {words!r} in {self.text(where)!r}") from None

    def touch(self, phase, *points, **more):
        """A real touch event: `phase` is Start, Move or End."""
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        event = {"type": f"touch{phase}", "touchPoints": points} | more
        self.ask("/goog/cdp/execute", {"cmd": "Input.dispatchTouchEvent", "params": event})

    def tap(self, x, y):
        began = time.time()  # on a busy machine it would otherwise be a long press
        self.touch("Start", (x, y), timestamp=began)
        self.touch("End", timestamp=began + 0.05)

    def box(self, xpath):
        """(left, top, width, height) of the first visible match, once there is one."""
        script = """
            const found = document.evaluate(arguments[0], document, null, 7);
            for (let i = 0; i < found.snapshotLength; i++) {
                const box = found.snapshotItem(i).getBoundingClientRect();
                if (box.width) return [box.left, box.top, box.width, box.height];
            }"""
        return until(lambda: self.run(script, xpath))

    def middle(self, xpath):
        left, top, width, height = self.box(xpath)
        return left + width / 2, top + height / 2

    def press(self, label):
        self.tap(*self.middle(f"//button[normalize-space()='{label}' and not(@disabled)]"))

    def tap_map(self, x, y, size):
        """A point of a map of this (width, height) from (0, 0), while the whole map shows."""
        left, top, width, height = self.box("//canvas")
        top += 40  # the row of buttons
        height -= 40
        scale = 0.96 * min(width / size[0], height / size[1])
        across = left + width / 2 + scale * (x - size[0] / 2)
        self.tap(across, top + height / 2 - scale * (y - size[1] / 2))

    def screenshot(self):
        """PNG bytes."""
        return base64.b64decode(self.ask("/screenshot"))


@contextmanager
def chromium(width=390, height=720, webgl=False):
    """With a touch screen of that size, and no GPU."""
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert binary and driver, "install Debian's chromium and chromium-driver"
    flags = [*FLAGS, ONLY_LOOPBACK, *(SOFTWARE_WEBGL if webgl else ["--disable-gpu"])]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    # The ROS wheels' libraries are not for system programs.
    env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    process = processes.start([driver, "--port=0"], env, stdout=subprocess.PIPE)
    try:
        line = next(line for line in process.stdout if b"started successfully" in line)
        browser = Browser(f"http://127.0.0.1:{int(line.split()[-1].rstrip(b'.'))}/session")
        screen = {
            "deviceMetrics": {"width": width, "height": height, "pixelRatio": 1, "touch": True}
        }
        options = {
            "goog:chromeOptions": {"binary": binary, "args": flags, "mobileEmulation": screen}
        }
        session = browser.ask("", {"capabilities": {"alwaysMatch": options}})["sessionId"]
        browser.address += f"/{session}"
        try:
            yield browser
        finally:
            browser.ask("", method="DELETE")
    finally:
        processes.stop([process])
        process.stdout.close()


class Tab:
    """The page's link without a browser. It reads only when told to."""

    def __init__(self, connection):
        self.connection = connection
        self.parts = {}
        self.outbox = []
        self.seen = 0.0

    def send(self, do, **fields):
        self.connection.send(json.dumps({"do": do, "seen": self.seen} | fields))

    def read(self):
        frame = json.loads(self.connection.recv(30))
        self.parts |= frame["parts"]
        self.outbox += frame["outbox"]
        self.seen = frame["sent"]
        self.send("seen")

    def until(self, condition, seconds=30):
        try:
            return until(lambda: self.read() or condition(), seconds)
        except AssertionError:
            raise AssertionError(f"it shows {self.parts['headline']}, {self.outbox}") from None

    def shows(self, title):
        self.until(lambda: self.parts["headline"]["title"] == title)
        return self.parts["headline"]["detail"]

    def answer(self, do, **fields):
        """The notice, the question or the point that a request brings."""
        self.outbox.clear()
        self.send(do, **fields)
        return self.until(lambda: self.outbox)[0]


@contextmanager
def open_tab(url, **options):
    address = f"{url.replace('http', 'ws').rstrip('/')}/link"
    with connect(address, proxy=None, close_timeout=0.2, **options) as connection:
        yield Tab(connection)


class Relay:
    """Passes a port of this machine on. While `is_cut`, nothing passes and nothing is closed."""

    def __init__(self, port):
        self.is_cut = False
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.is_cut = False
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._pass_on, args=[near], daemon=True).start()

    def _pass_on(self, near):
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            while True:
                source = select.select([near, far], [], [])[0][0]
                data = source.recv(65536)
                until(lambda: not self.is_cut, 300)
                if not data:
                    return
                (far if source is near else near).sendall(data)


def page_address(probe):
    return re.search(r"http\S+\d", probe.diagnostics["viewer"])[0]
