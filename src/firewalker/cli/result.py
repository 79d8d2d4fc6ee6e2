"""What a command hands back."""

from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Result:
    """`text` is for people and `data` for `--json`; a failed job may still have both."""

    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    exit_status: int = 0

    def with_line(self, line: str, **data: Any) -> Self:
        """A copy with one more line of text, and more JSON keys."""
        return replace(self, text=f"{self.text}\n{line}".strip("\n"), data=self.data | data)

    def with_failure(self, error: str) -> Self:
        """A copy that has failed, for this reason as well as any earlier one."""
        return replace(
            self, error=f"{self.error} {error}".strip(), exit_status=self.exit_status or 1
        )
