"""STL, binary or text."""

import io
import re
from pathlib import Path

import numpy as np
from trimesh.exchange import stl

from railgrind.common.errors import InputError
from railgrind.common.files.text import decoded
from railgrind.common.schema import Floats
from railgrind.courses.formats.meshes.level import MeshLevel, read_bytes
from railgrind.courses.mesh import check_triangles

_HEADER, _RECORD = 84, 50  # bytes, in a binary file


def read_stl(path: Path) -> MeshLevel:
    data = read_bytes(path)
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    # Some programs pad a binary file. In a text file, those four bytes make a count of millions.
    if len(data) >= (size := _HEADER + _RECORD * count) and (count or len(data) == size):
        check_triangles(count)
        solids = [stl.load_stl_binary(io.BytesIO(bytes(80) + data[80:size]))] if count else []
        corners = np.vstack([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
    else:
        corners = _text_corners(data)
    return MeshLevel("STL", corners.reshape(-1, 3, 3), "z", None)


def _text_corners(data: bytes) -> Floats:
    check_triangles(data.count(b"endfacet"))
    text = (decoded(data) or "").lower()
    if not text.lstrip().startswith("solid") or "endsolid" not in text:
        raise InputError("is cut short, or is no STL file")
    # trimesh looks for keywords in the solids' names too, so it is given the vertices alone.
    lines = re.findall(r"(?<!\S)vertex[ \t]+[-+.,\dni][^\r\n]*", re.sub(r"solid[^\r\n]*", "", text))
    check_triangles(len(lines) // 3)
    body = "\n".join(["solid", *lines, "endsolid"]).replace(",", ".")
    try:
        solid = stl.load_stl_ascii(io.BytesIO(body.encode()))
        corners = np.asarray(solid.get("vertices", np.empty((0, 3))))
    except ValueError:
        corners = np.empty((0, 3))
    if not len(corners) == len(lines) == 3 * text.count("endfacet"):
        raise InputError("each facet needs three vertices, each a line of three numbers")
    return corners
