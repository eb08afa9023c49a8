import pytest
from numpy.testing import assert_allclose

from railgrind.common.errors import InputError

VERTICES = "v 0 1 0\nv 10 1 -2\nv 20 2 0\nv 30 1 -3\n"
POINTS = [[0, 0, 1], [10, 2, 1], [20, 0, 2], [30, 3, 1]]


@pytest.mark.parametrize(
    "elements",
    [
        "",
        "l 1 2 3 4",
        "l 1 2\nl 2 3\nl 3 4",
        "l 4 3\nl 1 2\nl 3 2",
        "l 2 3 4\nl 2 1\nl 1 2",
        "l -4 -3 -2 -1",
        "vt 0 0\ns off\nL 1/1 2/1 \\\n 3/1 4/1  # the rail",
    ],
)
def test_edges_in_any_order_and_direction_give_one_rail_with_y_up(load, corners, elements):
    (rail,) = load("rail.obj", f"# Blender\nmtllib a.mtl\no Curve\n{VERTICES}{elements}").rails
    assert_allclose(corners(rail.points), POINTS, atol=1e-12)
    assert not rail.closed


def test_one_polyline_keeps_its_own_direction(load, corners):
    (rail,) = load("rail.obj", VERTICES + "l 4 3 2 1").rails
    assert_allclose(corners(rail.points), POINTS[::-1], atol=1e-12)


def test_rails_come_in_the_order_of_their_vertices(load, corners):
    ring = "o Ring\nv 0 0 0\nv 9 0 0\nv 9 0 9\nv 0 0 9\n"
    loose = "o Loose\nv 0 5 0\nv 7 5 0\n"
    edges = "l 8 7\nl 4 1\nl 9 10\nl 2 3\nl 8 9\nl 3 4\nl 1 2"
    rails = load("park.OBJ", f"{ring}{loose}o Last\n{VERTICES}{edges}").rails
    assert [(len(corners(rail.points)), rail.closed) for rail in rails] == [
        (5, True),  # with the last point before the seam
        (2, False),
        (4, False),
    ]


def test_vertices_on_no_line_are_mentioned(load, caplog):
    assert len(load("rail.obj", VERTICES + "l 1 2").rails) == 1
    assert "2 vertices are on no line" in caplog.text


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("v 1 2", "line 5: `v` needs 3 finite numbers"),
        ("v 1 nan 2", "line 5: `v` needs 3 finite numbers"),
        ("l 1 5", "line 5: names a vertex that is not among the 4"),
        ("l 0 1", "line 5: `l` needs two or more"),
        ("l 1 2 3\nl 2 4", "line 6: the rail branches at vertex 2"),
        ("cstype bspline", "line 5: NURBS"),
        ("csh touch x", "line 5: 'csh' is not an OBJ statement"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(load, ending, message):
    with pytest.raises(InputError, match=f"bad.obj: {message}"):
        load("bad.obj", VERTICES + ending)
