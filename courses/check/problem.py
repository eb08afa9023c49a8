"""What is found in a course: faults of its design, and places of note."""

from dataclasses import dataclass

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats

SUNK = 0.02  # m; less is a spline's ripple about points drawn on the ground


@dataclass(frozen=True)
class Problem:
    kind: str
    message: str
    position: Vector


@dataclass(frozen=True)
class Area:
    """A stretch of ground, or a rail."""

    position: Vector
    area: float | None  # m², roughly
    rail: int | None


def as_position(point: Floats) -> Vector:
    """A point in space, or on the ground if it has no z."""
    x, y, z = (*point.tolist(), 0.0)[:3]
    return x, y, z
