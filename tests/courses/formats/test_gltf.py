"""The triangles and lines of glTF files."""

import base64
import json
import select
import socket

import numpy as np
import pytest
from gltf_files import COMPONENTS, SQUARE, TWO, gltf, mesh
from numpy.testing import assert_allclose

from railgrind import Course

LINE = np.array([(0, 1, 0), (8, 1, -1), (4, 1, 0), (12, 1, -3)], "<f4")  # runs 0, 2, 1, 3


def bounds(course):
    vertices = course.meshes[0].vertices
    return [vertices.min(axis=0), vertices.max(axis=0)]


def test_binary_embedded_and_separate_files_are_one_level(glb, load, tmp_path):
    images = [{"uri": "missing.png"}]
    level = Course.load(glb(*gltf(images=images)))
    assert not level.ground
    assert_allclose(bounds(level), [(0, 0, 0), (4, 4, 0)])
    (tmp_path / "my level.bin").write_bytes(data := gltf()[1])
    for uri in ("my%20level.bin", f"data:;base64,{base64.b64encode(data).decode()}"):
        assert (
            load("level.gltf", json.dumps(gltf(buffers=[{"uri": uri}], images=images)[0])) == level
        )


def test_nodes_place_their_children_and_those_outside_the_scene_do_not_count(glb):
    turned = {"rotation": [0, 0.5**0.5, 0, 0.5**0.5], "translation": [10, 1, 0], "scale": [2, 1, 1]}
    raised = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 5, 0, 1]
    nodes = [turned | {"mesh": 0, "children": [1]}, {"mesh": 0, "matrix": raised}, {"mesh": 0}]
    level = Course.load(glb(*gltf(nodes=nodes)))
    assert_allclose(bounds(level), [(6, 0, 1), (10, 8, 6)], atol=1e-9)
    assert len(level.meshes[0].faces) == 4


def instanced(accessor):
    attributes = {"attributes": {"TRANSLATION": accessor}}
    return [{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": attributes}}]


def test_gpu_instances(glb):
    level = Course.load(glb(*gltf(SQUARE, TWO, LINE, nodes=instanced(2))))
    assert_allclose(bounds(level), [(0, 0, 1), (16, 7, 1)])


def test_every_layout_of_the_same_triangles(glb):
    packed = gltf((SQUARE / 4 * 32767).astype("<i2"), TWO, nodes=[{"mesh": 0, "scale": [4] * 3}])
    packed[0]["accessors"][0]["normalized"] = True
    interleaved = gltf(np.hstack([SQUARE + 9, SQUARE]), TWO)
    interleaved[0]["accessors"][0] |= {"type": "VEC3", "byteOffset": 12}
    interleaved[0]["bufferViews"][0]["byteStride"] = 24
    for layout in (
        gltf(SQUARE[TWO], meshes=[mesh(4, None)]),
        gltf(SQUARE, meshes=[mesh(5, None)]),
        gltf(SQUARE, np.array([2, 3, 1, 0], "<u4"), meshes=[mesh(6)]),
        packed,
        interleaved,
    ):
        triangles = Course.load(glb(*layout)).meshes[0].triangles
        assert {frozenset(map(tuple, corners[:, :2].tolist())) for corners in triangles} == {
            frozenset([(0, 0), (4, 0), (0, 4)]),
            frozenset([(4, 4), (4, 0), (0, 4)]),
        }


@pytest.mark.parametrize(
    ("points", "indices", "mode", "closed"),
    [
        (LINE, [1, 3, 2, 0, 1, 2, 2, 1], 1, False),
        (LINE[[0, 2, 3, 1, 1, 2]], None, 1, False),
        (LINE, [0, 2, 1, 3], 3, False),
        (SQUARE[[0, 3, 2, 1]], [1, 3, 2, 0, 0, 3, 1, 2], 1, True),
        (SQUARE[[0, 3, 2, 1]], [0, 2, 1, 3], 2, True),
    ],
)
def test_lines_are_rails(glb, corners, points, indices, mode, closed):
    arrays = [points, np.array(indices or [0], "<u2")]
    (rail,) = Course.load(glb(*gltf(*arrays, meshes=[mesh(mode, indices and 1)]))).rails
    assert rail.closed == closed
    expected = [(0, 0), (4, 0), (4, 4), (0, 4)] if closed else [(0, 0), (4, 0), (8, 1), (12, 3)]
    assert_allclose(corners(rail.points)[:4, :2], expected, atol=1e-12)


def test_a_rail_stays_on_its_lines_however_the_file_is_named(glb, load, stray):
    drawn = np.array([(0, 2, 0), (12, 2, 0), (14, 1, 0), (30, 1, 0), (16, 1, -14)])
    both = {"primitives": mesh()["primitives"] + mesh(3, None, 2)["primitives"]}
    nodes = [{"mesh": 0, "scale": [50, 2, 1], "translation": [0, 1, 0]}]
    line = ((drawn - (0, 1, 0)) / (50, 2, 1)).astype("<f4")
    (rail,) = Course.load(glb(*gltf(SQUARE, TWO, line, meshes=[both], nodes=nodes))).rails
    assert stray(rail.curve.positions, drawn[:, [0, 2, 1]] * (1, -1, 1)) < 0.12
    assert rail.curve.positions[:, 2].min() > 0.97
    for table in ("meshes", "rails"):
        assert load("a.toml", f'[[{table}]]\nfile = "level.glb"').rails == (rail,)


def test_hidden_nodes_are_left_out_with_all_below_them(glb, caplog):
    def shown(visible, **node):
        return node | {"extensions": {"KHR_node_visibility": {"visible": visible}}}

    nodes = [
        shown(True, mesh=0, children=[1, 4]),
        shown(False, mesh=0, translation=[50, 0, 0], children=[2, 3]),
        shown(True, mesh=0, translation=[50, 0, 0]),
        {"mesh": 1},
        {"mesh": 1, "extensions": {"KHR_node_visibility": {}}},
    ]
    arrays, meshes = (SQUARE, TWO, LINE[:2]), [mesh(), mesh(3, None, 2)]
    for required in ([], ["KHR_node_visibility"]):
        level = Course.load(
            glb(*gltf(*arrays, nodes=nodes, meshes=meshes, extensionsRequired=required))
        )
        assert_allclose(bounds(level), [(0, 0, 0), (4, 4, 0)])
        assert [rail.points[0].tolist() for rail in level.rails] == [[0, 0, 1]]
    assert "1 hidden node(s) are left out" in caplog.text


def test_a_file_may_require_extensions_that_leave_its_shape_alone(glb):
    required = [
        "KHR_materials_unlit",
        "KHR_texture_basisu",
        "EXT_texture_webp",
        "KHR_lights_punctual",
    ]
    assert Course.load(glb(*gltf(extensionsRequired=required))) == Course.load(glb(*gltf()))


def test_quantized_instances_are_placed_under_their_node(glb):
    attributes = {"TRANSLATION": 2, "ROTATION": 3, "SCALE": 4}
    extensions = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    turn = np.array([(0, 90, 0, 90)], "i1")  # a quarter, to the left
    tree, data = gltf(
        *((SQUARE * 100).astype("<i2"), TWO, LINE[2:3] * 100, turn, np.array([(2, 1, 1)], "<f4")),
        nodes=[{"mesh": 0, "scale": [0.01] * 3, "extensions": extensions}],
        extensionsRequired=["EXT_mesh_gpu_instancing", "KHR_mesh_quantization"],
    )
    tree["accessors"][3]["normalized"] = True
    assert_allclose(bounds(Course.load(glb(tree, data))), [(0, 0, 1), (4, 8, 1)], atol=1e-9)


def sparse(accessor, rows, kind="<u2", stored=True, **changes):
    """The square, with some `rows` of one accessor given apart, each list behind other bytes."""
    arrays, rows = [SQUARE.copy(), TWO.copy()], np.array(rows)
    values = arrays[accessor][np.append(0, rows) % 4 if accessor == 0 else np.append(0, rows)]
    arrays[accessor][rows[rows < 4]] = 3
    tree, data = gltf(*arrays, np.append([9] * 4, rows).astype(kind), values)
    indices = {"bufferView": 2, "byteOffset": 4 * np.dtype(kind).itemsize}
    tree["accessors"][accessor]["sparse"] = {
        "count": len(rows),
        "indices": indices | {"componentType": COMPONENTS[kind]},
        "values": {"bufferView": 3, "byteOffset": values[0].nbytes},
    } | changes
    if not stored:
        del tree["accessors"][accessor]["bufferView"]
    return tree, data


@pytest.mark.parametrize("kind", ["|u1", "<u2", "<u4"])
def test_sparse_accessors_replace_rows_of_their_data_or_of_zeros(glb, kind):
    square = Course.load(glb(*gltf()))
    for file in (
        sparse(0, [1, 3], kind),
        sparse(1, [0, 2], kind),
        sparse(0, [1, 2, 3], kind, stored=False),
        sparse(1, [1, 2, 3, 4, 5], kind, stored=False),
    ):
        assert Course.load(glb(*file)) == square


def test_a_fork_is_three_rails(glb):
    fork = gltf(LINE, np.array([0, 2, 2, 1, 2, 3], "<u2"), meshes=[mesh(1)])
    assert [len(rail.points) for rail in Course.load(glb(*fork)).rails] == [2, 2, 2]


def test_a_course_file_places_a_level_with_its_rails_or_takes_them_apart(glb, load):
    both = {"primitives": mesh()["primitives"] + mesh(3, None, 2)["primitives"]}
    glb(*gltf(SQUARE, TWO, LINE[[0, 2, 1]], meshes=[both]))
    level = '[[meshes]]\nfile = "level.glb"\n'
    placed = load("a.toml", f"{level}scale = 2\noffset = [1, 0, 3]")
    assert placed.ground
    assert_allclose(bounds(placed), [(1, 0, 3), (9, 8, 3)])
    assert_allclose(placed.rails[0].points[-1], (17, 2, 5))
    apart = load("b.toml", f'{level}rails = false\n[[rails]]\nfile = "level.glb"\nhang = true')
    assert [rail.hang for rail in apart.rails] == [True]


def test_a_level_with_rails_starts_on_its_ground(glb):
    both = {"primitives": mesh()["primitives"] + mesh(3, None, 2)["primitives"]}
    level = Course.load(glb(*gltf(SQUARE * 4, TWO, LINE[[0, 2, 1]], meshes=[both])))
    assert len(level.rails) == 1
    assert_allclose(level.start_pose()[0], (8, 8, 0.5), atol=0.5)


@pytest.mark.parametrize(
    "uri",
    ["file://{}", "../a.bin", "%2e%2e%2Fa.bin", "..\\a.bin", "link.bin", "{}"],
)
def test_nothing_outside_the_folder_is_opened(load, write, tmp_path, uri):
    (outside := tmp_path / "a.bin").write_bytes(gltf()[1])
    write("level/other", "").with_name("link.bin").symlink_to(outside)
    with pytest.raises(ValueError, match="is a URL or lies outside its folder"):
        load("level/a.gltf", json.dumps(gltf(buffers=[{"uri": uri.format(outside)}])[0]))


def test_no_url_is_fetched_for_a_buffer_or_a_texture(glb):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        assert Course.load(glb(*gltf(images=[{"uri": url}], textures=[{"source": 0}]))).meshes
        with pytest.raises(ValueError, match="is a URL"):
            Course.load(glb(*gltf(buffers=[{"uri": url}])))
        assert select.select([server], [], [], 0)[0] == []  # nobody has called


def with_count(accessor, count, **keys):
    tree, data = gltf(SQUARE, TWO, LINE, **keys)
    tree["accessors"][accessor]["count"] = count
    return tree, data


DOUBLING = [*({"children": [k + 1, k + 1]} for k in range(60)), {"mesh": 0}]
COPIES = [{"children": list(range(1, 1001))}] + [{"mesh": 0}] * 1000


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (gltf(buffers=[{"uri": "lost.bin"}]), "'lost.bin' is missing"),
        (gltf(extensionsRequired=["ACME_warp"]), "requires an extension .*'ACME_warp'; export"),
        (gltf(extensionsRequired=["KHR_materials_displacement"]), "KHR_materials_displacement"),
        (gltf(SQUARE.astype("<i2"), TWO, nodes=[{"mesh": 0, "skin": 0}]), "skinned and quantized"),
        (sparse(0, [1, 4]), "name a row that does not exist"),
        (sparse(0, [2, 1]), "out of order"),
        (sparse(0, [1, 2], count=3), "do not fit its buffer"),
        (sparse(0, [1, 2], count=10**12), "more sparse values than rows"),
        (sparse(0, [1], values={"bufferView": 9}), "names buffer view 9"),
        (sparse(0, [1], values={}), r"sparse.values.bufferView: missing"),
        (sparse(0, [1], "<f4"), r"sparse.indices.componentType: should be 5121"),
        (gltf(scenes=[{}]), "is empty"),
        (gltf(asset={"version": "1.0"}), "only glTF 2"),
        (gltf(nodes=[{"mesh": 3}]), "names mesh 3"),
        (gltf(nodes=[{"mesh": 0, "scale": [1, 1]}]), r"nodes\[0\].scale"),
        (gltf(nodes=[{"mesh": 0, "rotation": [0] * 4}]), "rotation is zero"),
        (gltf(nodes=[{"children": [0]}]), "node 0 is in the scene twice"),
        (gltf(nodes=DOUBLING), "in the scene twice"),
        (gltf(SQUARE * np.nan, TWO), "NaN"),
        (gltf(SQUARE * 0, TWO), "none of its triangles has any area"),
        (gltf(SQUARE, TWO + 1), "a vertex that does not exist"),
        (with_count(0, 5), "do not fit its buffer"),
        (with_count(0, 10**12), "more vertices and indices than the limit"),
        (with_count(1, 3 * 10**12), "1,000,000,000,000 triangles; the limit is 1,000,000"),
        (with_count(1, 3003, nodes=COPIES), "1,001,000 triangles"),
        (with_count(2, 10**9, nodes=instanced(2)), "2,000,000,000 triangles"),
        (with_count(1, 10**7, meshes=[mesh(1)]), "rails = false"),
        (gltf(LINE[[0, 2, 0]], meshes=[mesh(3, None)]), "doubles back.* point 2.*rails = false"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(glb, file, cause):
    with pytest.raises(ValueError, match=f"level.glb: .*{cause}"):
        Course.load(glb(*file))


def test_a_file_cut_short_anywhere_is_refused(glb):
    path = glb(*gltf())
    whole = path.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"cut short|not a glTF file"):
            Course.load(path)
