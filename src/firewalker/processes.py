"""Child processes that never outlive us."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

_PR_SET_PDEATHSIG = 1


def interrupt_on_signals() -> None:
    """Have SIGTERM raise KeyboardInterrupt, and SIGINT too where a shell has left it ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def start(
    command: Sequence[str], env: Mapping[str, str] | None = None, **streams: Any
) -> "subprocess.Popen[bytes]":
    """Start a program in a group of its own, so that Ctrl-C reaches only us and we choose the
    order of stopping. On Linux it also gets SIGTERM if we are killed."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    return subprocess.Popen(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        process_group=0,
        preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)),
        **streams,
    )


def stop(processes: Sequence["subprocess.Popen[bytes]"], timeout: float = 8.0) -> None:
    """Ask them all to end, then kill whatever is left of each after `timeout` seconds."""
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
