"""glTF files, written here byte by byte so that no library's habits are shared with the reader."""

import json
import struct

import numpy as np

SQUARE = np.array([(0, 0, 0), (0, 0, -4), (4, 0, 0), (4, 0, -4)], "<f4")  # y is up
TWO = np.array([0, 2, 1, 1, 2, 3], "<u2")
COMPONENTS = {"<f4": 5126, "<u2": 5123, "<u4": 5125, "<i2": 5122, "|u1": 5121, "|i1": 5120}
# The outward faces of a box whose corners are counted with z fastest.
BOX_FACES = np.array([int(k) for k in "013032467475045051237276026064157173"], "<u2")


def gltf(*arrays, **keys):
    """The tree and the buffer of a file with an accessor for each array."""
    arrays = arrays or (SQUARE, TWO)
    starts = np.cumsum([0, *(array.nbytes for array in arrays)]).tolist()
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [mesh()],
        "buffers": [{"byteLength": starts[-1]}],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": array.nbytes}
            for start, array in zip(starts, arrays, strict=False)
        ],
        "accessors": [
            {
                "bufferView": k,
                "count": len(array),
                "componentType": COMPONENTS[array.dtype.str],
                "type": f"VEC{array.shape[1]}" if array.ndim == 2 else "SCALAR",
            }
            for k, array in enumerate(arrays)
        ],
    }
    return tree | keys, b"".join(array.tobytes() for array in arrays)


def mesh(mode=4, indices=1, position=0):
    primitive = {"attributes": {"POSITION": position}, "mode": mode}
    return {"primitives": [primitive if indices is None else primitive | {"indices": indices}]}


def write_glb(path, tree, data):
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(data), b"BIN\0") + data
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path


def box(low, high):
    """The triangles of a box, with y up."""
    xs, ys, zs = zip(low, high, strict=True)
    return np.array([(x, y, z) for x in xs for y in ys for z in zs], "<f4")[BOX_FACES]


def scene(*nodes):
    """A file of nodes, each with any `triangles` or `line` of its own, and nested `children`."""
    arrays, meshes, flat = [], [], []

    def add(node):
        node = dict(node)
        for key, mode in (("triangles", 4), ("line", 1)):
            if key in node:
                points = np.array(node.pop(key), "<f4")
                node["mesh"] = len(meshes)
                meshes.append(mesh(mode, len(arrays) + 1, len(arrays)))
                arrays.extend([points, np.arange(len(points), dtype="<u4")])
        if "children" in node:
            node["children"] = [add(child) for child in node["children"]]
        flat.append(node)
        return len(flat) - 1

    roots = [add(node) for node in nodes]
    return gltf(*arrays, nodes=flat, meshes=meshes, scenes=[{"nodes": roots}])


def small_level():
    """What the files in `tests/courses/formats/compressed` were made from."""
    return scene(
        {"name": "Floor", "triangles": box((-5, -1, -10), (45, 0, 10))},
        {"name": "SpawnPad", "triangles": box((-2, 0, -2), (2, 0.5, 2))},
        {"name": "Finish", "triangles": box((-1, 0, -5), (1, 4, 5)), "translation": [40, 0, 0]},
        {"name": "Zipline", "line": [(5, 4, 0), (30, 3, 0)]},
    )
