"""A course's ground as plain shapes: its boxes and its triangles."""

from itertools import product

import numpy as np

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.course import Course, box_rows, ground_of, once_for_each, triangles_of
from railgrind.courses.ground import Ground, build_ground

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_SIDES = np.array(
    [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]
)
_BOX_FACES = np.concatenate([_SIDES[:, :3], _SIDES[:, [0, 2, 3]]])


def all_triangles(course: Course) -> Floats:
    """The corners of each triangle of all the ground but the floor, the platforms' too."""
    return np.concatenate([_box_faces(course)[0], triangles_of(course)])


def upper_triangles(course: Course) -> Floats:
    """The same, less the platforms' faces that look down."""
    faces, middles = _box_faces(course)
    outward = np.einsum("ij,ij->i", face_normals(faces), faces[:, 0] - middles)
    return np.concatenate([faces[outward > 0], triangles_of(course)])


def _box_faces(course: Course) -> tuple[Floats, Floats]:
    """The platforms' triangles, and the centre of each one's platform."""
    middles, sizes, turns = boxes_of(course)
    corners = middles[:, None] + np.einsum("bij,bcj->bci", turns, _CORNERS * sizes[:, None])
    return corners[:, _BOX_FACES].reshape(-1, 3, 3), middles.repeat(len(_BOX_FACES), axis=0)


@once_for_each()
def solids_of(course: Course) -> Ground:
    """The ground, with a circuit's walls as part of it."""
    if course.circuit is None:
        return ground_of(course)
    walls = [strip(feet, feet + np.array([0, 0, WALL_HEIGHT])) for feet in course.circuit.wall_feet]
    return build_ground(
        course.ground, box_rows(course), np.concatenate([triangles_of(course), *walls])
    )


def strip(one: Floats, other: Floats) -> Floats:
    """The triangles between two lines of as many points."""
    halves = [(one[:-1], one[1:], other[1:]), (one[:-1], other[1:], other[:-1])]
    return np.concatenate([np.stack(corners, axis=1) for corners in halves])


def platform_depths(course: Course, point: Vector) -> Floats:
    """Metres by which `point` is inside each platform; negative outside."""
    middles, sizes, turns = boxes_of(course)
    margins = sizes / 2 - np.abs(np.einsum("bij,bi->bj", turns, point - middles))
    outside = np.linalg.norm(np.minimum(margins, 0.0), axis=1)
    return np.asarray(np.maximum(margins.min(axis=1), 0.0) - outside)


def face_normals(triangles: Floats) -> Floats:
    """Unit normals on the upper side, and zeros for a face without area."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    sizes = np.linalg.norm(normals, axis=1)
    sizes = np.copysign(np.where(sizes > 1e-12, sizes, np.inf), normals[:, 2])
    return np.asarray(normals / sizes[:, None])


def boxes_of(course: Course) -> tuple[Floats, Floats, Floats]:
    """The platforms' centres, sizes and rotation matrices."""
    from scipy.spatial.transform import Rotation  # it is slow to import

    middles, sizes, angles = box_rows(course).swapaxes(0, 1)
    if not course.platforms:  # older releases of SciPy refuse to hold no rotation
        return middles, sizes, np.empty((0, 3, 3))
    return middles, sizes, Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
