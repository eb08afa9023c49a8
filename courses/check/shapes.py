"""A course's ground as plain shapes: its boxes, its triangles, and the rims at which it ends."""

from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course, ground_of, triangles_of
from railgrind.courses.ground import cast_rays, clearances
from railgrind.courses.mesh import free_edges

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_SIDES = np.array(
    [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]
)
_BOX_FACES = np.concatenate([_SIDES[:, :3], _SIDES[:, [0, 2, 3]]])
_RIM_SPACING = 3.0  # radii
_MOST_RIM_POINTS = 100_000


def all_triangles(course: Course) -> Floats:
    """The corners of each triangle of all the ground but the floor, the platforms' too."""
    middles, sizes, turns = boxes_of(course)
    corners = middles[:, None] + np.einsum("bij,bcj->bci", turns, _CORNERS * sizes[:, None])
    return np.concatenate([corners[:, _BOX_FACES].reshape(-1, 3, 3), triangles_of(course)])


def platform_depths(course: Course, point: Vector) -> Floats:
    """Metres by which `point` is inside each platform; negative outside."""
    middles, sizes, turns = boxes_of(course)
    margins = sizes / 2 - np.abs(np.einsum("bij,bi->bj", turns, point - middles))
    outside = np.linalg.norm(np.minimum(margins, 0.0), axis=1)
    return np.asarray(np.maximum(margins.min(axis=1), 0.0) - outside)


def rims(course: Course, config: Config) -> Floats:
    """Places for the body's centre along the edges at which ground to stand on ends."""
    ground, radius = ground_of(course), config.physics.radius
    triangles = all_triangles(course)
    gentle = triangles[face_normals(triangles)[:, 2] >= config.ground.slope_cosine]
    edges, faces = free_edges(gentle)
    (starts, ends, inner), normals = edges.swapaxes(0, 1), face_normals(gentle[faces])
    lengths = np.linalg.norm(ends - starts, axis=1)
    counts = np.ceil(lengths / max(_RIM_SPACING * radius, lengths.sum() / _MOST_RIM_POINTS))
    edge = np.repeat(np.arange(len(counts)), counts.astype(int))
    shares = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge] + 0.5) / counts[edge]
    points = starts[edge] + shares[:, None] * (ends - starts)[edge]
    outward = np.cross(normals, (ends - starts) / lengths[:, None])
    outward *= np.sign(np.einsum("ij,ij->i", outward, starts - inner))[:, None]

    # A seam between two pieces of ground is no rim, and neither is an edge that lies buried.
    near, up = radius / 10, np.array([0.0, 0.0, 1.0])
    beyond = points + near * (outward[edge] + 2 * up)
    depths, facing = cast_rays(ground, beyond, np.tile(-up, (len(beyond), 1)), 4 * near)
    goes_on = (depths < 4 * near) & (facing[:, 2] >= config.ground.slope_cosine)
    centres = (points + radius * normals[edge])[~goes_on]
    return np.asarray(centres[clearances(ground, centres, radius)[0] > radius / 2])


def face_normals(triangles: Floats) -> Floats:
    """Unit normals on the upper side, and zeros for a face without area."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    sizes = np.linalg.norm(normals, axis=1)
    sizes = np.copysign(np.where(sizes > 1e-12, sizes, np.inf), normals[:, 2])
    return np.asarray(normals / sizes[:, None])


def boxes_of(course: Course) -> tuple[Floats, Floats, Floats]:
    """The platforms' centres, sizes and rotation matrices."""
    rows = [(box.position, box.size, box.rotation_deg) for box in course.platforms]
    middles, sizes, angles = np.reshape(rows, (-1, 3, 3)).swapaxes(0, 1)
    if not rows:  # older releases of SciPy refuse to hold no rotation
        return middles, sizes, np.empty((0, 3, 3))
    return middles, sizes, Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
