"""Ground of any shape, as triangles."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator, model_validator

from railgrind.common.errors import InputError
from railgrind.common.schema import AS_LISTS, Floats, Model, number_table

MAX_TRIANGLES = 1_000_000  # in a course
MAX_VERTICES = 3 * MAX_TRIANGLES

Faces = NDArray[np.int64]


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(
            f"has {count:,} triangles; the limit is {MAX_TRIANGLES:,} in a course. "
            "Export the collision mesh alone, or decimate it"
        )


def _face_table(value: Any) -> Faces:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        check_triangles(len(value))
    table = number_table(3)(value)
    faces = table.astype(np.int64)
    if (faces != table).any():
        raise InputError("must be whole numbers: the rows of `vertices`, from 0")
    faces.flags.writeable = False
    return faces


class Mesh(Model):
    """Triangles in metres, with z up. Both sides of each are solid."""

    vertices: Annotated[Floats, PlainValidator(number_table(3, most=MAX_VERTICES)), AS_LISTS]
    faces: Annotated[Faces, PlainValidator(_face_table), AS_LISTS]  # rows of `vertices`, from 0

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
        return self.vertices[self.faces]
