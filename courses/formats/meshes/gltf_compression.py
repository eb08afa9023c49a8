"""Unpacking Draco meshes and meshopt buffers. Each is sized up before its library sees it."""

import io
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError

MeshoptMode = Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
MeshoptFilter = Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"]

_DRACO_MESH = b"DRACO\x02\x02\x01"  # the version that glTF asks for, and the kind of geometry
_HAS_METADATA = 0x8000
_MAX_HEADER = 2**16  # bytes, with its metadata
_DAMAGED = "its {} data is damaged; export it again, or without compression"


def decode_meshopt(
    data: memoryview, count: int, stride: int, mode: MeshoptMode, filter: MeshoptFilter
) -> memoryview:
    """The `count` rows of `stride` bytes that a buffer view stands for."""
    import meshopt  # few files need it

    try:
        rows = meshopt.decode_gltf_buffer(bytes(data), count, stride, mode, filter)
    except (ValueError, RuntimeError):
        raise InputError(_DAMAGED.format("meshopt")) from None
    return memoryview(rows.reshape(-1).view(np.uint8))


def decode_draco(
    data: bytes, triangles: int, vertices: int
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The points of a mesh that is declared to have these sizes, and three indices for each face.

    The limits were checked on what is declared, so the data may not unpack to more.
    """
    import DracoPy  # few files need it

    if not data.startswith(_DRACO_MESH):
        raise InputError("its Draco data is no mesh of version 2.2; export it without compression")
    faces, points = _draco_sizes(io.BytesIO(data[len(_DRACO_MESH) : _MAX_HEADER]))
    if faces > triangles or points > max(vertices, 3 * triangles):
        raise InputError("its Draco data holds more than its accessors declare; export it again")
    try:
        mesh = DracoPy.decode(data)
        rows = np.asarray(mesh.points)
        indices = np.asarray(mesh.faces if faces else [], np.int64).ravel()
    except Exception:  # it raises plain ones too
        raise InputError(_DAMAGED.format("Draco")) from None
    if rows.shape[1:] != (3,) or indices.max(initial=-1) >= len(rows):
        raise InputError(_DAMAGED.format("Draco"))
    return rows, indices


def _draco_sizes(stream: io.BytesIO) -> tuple[int, int]:
    """The faces and points in a mesh's header, which DracoPy cannot read alone."""
    is_edgebreaker, flags = _byte(stream), _byte(stream) | _byte(stream) << 8
    if flags & _HAS_METADATA:
        _skip_metadata(stream)
    if not is_edgebreaker:
        return _varint(stream), _varint(stream)
    _byte(stream)  # the order of traversal
    points, faces = _varint(stream), _varint(stream)
    return faces, points


def _skip_metadata(stream: io.BytesIO) -> None:
    """A tree of named values for each attribute that has any, and then one for the mesh."""
    for trees_left in range(_varint(stream), -1, -1):
        if trees_left:
            _varint(stream)  # the attribute
        branches = 1
        while branches:
            for _ in range(_varint(stream)):
                stream.read(_byte(stream))  # a name
                stream.read(_varint(stream))  # its value
            branches += _varint(stream) - 1
            if branches:
                stream.read(_byte(stream))  # the name of the next


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        byte = _byte(stream)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise InputError(_DAMAGED.format("Draco"))


def _byte(stream: io.BytesIO) -> int:
    if not (byte := stream.read(1)):
        raise InputError(_DAMAGED.format("Draco"))
    return byte[0]
