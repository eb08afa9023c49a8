"""Static bodies in a Bullet world."""

from collections.abc import Iterator, Sequence

import numpy as np
import pybullet

from railgrind.common.schema import Floats
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.course import Course, triangles_of

_MOST_TRIANGLES = 8192 // 3 - 1  # in one shape; on macOS a mesh may have 8,192 corners


def add_static(client_id: int, shape: int) -> int:
    body: int = pybullet.createMultiBody(
        0, shape, useMaximalCoordinates=True, physicsClientId=client_id
    )
    return body


def triangle_shape(client_id: int, corners: Sequence[Sequence[float]]) -> int:
    """Each three corners make a triangle."""
    shape: int = pybullet.createCollisionShape(
        pybullet.GEOM_MESH,
        vertices=corners,
        indices=list(range(len(corners))),
        flags=pybullet.GEOM_FORCE_CONCAVE_TRIMESH,
        physicsClientId=client_id,
    )
    return shape


def add_course(client_id: int, course: Course) -> Iterator[int]:
    """Add a course's platforms, triangles and walls. Yields each new body."""
    for platform in course.platforms:
        half = [extent / 2 for extent in platform.size]
        box = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=half, physicsClientId=client_id
        )
        body = add_static(client_id, box)
        rotation = pybullet.getQuaternionFromEuler(np.radians(platform.rotation_deg))
        pybullet.resetBasePositionAndOrientation(body, platform.position, rotation, client_id)
        yield body
    walls = map(_wall_triangles, course.circuit.wall_feet if course.circuit else ())
    for triangles in (triangles_of(course), *walls):
        for first in range(0, len(triangles), _MOST_TRIANGLES):
            corners = triangles[first : first + _MOST_TRIANGLES].reshape(-1, 3).tolist()
            yield add_static(client_id, triangle_shape(client_id, corners))


def _wall_triangles(feet: Floats) -> Floats:
    tops = feet + np.array([0.0, 0.0, WALL_HEIGHT])
    corners = np.stack([feet[:-1], feet[1:], tops[1:], feet[:-1], tops[1:], tops[:-1]], axis=1)
    return corners.reshape(-1, 3, 3)
