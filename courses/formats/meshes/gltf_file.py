"""A glTF file's table of contents, checked, and the numbers that it points to.

trimesh would open whatever the file names and decode every accessor, however large. So it gets a
table of its own, which lists only what has been checked here, and only bytes that were read here.
"""

import base64
import io
import json
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, NonNegativeInt, ValidationError
from pydantic.alias_generators import to_camel
from trimesh.exchange.gltf import load_gltf

from railgrind.common.errors import InputError
from railgrind.common.files.text import decoded
from railgrind.common.schema import Model, explain
from railgrind.courses.formats.meshes.level import MAX_MESH_BYTES, read_bytes

_MAX_OBJECTS = 500_000  # in the JSON
_MAX_VALUES = 10_000_000
_COMPRESSIONS = {"draco": "Draco", "meshopt": "meshopt"}
_COMPONENT_BYTES = {5120: 1, 5121: 1, 5122: 2, 5123: 2, 5125: 4, 5126: 4}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, length; the first chunk's length and type

_Entry = TypeVar("_Entry")
_Three = tuple[float, float, float]


class _Part(Model):
    model_config = ConfigDict(extra="ignore", alias_generator=to_camel)


class Accessor(_Part):
    count: NonNegativeInt
    component_type: int
    type: str
    buffer_view: int | None = None
    byte_offset: NonNegativeInt = 0
    normalized: bool = False
    sparse: Any = None


class _View(_Part):
    buffer: int
    byte_length: NonNegativeInt
    byte_offset: NonNegativeInt = 0
    byte_stride: NonNegativeInt = 0


class _Buffer(_Part):
    uri: str | None = None


class Primitive(_Part):
    attributes: dict[str, int]
    indices: int | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4


class _Mesh(_Part):
    primitives: tuple[Primitive, ...] = ()


class _Instancing(_Part):
    attributes: dict[str, int]


class _NodeExtensions(_Part):
    instancing: Annotated[_Instancing | None, Field(alias="EXT_mesh_gpu_instancing")] = None


class Node(_Part):
    mesh: int | None = None
    children: tuple[int, ...] = ()
    matrix: Annotated[tuple[float, ...], Field(min_length=16, max_length=16)] | None = None
    translation: _Three = (0.0, 0.0, 0.0)
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    scale: _Three = (1.0, 1.0, 1.0)
    extensions: _NodeExtensions | None = None


class _Scene(_Part):
    nodes: tuple[int, ...] = ()


class Contents(_Part):
    scene: int = 0
    scenes: tuple[_Scene, ...] = ()
    nodes: tuple[Node, ...] = ()
    meshes: tuple[_Mesh, ...] = ()
    accessors: tuple[Accessor, ...] = ()
    buffer_views: tuple[_View, ...] = ()
    buffers: tuple[_Buffer, ...] = ()
    extensions_required: tuple[str, ...] = ()


def entry(entries: Sequence[_Entry], index: int, what: str) -> _Entry:
    if not 0 <= index < len(entries):
        raise InputError(f"names {what} {index}, but has only {len(entries)}")
    return entries[index]


class GltfFile:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent.resolve()
        text, self._chunk = _chunks(read_bytes(path))
        self.contents = _contents(text)
        self._buffers: dict[str, memoryview] = {}
        self.linked_bytes = 0

    def arrays(self, types: dict[int, str]) -> dict[int, NDArray[Any]]:
        """The rows of the accessors that `types` names, each with the type that it must have."""
        views = [self._view(index, wanted) for index, wanted in types.items()]
        accessors = [self.contents.accessors[index] for index in types]
        # As points, since trimesh drops the indices of lines, and most other modes altogether.
        points = [{"attributes": {"POSITION": k}, "mode": 0} for k in range(len(types))]
        table = {
            "buffers": [{"uri": str(k)} for k in range(len(views))],
            "bufferViews": [
                {"buffer": k, "byteLength": len(data), "byteStride": stride}
                for k, (data, stride) in enumerate(views)
            ],
            "accessors": [
                {
                    "bufferView": k,
                    "count": a.count,
                    "componentType": a.component_type,
                    "type": a.type,
                }
                for k, a in enumerate(accessors)
            ],
            "meshes": [{"name": str(k), "primitives": [each]} for k, each in enumerate(points)],
        }
        buffers: Any = {str(k): data for k, (data, _) in enumerate(views)}
        scene = load_gltf(io.BytesIO(json.dumps(table).encode()), buffers, skip_materials=True)
        arrays = {}
        for k, (index, accessor) in enumerate(zip(types, accessors, strict=True)):
            rows = scene["geometry"][str(k)]["vertices"]
            if accessor.normalized and rows.dtype.kind != "f":
                rows = np.maximum(rows / np.iinfo(rows.dtype).max, -1.0)
            arrays[index] = rows
        return arrays

    def _view(self, index: int, wanted: str) -> tuple[memoryview, int]:
        """An accessor's bytes, and how many of them lie from one row to the next."""
        accessor = self.contents.accessors[index]
        if accessor.type != wanted or accessor.component_type not in _COMPONENT_BYTES:
            raise InputError(f"accessor {index} must hold {wanted} numbers")
        if accessor.buffer_view is None or accessor.sparse:
            raise InputError(f"accessor {index} is sparse or has no data, which is not read")
        view = entry(self.contents.buffer_views, accessor.buffer_view, "buffer view")
        row = _WIDTHS[wanted] * _COMPONENT_BYTES[accessor.component_type]
        stride = view.byte_stride or row
        size = (accessor.count - 1) * stride + row
        data = self._buffer(view.buffer)[view.byte_offset :][: view.byte_length]
        if (
            not accessor.count
            or not row <= stride <= 252
            or accessor.byte_offset + size > len(data)
        ):
            raise InputError(
                f"accessor {index} has {accessor.count:,} rows, which do not fit its buffer; "
                "the file or its .bin is cut short or damaged"
            )
        return data[accessor.byte_offset :][:size], stride

    def _buffer(self, index: int) -> memoryview:
        uri = entry(self.contents.buffers, index, "buffer").uri
        if uri is None:
            return self._chunk
        if uri not in self._buffers:
            data = _embedded(uri) if uri.startswith("data:") else self._linked(uri)
            self._buffers[uri] = memoryview(data)
        return self._buffers[uri]

    def _linked(self, uri: str) -> bytes:
        name = unquote(uri).replace("\\", "/")
        outside = InputError(
            f"its buffer {uri!r:.200} is a URL or lies outside its folder, and is not opened"
        )
        if re.match(r"[a-zA-Z][\w+.-]*:|/", name):
            raise outside
        try:
            path = (self._folder / name).resolve()
            exists = path.is_relative_to(self._folder) and path.is_file()
        except (OSError, ValueError, RuntimeError):  # no name for a file, or a loop of links
            path, exists = self._folder, False
        if not path.is_relative_to(self._folder):
            raise outside
        if not exists:
            raise InputError(f"its buffer {name!r:.200} is missing; keep it beside the file")
        try:
            data = read_bytes(path, MAX_MESH_BYTES - self.linked_bytes)
        except InputError as error:
            raise InputError(f"its buffer {name!r:.200}: {error}") from None
        self.linked_bytes += len(data)
        return data


def _embedded(uri: str) -> bytes:
    try:
        return base64.b64decode(uri.partition("base64,")[2])
    except ValueError:
        raise InputError("an embedded buffer is not valid base64") from None


def _chunks(data: bytes) -> tuple[bytes, memoryview]:
    """The JSON, and the binary chunk that follows it in a .glb."""
    if not data.startswith(b"glTF"):
        return data, memoryview(b"")
    _, version, length, size, kind = _GLB_HEADER.unpack(data[:20].ljust(_GLB_HEADER.size, b"\xff"))
    if length > len(data):
        raise InputError(f"is cut short, at {len(data):,} bytes")
    if version != 2 or kind != b"JSON":
        raise InputError("only glTF 2 is read")
    end = _GLB_HEADER.size + size
    return data[_GLB_HEADER.size : end].rstrip(b"\0"), memoryview(data)[end + 8 :]


def _contents(data: bytes) -> Contents:
    if data.count(b"{") + data.count(b"[") // 4 > _MAX_OBJECTS or data.count(b",") > _MAX_VALUES:
        raise InputError(f"lists more than the limit of {_MAX_OBJECTS:,} objects; join them")
    try:
        tree = json.loads(decoded(data) or "")
        version = str(tree["asset"]["version"])
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a glTF file: {error}") from None
    except (KeyError, TypeError):
        raise InputError("not a glTF file: it has no asset.version") from None
    if not version.startswith("2"):
        raise InputError(f"only glTF 2 is read, not {version:.20}")
    try:
        contents = Contents.model_validate(tree)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    for word, name in _COMPRESSIONS.items():
        if any(word in extension for extension in contents.extensions_required):
            raise InputError(f"has {name} compression, which is not read; export it uncompressed")
    return contents
