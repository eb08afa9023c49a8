"""What every mesh reader returns, and how it becomes a course's mesh."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input
from railgrind.common.files.text import decoded
from railgrind.common.schema import MAX_COORDINATE, Floats
from railgrind.courses.formats.drawing import Axes, Axis, Drawing, Stroke
from railgrind.courses.formats.placement import ImportOptions, place, unit_in_words
from railgrind.courses.mesh import Faces, Mesh, area_vectors

MAX_MESH_BYTES = 512 * 2**20  # a glTF may hold its textures too
WITHOUT_RAILS = "if its lines are no rails, set rails = false under [[meshes]] in a course file"

_NO_AREA = 1e-12  # m²
_ON_EDGE = 5.0  # times more area must face along the other axis than up, to doubt the up axis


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

    def conventions(self, given: ImportOptions) -> tuple[float, Axes]:
        """Metres per unit, and the axes."""
        return given.scale or self.unit or 1.0, given.up or self.up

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


def placed_mesh(level: MeshLevel, placement: ImportOptions, notices: list[str]) -> Mesh:
    """The level in metres with z up, its equal vertices joined."""
    scale, up = level.conventions(placement)
    corners = place(Stroke(level.triangles.reshape(-1, 3)), scale, up, placement.offset).points
    if not np.isfinite(level.triangles).all():
        raise InputError("a vertex is NaN or infinite")
    if not np.abs(corners).max() <= MAX_COORDINATE:
        raise InputError(
            f"a vertex lies beyond the limit of ±{MAX_COORDINATE:g} m; check the scale"
        )
    triangles = corners.reshape(-1, 3, 3)
    if up.endswith("left-handed"):
        triangles = triangles[:, ::-1]  # the outside stays the outside
    areas = np.abs(area_vectors(triangles))
    solid = areas.max(axis=1) > _NO_AREA
    if not solid.any():
        raise InputError("none of its triangles has any area")
    if not solid.all():
        notices.append(f"{np.sum(~solid):,} triangle(s) with no area are left out")
    size = " by ".join(f"{extent:,.4g}" for extent in np.ptp(corners, axis=0))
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
