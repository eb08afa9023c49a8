"""Any spline survives being written and read, and no damage raises a foreign error."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from railgrind import Course
from railgrind.common.errors import InputError

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@st.composite
def splines(draw):
    """Points that wander round a centre, so that they make a sound curve open or closed."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, size = draw(st.integers(4, 30)), draw(st.floats(5, 300))
    angles = (np.arange(count) + rng.uniform(-0.3, 0.3, count)) * 2 * np.pi / count
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return size * (ring + rng.uniform(-1, 1, (count, 3)) / count) + rng.uniform(-1e4, 1e4, 3)


def spelled(row, mark):
    return mark.join(map(repr, row.tolist()))


def y_up(points):
    return points[:, [0, 2, 1]] * (1, 1, -1)


@seeded
@given(splines(), st.booleans(), st.text(), st.floats(0.5, 9))
def test_a_saved_course_loads_bit_for_bit(tmp_path, points, closed, name, width):
    sides = width + np.cos(points[:, 0]) / 3
    rail = {"points": points, "closed": closed, "roll_deg": 40 * np.sin(points[:, 1])}
    course = Course(
        name=name,
        circuit={"points": points[:, :2], "left_widths": sides, "right_widths": sides[::-1]},
        rails=[rail | {"events": [{"at": 1 / width / 2, "name": name}]}],
    )
    course.save(tmp_path / "course.toml")
    loaded = Course.load(tmp_path / "course.toml")
    assert loaded == course
    assert_array_equal(loaded.rails[0].ups, course.rails[0].ups)
    assert_array_equal(loaded.circuit.track.edges(), course.circuit.track.edges())


@seeded
@given(
    splines(),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), (" ", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from([[], ["x y z"], ["Côte", "X Y Z"]]),
)
def test_a_table_gives_back_the_spline(tmp_path, points, marks, encoding, newline, head):
    rows = [line.replace(" ", marks[0]) for line in head]
    rows += [spelled(point, marks[0]).replace(".", marks[1]) for point in points]
    (tmp_path / "rail.csv").write_bytes(newline.join(rows).encode(encoding))
    assert_array_equal(Course.load(tmp_path / "rail.csv").rails[0].points, points)


@seeded
@given(splines(), st.booleans(), st.randoms(use_true_random=False))
def test_shuffled_obj_edges_give_the_rail_of_the_line_in_order(load, points, closed, random):
    count = len(points)
    edges = [random.sample([i, i % count + 1], 2) for i in range(1, count + closed)]
    random.shuffle(edges)
    lines = [f"v {spelled(point, ' ')}" for point in y_up(points)]
    (rail,) = load("rail.obj", "\n".join(lines + [f"l {a} {b}" for a, b in edges])).rails
    assert rail.closed == closed
    in_order = " ".join(map(str, ["l", *range(1, count + 1), *[1] * closed]))
    assert load("line.obj", "\n".join([*lines, in_order])).rails == (rail,)
    assert np.linalg.norm(rail.curve.positions[:, None] - points, axis=2).min(axis=0).max() < 0.25


@seeded
@given(splines())
def test_a_godot_curve_gives_back_the_spline(load, points):
    from scipy.interpolate import CubicSpline

    chords = np.linalg.norm(np.diff(points, axis=0), axis=1)
    knots = np.append(0, np.cumsum(chords))
    spline = CubicSpline(knots, points)
    thirds = spline(knots, 1) / 3
    handles = -thirds * np.append(0, chords)[:, None], thirds * np.append(chords, 0)[:, None]
    numbers = spelled(np.hstack([y_up(part) for part in (*handles, points)]).ravel(), ", ")
    text = f'[gd_resource type="Curve3D"]\n[resource]\n"points": PackedVector3Array({numbers})'
    (rail,) = load("rail.tres", text).rails
    dense = spline(np.linspace(0, knots[-1], 5000))
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(dense, axis=0), axis=1)))
    places = np.linspace(0, along[-1], len(rail.curve.positions))
    expected = np.column_stack([np.interp(places, along, axis) for axis in dense.T])
    assert_allclose(rail.curve.positions, expected, rtol=0, atol=0.01)


SOUND = {
    "circuit.csv": "Title\n# x_m;y_m;w_tr_right_m;w_tr_left_m\n0;0;2;2\n40,5;0;2;2\n20;30;2;2\n",
    "edges.csv": "left_x,left_y,right_x,right_y\n2,1,0,0\n38,1,40,0\n20,28,20,30\n",
    "bare.txt": "0 0 0 1 0\n1 10 2 1 5\n2 20 0 2.5 0\n",
    "frames.csv": '"PosX"\t"PosY"\t"PosZ"\tFrontX\tUpX\tUpY\tUpZ\tNote\n'
    '0\t1\t0\t1\t0\t1\t0\t"a b"\n9\t1\t0\t1\t0\t1\t0\t\n',
    "rails.obj": "o A\nv 0 1 0\nv 9 1 0\nv 9 1 9\nl 1 2 3 1\no B\nv 0 5 0\nv 9 5 0\nl -1 -2\n",
    "scene.tscn": '[gd_scene]\n[ext_resource type="Curve3D" path="res://a.tres" id="e"]\n'
    '[sub_resource type="Curve3D" id="c"]\nclosed = false\n'
    '"points": PackedVector3Array(0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 9, 1, -9),\n'
    '"tilts": PackedFloat32Array(0, 0.5)\n[node name="P" type="Path3D"]\n'
    'transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 2, 0)\ncurve = SubResource("c")\n',
    "course.toml": 'format = 1\nname = "a"\n[start]\nposition = [0, 0, 1]\n[circuit]\nwidth = 4\n'
    'points = [[0, 0], [40, 0], [20, 30]]\noffset = [1, 2]\n[[rails]]\nfile = "bare.txt"\n'
    'scale = 2\nup = "y"\nclosed = false\n[[rails]]\npoints = [[0, 0, 1], [9, 0, 1]]\n'
    'roll_deg = [0, 9]\nevents = [{ at = 0.5, name = "b" }]\n',
}
JUNK = [*'\n\r\t ,;"#-.[]{}()=\\/\0é0', "", "nan", "1e308", "-1e-320", "9" * 400, "[]", "true", "x"]


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_loads_or_raises_our_own_error(write, load, name):
    write("bare.txt", SOUND["bare.txt"])
    load(name, SOUND[name])
    rng, tokens = np.random.default_rng(4), re.findall(r"[\w.]+|\W", SOUND[name])
    for _ in range(250):
        damaged = list(tokens)
        for index in rng.integers(len(tokens), size=rng.integers(1, 4)):
            choices = JUNK if rng.random() < 0.7 else tokens
            damaged[index] = choices[rng.integers(len(choices))]
        end = rng.integers(len(tokens)) if rng.random() < 0.1 else None
        with contextlib.suppress(InputError):
            load(name, "".join(damaged[:end]))
