"""What a reader cannot know is asked for, and what it leaves out is named."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from railgrind.common.errors import InputError
from railgrind.common.files.units import LENGTH_SPELLINGS, METRES_IN
from railgrind.courses.lookup import find_courses

ANGLES = np.linspace(0, 2 * np.pi, 30, endpoint=False)
COS, SIN = np.cos(ANGLES), np.sin(ANGLES)
X, Y = 50 * COS, 50 * SIN
CONES = np.append(18.5 * COS, 21.5 * COS), np.append(18.5 * SIN, 21.5 * SIN)


def table(header, *columns):
    rows = zip(*(column.tolist() for column in np.broadcast_arrays(*columns)), strict=True)
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@pytest.mark.parametrize(
    ("text", "up"),
    [
        (table("x,z,width_right,width_left", X, Y, 1, 6), "y-left-handed"),
        (table("x,y,width_right,width_left", X, Y, 1, 6), "y-left-handed"),
        (table("x,y,z,width_right,width_left", X, 2, Y, 1, 6), "Y-left-handed"),
        (table("x,y,width_right,width_left", X, -Y, 1, 6), "z-left-handed"),
        (table("x,y,z,width_right,width_left", X, -Y, 2, 1, 6), "z-left-handed"),
    ],
    ids=["Unity x,z", "Unity in two columns", "Unity", "Unreal x,y", "Unreal"],
)
def test_left_handed_axes_keep_each_wall_on_its_side(load, text, up):
    circuit = load("ring.csv", text, up=up).circuit
    assert_allclose(circuit.points, np.column_stack([X, Y]))
    radii = np.linalg.norm(circuit.track.edges(), axis=2)
    assert_allclose(radii.T, [[44, 51]] * radii.shape[1], atol=0.01)


def test_the_notice_names_left_handed_axes(load, caplog):
    load("ring.csv", table("x,z", X, Y))
    assert "Unity needs --up y-left-handed, Unreal z-left-handed" in caplog.text


def test_a_course_file_takes_left_handed_axes(write, load):
    write("rail.csv", "x,y,z,roll\n0,1,0,20\n3,1,9,20\n")
    inline = "points = [[0, 0, 1], [9, 3, 1]]\nup_vectors = [[0, 1, 1], [0, 1, 1]]"
    text = (
        f'[[rails]]\nfile = "rail.csv"\nup = "y-left-handed"\n'
        f'[[rails]]\n{inline}\nup = "z-left-handed"'
    )
    unity, unreal = load("a.toml", text).rails
    assert (unity.points[1].tolist(), unity.roll_deg[1]) == ([3, 9, 1], 20)
    assert (unreal.points[1].tolist(), unreal.up_vectors[1].tolist()) == ([9, -3, 1], [0, -1, 1])


def test_a_rail_on_edge_gets_a_hint_and_a_circuit_a_refusal(load, caplog):
    load("ring.csv", table("", X, 0, Y), up="z")
    load("ring.csv", table("", X, Y, 0))
    assert "on edge" not in caplog.text
    load("ring.csv", table("", X, 0, Y))
    assert "y is constant, so the rail stands on edge; if y is up, give --up y" in caplog.text
    with pytest.raises(InputError, match=r"y varies far less than z.*--up y"):
        load("ring.csv", table("x,y,z,width", X, 3 * np.sin(ANGLES + 1), Y, 4))


@pytest.mark.parametrize("scale", [None, 0.25, 1, 111_000])
@pytest.mark.parametrize("rest", [(), (300,)], ids=["circuit", "rail"])
def test_longitude_and_latitude_are_refused(load, rest, scale):
    header = "x,y,z" if rest else "x,y"
    text = table(header, 10 + 0.006 * COS, 50 + 0.004 * SIN, *rest)
    with pytest.raises(InputError, match="like longitude and latitude; project them"):
        load("ring.csv", text, scale=scale)


def test_longitude_and_latitude_with_heights_in_metres_are_refused(load):
    with pytest.raises(InputError, match="like longitude and latitude"):
        load("ring.csv", table("x,y,z", 10 + 0.006 * COS, 50 + 0.004 * SIN, 300 + 9 * COS))


def test_kilometres_are_not_taken_for_degrees(load):
    columns = 10 + X / 1000, 50 + Y / 1000
    for text, scale in ((table("x_km,y_km", *columns), None), (table("x,y", *columns), 1000)):
        assert_allclose(load("ring.csv", text, scale=scale).circuit.length, 314.16, rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("tag,x,y", np.repeat(["blue", "yellow"], 30), *CONES), "blue and yellow"),
        (table("", np.repeat(["Blue_cone", "Yellow_cone"], 30), *CONES, 0), "blue and yellow"),
        (table("side,x,y", ["left", "right"] * 30, *CONES), "left and right"),
        (table("colour,x,y", np.repeat([1, 2], 30), *CONES), "goes round more than once"),
    ],
    ids=["colours", "with z", "in turn", "numbered"],
)
def test_two_rows_of_cones_are_refused(load, text, message):
    with pytest.raises(InputError, match=f"{message}.*left_x,left_y,right_x,right_y"):
        load("cones.csv", text)


def test_a_rail_with_named_sections_is_no_row_of_cones(load):
    sections = np.repeat(["Inner loop", "Outer loop"], 15)
    assert len(load("rail.csv", table("x,y,z,section", X, Y, 1, sections)).rails) == 1


def test_a_figure_of_eight_with_named_bends_is_no_row_of_cones(load):
    bends = np.where(COS > 0, "left", "right")
    assert len(load("eight.csv", table("x,y,bend", X, Y * COS, bends)).circuit.points) == 30


@pytest.mark.parametrize(
    "text",
    [
        table("0,1", X, Y),
        table(",0,1", range(30), X, Y),
        table(",0,1", range(7, 67, 2), X, Y),
        table(",x,y", range(30), X, Y),
    ],
    ids=["plain", "index", "filtered index", "named"],
)
def test_the_header_that_pandas_writes_is_no_point(load, text):
    assert load("ring.csv", text).circuit.points.tolist() == np.column_stack([X, Y]).tolist()


def test_a_first_row_of_0_1_among_whole_numbers_is_a_point_only_if_it_fits(load):
    assert load("rail.csv", "0,1,2\n10,1,2\n20,3,2\n").rails[0].points[0].tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="line 1: this could be a point or the numbers"):
        load("ring.csv", table("0,1", X.astype(int), Y.astype(int)))


@pytest.mark.parametrize("heading", ["{} ({})", "{}_{}"])
def test_every_unit_of_length_serves_in_a_heading(load, heading):
    assert METRES_IN[LENGTH_SPELLINGS["studs"]] == 0.28
    for spelling, unit in LENGTH_SPELLINGS.items():
        header = ",".join(heading.format(axis, spelling) for axis in "XYZ")
        (rail,) = load("rail.csv", table(header, [0, 2], 0, 1)).rails
        assert_allclose(rail.length, 2 * METRES_IN[unit])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.geojson", '{"type": "LineString", "coordinates": [[10, 50], [11, 50], [11, 51]]}'),
        ("a.JSON", "[\n0, 0,\n9, 0,\n9, 9\n]"),
        ("a.yaml", "points:\n- [0, 0]\n- [9, 0]\n"),
        ("a.unity", "%YAML 1.1\n--- !u!4 &1\nTransform:\n  m_LocalPosition: {x: 0, y: 1}\n"),
        ("a.txt", '{"points": [[0, 0], [9, 0], [9, 9]]}'),
        ("a.level", "\0\1\2"),
    ],
)
def test_another_format_is_refused_with_those_that_are_read(load, name, text):
    with pytest.raises(InputError, match=r"not read; railgrind reads tables.*\.obj.*\.tscn"):
        load(name, text)


@pytest.mark.parametrize(
    ("name", "text", "notice"),
    [
        ("a.csv", table("x (px),y (px)", X, Y), "the unit 'px' is not known"),
        ("a.csv", table("x,y,z,roll (turns)", X, Y, 0, 0.1), "roll is taken to be in degrees"),
        ("a.csv", table("x,y,breite,note", X, Y, 9, "a"), "columns not read: 'breite', 'note'"),
        ("a.csv", table("x,y,width,bank", X, Y, 9, 5), "columns not read: 'bank'"),
        ("a.csv", "x,y,z\n0,0,0\n# 5,0,0\n9,0,0\n", "lines with no point are passed over: 3"),
        ("a.toml", '[[rails]]\nfile = "wide.csv"', "the widths are dropped"),
        ("a.toml", '[circuit]\nfile = "banked.csv"', "banking is dropped"),
        ("a.obj", "v 0 0 0\nv 9 0 0\nv 9 0 9\nl 1 2 3\nf 1 2 3", "1 face(s) are left out"),
        ("a.obj", "v 0 0 0\nv 9 0 0\nl 1 2\no Post\nv 9 0 9", "no line are left out: 'Post'"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_left_out_of_a_file_is_named(write, load, caplog, name, text, notice):
    write("wide.csv", table("x,y,z,width", X, Y, 0, 4))
    write("banked.csv", table("x,y,z,roll", X, Y, 0, 4))
    load(name, text)
    assert notice in caplog.text


def test_what_is_left_out_of_a_folder_is_named(write, tmp_path, caplog):
    write("ring.csv", table("x,y", X, Y))
    write("a.toml", '[circuit]\nfile = "ring.csv"')
    for name in ("b.geojson", "more/c.csv", ".hidden"):
        write(name, "")
    assert len(find_courses(tmp_path)) == 1
    assert "not read: b.geojson, more/\n" in caplog.text
    assert "read only as parts of courses: ring.csv\n" in caplog.text


def test_cones_with_no_header_are_refused_as_cones(load):
    rows = (f"{('blue', 'yellow')[k % 2]},{k // 2 * 2.5},{k % 2 * 3},0,0,0,0\n" for k in range(20))
    with pytest.raises(InputError, match="marks rows as blue and yellow"):
        load("cones.csv", "".join(rows))
