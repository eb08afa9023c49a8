"""One fault in a course's design."""

from dataclasses import dataclass

import numpy as np

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.courses.course import Course

SUNK = 0.02  # m; less is a spline's ripple about points drawn on the ground


@dataclass(frozen=True)
class Problem:
    kind: str
    message: str
    position: Vector


def as_position(point: Floats) -> Vector:
    """A point in space, or on the ground if it has no z."""
    x, y, z = (*point.tolist(), 0.0)[:3]
    return x, y, z


def platform_bounds(course: Course) -> Floats:
    """The low and the high corner of each platform."""
    boxes = np.reshape([(box.position, box.size) for box in course.platforms], (-1, 2, 3))
    return np.stack([boxes[:, 0] - boxes[:, 1] / 2, boxes[:, 0] + boxes[:, 1] / 2], axis=1)
