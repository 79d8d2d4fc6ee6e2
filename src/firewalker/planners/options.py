"""The options that all planners share. Unlike the planners, they load without numba."""

from typing import Any, Literal

from pydantic import Field, field_validator

from firewalker.options import Options


class PlannerOptions(Options):
    """What every planner accepts."""

    connectivity: Literal[4, 8] = 4
    """4 for the paper's moves, or 8 to add diagonal steps."""
    seed: int = Field(0, ge=0)
    """Seeds a planner that learns."""
    policy_file: str = ""
    """A saved policy, or an .onnx file; without one, dqn has shipped weights and others train."""
    from_scratch: bool = False
    """Without a policy file, have dqn train a new network at its first goal, in a few seconds."""

    @field_validator("connectivity", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return int(value) if value in ("4", "8") else value

    @field_validator("policy_file", mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> str:
        return "" if value is None else str(value)
