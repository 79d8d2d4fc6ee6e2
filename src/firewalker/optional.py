"""The libraries of the extras, which a plain installation lacks."""

from importlib.util import find_spec

from firewalker.errors import BadInput


def require_extra(what: str, *modules: str, extra: str = "view") -> None:
    """Raise `BadInput` unless the modules are installed; `what` names the feature."""
    for module in modules:
        if find_spec(module) is None:
            raise BadInput(
                f"{what} needs {module}; install it with pip install 'firewalker[{extra}]'."
            )
