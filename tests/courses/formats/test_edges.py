"""Two edges give the same track however their rows line up."""

from itertools import zip_longest

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from railgrind.common.errors import InputError

HEADER = "left_x,left_y,right_x,right_y"


def clover(angles):
    return (25 + 6 * np.sin(3 * angles)) * np.exp(1j * angles)


def figure_of_eight(angles):
    return 60 * np.cos(angles) + 25j * np.sin(2 * angles)


def edge(shape, leftward, count, start=0.0, way=1):
    angles = start + way * np.linspace(0, 2 * np.pi, count, endpoint=False)
    along = shape(angles + 1e-6) - shape(angles - 1e-6)
    points = shape(angles) + 1j * leftward * along / abs(along)
    return np.column_stack([points.real, points.imag])


def table(left, right, header=HEADER, empty=","):
    sides = ([",".join(map(repr, row)) for row in side.tolist()] for side in (left, right))
    return "\n".join([header, *map(",".join, zip_longest(*sides, fillvalue=empty))])


def assert_is_the_track(circuit, shape):
    true, track = edge(shape, 0, 20_000), circuit.track
    distances, nearest = KDTree(true).query(track.centre)
    assert distances.max() < 0.03
    assert_allclose(track.left + track.right, 4, atol=0.03)
    length = np.linalg.norm(true - np.roll(true, 1, axis=0), axis=1).sum()
    assert_allclose(track.length, length, atol=0.1)
    assert np.median(np.diff(nearest)) > 0


@pytest.mark.parametrize("shape", [clover, figure_of_eight])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((180,), (180, -0.25)),
        ((180,), (180, np.pi)),
        ((180,), (131,)),
        ((120, 1.0), (200,)),
        ((180,), (180, 0.0, -1)),
        ((180, 0.0, -1), (150, 2.0)),
    ],
    ids=["behind", "half a lap", "fewer right", "fewer left", "right back", "left back"],
)
def test_edges_are_paired_by_distance(load, caplog, shape, left, right):
    text = table(edge(shape, 2, *left), edge(shape, -2, *right))
    assert_is_the_track(load("edges.csv", text).circuit, shape)
    assert "paired by distance" in caplog.text


def test_edges_in_step_keep_their_rows(load):
    left, right = edge(clover, 2, 90), edge(clover, -2, 90)
    points = load("edges.csv", table(left, right)).circuit.points
    assert points.tolist() == ((left + right) / 2).tolist()


def test_the_shorter_edge_may_end_in_nan(load):
    text = table(edge(clover, 2, 180), edge(clover, -2, 131), empty="NaN,NaN")
    assert_is_the_track(load("edges.csv", text).circuit, clover)


def test_an_edge_of_four_corners_keeps_its_straight_sides(load):
    inner = np.array([[-20.0, -20], [20, -20], [20, 20], [-20, 20]])
    outer = edge(lambda angles: 36 * np.exp(1j * angles), 0, 80)
    assert_allclose(load("edges.csv", table(inner, outer)).circuit.points[0], [28, 0], atol=0.01)


def test_an_inner_edge_may_fold_over_in_a_hairpin(load, caplog):
    def oval(angles):  # 1.6 m in radius at its ends
        return 40 * np.cos(angles) + 8j * np.sin(angles)

    circuit = load("edges.csv", table(edge(oval, 2, 400), edge(oval, -2, 300, 1.0))).circuit
    assert_allclose(circuit.length, 168.1, atol=0.2)
    assert_allclose(np.median(circuit.left_widths), 2, atol=0.01)
    assert "where an edge folds are left out" in caplog.text


def test_edges_with_y_up_are_measured_on_the_ground(load):
    left, right = edge(clover, 2, 180), edge(clover, -2, 180, 0.3)
    on_ground = table(left * (1, -1), right * (1, -1), "left_x,left_z,right_x,right_z")
    assert_is_the_track(load("edges.csv", on_ground).circuit, clover)
    raised = (np.insert(side, 1, 3.0, axis=1) for side in (left, right))
    text = table(*raised, "left_x,left_y,left_z,right_x,right_y,right_z")
    assert_is_the_track(load("edges.csv", text, up="y-left-handed").circuit, clover)
    with pytest.raises(InputError, match=r"y is constant.*--up y"):
        load("edges.csv", text)


@pytest.mark.parametrize(
    "right",
    [
        edge(clover, -2, 90) + np.array([100, 0]),
        edge(clover, -2, 90) + np.array([9, 0]),
        np.random.default_rng(0).permutation(edge(clover, -2, 90)),
        np.ones((90, 2)),
    ],
    ids=["elsewhere", "crossing", "shuffled", "a point"],
)
def test_edges_that_make_no_track_are_refused(load, right):
    with pytest.raises(InputError, match=r"edges\.csv: the two edges do not run side by side"):
        load("edges.csv", table(edge(clover, 2, 90), right))
