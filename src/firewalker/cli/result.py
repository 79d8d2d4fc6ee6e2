"""What a command hands back."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Result:
    """`text` is for people and `data` for `--json`; a failed job may still have both."""

    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    exit_status: int = 0
