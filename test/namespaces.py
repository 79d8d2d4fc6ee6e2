"""Two hosts in network namespaces of our own, joined by one link and to nothing else."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4


def ip(*words):
    subprocess.run(["ip", *words], check=True)


@dataclass(frozen=True)
class Host:
    name: str
    address: str

    def command(self, *words):
        """A command line that runs on this host."""
        return ["ip", "netns", "exec", self.name, *words]

    def set_link(self, up):
        ip("-n", self.name, "link", "set", "link0", "up" if up else "down")


@contextmanager
def two_hosts():
    """Needs root."""
    tag = uuid4().hex[:6]
    hosts = [Host(f"firewalker-{tag}-{number}", f"10.77.0.{number}") for number in (1, 2)]
    try:
        for host in hosts:
            ip("netns", "add", host.name)
        peer = ("peer", "name", "link0", "netns", hosts[1].name)
        ip("-n", hosts[0].name, "link", "add", "link0", "type", "veth", *peer)
        for host in hosts:
            ip("-n", host.name, "address", "add", f"{host.address}/24", "dev", "link0")
            ip("-n", host.name, "link", "set", "lo", "up")
            host.set_link(up=True)
            ip("-n", host.name, "route", "add", "224.0.0.0/4", "dev", "link0")
        yield hosts
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host.name], check=False)
