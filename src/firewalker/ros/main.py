"""Runs one node, as `ros2 run firewalker NAME` and `firewalker node NAME` do."""

import gc
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from firewalker.errors import BadInput, FirewalkerError
from firewalker.processes import interrupt_on_signals


@contextmanager
def ros(arguments: Sequence[str] = ()) -> Iterator[None]:
    """ROS without its signal handlers, which would leave no way to send a last command."""
    try:
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise BadInput(f"ROS cannot start: {' '.join(str(error).split())}.") from error
    try:
        yield
    finally:
        rclpy.shutdown()


def run_node(name: str, arguments: Sequence[str]) -> None:
    """Until SIGINT or SIGTERM."""
    interrupt_on_signals()
    module = import_module(f"firewalker.ros.nodes.{name}")
    if hasattr(module, "__path__"):  # a node of several files is a folder
        module = import_module(f"{module.__name__}.node")
    with ros(arguments):
        node = getattr(module, f"{name.title().replace('_', '')}Node")()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(node, "closing", True))
        gc.freeze()  # or a full collection of all that was imported stalls a control period
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            node.run(executor)
        finally:
            node.destroy_node()


def main() -> int:
    """The node that the executable is named after, in the user's own ROS environment."""
    try:
        run_node(Path(sys.argv[0]).stem, sys.argv)
    except FirewalkerError as error:
        print(f"firewalker: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        pass
    return 0
