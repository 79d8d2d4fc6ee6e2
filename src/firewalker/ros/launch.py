"""Turns the stack's description into one for `ros2 launch`."""

from collections.abc import Mapping
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from firewalker.ros.network import OPEN
from firewalker.ros.settings import NODES
from firewalker.ros.stack import DERIVED, START_UP_PATIENCE, NodeSpec, Stack, demo_defaults
from firewalker.ros.supervisor import ros_arguments
from launch import LaunchDescription

BODY_FROM = "body_from"
# Our matrices are small, and idle BLAS threads spin on the cores that the other nodes need.
_ENVIRONMENT = {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", OPEN: "open"}


def describe(names: tuple[str, ...]) -> LaunchDescription:
    """The nodes `names`, with their parameters as launch arguments."""
    elsewhere = {field for node in NODES.values() for field in node.model_fields}
    elsewhere -= {field for name in names for field in NODES[name].model_fields}
    texts = {
        name: f"{field.description} (otherwise: {field.default})"
        if field.default
        else field.description
        for name, field in Stack.model_fields.items()
        if name not in elsewhere and name not in DERIVED
    }
    if "body" in names:
        texts[BODY_FROM] = (
            "A checkout, whose ./run then runs `body` with the Gazebo that it brings."
        )
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in texts.items()
    ]

    def start(context: Any) -> list[Any]:
        values = context.launch_configurations
        return _actions(names, {name: values[name] for name in texts if values[name]})

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _actions(names: tuple[str, ...], given: dict[str, str]) -> list[Any]:
    checkout = given.pop(BODY_FROM, "")
    stack = Stack.gather(given)
    if "body" in names and not (stack.yaml_filename or stack.slam):
        stack = Stack.gather(given, demo_defaults())
    actions = [_node(spec, stack, checkout) for spec in stack.nodes(names)]
    if stack.goal:
        command = [ExecutableInPackage("firewalker", "firewalker"), "goal", "--start-up"]
        command += [str(START_UP_PATIENCE), "--namespace", stack.namespace]
        command += ["--picture", stack.picture, ",".join(map(str, stack.goal))]
        actions.append(_process("goal", command))
    return actions


def _node(spec: NodeSpec, stack: Stack, checkout: str) -> Any:
    arguments = ros_arguments(spec, stack.namespace)
    if checkout and spec.name == "body":
        return _process("body", [f"{checkout}/run", "firewalker", "node", "body", *arguments])
    return Node(
        package="firewalker",
        executable=spec.name,
        arguments=arguments,
        additional_env=_ENVIRONMENT,
        output="screen",
        on_exit=_end_on_bad_input,
    )


def _process(name: str, command: list[Any]) -> Any:
    options: Mapping[str, Any] = {"additional_env": _ENVIRONMENT, "output": "screen"}
    return ExecuteProcess(name=name, cmd=command, on_exit=Shutdown(), **options)


def _end_on_bad_input(event: Any, _: Any) -> Any:
    """A node that was killed can be started again; one that refuses its settings cannot."""
    return Shutdown(reason="a node refused its settings") if event.returncode == 2 else None
