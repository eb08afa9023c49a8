"""What platforms and meshes look like: chequered where a body can run, and plain where not."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from railgrind.common.schema import Floats
from railgrind.courses.course import Course
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.meshes import ColouredMesh, Paint

_SHARP = np.cos(np.radians(20.0))  # between two faces whose edge is lined
_GRADES = np.cos(np.radians([7.0, 24.0]))  # at which a mesh takes a deeper tint
_MOST_LINES = 4000  # rough ground has a sharp edge everywhere, and only the longest are lined
_LINE_WIDTH, _LINE_LIFT = 0.06, 0.008  # m, for a body of the modelled radius
_WELD = 1e-4  # m within which corners are one


def platform_triangles(course: Course) -> Floats:
    if not course.platforms:
        return np.empty((0, 3, 3))
    rows = np.array([(deck.position, deck.size, deck.rotation_deg) for deck in course.platforms])
    centres, sizes, angles = rows.transpose(1, 0, 2)
    turns = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    corners = np.einsum("pij,pj,tcj->ptci", turns, sizes, meshes.CUBE) + centres[:, None, None]
    return np.asarray(corners).reshape(-1, 3, 3)


def mesh_triangles(course: Course) -> Floats:
    return np.concatenate([np.empty((0, 3, 3)), *(mesh.triangles for mesh in course.meshes)])


def terrain(course: Course, slope_cosine: float, size: float) -> Iterator[ColouredMesh]:
    """`slope_cosine` is that of the steepest ground, and `size` is the body's."""
    for corners, tops, side in (
        (platform_triangles(course), [Paint.DECK] * 3, Paint.DECK_SIDE),
        (mesh_triangles(course), [Paint.CONCRETE, Paint.SLOPE, Paint.STEEP_SLOPE], Paint.CLIFF),
    ):
        if len(corners):
            normals = meshes.normals_of(corners)
            normals[normals[:, 2] < 0] *= -1
            gentle = normals[:, 2] >= slope_cosine
            top = np.take(tops, np.digitize(normals[:, 2], _GRADES))
            yield ColouredMesh(corners, np.where(gentle, top, side)).take(normals.any(axis=1))
            yield _lines(corners, normals, gentle, size)


def _lines(
    corners: Floats, normals: Floats, gentle: NDArray[np.bool_], size: float
) -> ColouredMesh:
    """Along the ground's sharp edges. From above, nothing else tells one stair from the next."""
    faces, sides = np.divmod(_sharp_edges(corners, normals), 3)
    faces, sides = faces[gentle[faces]], sides[gentle[faces]]
    start, end, third = (corners[faces, (sides + k) % 3] for k in range(3))
    longest = np.argsort(-np.linalg.norm(end - start, axis=1), kind="stable")[:_MOST_LINES]
    start, end, third, ups = start[longest], end[longest], third[longest], normals[faces[longest]]
    inward = meshes.normalised(np.cross(ups, end - start))
    depth = np.einsum("ij,ij->i", inward, third - start)[:, None]
    inward *= np.clip(depth, -_LINE_WIDTH * size, _LINE_WIDTH * size)
    edge = np.stack([start, end], axis=1) + _LINE_LIFT * size * ups[:, None]
    return meshes.flat(edge, edge + inward[:, None], Paint.EDGE)


def _sharp_edges(corners: Floats, normals: Floats) -> NDArray[np.intp]:
    """Edge `3 f + k` runs from corner `k` of face `f` to the next. Both faces list theirs."""
    points = np.round(corners.reshape(-1, 3) / _WELD)
    order = np.lexsort(points.T)
    names = np.empty(len(points), np.int64)
    names[order] = np.append(0, np.diff(points[order], axis=0).any(axis=1).cumsum())
    starts, ends = names, np.roll(names.reshape(-1, 3), -1, axis=1).ravel()
    edges = np.minimum(starts, ends) * len(points) + np.maximum(starts, ends)
    order = np.argsort(edges, kind="stable")
    pairs = np.column_stack([order[:-1], order[1:]])[np.diff(edges[order]) == 0]
    cosines = np.abs(np.einsum("ij,ij->i", *normals[pairs.T // 3]))
    with_area = normals[pairs // 3].any(axis=2).all(axis=1)
    return np.unique(pairs[(cosines < _SHARP) & with_area])
