"""Ground of any shape, as triangles."""

import base64
import hashlib
import zlib
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, model_validator

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Mask, Model, number_table

MAX_TRIANGLES = 1_000_000  # in a course
MAX_VERTICES = 3 * MAX_TRIANGLES

_MOST_SPELLED_OUT = 300  # rows; TOML and JSON are slow to read as numbers

Faces = NDArray[np.int64]


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(
            f"has at least {count:,} triangles; the limit is {MAX_TRIANGLES:,} in a course. "
            "Export the collision mesh alone, or decimate it"
        )


def area_vectors(triangles: Floats) -> Floats:
    """Normals as long as the areas. They point to the side that sees the corners anticlockwise."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def heights_at(triangles: Floats, point: Floats) -> tuple[Floats, Mask]:
    """The z of each triangle that lies straight above or below the point, and which those are."""
    plan = triangles[..., :2] - point[:2]
    after, last = np.roll(plan, -1, axis=1), np.roll(plan, -2, axis=1)
    weights = after[..., 0] * last[..., 1] - after[..., 1] * last[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):  # a wall covers nothing
        weights /= weights.sum(axis=1, keepdims=True)
    covers = np.asarray(((weights >= 0) & (weights <= 1)).all(axis=1))
    return np.sum(weights[covers] * triangles[covers, :, 2], axis=1), covers


def free_edges(triangles: Floats) -> tuple[Floats, Faces]:
    """The edges that just one triangle has, as its corners from that edge on, and its number."""
    edges = np.concatenate([np.roll(triangles, turn, axis=1) for turn in range(3)])
    # An edge is known by its middle, since a file may give each face its own copy of a corner.
    middles = edges[:, 0] + edges[:, 1]
    order = np.lexsort(middles.T)
    repeats = (np.diff(middles[order], axis=0) == 0.0).all(axis=1)
    free = order[~(np.append(repeats, False) | np.append(False, repeats))[: len(order)]]
    return edges[free], free % len(triangles)


def _pack(table: NDArray[Any]) -> list[Any] | str:
    """Lists, or for a large table the base64 of zlib's form of its little-endian columns."""
    if len(table) <= _MOST_SPELLED_OUT:
        return list(table.tolist())
    columns = table.T.astype("<f8" if table.dtype.kind == "f" else "<i4")
    return base64.b64encode(zlib.compress(columns.tobytes(), 1)).decode()


def _unpack(value: Any, kind: str, most: int) -> Any:
    if not isinstance(value, str):
        return value
    try:
        stream = zlib.decompressobj()
        data = stream.decompress(base64.b64decode(value), (most + 1) * 3 * np.dtype(kind).itemsize)
        table = np.frombuffer(data, kind).reshape(3, -1).T
        if stream.eof or len(table) > most:
            return table
    except (ValueError, zlib.error):
        pass
    raise InputError("must be rows of 3 numbers, or the undamaged text that `Course.save` wrote")


def _vertex_table(value: Any) -> Floats:
    return number_table(3, most=MAX_VERTICES)(_unpack(value, "<f8", MAX_VERTICES))


def _face_table(value: Any) -> Faces:
    table = number_table(3, most=MAX_TRIANGLES)(_unpack(value, "<i4", MAX_TRIANGLES))
    faces = table.astype(np.int64)
    if (faces != table).any():
        raise InputError("must be whole numbers: the rows of `vertices`, from 0")
    faces.flags.writeable = False
    return faces


Vertices = Annotated[Floats, PlainValidator(_vertex_table), PlainSerializer(_pack)]


class Mesh(Model):
    """Triangles in metres, with z up. Both sides of each are solid."""

    vertices: Vertices
    faces: Annotated[Faces, PlainValidator(_face_table), PlainSerializer(_pack)]  # from 0

    @model_validator(mode="after")
    def _check_faces(self) -> Self:
        if not len(self.faces):
            raise InputError("faces: a mesh needs at least one triangle")
        strays = np.argwhere((self.faces < 0) | (self.faces >= len(self.vertices)))
        if len(strays):
            raise InputError(
                f"faces: row {strays[0, 0] + 1} names vertex {self.faces[tuple(strays[0])]}, "
                f"but the vertices are numbered from 0 to {len(self.vertices) - 1}"
            )
        return self

    @property
    def triangles(self) -> Floats:
        """The three corners of each face."""
        return self.vertices.take(self.faces, axis=0)

    def _content(self) -> tuple[Any, ...]:
        return self._digests

    @cached_property
    def _digests(self) -> tuple[bytes, ...]:
        """Courses are compared and hashed often, and a mesh may be tens of megabytes."""
        return tuple(
            hashlib.sha256((table + 0).data).digest() for table in (self.vertices, self.faces)
        )
