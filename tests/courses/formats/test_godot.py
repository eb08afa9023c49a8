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
    with pytest.raises(InputError, match=r"left out, as not found .*: res://curves/a\.tres$"):
        load("levels/one.tscn", text)
    write("project.godot", "")
    write("curves/a.tres", resource(STRAIGHT))
    assert_allclose(load("levels/one.tscn", text).rails[0].length, 10)


def polyline(*corners):
    points = ", ".join(f"0, 0, 0, 0, 0, 0, {x}, {y}, {z}" for x, y, z in corners)
    return resource(points, ", ".join("0" * len(corners)))


def through(positions, handles, tilts):
    numbers = np.hstack([-handles, handles, positions]).ravel()
    return resource(", ".join(map(str, numbers)), ", ".join(map(str, tilts)))


def bank_deg(rail):
    return np.degrees(np.arcsin(np.cross(rail.curve.tangents, rail.ups)[:, 2]))


def test_tilt_is_added_to_an_up_that_is_carried_without_twist(load):
    angles, radius, drop = np.linspace(0, 2 * np.pi, 17), 8, 2  # m, and m per radian
    x, z = radius * np.cos(angles), -radius * np.sin(angles)
    positions = np.column_stack([x, -drop * angles, z])
    handles = np.column_stack([z, np.full(17, -drop), -x]) * angles[1] / 3
    torsion = angles * drop / np.hypot(radius, drop)
    (level,) = load("level.tres", through(positions, handles, -torsion)).rails
    assert np.abs(bank_deg(level)).max() < 0.2
    assert level.ups[:, 2].min() > 0.96
    (untilted,) = load("untilted.tres", through(positions, handles, 0 * torsion)).rails
    assert untilted.ups[-1] @ level.ups[-1] == pytest.approx(np.cos(torsion[-1]), abs=0.01)
    text = through(positions, handles, 0 * torsion) + "up_vector_enabled = false\n"
    assert np.abs(bank_deg(load("plain.tres", text).rails[0])).max() < 0.2


def test_godot_4_twists_a_loop_evenly_to_meet_itself_and_godot_3_does_not(load):
    a = np.linspace(0, 2 * np.pi, 49)

    def knot(a):
        radius = 20 + 8 * np.cos(3 * a)
        return np.column_stack([radius * np.cos(2 * a), 8 * np.sin(3 * a), radius * np.sin(2 * a)])

    text = through(knot(a), (knot(a + 1e-6) - knot(a)) / 1e-6 * a[1] / 3, 0 * a)
    (new,), (old,) = (load("a.tres", text.replace("=3", f"={n}")).rails for n in (3, 2))
    ups = np.array([new.up_vectors, old.up_vectors])
    apart = np.arccos(np.clip(np.sum(ups[0] * ups[1], axis=1), -1, 1))
    along = np.append(0, np.linalg.norm(np.diff(new.points, axis=0), axis=1).cumsum())
    assert apart[-1] > 0.5
    assert_allclose(apart, apart[-1] * along / along[-1], atol=1e-3)
    assert ups[0, -1] @ ups[0, 0] > 0.998


def test_whole_turns_of_tilt_are_kept(load):
    (rail,) = load("screw.tres", resource(STRAIGHT, f"0, {24 * np.pi}")).rails
    rolls = np.unwrap(np.arctan2(rail.up_vectors[:, 0], rail.up_vectors[:, 2]))
    assert rolls[-1] == pytest.approx(24 * np.pi)


def test_a_curve_that_sets_out_straight_up_takes_the_up_that_godot_4_gives_it(load):
    assert_allclose(load("a.tres", polyline((0, 0, 0), (0, 9, 0))).rails[0].ups[0], [1, 0, 0])


def test_a_curve_drawn_with_z_up_is_upright(load):
    (rail,) = load("a.tres", polyline((0, 0, 0), (9, 0, 0)), up="z").rails
    assert_allclose(rail.ups[-1], [0, 0, 1])


@pytest.mark.parametrize("turn_deg", [95, 101, 120, 150, 174])
@pytest.mark.parametrize("scale", [1, 0.01])
def test_a_sharp_corner_keeps_its_length_and_its_place(load, turn_deg, scale):
    turn = np.radians(turn_deg)
    corners = np.array([(0, 0, 0), (20, 0, 0), (20 + 20 * np.cos(turn), 0, -20 * np.sin(turn))])
    (rail,) = load("corner.tres", polyline(*corners / scale), scale=scale).rails
    assert rail.length == pytest.approx(40, abs=0.09)
    assert np.linalg.norm(rail.curve.positions - (20, 0, 0), axis=1).min() < 0.2
    assert rail.ups[:, 2].min() > 0.999


def test_a_ring_may_have_a_sharp_corner_at_its_seam(load):
    corners = [(0, 0, 0), (20, 0, 0), (10, 0, 17.3205)]
    for text in (polyline(*corners, corners[0]), polyline(*corners) + "closed = true\n"):
        (rail,) = load("triangle.tres", text).rails
        assert (rail.closed, rail.length) == (True, pytest.approx(60, abs=0.1))


def test_messages_count_the_files_own_points(load, write):
    with pytest.raises(InputError, match=r"doubles back.* near point 2$"):
        load("back.tres", polyline((0, 0, 0), (20, 0, 0), (5, 0, 0)))
    write("dart.tres", polyline((0, 0, 0), (30, 0, -20), (90, 0, 0), (30, 0, 20)) + "closed = true")
    with pytest.raises(InputError, match=r"circuit: .* near point 3 \(line 3 of dart.tres\)"):
        load("dart.toml", '[circuit]\nfile = "dart.tres"')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gd_scene format=3]\n", "holds no Curve3D"),
        (resource("", ""), "holds no Curve3D to ride; left out, with too few points"),
        (resource(STRAIGHT + ", 1"), "line 3: points holds 19 numbers"),
        (resource(STRAIGHT, "0"), "line 3: 1 tilts for 2 points"),
        (resource(STRAIGHT.replace("-10", "nan")), "line 5: points must hold only finite"),
        (scene(path_node(".").replace('"c"', '"d"')), r'line 10: its curve .*"d". is not'),
        (scene("position = Vector3(1, 2)\n" + path_node(".")), "line 9: position holds 2 numbers"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"bad.tscn: {message}"):
        load("bad.tscn", text)
