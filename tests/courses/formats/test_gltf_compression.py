"""Draco and meshopt files.

Those in `compressed/` are `small_level()`, through `gltfpack -cc -kn`, `gltfpack -cz -kn -vpf` and
the Draco extension of glTF Transform.
"""

from pathlib import Path

import DracoPy
import meshopt
import numpy as np
import pytest
from gltf_files import SQUARE, TWO, gltf, small_level
from numpy.testing import assert_allclose

from railgrind import Course

DRACO, MESHOPT = "KHR_draco_mesh_compression", "EXT_meshopt_compression"


def faces(course):
    """Each triangle's centre and normal, in an order that no encoder changes."""
    corners = course.meshes[0].triangles
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    rows = np.hstack([corners.mean(axis=1), normals / np.linalg.norm(normals, axis=1)[:, None]])
    return rows[np.argsort(rows @ np.sqrt([2, 3, 5, 7, 11, 13]))]


@pytest.mark.parametrize("name", ["draco", "meshopt_ext", "meshopt_khr"])
def test_a_compressed_level_is_the_level(glb, name):
    plain = Course.load(glb(*small_level()))
    packed = Course.load(Path(__file__).with_name("compressed") / f"{name}.glb")
    assert_allclose(faces(packed), faces(plain), atol=0.01)
    assert_allclose(packed.start.position, (0, 0, 1), atol=0.01)
    assert_allclose(packed.finish.position, (40, 0, 0.5), atol=0.01)
    (zipline,) = packed.rails
    assert zipline.hang
    assert_allclose(zipline.points[[0, -1]], [(5, 0, 4), (30, 0, 3)], atol=0.01)


def draco(indices=6, edit=bytes, fallback=False, points=SQUARE, **options):
    packed = edit(DracoPy.encode(points, TWO.reshape(-1, 3), **options))
    tree, data = gltf(SQUARE, TWO, np.frombuffer(packed, "u1"), extensionsRequired=[DRACO])
    tree["meshes"][0]["primitives"][0]["extensions"] = {DRACO: {"bufferView": 2}}
    tree["accessors"][1]["count"] = indices
    if not fallback:
        del tree["accessors"][0]["bufferView"], tree["accessors"][1]["bufferView"]
    return tree, data


def meshopt_file(edit=bytes, **changes):
    parts = [(SQUARE, "ATTRIBUTES", 12), (TWO, "TRIANGLES", 2)]
    packed = [edit(meshopt.encode_gltf_buffer(rows, mode)) for rows, mode, _ in parts]
    stored, data = gltf(*(np.frombuffer(each, "u1") for each in packed))
    tree, _ = gltf(extensionsRequired=[MESHOPT], buffers=[{}, {}])
    for k, (rows, mode, stride) in enumerate(parts):
        keys = {"count": len(rows), "mode": mode, "byteStride": stride} | changes
        tree["bufferViews"][k] |= {
            "buffer": 1,
            "extensions": {MESHOPT: stored["bufferViews"][k] | keys},
        }
    return tree, data


ENCODINGS = [
    {"preserve_order": True},
    {"compression_level": 10},
    {"create_metadata": True},
    {"create_metadata": True, "preserve_order": True},
]


@pytest.mark.parametrize("options", ENCODINGS, ids=str)
def test_draco_is_read_in_each_encoding_up_to_the_size_declared(glb, options, monkeypatch):
    square = faces(Course.load(glb(*gltf())))
    for declared in (6, 9):  # an encoder may drop faces with no area
        assert_allclose(faces(Course.load(glb(*draco(declared, **options)))), square, atol=1e-3)
    monkeypatch.delattr(DracoPy, "decode")
    with pytest.raises(ValueError, match="holds more than its accessors declare"):
        Course.load(glb(*draco(3, **options)))


def test_plain_numbers_beside_draco_ones_are_preferred(glb):
    assert Course.load(glb(*draco(fallback=True, points=SQUARE * 2))) == Course.load(glb(*gltf()))


def test_meshopt_is_lossless(glb):
    assert_allclose(faces(Course.load(glb(*meshopt_file()))), faces(Course.load(glb(*gltf()))))


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (draco(3 * 10**7), "10,000,000 triangles; the limit is 1,000,000"),
        (draco(edit=lambda data: data[:-9]), "Draco data is damaged"),
        (draco(edit=lambda data: data[:10]), "Draco data is damaged"),
        (draco(edit=lambda data: data[1:]), "Draco data is no mesh"),
        (meshopt_file(edit=lambda data: data[:-9]), "meshopt data is damaged"),
        (meshopt_file(byteStride=3), "meshopt data is damaged"),
        (meshopt_file(count=10**9), "unpacks to more than the limit of 512 MB"),
        (meshopt_file(mode="POINTS"), "mode: should be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(glb, file, cause):
    with pytest.raises(ValueError, match=f"level.glb: .*{cause}"):
        Course.load(glb(*file))
