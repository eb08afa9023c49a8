"""The scene of a glTF file: every placed copy of its triangles and lines."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from railgrind.common.errors import InputError
from railgrind.common.schema import MAX_POINTS, Floats
from railgrind.courses.formats.chains import chain_segments
from railgrind.courses.formats.drawing import Stroke
from railgrind.courses.formats.meshes.gltf_file import Contents, GltfFile, Node, Primitive, entry
from railgrind.courses.formats.meshes.level import WITHOUT_RAILS, MeshLevel, distinct_rows
from railgrind.courses.limits import MAX_RAILS
from railgrind.courses.mesh import MAX_VERTICES, check_triangles

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(7)
_INSTANCE_TYPES = {"TRANSLATION": "VEC3", "ROTATION": "VEC4", "SCALE": "VEC3"}
_FLOAT = 5126  # an accessor's component type
_MAX_ROWS = 4 * MAX_VERTICES  # in all the accessors that are read

_Arrays = dict[int, NDArray[Any]]
_Placed = list[tuple[Node, Floats]]  # each with its transform to the world


def read_gltf(path: Path, with_triangles: bool = True, with_lines: bool = True) -> MeshLevel:
    file = GltfFile(path)
    contents, (placed, hidden) = file.contents, _placed_meshes(file.contents)
    wanted = [_TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN] * with_triangles
    wanted += [_LINES, _LINE_LOOP, _LINE_STRIP] * with_lines
    primitives = {
        mesh: [
            each
            for each in entry(contents.meshes, mesh, "mesh").primitives
            if each.mode in wanted and "POSITION" in each.attributes and _size(contents, each)
        ]
        for mesh in placed
    }
    placed = {mesh: nodes for mesh, nodes in placed.items() if primitives[mesh]}
    types = _needed_accessors(contents, placed, primitives)
    arrays = {index: file.array(index, name) for index, name in types.items()}
    triangles = [np.empty((0, 3, 3))]
    strokes: list[Stroke] = []
    for mesh, nodes in placed.items():
        transforms = np.vstack([world @ _instances(node, arrays) for node, world in nodes])
        is_mirrored = np.linalg.det(transforms) < 0
        is_skinned = any(node.skin is not None for node, _ in nodes)
        for primitive in primitives[mesh]:
            stored = contents.accessors[primitive.attributes["POSITION"]]
            if is_skinned and stored.component_type != _FLOAT:  # only the skin knows its true size
                raise InputError(
                    f"mesh {mesh} is skinned and quantized, which is not read; "
                    "export it without its skin or without quantization"
                )
            points, indices = _rows(primitive, arrays)
            if primitive.mode >= _TRIANGLES:
                corners = points[indices[_corner_order(primitive.mode, len(indices))]]
                copies = _moved(corners.reshape(-1, 3), transforms).reshape(
                    len(transforms), -1, 3, 3
                )
                copies[is_mirrored] = copies[is_mirrored, :, ::-1]  # the outside stays the outside
                triangles.append(copies.reshape(-1, 3, 3))
                continue
            lines = _lines(primitive.mode, points, indices)
            if len(strokes) + len(lines) * len(transforms) > MAX_RAILS:
                raise InputError(f"more rails than the limit of {MAX_RAILS:,}; {WITHOUT_RAILS}")
            for line, closed in lines:
                strokes += [
                    Stroke(copy, closed, is_polyline=True) for copy in _moved(line, transforms)
                ]
    notices = [f"{hidden:,} hidden node(s) are left out, with their children"] * bool(hidden)
    return MeshLevel("glTF", np.vstack(triangles), "y", 1.0, strokes, notices, file.linked_bytes)


def _placed_meshes(contents: Contents) -> tuple[dict[int, _Placed], int]:
    """The nodes that show each mesh, in the scene's order, and how many nodes are hidden."""
    nodes = contents.nodes
    if not nodes:
        return {}, 0
    if contents.scenes:
        roots = list(entry(contents.scenes, contents.scene, "scene").nodes)
    else:
        roots = sorted(set(range(len(nodes))) - {child for n in nodes for child in n.children})
    poses = (np.array([getattr(node, name.lower()) for node in nodes]) for name in _INSTANCE_TYPES)
    own = _transforms(*poses)
    placed: dict[int, _Placed] = defaultdict(list)
    seen, hidden, pending = set(), 0, [(root, np.eye(4)) for root in reversed(roots)]
    while pending:
        index, parent = pending.pop()
        node = entry(nodes, index, "node")
        if index in seen:  # a few dozen such nodes could stand for billions
            raise InputError(f"node {index} is in the scene twice, which glTF forbids")
        seen.add(index)
        if node.extensions and not node.extensions.visibility.visible:
            hidden += 1
            continue
        world = parent @ (own[index] if node.matrix is None else np.reshape(node.matrix, (4, 4)).T)
        if node.mesh is not None:
            placed[node.mesh].append((node, world))
        pending += [(child, world) for child in reversed(node.children)]
    return placed, hidden


def _size(contents: Contents, primitive: Primitive) -> int:
    """How many triangles it has, or how many straight pieces of line."""
    index = primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices
    count = entry(contents.accessors, index, "accessor").count
    sizes = {_LINES: count // 2, _TRIANGLES: count // 3}
    return max(sizes.get(primitive.mode, count - (2 if primitive.mode > _TRIANGLES else 1)), 0)


def _needed_accessors(
    contents: Contents, placed: dict[int, _Placed], primitives: dict[int, list[Primitive]]
) -> dict[int, str]:
    """The type that each must have. What they add up to is refused before any is read."""
    needed: set[tuple[int, str]] = set()
    triangles = pieces = 0
    for mesh, nodes in placed.items():
        copies = 0
        for node, _ in nodes:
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
            needed.add((primitive.attributes["POSITION"], "VEC3"))
            if primitive.indices is not None:
                needed.add((primitive.indices, "SCALAR"))
    check_triangles(triangles)
    if pieces > MAX_POINTS:
        raise InputError(f"its lines pass the limit of {MAX_POINTS:,} points; {WITHOUT_RAILS}")
    types = dict(sorted(needed))
    if len(types) < len(needed):
        raise InputError("an accessor is used as two different types")
    if sum(entry(contents.accessors, index, "accessor").count for index in types) > _MAX_ROWS:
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
    return _transforms(
        *(
            given.get(name, np.tile(getattr(unmoved, name.lower()), (count, 1)))
            for name in _INSTANCE_TYPES
        )
    )


def _transforms(translations: Floats, rotations: Floats, scales: Floats) -> Floats:
    sizes = np.linalg.norm(rotations.astype(np.float64), axis=1)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError("a node's rotation is zero or not finite")
    transforms = np.tile(np.eye(4), (len(translations), 1, 1))
    transforms[:, :3, :3] = (
        Rotation.from_quat(rotations / sizes[:, None]).as_matrix() * scales[:, None]
    )
    transforms[:, :3, 3] = translations
    return transforms


def _moved(points: Floats, transforms: Floats) -> Floats:
    """A copy of the points for each transform."""
    return points @ transforms[:, :3, :3].transpose(0, 2, 1) + transforms[:, None, :3, 3]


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
