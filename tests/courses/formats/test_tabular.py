import numpy as np
import pytest
from numpy.testing import assert_allclose

from railgrind.common.errors import InputError

ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
COS, SIN = np.cos(ANGLES), np.sin(ANGLES)
X, Y = 30 * COS, 30 * SIN
LAP = 60 * np.pi


def table(header, *columns, mark=","):
    rows = np.column_stack(np.broadcast_arrays(*columns)).tolist()
    return "\n".join([header, *(mark.join(map(repr, row)) for row in rows)])


@pytest.mark.parametrize(
    ("text", "left", "right"),
    [
        (table("# x_m,y_m,w_tr_right_m,w_tr_left_m", X, Y, 2, 3), 3, 2),
        (table("Left Width,Y,Right Width,X", 3, Y, 2, X), 3, 2),
        (table("x,y,width", X, Y, 7), 3.5, 3.5),
        (table("x_cm,y_cm,width_m", 100 * X, 100 * Y, 7), 3.5, 3.5),
        (table("# s_m; x_m; y_m; psi_rad; kappa_radpm", ANGLES, X, Y, 0, 0, mark=";"), 2, 2),
        (table("left_x,left_y,right_x,right_y", 27 * COS, 27 * SIN, 33 * COS, 33 * SIN), 3, 3),
        (table("x_inner,y_inner,x_outer,y_outer", 27 * COS, 27 * SIN, 33 * COS, 33 * SIN), 3, 3),
        (table("x_m,y_m,w_tr_right_m,w_tr_left_m", X, Y, -2, 3), 3, 2),
        (table("x,z", X, -Y), 2, 2),
        (table("", X, Y), 2, 2),
        (table("", range(40), X, Y), 2, 2),
    ],
    ids=lambda value: str(value).split("\n")[0],
)
def test_each_kind_of_circuit_table_gives_the_track(load, text, left, right):
    course = load("ring.csv", text)
    assert course.ground
    assert not course.rails
    assert_allclose(course.circuit.points, np.column_stack([X, Y]), atol=1e-9)
    assert_allclose(course.circuit.length, LAP, rtol=1e-4)
    assert_allclose(course.circuit.track.left, left)
    assert_allclose(course.circuit.track.right, right)


def test_edges_that_are_out_of_step_give_the_width_across(load):
    outer = 33 * np.cos(ANGLES + 0.15), 33 * np.sin(ANGLES + 0.15)
    text = table("left_x,left_y,right_x,right_y", 27 * COS, 27 * SIN, *outer)
    assert_allclose(load("ring.csv", text).circuit.track.left, 3, rtol=0.01)


def test_heights_are_dropped_with_a_notice_that_is_not_on_stdout(load, caplog, capsys):
    course = load("hill.csv", table("x,y,z,width", X, Y, 5 + 5 * COS, 4))
    assert_allclose(course.circuit.length, LAP, rtol=1e-4)
    assert "heights (0 to 10 m) are dropped" in caplog.text
    assert capsys.readouterr().out == ""


def test_scale_applies_to_widths_too(load):
    circuit = load("ring.csv", table("x,y,width", X, Y, 8), scale=0.25).circuit
    assert_allclose([circuit.length, circuit.track.left[0]], [LAP / 4, 1], rtol=1e-4)


def test_repeated_points_change_nothing_and_are_mentioned(load, caplog):
    rows = [0, 0, *range(1, 40), 39, 0, 0]
    clean = load("ring.csv", table("x,y", X, Y))
    assert load("ring.csv", table("x,y", X[rows], Y[rows])) == clean
    assert "3 point(s) repeat" in caplog.text


def test_a_line_that_is_no_loop_is_closed_with_a_notice(load, caplog):
    load("arc.csv", table("x,y", X[:21], Y[:21]))
    assert "last point is 60 m from the first" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        table("x,y,z,roll_deg", X, Y, -2, 30),
        table("roll (rad),Z,Y,X,terrain_z", np.pi / 6, -2, Y, X, -1),
        table("x_ft,y_ft,z_ft,bank", X / 0.3048, Y / 0.3048, -2 / 0.3048, 30),
        table("", range(1, 41), X, Y, -2, 30),
    ],
    ids=["plain", "radians", "feet", "index"],
)
def test_a_rail_table_is_a_rail_over_a_void(load, text):
    course = load("rail.csv", text)
    (rail,) = course.rails
    assert not course.ground
    assert not rail.closed
    assert_allclose(rail.points, np.column_stack([X, Y, 0 * X - 2]), atol=1e-9)
    assert_allclose(rail.roll_deg, 30)


def test_a_rail_with_a_point_at_each_metre_of_x_has_no_index_column(load):
    (rail,) = load("rail.csv", table("", range(20), 0, 1)).rails
    assert_allclose(rail.length, 19)


def test_a_rail_that_ends_where_it_began_is_closed(load):
    (rail,) = load("ring.csv", table("x,y,z", [*X, X[0] + 1e-5], [*Y, Y[0]], 1)).rails
    assert rail.closed
    assert_allclose(rail.length, LAP, rtol=1e-4)


def test_the_up_axis_is_shown_and_can_be_changed(load, caplog):
    text = "0,5,0\n10,5,-2\n"
    assert load("rail.csv", text).rails[0].points[1].tolist() == [10, 5, -2]
    assert "in metres (assumed; --scale changes it), z up" in caplog.text
    assert load("rail.csv", text, up="Y").rails[0].points[1].tolist() == [10, 2, 5]


def test_a_nolimits_export_keeps_its_frame_from_a_vertical_start(load):
    names = [f'"{name}{axis}"' for name in ("Pos", "Front", "Left", "Up") for axis in "XYZ"]
    cos, sin = COS[:11], SIN[:11]  # straight down, then a quarter circle out along x
    place, front, left, up = (-20 * cos, -20 * sin, 0), (sin, -cos, 0), (0, 0, -1), (cos, sin, 0)
    text = table("\t".join(['"No."', *names]), range(1, 12), *place, *front, *left, *up, mark="\t")
    (rail,) = load("drop.csv", text).rails
    assert_allclose(rail.length, 10 * np.pi, rtol=1e-3)
    assert_allclose(rail.curve.tangents[0], [0, 0, -1], atol=0.01)
    assert_allclose(rail.ups[[0, -1]], [[1, 0, 0], [0, 0, 1]], atol=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no rows of numbers"),
        ("x,y,z\n1,2,3\n1,2,3\n", "too few points"),
        ("x,y\n0,0\n9,0\n", "too few points"),
        ("lat,lon\n1,2\n3,4\n5,7\n", "no column for x; the header has 'lat', 'lon'; project"),
        ("x_deg,y_deg\n1,2\n3,4\n5,7\n", "holds angles"),
        (table("x,y,w_tr_left_m", X, Y, 2), "no column for right width"),
        (table("", X, Y, 2, 3), "could be a circuit or a rail"),
        (table("", X, Y, 1, 2, 3, 4), "line 2: cannot tell what 6"),
        ("# a\nx,y,width\n0,0,4\n0,0,4\n9,0,-4\n9,9,4\n", r"point 2 \(line 5\) has -2 m"),
        ("x,y,z\n0,0,0\n5,0,0\n9,0,0\n5,0,0\n1,0,0\n", r"doubles back .*\(line 4\)"),
        ("n,x,y,z\n1,0,0,1\n2,9,0,1\nTotal,9,0,2\n", "line 4: a row of totals"),
    ],
)
def test_a_broken_or_ambiguous_table_is_refused_with_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"bad.csv: .*{message}"):
        load("bad.csv", text)
