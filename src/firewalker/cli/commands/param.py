"""`firewalker param`: list a running node's parameters, read one, or set one."""

import argparse

import yaml

from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.progress import busy
from firewalker.cli.result import Result
from firewalker.errors import UnknownName
from firewalker.stack.settings import NODES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The node, and optionally a parameter and its new value."""
    parser.add_argument("node", choices=NODES)
    parser.add_argument("name", nargs="?", help="without one, all are listed")
    parser.add_argument("value", nargs="?", help="the new value")
    add_namespace(parser)


def run(args: argparse.Namespace) -> Result:
    """Set the value if one is given, and report what the node then holds."""
    settings = NODES[args.node]
    if args.name and args.name not in settings.model_fields:
        raise UnknownName(f"parameter of {args.node}", args.name, settings.model_fields)
    change = {} if args.value is None else {args.name: args.value}
    change = settings.parse(change).model_dump(mode="json", include=set(change))
    with connect(args) as client, busy(f"looking for {args.node}"):
        for name, value in change.items():
            client.set_remote(args.node, name, value)
        values = client.parameters(args.node)
    values = {name: values[name] for name in ([args.name] if args.name else settings.model_fields)}
    return Result(yaml.safe_dump(values, sort_keys=False).strip(), values)
