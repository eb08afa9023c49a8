"""What every mesh reader returns, and how it becomes a course's mesh."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input
from railgrind.common.files.text import decoded
from railgrind.common.schema import MAX_COORDINATE, Floats, Indices
from railgrind.courses.formats.drawing import Axes, Axis, Drawing, Stroke
from railgrind.courses.formats.placement import ImportOptions, place, unit_in_words
from railgrind.courses.mesh import Faces, Mesh, area_vectors

MAX_MESH_BYTES = 512 * 2**20  # a glTF may hold its textures too
WITHOUT_RAILS = "if its lines are no rails, set rails = false under [[meshes]] in a course file"

_NO_AREA = 1e-12  # m²
_ON_EDGE = 5.0  # times more area must face along the other axis than up, to doubt the up axis


class Marker(NamedTuple):
    """An object that is named more or less like a start or a finish."""

    name: str
    node: int
    pose: Floats  # its transform to the world
    has_shape: bool
    is_group: bool  # any shape is that of the objects under it


@dataclass(frozen=True)
class MeshLevel:
    """In the file's own axes and units."""

    format: str
    triangles: Floats  # three corners each
    up: Axis
    unit: float | None  # m; None if the format has no say
    strokes: list[Stroke] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    linked_bytes: int = 0
    markers: list[Marker] = field(default_factory=list)
    owners: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # each triangle's marker

    def conventions(self, given: ImportOptions) -> tuple[float, Axes]:
        """Metres per unit, and the axes."""
        return given.scale or self.unit or 1.0, given.up or self.up

    def placed(self, points: Floats, given: ImportOptions) -> Floats:
        """In metres, with z up."""
        return place(Stroke(points), *self.conventions(given), given.offset).points

    def lines(self) -> Drawing:
        return Drawing(self.format, "rail", self.strokes, self.up, self.unit, self.notices)


def read_bytes(path: Path, most: int = MAX_MESH_BYTES) -> bytes:
    note_input(path)
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > most:
                raise InputError(f"larger than the limit of {MAX_MESH_BYTES // 2**20} MB")
            data = file.read(size)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if data.startswith(b"version https://git-lfs"):
        raise InputError("is only a Git LFS pointer; fetch the file with `git lfs pull`")
    return data


def obj_text(data: bytes) -> str:
    """In lower case, with one statement to a line and no comments."""
    text = decoded(data)
    if text is None:
        raise InputError("not a text file (UTF-8, UTF-16 or Windows-1252)")
    text = text.replace("\r\n", "\n").replace("\r", "\n").lower()
    # A backslash joins two lines, unless it ends a comment, as a Windows folder does.
    return re.sub(r"#.*", "", text).replace("\\\n", " ")


def placed_triangles(level: MeshLevel, placement: ImportOptions) -> Floats:
    """In metres, with z up."""
    corners = level.placed(level.triangles.reshape(-1, 3), placement)
    if not np.isfinite(level.triangles).all():
        raise InputError("a vertex is NaN or infinite")
    if not np.abs(corners).max(initial=0) <= MAX_COORDINATE:
        raise InputError(
            f"a vertex lies beyond the limit of ±{MAX_COORDINATE:g} m; check the scale"
        )
    triangles = corners.reshape(-1, 3, 3)
    is_mirrored = level.conventions(placement)[1].endswith("left-handed")
    return triangles[:, ::-1] if is_mirrored else triangles  # the outside stays the outside


def placed_mesh(level: MeshLevel, placement: ImportOptions, notices: list[str]) -> Mesh:
    """The level in metres with z up, its equal vertices joined."""
    scale, up = level.conventions(placement)
    triangles = placed_triangles(level, placement)
    areas = np.abs(area_vectors(triangles))
    solid = areas.max(axis=1) > _NO_AREA
    if not solid.any():
        raise InputError("none of its triangles has any area")
    if not solid.all():
        notices.append(f"{np.sum(~solid):,} triangle(s) with no area are left out")
    size = " by ".join(f"{extent:,.4g}" for extent in np.ptp(triangles, axis=(0, 1)))
    assumed = not (placement.scale or level.unit)
    notices.insert(
        0,
        f"read as a mesh ({level.format}) of {solid.sum():,} triangles, {size} m, in "
        + unit_in_words(scale, assumed)
        + f", {up} up{'' if placement.up else ' (--up changes it)'}",
    )
    if placement.up is None and areas[:, 1].sum() > _ON_EDGE * areas[:, 2].sum():
        other = "z" if up == "y" else "y"
        notices.append(f"the mesh stands on edge; if {other} is up, give --up {other}")
    vertices, numbers = distinct_rows(triangles[solid].reshape(-1, 3))
    return Mesh(vertices=vertices, faces=numbers.reshape(-1, 3))


def distinct_rows(rows: Floats) -> tuple[Floats, Faces]:
    """The different rows, and the number of each row among them. `np.unique` is far slower."""
    order = np.lexsort(rows.T)
    ordered, is_new = rows[order], np.ones(len(rows), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = is_new.cumsum() - 1
    return ordered[is_new], numbers
