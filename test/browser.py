"""Headless Chromium, driven through ChromeDriver's W3C WebDriver interface."""

import base64
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import msgspec
import viser
from websockets.sync.client import connect

from firewalker import processes

FLAGS = """--headless --use-angle=swiftshader --enable-unsafe-swiftshader --disable-dev-shm-usage
--no-first-run --disable-background-networking --disable-component-update --disable-sync
--disable-quic --no-proxy-server""".split()  # noqa: SIM905
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def until(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.2)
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

    def click_at(self, x, y):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.ask("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]})

    def box(self, xpath):
        """(left, top, width, height) of the first visible match, once there is one."""
        script = """
            const found = document.evaluate(arguments[0], document, null, 7);
            for (let i = 0; i < found.snapshotLength; i++) {
                const box = found.snapshotItem(i).getBoundingClientRect();
                if (box.width) return [box.left, box.top, box.width, box.height];
            }"""
        return until(lambda: self.run(script, xpath))

    def click(self, xpath, across=0.5, down=0.5):
        left, top, width, height = self.box(xpath)
        self.click_at(left + across * width, top + down * height)

    def press(self, label):
        self.click(f"//button[normalize-space()='{label}' and not(@disabled)]")

    def choose(self, label, option):
        """From one of viser's drop-down lists."""
        self.click(f"//input[@id=//label[normalize-space()='{label}']/@for and not(@disabled)]")
        self.click(f"//*[@role='option'][normalize-space()='{option}']")

    def screenshot(self):
        """PNG bytes."""
        return base64.b64decode(self.ask("/screenshot"))


@contextmanager
def chromium(width=1100, height=800):
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert binary and driver, "install Debian's chromium and chromium-driver"
    flags = [*FLAGS, ONLY_LOOPBACK, f"--window-size={width},{height}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    # The ROS wheels' libraries are not for system programs.
    env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    process = processes.start([driver, "--port=0"], env, stdout=subprocess.PIPE)
    try:
        line = next(line for line in process.stdout if b"started successfully" in line)
        browser = Browser(f"http://127.0.0.1:{int(line.split()[-1].rstrip(b'.'))}/session")
        options = {"goog:chromeOptions": {"binary": binary, "args": flags}}
        session = browser.ask("", {"capabilities": {"alwaysMatch": options}})["sessionId"]
        browser.address += f"/{session}"
        try:
            yield browser
        finally:
            browser.ask("", method="DELETE")
    finally:
        processes.stop([process])
        process.stdout.close()


@contextmanager
def bare_client(url, **options):
    """A connection that the page's server counts as a browser. It reads only when told to."""
    protocol = [f"viser-v{viser.__version__}"]
    address = url.replace("http", "ws")
    options = {"max_size": None, "proxy": None, "close_timeout": 0.2} | options
    with connect(address, subprotocols=protocol, **options) as connection:
        camera = {"wxyz": (1, 0, 0, 0), "position": (0, 0, 9), "look_at": (0, 0, 0)}
        camera |= {"up_direction": (0, 1, 0), "fov": 1.0, "near": 0.1, "far": 99.0}
        send(connection, "ViewerCameraMessage", image_height=600, image_width=800, **camera)
        yield connection


def send(connection, kind, **fields):
    """One message of viser's protocol."""
    connection.send(msgspec.msgpack.encode({"type": kind, **fields}))


def page_address(probe):
    return re.search(r"http\S+\d", probe.diagnostics["viewer"])[0]
