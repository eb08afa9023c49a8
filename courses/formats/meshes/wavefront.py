"""The faces of a Wavefront OBJ file.

A negative index counts back from the last vertex so far, and a concave face keeps its notches.
trimesh's reader does neither.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.courses.formats.meshes.level import MeshLevel, obj_text, read_bytes
from railgrind.courses.mesh import MAX_VERTICES, check_triangles

_MAX_CORNERS = 10_000  # of one face; cutting up a concave one takes their square

_STATEMENT = re.compile(r"^[ \t]*([vfl])[ \t]+(.*)", re.MULTILINE)
_FACE_LINE = re.compile(r"\n[ \t]*f[ \t](.*)")
_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_VERTEX = re.compile(rf"{_NUMBER}\s+{_NUMBER}\s+{_NUMBER}(?!\S)", re.ASCII)
_FACE = re.compile(r"(?:-?[1-9]\d{0,9}(?:\s+|$)){3,}", re.ASCII)
_TEXTURE_AND_NORMAL = re.compile(r"/\S*")


def read_obj_faces(path: Path) -> MeshLevel:
    data = read_bytes(path)
    check_triangles(data.count(b"\nf "))  # most files that are too large need no decoding
    text = obj_text(data)
    _count_triangles(text)
    coordinates = array("d")
    faces: dict[int, array[int]] = defaultdict(lambda: array("q"))  # by their number of corners
    has_lines = False
    for statement in _STATEMENT.finditer(text):
        keyword, rest = statement.groups()
        try:
            if keyword == "v":
                coordinates.extend(_vertex(rest, len(coordinates) // 3))
            elif keyword == "f":
                corners = _corners(rest, len(coordinates) // 3)
                faces[len(corners)].extend(corners)
        except InputError as error:
            line = text.count("\n", 0, statement.start()) + 1
            raise InputError(f"line {line}: {error}") from None
        has_lines |= keyword == "l"
    notices = ["its lines are left out; name the file under [[rails]] for those"] * has_lines
    vertices, parts = np.reshape(coordinates, (-1, 3)), [np.empty((0, 3, 3))]
    for size, numbers in reversed(faces.items()):  # a saved course has its triangles in this order
        if max(numbers) >= len(vertices):
            raise InputError(f"a face names a vertex that is not among the {len(vertices):,}")
        parts.append(_cut_up(vertices[np.reshape(numbers, (-1, size))]))
    return MeshLevel("OBJ", np.vstack(parts), "y", None, notices=notices)


def _count_triangles(text: str) -> None:
    triangles = 0
    for face in _FACE_LINE.finditer(f"\n{text}"):
        triangles += max(len(face[1].split(maxsplit=_MAX_CORNERS)) - 2, 1)
        check_triangles(triangles)


def _vertex(rest: str, before: int) -> Iterator[float]:
    if before == MAX_VERTICES:
        raise InputError(f"more vertices than the limit of {MAX_VERTICES:,}")
    numbers = _VERTEX.match(rest[:400].replace(",", "."))
    if numbers is None:
        raise InputError("`v` needs 3 finite numbers")
    return map(float, numbers.groups())


def _corners(rest: str, vertices: int) -> list[int]:
    """The numbers of a face's vertices, from 0."""
    bare = _TEXTURE_AND_NORMAL.sub("", rest)
    corners = bare.split(maxsplit=_MAX_CORNERS)
    if len(corners) > _MAX_CORNERS:
        raise InputError(f"a face has more corners than the limit of {_MAX_CORNERS:,}")
    if not _FACE.fullmatch(bare):
        raise InputError("`f` needs three or more vertex numbers, from 1")
    numbers = [each - 1 if each > 0 else vertices + each for each in map(int, corners)]
    if min(numbers) < 0:
        raise InputError(f"`f` counts back past the first of {vertices:,} vertices")
    return numbers


def _cut_up(polygons: Floats) -> Floats:
    """Triangles that cover the polygons, wound as those are."""
    size = polygons.shape[1]
    if size == 3:
        return polygons
    fans = polygons[:, [(0, k, k + 1) for k in range(1, size - 1)]]
    blades = np.cross(fans[:, :, 1] - fans[:, :, 0], fans[:, :, 2] - fans[:, :, 0])
    normals = blades.sum(axis=1)
    overlaps = (np.sum(blades * normals[:, None], axis=2) < 0).any(axis=1)
    parts = [fans[~overlaps].reshape(-1, 3, 3)]
    for axis in range(3):  # each concave polygon is seen along the axis that it faces most
        chosen = overlaps & (np.abs(normals).argmax(axis=1) == axis) & np.isfinite(normals).all(1)
        shapes = shapely.polygons(np.roll(polygons[chosen], 2 - axis, axis=2))
        shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        pieces, owners = shapely.get_parts(
            shapely.constrained_delaunay_triangles(shapes), return_index=True
        )
        corners = shapely.get_coordinates(pieces, include_z=True).reshape(-1, 4, 3)[:, :3]
        turned = (
            shapely.is_ccw(shapely.get_exterior_ring(pieces)) != (normals[chosen, axis] > 0)[owners]
        )
        corners[turned] = corners[turned, ::-1]
        parts.append(np.roll(corners, axis - 2, axis=2))
    return np.vstack(parts)
