"""Reading the mesh files of one course."""

import os
import re
from pathlib import Path

from railgrind.common.errors import InputError
from railgrind.common.files.text import MAX_FILE_BYTES
from railgrind.courses.formats.meshes.level import MAX_MESH_BYTES, MeshLevel, obj_text, read_bytes
from railgrind.courses.formats.meshes.stl import read_stl
from railgrind.courses.formats.meshes.wavefront import read_obj_faces

GLTF_SUFFIXES = (".glb", ".gltf")
MESH_SUFFIXES = (*GLTF_SUFFIXES, ".stl")  # an OBJ may be a mesh or rails


def is_mesh(path: Path) -> bool:
    """An OBJ is one if it has faces and no lines. With lines, it is a file of rails."""
    if path.suffix.lower() != ".obj":
        return path.suffix.lower() in MESH_SUFFIXES
    try:
        data = read_bytes(path) if path.is_file() else b""  # a pipe can be read only once
        if len(data) > MAX_FILE_BYTES and b"\nf " in data:  # too large for rails
            return True
        text = "\n" + obj_text(data)
    except InputError:
        return False  # the reader of rails says why
    return bool(re.search(r"\n[ \t]*f[ \t]", text) and not re.search(r"\n[^\S\n]*l\s", text))


class MeshCache:
    """A file that is placed many times is read once."""

    def __init__(self) -> None:
        self._read: dict[tuple[str, bool, bool], MeshLevel] = {}
        self._bytes = 0

    def read(self, path: Path, with_triangles: bool, with_lines: bool) -> MeshLevel:
        key = (os.path.realpath(path), with_triangles, with_lines)
        if key not in self._read:
            if self._bytes > MAX_MESH_BYTES:
                raise InputError(
                    f"the meshes pass the limit of {MAX_MESH_BYTES // 2**20} MB in all"
                )
            level = self._read[key] = _read_level(path, with_triangles, with_lines)
            self._bytes += path.stat().st_size + level.linked_bytes
        level = self._read[key]
        if not (len(level.triangles) or level.strokes):
            wanted = ["triangles"] * with_triangles + ["lines"] * (
                level.format == "glTF" and with_lines
            )
            hint = "" if with_triangles else "; in Blender, tick Loose Edges when exporting"
            cause = f"is empty: it has no {' or '.join(wanted)}{hint}"
            raise InputError("; ".join([cause, *level.notices]))
        return level


def _read_level(path: Path, with_triangles: bool, with_lines: bool) -> MeshLevel:
    suffix = path.suffix.lower()
    if suffix in GLTF_SUFFIXES:
        from railgrind.courses.formats.meshes.gltf import read_gltf  # SciPy is slow to import

        return read_gltf(path, with_triangles, with_lines)
    if suffix == ".stl":
        return read_stl(path)
    if suffix == ".obj":
        return read_obj_faces(path)
    raise InputError(f"a mesh is read from .glb, .gltf, .obj or .stl, not from {suffix!r}")
