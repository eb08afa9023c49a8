"""A glTF file's table of contents, checked, and the numbers that it points to."""

import base64
import json
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AliasChoices,
    AliasPath,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)
from pydantic.alias_generators import to_camel

from railgrind.common.errors import InputError
from railgrind.common.files.text import decoded
from railgrind.common.schema import Model, explain
from railgrind.courses.formats.meshes.gltf_compression import (
    MeshoptFilter,
    MeshoptMode,
    decode_draco,
    decode_meshopt,
)
from railgrind.courses.formats.meshes.gltf_extensions import check_required
from railgrind.courses.formats.meshes.level import MAX_MESH_BYTES, read_bytes

_MAX_OBJECTS = 500_000  # in the JSON
_MAX_VALUES = 10_000_000
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_DAMAGED = "the file or its .bin is cut short or damaged, so export it again"
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, length; the first chunk's length and type

_Entry = TypeVar("_Entry")
_Three = tuple[float, float, float]


class _Part(Model):
    model_config = ConfigDict(extra="ignore", alias_generator=to_camel)


class _Stored(_Part):
    buffer_view: int
    byte_offset: NonNegativeInt = 0


class _SparseIndices(_Stored):
    component_type: Literal[5121, 5123, 5125]


class _Sparse(_Part):
    """Values that take the place of some rows."""

    count: PositiveInt
    indices: _SparseIndices
    values: _Stored


class Accessor(_Part):
    count: NonNegativeInt
    component_type: int
    type: str
    buffer_view: int | None = None
    byte_offset: NonNegativeInt = 0
    normalized: bool = False
    sparse: _Sparse | None = None


class _Bytes(_Part):
    buffer: int
    byte_length: NonNegativeInt
    byte_offset: NonNegativeInt = 0
    byte_stride: NonNegativeInt = 0


class _Meshopt(_Bytes):
    """Packed bytes that stand for `count` rows."""

    byte_stride: PositiveInt
    count: PositiveInt
    mode: MeshoptMode
    filter: MeshoptFilter = "NONE"


def _extension(*names: str) -> Any:
    paths = (AliasPath("extensions", name) for name in names)
    return Field(validation_alias=AliasChoices(*paths))


class _View(_Bytes):
    meshopt: Annotated[
        _Meshopt | None, _extension("KHR_meshopt_compression", "EXT_meshopt_compression")
    ] = None


class _Buffer(_Part):
    uri: str | None = None


class _Draco(_Part):
    buffer_view: int


class Primitive(_Part):
    attributes: dict[str, int]
    indices: int | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    draco: Annotated[_Draco | None, _extension("KHR_draco_mesh_compression")] = None


class _Mesh(_Part):
    primitives: tuple[Primitive, ...] = ()


class _Instancing(_Part):
    attributes: dict[str, int]


class _Visibility(_Part):
    visible: bool = True


class _NodeExtensions(_Part):
    instancing: Annotated[_Instancing | None, Field(alias="EXT_mesh_gpu_instancing")] = None
    visibility: Annotated[_Visibility, Field(alias="KHR_node_visibility")] = _Visibility()


class Node(_Part):
    name: Annotated[str, BeforeValidator(lambda name: name if isinstance(name, str) else "")] = ""
    mesh: int | None = None
    skin: int | None = None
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


def needs_draco(contents: Contents, primitive: Primitive) -> bool:
    """A file may hold plain numbers too, which are the more exact."""
    positions = entry(contents.accessors, primitive.attributes["POSITION"], "accessor")
    return primitive.draco is not None and positions.buffer_view is None


class GltfFile:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent.resolve()
        text, self._chunk = _chunks(read_bytes(path))
        self.contents = _contents(text)
        self._buffers: dict[str, memoryview] = {}
        self._unpacked: dict[_Meshopt, memoryview] = {}
        self._unpacked_bytes = 0
        self.linked_bytes = 0

    def array(self, index: int, wanted: str) -> NDArray[Any]:
        """The rows of an accessor, which must have the `wanted` type."""
        accessor = self.contents.accessors[index]
        if accessor.type != wanted or accessor.component_type not in _COMPONENTS:
            raise InputError(f"accessor {index} must hold {wanted} numbers")
        sparse, kind, width = accessor.sparse, accessor.component_type, _WIDTHS[wanted]
        if not accessor.count or (accessor.buffer_view is None and sparse is None):
            raise InputError(f"accessor {index} has no data; export the file again, uncompressed")
        rows = self._rows(index, accessor, kind, (accessor.count, width))
        if sparse is not None:
            if sparse.count > accessor.count:
                raise InputError(f"accessor {index} has more sparse values than rows; {_DAMAGED}")
            indices = sparse.indices
            changed = self._rows(index, indices, indices.component_type, (sparse.count, 1))[:, 0]
            if changed[-1] >= accessor.count or (changed[1:] <= changed[:-1]).any():
                raise InputError(
                    f"the sparse indices of accessor {index} are out of order or name a row that "
                    f"does not exist; {_DAMAGED}"
                )
            rows = rows.copy()
            rows[changed] = self._rows(index, sparse.values, kind, (sparse.count, width))
        return _as_meant(rows, accessor)

    def draco_mesh(
        self, primitive: Primitive, triangles: int
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """The points of a primitive that declares so many `triangles`, and their indices."""
        assert primitive.draco is not None
        accessor = self.contents.accessors[primitive.attributes["POSITION"]]
        data = bytes(self._view(primitive.draco.buffer_view))
        points, indices = decode_draco(data, triangles, accessor.count)
        return _as_meant(points, accessor), indices

    def _rows(
        self, index: int, stored: Accessor | _Stored, kind: int, shape: tuple[int, int]
    ) -> NDArray[Any]:
        """Numbers of accessor `index`, where they lie in their buffer. With none, they are 0."""
        (count, width), number = shape, np.dtype(_COMPONENTS[kind])
        if stored.buffer_view is None:
            return np.zeros(shape, number)
        data, row = self._view(stored.buffer_view), width * number.itemsize
        stride = self.contents.buffer_views[stored.buffer_view].byte_stride or row
        if not row <= stride <= 252 or stored.byte_offset + (count - 1) * stride + row > len(data):
            raise InputError(
                f"accessor {index} has {count:,} rows, which do not fit its buffer; {_DAMAGED}"
            )
        return np.ndarray(shape, number, data, stored.byte_offset, (stride, number.itemsize))

    def _view(self, index: int) -> memoryview:
        view = entry(self.contents.buffer_views, index, "buffer view")
        if (packed := view.meshopt) is None:
            return self._bytes(view)
        if packed not in self._unpacked:
            self._unpacked_bytes += packed.count * packed.byte_stride
            if self._unpacked_bytes > MAX_MESH_BYTES:
                raise InputError(f"unpacks to more than the limit of {MAX_MESH_BYTES // 2**20} MB")
            self._unpacked[packed] = decode_meshopt(
                self._bytes(packed), packed.count, packed.byte_stride, packed.mode, packed.filter
            )
        return self._unpacked[packed]

    def _bytes(self, part: _Bytes) -> memoryview:
        return self._buffer(part.buffer)[part.byte_offset :][: part.byte_length]

    def _buffer(self, index: int) -> memoryview:
        uri = entry(self.contents.buffers, index, "buffer").uri
        if uri is None and index > 0:  # only the first can be a .glb's own
            raise InputError(f"buffer {index} has no data; export the file uncompressed")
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


def _as_meant(rows: NDArray[Any], accessor: Accessor) -> NDArray[Any]:
    """Normalized integers stand for fractions of their type's range."""
    if accessor.normalized and rows.dtype.kind != "f":
        return np.asarray(np.maximum(rows / np.iinfo(rows.dtype).max, -1.0))
    return rows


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
        raise InputError("only glTF 2 is read")
    try:
        contents = Contents.model_validate(tree)
    except ValidationError as error:
        raise InputError(explain(error, may_quote=False)) from None
    check_required(contents.extensions_required)
    return contents
