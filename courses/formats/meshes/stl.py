"""STL, binary or text."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.text import decoded
from railgrind.common.schema import Floats
from railgrind.courses.formats.meshes.level import MeshLevel, read_bytes
from railgrind.courses.mesh import check_triangles

_HEADER = 84  # bytes, in a binary file
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_VERTEX = re.compile(r"(?<!\S)vertex[ \t]+([-+.,\dni][^\r\n]*)")


def read_stl(path: Path) -> MeshLevel:
    data = read_bytes(path)
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    # Some programs pad a binary file. In a text file, those four bytes make a count of millions.
    size = _HEADER + _FACET.itemsize * count
    if len(data) >= size and (count or len(data) == size):
        check_triangles(count)
        corners = np.frombuffer(data, _FACET, count, _HEADER)["corners"].astype(np.float64)
    else:
        corners = _text_corners(data)
    return MeshLevel("STL", corners.reshape(-1, 3, 3), "z", None)


def _text_corners(data: bytes) -> Floats:
    check_triangles(data.count(b"endfacet"))
    text = (decoded(data) or "").lower()
    if not text.lstrip().startswith("solid") or "endsolid" not in text:
        raise InputError("is cut short, or is no STL file")
    # A solid's name may hold any word.
    lines = _VERTEX.findall(re.sub(r"solid[^\r\n]*", "", text))
    check_triangles(len(lines) // 3)
    rows = (line.replace(",", ".") for line in lines)
    with suppress(ValueError):
        corners = np.loadtxt(rows, comments=None, ndmin=2) if lines else np.empty((0, 3))
        if corners.shape == (3 * text.count("endfacet"), 3):
            return corners
    raise InputError("each facet needs three vertices, each a line of three numbers")
