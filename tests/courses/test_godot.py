import numpy as np
import pytest
from numpy.testing import assert_allclose

from railgrind.common.errors import InputError

HANDLE = 10 * 4 / 3 * np.tan(np.pi / 8)  # makes a quarter circle of radius 10
QUARTER = f"0, 0, 0, 0, 0, {-HANDLE}, 10, 0, 0, {HANDLE}, 0, 0, 0, 0, 0, 0, 0, -10"
STRAIGHT = "0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -10"  # along Godot's forward


def data(points, tilts="0, 0"):
    arrays = f'"points": PackedVector3Array({points}),\n"tilts": PackedFloat32Array({tilts})'
    return f"_data = {{\n{arrays}\n}}\n"


def resource(*arrays):
    return f'[gd_resource type="Curve3D" format=3]\n\n[resource]\n{data(*arrays)}'


def scene(nodes, tilts="0, 0"):
    curve = f'[sub_resource type="Curve3D" id="c"]\n{data(STRAIGHT, tilts)}'
    return f'[gd_scene format=3]\n\n{curve}\n[node name="Root" type="Node3D"]\n{nodes}'


def path_node(parent, properties=""):
    return (
        f'[node name="P" type="Path3D" parent="{parent}"]\n{properties}curve = SubResource("c")\n'
    )


def test_handles_are_relative_and_y_is_up(load):
    (rail,) = load("arc.tres", resource(QUARTER)).rails
    assert_allclose(rail.points[[0, -1]], [[10, 0, 0], [0, 10, 0]], atol=1e-9)
    assert_allclose(np.linalg.norm(rail.curve.positions, axis=1), 10, atol=0.005)


def test_positive_tilt_rolls_right(load):
    (rail,) = load("bank.tres", resource(STRAIGHT, f"0, {np.pi / 2}")).rails
    assert_allclose(rail.ups[[0, -1]], [[0, 0, 1], [1, 0, 0]], atol=1e-6)


def test_a_mirrored_node_mirrors_the_tilt(load):
    mirror = "transform = Transform3D(-1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0)\n"
    (rail,) = load("a.tscn", scene(path_node(".", mirror), f"0, {np.pi / 2}")).rails
    assert_allclose(rail.ups[-1], [-1, 0, 0], atol=1e-6)


def test_a_closed_curve_with_no_handles_is_a_polygon(load):
    corners = ("0, 0, 0", "20, 0, 0", "20, 0, 20", "0, 0, 20")
    points = ", ".join(f"0, 0, 0, 0, 0, 0, {corner}" for corner in corners)
    (rail,) = load("square.tres", resource(points, "0, 0, 0, 0") + "closed = true\n").rails
    assert rail.closed
    assert_allclose(rail.length, 80, rtol=0.005)


def test_each_path_is_placed_by_its_node_and_its_ancestors(load):
    nodes = (
        "transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 5, 0)\n"
        '[node name="Left turn" type="Node3D" parent="."]\n'
        "transform = Transform3D(0, 0, 2, 0, 2, 0, -2, 0, 0, 100, 0, 0)\n"
        + path_node("Left turn", "transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, -1)\n")
        + path_node(".")
        + path_node("P", "top_level = true\n")
    )
    ends = [rail.points[[0, -1]] for rail in load("a.tscn", scene(nodes)).rails]
    expected = [[[98, 0, 5], [78, 0, 5]], [[0, 0, 5], [0, 10, 5]], [[0, 0, 0], [0, 10, 0]]]
    assert_allclose(ends, expected, atol=1e-9)


def test_a_godot_3_scene_reads_the_same(load):
    text = scene(path_node(".", "transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 3, 0, 0)\n"))
    old = text.replace('id="c"', "id=1").replace('("c")', "( 1 )").replace("Path3D", "Path")
    old = (
        old.replace("Packed", "Pool").replace("Float32", "Real").replace("Transform3D", "Transform")
    )
    assert load("a.tscn", old) == load("a.tscn", text)


def test_a_curve_in_another_file_is_found_from_the_project_root(load, write):
    text = (
        '[gd_scene format=3]\n[ext_resource type="Curve3D" path="res://curves/a.tres" id="1_x"]\n'
        '[node name="P" type="Path3D"]\ncurve = ExtResource("1_x")\n'
    )
    with pytest.raises(InputError, match="line 2: found no Curve3D at 'curves/a"):
        load("levels/one.tscn", text)
    write("project.godot", "")
    write("curves/a.tres", resource(STRAIGHT))
    assert_allclose(load("levels/one.tscn", text).rails[0].length, 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gd_scene format=3]\n", "holds no Curve3D"),
        (resource("", ""), "too few points"),
        (resource(STRAIGHT + ", 1"), "line 3: points holds 19 numbers"),
        (resource(STRAIGHT, "0"), "line 3: 1 tilts for 2 points"),
        (resource(STRAIGHT.replace("-10", "nan")), "line 5: points must hold only finite"),
        (scene(path_node(".").replace('"c"', '"d"')), "line 10: its curve 'd' is not"),
        (scene("position = Vector3(1, 2, 3)\n"), "line 9: position is not read"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"bad.tscn: {message}"):
        load("bad.tscn", text)
