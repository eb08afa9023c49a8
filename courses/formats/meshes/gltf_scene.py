"""The tree of a glTF file's nodes: where each stands, and what its name makes of it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.courses.formats.meshes.gltf_file import Contents, Node, entry
from railgrind.courses.formats.meshes.names import (
    hints_at_a_role,
    role_of,
    says_only_zipline,
    says_zipline,
)

NO_OWNER = -1


class PlacedNode(NamedTuple):
    node: Node
    pose: Floats  # its transform to the world
    owner: int  # the start or finish that its mesh is the shape of, as a node's number
    zipline: str  # the name that makes its lines ziplines, if any


@dataclass
class NodeTree:
    meshes: dict[int, list[PlacedNode]] = field(default_factory=lambda: defaultdict(list))
    named: dict[int, PlacedNode] = field(
        default_factory=dict
    )  # more or less like a start or finish
    hidden: int = 0


def walk_scene(contents: Contents) -> NodeTree:
    """The nodes that show each mesh, in the scene's order."""
    nodes, tree = contents.nodes, NodeTree()
    if not nodes:
        return tree
    if contents.scenes:
        roots = list(entry(contents.scenes, contents.scene, "scene").nodes)
    else:
        roots = sorted(set(range(len(nodes))) - {child for n in nodes for child in n.children})
    own = transforms_of(
        np.array([node.translation for node in nodes]),
        np.array([node.rotation for node in nodes]),
        np.array([node.scale for node in nodes]),
    )
    world = PlacedNode(Node(), np.eye(4), NO_OWNER, "")
    seen, pending = set(), [(root, world) for root in reversed(roots)]
    while pending:
        index, parent = pending.pop()
        node = entry(nodes, index, "node")
        if index in seen:  # a few dozen such nodes could stand for billions
            raise InputError(f"node {index} is in the scene twice, which glTF forbids")
        seen.add(index)
        if node.extensions and not node.extensions.visibility.visible:
            tree.hidden += 1
            continue
        local = own[index] if node.matrix is None else np.reshape(node.matrix, (4, 4)).T
        owner = parent.owner if parent.node.mesh is None else NO_OWNER
        if role := role_of(node.name):
            if owner != NO_OWNER and role_of(nodes[owner].name) == role:
                tree.named.pop(owner, None)  # only a folder for this one
            owner = index
        placed = PlacedNode(node, parent.pose @ local, owner, _zipline(node, parent))
        if hints_at_a_role(node.name):
            tree.named[index] = placed
        if node.mesh is not None:
            tree.meshes[node.mesh].append(placed)
        pending += [(child, placed) for child in reversed(node.children)]
    return tree


def _zipline(node: Node, parent: PlacedNode) -> str:
    """Optimisers move a node's mesh to a child with no name."""
    if says_zipline(node.name):
        return node.name
    is_its_part = not node.name or (parent.node.mesh is None and says_only_zipline(parent.zipline))
    return parent.zipline if is_its_part else ""


def transforms_of(translations: Floats, rotations: Floats, scales: Floats) -> Floats:
    sizes = np.linalg.norm(rotations.astype(np.float64), axis=1)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError("a node's rotation is zero or not finite")
    transforms = np.tile(np.eye(4), (len(translations), 1, 1))
    transforms[:, :3, :3] = (
        Rotation.from_quat(rotations / sizes[:, None]).as_matrix() * scales[:, None]
    )
    transforms[:, :3, 3] = translations
    return transforms
