"""Options, each defined once.

A field of an `Options` class gives the default, the validation, the YAML key, the command-line
flag, the ROS parameter and, by the docstring under it, the line in the docs.
"""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from firewalker.errors import BadInput
from firewalker.file_types import YAML_TYPES, expecting


class _Loader(yaml.SafeLoader):
    """PyYAML would let the second of two values for one key win in silence."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name = str(key.value)
            line = key.start_mark.line + 1
            if name in lines:
                raise BadInput(f"'{name}' is given on line {lines[name]} and again on line {line}")
            lines[name] = line
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    with expecting("a YAML file", path, YAML_TYPES):
        return _read_mapping(path)


def _read_mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.reader.ReaderError as error:
        raise BadInput(f"{path} is not text in UTF-8; save it so.") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}; remove one.") from None
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date such as 2026-13-01
        raise BadInput(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error
    if not isinstance(content, dict):
        raise BadInput(f"{path} must hold lines of the form 'name: value'.")
    return content


def near_miss(name: object, known: Collection[str], likeness: float = 0.75) -> str | None:
    """The known name of which `name` may be a misspelling. `likeness` runs from 0 to 1."""
    close = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=likeness)
    return close[0] if close else None


def refuse_misspelt(given: Iterable[Any], ours: Collection[str], what: str) -> None:
    """Names that are not `ours` may be other programs', unless they are nearly ours."""
    for name in given:
        as_long = [each for each in ours if abs(len(each) - len(str(name))) <= 3]
        meant = near_miss(name, as_long)
        if meant:
            raise BadInput(f"{what} '{name}' is not known; did you mean '{meant}'?")


def parse_position(value: Any) -> tuple[float, ...]:
    """X,Y or X,Y,YAW in metres and radians, from text or from a list."""
    parts = value.strip("[]() ").split(",") if isinstance(value, str) else value
    try:
        numbers = tuple(map(float, parts))
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) not in (2, 3) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{value!r} is not X,Y or X,Y,YAW in finite numbers")
    if numbers[2:] and abs(numbers[2]) > math.tau + 0.01:
        raise ValueError(f"the yaw of {value!r} is more than a whole turn; give it in radians")
    return numbers


Position = Annotated[tuple[float, ...], BeforeValidator(parse_position)]


class Options(BaseModel):
    """Immutable, validated values. A misspelt key or a NaN is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object = None) -> Self:
        """Validate `values`; an error names `source`, such as a file, and each wrong field."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problems = "; ".join(map(_describe, error.errors()))
            raise BadInput(f"{source}: {problems}." if source else f"{problems}.") from None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read and validate a YAML file."""
        return cls.parse(read_yaml(Path(path)), path)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some values changed."""
        return self.parse(self.model_dump(exclude_unset=True) | changes)


def _describe(problem: Mapping[str, Any]) -> str:
    field = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"'{field}' is missing"
    if problem["type"] == "extra_forbidden":
        return f"'{field}' is not a known option; check its spelling"
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
        return f"'{field}': {reason}" if field else reason
    if problem["type"] == "string_pattern_mismatch":
        return f"'{field}' is {problem['input']!r:.60}, but it must be a plain name, as in my_name2"
    return f"'{field}' is {problem['input']!r:.60}, but {problem['msg'].replace('Input', 'it', 1)}"
