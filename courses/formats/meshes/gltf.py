"""The scene of a glTF file: every placed copy of its triangles and lines."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.common.schema import MAX_POINTS, Floats
from railgrind.courses.formats.chains import chain_segments
from railgrind.courses.formats.drawing import Stroke, listed
from railgrind.courses.formats.meshes.gltf_file import (
    Contents,
    GltfFile,
    Node,
    Primitive,
    entry,
    needs_draco,
)
from railgrind.courses.formats.meshes.gltf_scene import (
    NodeTree,
    PlacedNode,
    transforms_of,
    walk_scene,
)
from railgrind.courses.formats.meshes.level import WITHOUT_RAILS, Marker, MeshLevel, distinct_rows
from railgrind.courses.limits import MAX_RAILS
from railgrind.courses.mesh import MAX_VERTICES, check_triangles

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(7)
_INSTANCE_TYPES = {"TRANSLATION": "VEC3", "ROTATION": "VEC4", "SCALE": "VEC3"}
_FLOAT = 5126  # an accessor's component type
_MAX_ROWS = 4 * MAX_VERTICES  # in all the accessors that are read

_Arrays = dict[int, NDArray[Any]]
_Placed = dict[int, list[PlacedNode]]  # by mesh


def read_gltf(path: Path, with_triangles: bool = True, with_lines: bool = True) -> MeshLevel:
    file = GltfFile(path)
    contents, tree = file.contents, walk_scene(file.contents)
    wanted = [_TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN] * with_triangles
    wanted += [_LINES, _LINE_LOOP, _LINE_STRIP] * with_lines
    primitives = {
        mesh: [
            each
            for each in entry(contents.meshes, mesh, "mesh").primitives
            if each.mode in wanted and "POSITION" in each.attributes and _size(contents, each)
        ]
        for mesh in tree.meshes
    }
    placed = {mesh: nodes for mesh, nodes in tree.meshes.items() if primitives[mesh]}
    types = _needed_accessors(contents, placed, primitives)
    arrays = {index: file.array(index, name) for index, name in types.items()}
    triangles, owners = [np.empty((0, 3, 3))], [np.empty(0, np.intp)]
    strokes: list[Stroke] = []
    for mesh, nodes in placed.items():
        poses = [each.pose @ _instances(each.node, arrays) for each in nodes]
        transforms = np.vstack(poses)
        users = np.repeat(np.arange(len(nodes)), [len(pose) for pose in poses])  # of each transform
        is_mirrored = np.linalg.det(transforms) < 0
        is_skinned = any(each.node.skin is not None for each in nodes)
        for primitive in primitives[mesh]:
            stored = contents.accessors[primitive.attributes["POSITION"]]
            if is_skinned and stored.component_type != _FLOAT:  # only the skin knows its true size
                raise InputError(
                    f"mesh {mesh} is skinned and quantized, which is not read; "
                    "export it without its skin or without quantization"
                )
            if primitive.mode >= _TRIANGLES:
                corners = _corners(file, primitive, arrays)
                copies = _moved(corners, transforms).reshape(len(transforms), -1, 3, 3)
                copies[is_mirrored] = copies[is_mirrored, :, ::-1]  # the outside stays the outside
                triangles.append(copies.reshape(-1, 3, 3))
                marked = np.array([each.owner for each in nodes])[users]
                owners.append(marked.repeat(copies.shape[1]))
                continue
            lines = _lines(primitive.mode, *_rows(primitive, arrays))
            if len(strokes) + len(lines) * len(transforms) > MAX_RAILS:
                raise InputError(f"more rails than the limit of {MAX_RAILS:,}; {WITHOUT_RAILS}")
            for line, closed in lines:
                strokes += [
                    Stroke(copy, closed, is_polyline=True, zipline=nodes[user].zipline)
                    for copy, user in zip(_moved(line, transforms), users, strict=True)
                ]
    notices = []
    if tree.hidden:
        notices.append(f"{tree.hidden:,} hidden node(s) are left out, with their children")
    if with_lines and not any(stroke.zipline for stroke in strokes):
        notices += _solid_ziplines(placed)
    owner_of = np.concatenate(owners)
    return MeshLevel(
        "glTF",
        np.vstack(triangles),
        "y",
        1.0,
        strokes,
        notices,
        file.linked_bytes,
        _markers(tree, set(np.unique(owner_of).tolist())),
        owner_of,
    )


def _markers(tree: NodeTree, with_shapes: set[int]) -> list[Marker]:
    """A node whose mesh is only lines is a rail, whatever its name."""
    with_meshes = {each.owner for nodes in tree.meshes.values() for each in nodes}
    return [
        Marker(each.node.name, index, each.pose, index in with_shapes, each.node.mesh is None)
        for index, each in tree.named.items()
        if index in with_shapes or index not in with_meshes
    ]


def _solid_ziplines(placed: _Placed) -> list[str]:
    names = {repr(each.zipline[:50]) for nodes in placed.values() for each in nodes if each.zipline}
    advice = "a zipline is a line: in Blender, a curve with no bevel, exported with Loose Edges"
    return [f"{listed(sorted(names), most=5)} is solid; {advice}"] if names else []


def _size(contents: Contents, primitive: Primitive) -> int:
    """How many triangles it has, or how many straight pieces of line."""
    index = primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices
    count = entry(contents.accessors, index, "accessor").count
    sizes = {_LINES: count // 2, _TRIANGLES: count // 3}
    return max(sizes.get(primitive.mode, count - (2 if primitive.mode > _TRIANGLES else 1)), 0)


def _needed_accessors(
    contents: Contents, placed: _Placed, primitives: dict[int, list[Primitive]]
) -> dict[int, str]:
    """The type that each must have. What they add up to is refused before any is read."""
    needed: set[tuple[int, str]] = set()
    triangles = pieces = rows = 0
    for mesh, nodes in placed.items():
        copies = 0
        for node, *_ in nodes:
            used = {(index, _INSTANCE_TYPES[name]) for name, index in _instancing(node).items()}
            counts = {entry(contents.accessors, index, "accessor").count for index, _ in used}
            if len(counts) > 1:
                raise InputError("the accessors of a node's instances differ in their counts")
            copies += max(counts, default=1)
            needed |= used
        for primitive in primitives[mesh]:
            size = copies * _size(contents, primitive)
            triangles += size * (primitive.mode >= _TRIANGLES)
            pieces += size * (primitive.mode < _TRIANGLES)
            if primitive.mode >= _TRIANGLES and needs_draco(contents, primitive):
                rows += contents.accessors[primitive.attributes["POSITION"]].count
                continue
            needed.add((primitive.attributes["POSITION"], "VEC3"))
            if primitive.indices is not None:
                needed.add((primitive.indices, "SCALAR"))
    check_triangles(triangles)
    if pieces > MAX_POINTS:
        raise InputError(f"its lines pass the limit of {MAX_POINTS:,} points; {WITHOUT_RAILS}")
    types = dict(sorted(needed))
    if len(types) < len(needed):
        raise InputError("an accessor is used as two different types")
    rows += sum(entry(contents.accessors, index, "accessor").count for index in types)
    if rows > _MAX_ROWS:
        raise InputError(f"has more vertices and indices than the limit of {_MAX_ROWS:,}")
    return types


def _instancing(node: Node) -> dict[str, int]:
    """The accessors with which one node stands for many copies."""
    if node.extensions is None or node.extensions.instancing is None:
        return {}
    attributes = node.extensions.instancing.attributes
    return {name: attributes[name] for name in _INSTANCE_TYPES if name in attributes}


def _instances(node: Node, arrays: _Arrays) -> Floats:
    given = {name: arrays[index] for name, index in _instancing(node).items()}
    if not given:
        return np.eye(4)[None]
    count, unmoved = len(next(iter(given.values()))), Node()
    return transforms_of(
        *(
            given.get(name, np.tile(getattr(unmoved, name.lower()), (count, 1)))
            for name in _INSTANCE_TYPES
        )
    )


def _moved(points: Floats, transforms: Floats) -> Floats:
    """A copy of the points for each transform."""
    return points @ transforms[:, :3, :3].transpose(0, 2, 1) + transforms[:, None, :3, 3]


def _corners(file: GltfFile, primitive: Primitive, arrays: _Arrays) -> Floats:
    """Three rows for each triangle."""
    if needs_draco(file.contents, primitive):
        points, indices = file.draco_mesh(primitive, _size(file.contents, primitive))
        return points[indices]
    points, indices = _rows(primitive, arrays)
    return points[indices[_corner_order(primitive.mode, len(indices)).ravel()]]


def _rows(primitive: Primitive, arrays: _Arrays) -> tuple[Floats, NDArray[np.int64]]:
    points = arrays[primitive.attributes["POSITION"]]
    if primitive.indices is None:
        return points, np.arange(len(points))
    indices = arrays[primitive.indices].ravel()
    if indices.dtype.kind == "f" or not 0 <= indices.min() <= indices.max() < len(points):
        raise InputError(f"accessor {primitive.indices} names a vertex that does not exist")
    return points, indices.astype(np.int64)


def _corner_order(mode: int, count: int) -> NDArray[np.int64]:
    """Which of a primitive's `count` vertices make each triangle."""
    if mode == _TRIANGLES:
        return np.arange(count // 3 * 3).reshape(-1, 3)
    k = np.arange(count - 2)
    if mode == _TRIANGLE_STRIP:
        return np.column_stack([k, k + 1 + k % 2, k + 2 - k % 2])
    return np.column_stack([0 * k, k + 1, k + 2])


def _lines(mode: int, points: Floats, indices: NDArray[np.int64]) -> list[tuple[Floats, bool]]:
    """The points of each line, and whether it is closed."""
    if not np.isfinite(points[indices]).all():
        raise InputError("a vertex is NaN or infinite")
    if mode != _LINES:
        return [(points[indices], mode == _LINE_LOOP)]
    used, segments = np.unique(indices[: len(indices) // 2 * 2], return_inverse=True)
    chains = chain_segments(segments.reshape(-1, 2), distinct_rows(points[used])[1])
    return [(points[used[chain]], closed) for chain, closed in chains]
