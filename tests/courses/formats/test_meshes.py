"""Meshes from OBJ and STL files and from arrays, and courses that hold them."""

import json
import pickle
import struct
import tomllib

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

from railgrind import Course
from railgrind.courses.course import ground_of
from railgrind.courses.lookup import find_courses
from railgrind.courses.mesh import area_vectors
from railgrind.envs.specs import plain

RAMP = {"vertices": [(0, 0, 0), (4, 0, 1), (0, 3, 0)], "faces": [(0, 1, 2)]}
OBJ = "v 0 0 0\nv 4 1 0\nv 0 0 -3\nf 1 2 3\n"
STL = """solid a vertex of a solid
 facet normal 0 0 1
  outer loop
   vertex 0 0 0
   vertex 4.0e+00 0 1
   vertex 0 3 0
  endloop
 endfacet
endsolid
"""
BINARY_STL = b"solid, as some write".ljust(80) + struct.pack(
    "<I12fH", 1, 0, 0, 1, *np.ravel(RAMP["vertices"]), 0
)


def terrain(side):
    x, y = np.mgrid[:side, :side].reshape(2, -1)
    corner = np.flatnonzero((x < side - 1) & (y < side - 1))
    faces = corner[:, None] + [0, side, 1, 1, side, side + 1]
    heights = np.random.default_rng(0).normal(0, 0.1, len(x))
    return {"vertices": np.column_stack([x, y, heights]), "faces": faces.reshape(-1, 3)}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.obj", OBJ.encode()),
        ("a.OBJ", OBJ.replace(" ", "\t").replace("\n", " # C:\\\r\n  ").encode("utf-16")),
        ("a.obj", b"mtllib no.mtl\nv 0,0 0 0 1 1 1\nv 4 1 0\nv 0 0 -3\nf 1/1/1 \\\n2//1 3/2"),
        ("a.obj", OBJ.replace("1 2 3", "-3 -2 -1").encode() + b"o next\nv 9 9 9\n"),
        ("a.obj", OBJ.encode() + b"f 1 1 2\n"),
        ("a.stl", STL.encode()),
        ("a.stl", STL.upper().replace("\n", "\r").encode("utf-8-sig")),
        ("a.stl", BINARY_STL),
        ("a.stl", BINARY_STL + b"\n"),
    ],
    ids=range(9),
)
def test_a_mesh_file_is_a_course_over_a_void(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    course = Course.load(tmp_path / name)
    assert not course.ground
    assert_allclose(course.meshes[0].triangles, [RAMP["vertices"]])


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0), (2, 1, 0)])
def test_a_concave_face_keeps_its_notch_and_its_side(load, axes):
    outline = np.array([(2, 0, 5), (0, 0, 5), (0, 2, 5), (-2, 2, 5), (-2, -2, 5), (2, -2, 5)])
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in outline[:, axes]) + "f 1 2 3 4 5 6\nf 2 3 4 5"
    areas = area_vectors(load("a.obj", text, up="z").meshes[0].triangles)[:, axes.index(2)]
    assert np.abs(areas).sum() == abs(areas.sum()) == 12 + 6


def test_faces_of_any_size_keep_the_order_that_saved_courses_have(load):
    """A run is resumed only on a course that equals its own copy."""
    angles = np.arange(9) * 2 * np.pi / 9
    points = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in points)
    text += "f 1 3 5\nf 1 2 3 4 5 6 7 8 9\nf 2 4 6 8\nf 2 5 8"
    fan = [(0, k, k + 1) for k in range(1, 8)]
    expected = points[[(1, 3, 5), (1, 5, 7), *fan, (0, 2, 4), (1, 4, 7)]]
    assert_allclose(load("a.obj", text, up="z").meshes[0].triangles, expected)


def test_an_obj_with_lines_stays_a_file_of_rails(load, caplog):
    rails = load("a.obj", OBJ + "l 1 2\n")
    assert (len(rails.rails), rails.meshes) == (1, ())
    assert "under [[meshes]] in a course file they are ground" in caplog.text
    level = load("a.toml", '[[meshes]]\nfile = "a.obj"')
    assert (level.rails, len(level.meshes)) == ((), 1)


def test_scale_up_and_offset_act_alike_on_a_file_and_on_rows(load, write):
    write("a.stl", STL)
    keys = '[[meshes]]\nscale = 2\nup = "y"\noffset = [1, 0, 5]\n'
    for source in ('file = "a.stl"', "vertices = [[0,0,0], [4,0,1], [0,3,0]]\nfaces = [[0,1,2]]"):
        (mesh,) = load("a.toml", keys + source).meshes
        assert_allclose(mesh.triangles, [[(1, 0, 5), (9, -2, 5), (1, 0, 11)]])


def test_a_mesh_on_its_side_gets_a_hint(load, caplog):
    load("a.obj", "v 0 0 0\nv 4 0 0\nv 0 3 0\nf 1 2 3")
    assert "stands on edge; if z is up, give --up z" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.obj", OBJ.replace("4", "nan"), "line 2: `v` needs 3 finite numbers"),
        ("a.obj", OBJ + "f 0 1 2", "line 5: `f` needs three or more"),
        ("a.obj", OBJ + "f 1 2 4", "not among the 3"),
        ("a.obj", OBJ + "f -1 -2 -4", "line 5: `f` counts back"),
        ("a.obj", OBJ + "f 1 2 3\n" * 10**6, "1,000,001 triangles; the limit"),
        ("a.obj", OBJ + "f 1 2 3 1 2 3 1 2 3 1 2 3\n" * 10**5, "1,000,001 triangles; the limit"),
        ("a.obj", OBJ + "v 1 1 1\nl 1 2\nl 1 3\nl 1 4", r"branches.*has faces too.*\[\[meshes"),
        ("a.stl", STL[:90], "cut short"),
        ("a.stl", STL.replace("0 3 0", "0 3"), "three numbers"),
        ("a.stl", STL.replace("0 3 0", "3 0").replace("0 1\n   v", "0 1 0\n   v"), "three numbers"),
        ("a.stl", STL.replace("0 3 0", "0 nan 0"), "NaN"),
        ("a.stl", STL.replace("0 3 0", "0 1e9 0"), "check the scale"),
        ("a.stl", "solid\nendsolid", "is empty"),
        ("a.glb", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("a.toml", '[meshes]\nfile = "a.stl"', "two brackets"),
        ("a.toml", '[[meshes]]\nfile = "a.toml"', "a mesh is read from .glb"),
        ("a.toml", '[[meshes]]\nvertices = "eJw="\nfaces = [[0, 1, 2]]', "undamaged text"),
        ("a.toml", "[[meshes]]\nvertices = [[0, 0, 0]]\nfaces = [[0, 0, 1]]", "names vertex 1"),
        ("a.toml", "[[meshes]]\nvertices = [[0, 0, 0]]\nfaces = [[0, 0, 0.5]]", "whole numbers"),
    ],
    ids=range(19),
)
def test_faults_are_named(load, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(name, text)


def test_the_limit_is_on_all_meshes_together():
    half = {"vertices": RAMP["vertices"], "faces": np.tile(RAMP["faces"], (500_001, 1))}
    with pytest.raises(ValueError, match="1,000,002 triangles"):
        Course(meshes=[half] * 1000)


def test_a_course_with_meshes_survives_saving_json_and_pickling(tmp_path):
    course = Course(
        meshes=[RAMP, terrain(40)],
        platforms=[{"position": (0, 0, 0), "size": (1, 2, 3), "rotation_deg": (1, 2, 3)}],
        rails=[{"points": [(0, 0, 3), (9, 0, 3)], "hang": True}],
    )
    course.save(tmp_path / "a.toml")
    copies = [
        Course.load(tmp_path / "a.toml"),
        Course(**json.loads(json.dumps(plain(course)))),
        pickle.loads(pickle.dumps(course)),
    ]
    assert {course, *copies} == {course}
    assert np.array_equal(copies[0].meshes[1].vertices, terrain(40)["vertices"])
    moved = terrain(40)
    moved["vertices"][700, 2] += 1e-12
    assert Course(meshes=[moved]) != Course(meshes=[terrain(40)])


def test_equal_levels_share_their_ground_and_others_do_not():
    first, second = (Course(meshes=[terrain(5)]) for _ in range(2))
    assert ground_of(first) is ground_of(second)
    assert not ground_of(first.model_copy(update={"ground": False})).has_floor
    assert len(ground_of(Course(meshes=[terrain(4)])).pieces) == 18


def test_winding_doubles_and_slivers_do_not_change_a_run(load):
    hills = terrain(16)
    points, faces = (hills["vertices"] - (3.2, 8.1, 0)) * 3, hills["faces"] + 1
    mixed = np.where(np.arange(len(faces))[:, None] % 3, faces, faces[:, ::-1])
    doubled = np.vstack([faces, faces, faces[:, ::-1], faces[:, [0, 0, 1]]])

    def run(faces):
        lines = [f"v {x} {y} {z}" for x, y, z in points] + [f"f {a} {b} {c}" for a, b, c in faces]
        level = load("a.obj", "\n".join(lines), up="z")
        with gym.make("railgrind/Sandbox-v0", course=level, controls="steer") as env:
            env.reset(seed=0)
            for _ in range(40):
                env.step(np.float32([0.05, 1, -1]))
            return env.unwrapped.telemetry().position

    clean = run(faces)
    assert clean[0] > 10
    assert clean[2] > -1
    for untidy in (faces[:, ::-1], mixed, doubled):
        assert_allclose(run(untidy), clean, atol=1e-3)


def test_a_saved_course_has_none_of_the_later_keys_that_it_does_not_need(tmp_path):
    Course(
        circuit=[(0, 0), (30, 0), (0, 30)],
        platforms=[{"position": (0, 0, 0), "size": (1, 2, 3)}],
        rails=[[(0, 0, 3), (9, 0, 3)]],
    ).save(tmp_path / "a.toml")
    text = (tmp_path / "a.toml").read_text()
    assert tomllib.loads(text)["format"] == 1
    assert not any(key in text for key in ("meshes", "rotation_deg", "hang", "heights"))


def test_a_folder_gives_its_models_only_if_it_has_no_other_course(write, tmp_path):
    write("prop.stl", STL)
    assert [course.name for course in find_courses(tmp_path)] == ["prop"]
    write("avatar.glb", "not even a model")
    write("rail.csv", "x,y,z\n0,0,1\n9,0,1")
    assert [course.name for course in find_courses(tmp_path)] == ["rail"]
