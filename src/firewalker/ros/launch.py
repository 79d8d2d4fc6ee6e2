"""Turns the stack's description into one for `ros2 launch`."""

from collections.abc import Mapping
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from firewalker.options import Options, refuse_misspelt
from firewalker.resources import share
from firewalker.stack import node_lock
from firewalker.stack.description import START_UP_TIMEOUT, NodeSpec, Stack, demo_defaults
from firewalker.stack.network import OPEN
from firewalker.stack.settings import NODES
from firewalker.stack.supervisor import ros_arguments
from launch import LaunchDescription

BODY_FROM = "body_from"
RVIZ = "rviz"
# Our matrices are small, and idle BLAS threads spin on the cores that the other nodes need.
_ENVIRONMENT = {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", OPEN: "open"}


class _Extras(Options):
    rviz: bool


def describe(names: tuple[str, ...], kind: type[Stack] = Stack) -> LaunchDescription:
    """The nodes `names`, with their parameters as launch arguments."""
    elsewhere = {field for node in NODES.values() for field in node.model_fields}
    elsewhere -= {field for name in names for field in NODES[name].model_fields}
    texts = {
        name: f"{field.description} (otherwise: {field.default})"
        if field.default
        else field.description
        for name, field in kind.model_fields.items()
        if name not in elsewhere and name not in kind.unused
    }
    texts[RVIZ] = "true starts RViz, with the view in config/firewalker.rviz."
    if "viewer" not in names:
        del texts["view"]
    if "body" in names and kind.is_simulated:
        texts[BODY_FROM] = (
            "A checkout, whose ./run then runs `body` with the Gazebo that it brings."
        )
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in texts.items()
    ]

    def start(context: Any) -> list[Any]:
        values = context.launch_configurations
        unset = [name for name in texts if not values[name]]
        refuse_misspelt(
            values.keys() - kind.model_fields.keys() - texts.keys(), unset, "The argument"
        )
        return _actions(names, kind, {name: values[name] for name in texts if values[name]})

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _actions(names: tuple[str, ...], kind: type[Stack], given: dict[str, str]) -> list[Any]:
    checkout = given.pop(BODY_FROM, "")
    rviz = _Extras.parse({RVIZ: given.pop(RVIZ, False)}).rviz
    stack = kind.gather(given)
    has_a_job = stack.yaml_filename or stack.slam or stack.mission
    if "body" in names and kind.is_simulated and not has_a_job:
        stack = Stack.gather(given, demo_defaults())
    specs = stack.nodes(names)
    # The nodes would refuse too, but by then our goal could have reached the other stack.
    node_lock.refuse_taken(stack.namespace, [spec.name for spec in specs])
    actions = [_node(spec, stack, checkout) for spec in specs]
    if rviz:
        actions.append(_rviz(stack, "body" in names and stack.use_sim_time))
    if stack.goal or stack.waypoints:
        command = [ExecutableInPackage("firewalker", "firewalker"), "goal", "--start-up"]
        command += [str(START_UP_TIMEOUT), "--namespace", stack.namespace]
        command += ["--picture", stack.picture, "--laps", str(stack.laps)]
        if stack.waypoints:
            command += ["--waypoints", stack.waypoints, "--map", stack.map or stack.world]
        if stack.goal:
            command.append(",".join(map(str, stack.goal)))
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


def _rviz(stack: Stack, use_sim_time: bool) -> Any:
    view = ["-d", str(share() / "config" / "firewalker.rviz"), "-f", stack.global_frame]
    ours = ros_arguments(NodeSpec("rviz2", {"use_sim_time": use_sim_time}), stack.namespace)
    frames = ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    return Node(package="rviz2", executable="rviz2", arguments=[*view, *ours, *frames])


def _process(name: str, command: list[Any]) -> Any:
    options: Mapping[str, Any] = {"additional_env": _ENVIRONMENT, "output": "screen"}
    return ExecuteProcess(name=name, cmd=command, on_exit=Shutdown(), **options)


def _end_on_bad_input(event: Any, _: Any) -> Any:
    """A node that was killed can be started again; one that refuses its settings cannot."""
    return Shutdown(reason="a node refused its settings") if event.returncode == 2 else None
