"""What ground a robot can cross."""

from pydantic import Field

from firewalker.options import Options


class GroundLimits(Options):
    """Ground can be walked while (slope / max_slope)² + (roughness / max_roughness)² ≤ share².

    The share is 1 on firm soil. A stack takes the limits from the robot's file, unless told others.
    """

    max_slope: float = Field(25.0, ge=1, le=90)
    """The steepest smooth ground, in degrees; rough ground may be less steep."""
    max_roughness: float = Field(0.02, gt=0)
    """The roughest level ground, in metres RMS; sloping ground may be less rough."""
    litter_share: float = Field(1.0, gt=0, le=1)
    """The share of both limits that is left on litter."""
    moss_share: float = Field(1.0, gt=0, le=1)
    """The share of both limits that is left on wet moss."""
